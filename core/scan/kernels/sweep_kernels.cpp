// Highway compiles this file once for each instruction set.
#include <algorithm>
#include <cmath>

#include "core/scan/kernels/plain_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/scan/kernels/sweep_kernels.cpp"
#include <hwy/foreach_target.h>

#include "core/scan/kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorloupe::kernels::HWY_NAMESPACE {
namespace {

#ifndef TENSORLOUPE_HAS_SWEEPS

std::optional<Sweep> sweep_elements(Stored /*stored*/, std::span<const std::byte> /*elements*/,
                                    bool /*has_specials*/) {
  return std::nullopt;
}
std::optional<ComplexSweep> sweep_pairs(std::span<const std::byte> /*elements*/) { return std::nullopt; }

#else

template <class D>
auto from_float16(D d, hn::Vec<hn::Rebind<std::uint16_t, D> > bits) {
  return hn::PromoteTo(d, hn::BitCast(hn::Rebind<hwy::float16_t, D>(), bits));
}

// Each source loads one of the two vectors of floats or doubles that start `at`. A narrow one has a format.
template <class T>
struct AsStored {
  using Element = T;
  using Real = T;
  static auto load(auto d, const T* at, std::size_t which) {
    return hn::LoadU(d, at + (which * hn::Lanes(d)));
  }
};

struct Float16 {
  using Element = std::uint16_t;
  using Real = float;
  static constexpr FloatFormat kFormat = kFloat16;
  template <class D>
  static auto load(D d, const Element* at, std::size_t which) {
    return from_float16(d, AsStored<Element>::load(hn::Rebind<Element, D>(), at, which));
  }
};

// Every other element, as the upper half of a lane. No shuffle is needed for that.
template <class D, class Element>
auto as_upper_halves(D d, const Element* at, std::size_t which) {
  constexpr int kHalf = 8 * sizeof(Element);
  const auto pairs = hn::BitCast(d, hn::LoadU(hn::Repartition<Element, D>(), at));
  return which == 0 ? hn::ShiftLeft<kHalf>(pairs) : hn::AndNot(hn::Set(d, (1 << kHalf) - 1), pairs);
}

struct Bfloat16 {
  using Element = std::uint16_t;
  using Real = float;
  static constexpr FloatFormat kFormat = kBfloat16;
  template <class D>
  static auto load(D d, const Element* at, std::size_t which) {
    return hn::BitCast(d, as_upper_halves(hn::RebindToUnsigned<D>(), at, which));
  }
};

struct E5M2 {
  using Element = std::uint8_t;
  using Real = float;
  static constexpr FloatFormat kFormat = kE5M2;
  template <class D>
  static auto load(D d, const Element* at, std::size_t which) {
    return from_float16(d, as_upper_halves(hn::Rebind<std::uint16_t, D>(), at, which));
  }
};

// AVX2 cannot convert these. Added to the bits of 1.5 * 2^52, a value under 2^51 lands in the fraction, and
// any other gives a result that is at least as large, or not finite.
struct Int64 {
  using Element = std::int64_t;
  using Real = double;
  static auto load(Tag<double> /*d*/, const Element* at, std::size_t which) {
    const auto bias = hn::Set(Tag<double>(), 0x1.8p52);
    const Tag<Element> d;
    return hn::Sub(
        hn::BitCast(Tag<double>(), hn::Add(AsStored<Element>::load(d, at, which), hn::BitCast(d, bias))),
        bias);
  }
};

// One chain of float64 sums. Two of these hide the latency of a multiply-add, and a third would not fit in
// AVX2's registers.
struct Chain {
  Chain() : linear(hn::Zero(Tag<double>())), low_squares(linear), high_squares(linear) {}

  HWY_INLINE void add(hn::Vec<Tag<double> > low, hn::Vec<Tag<double> > high) {
    // AMD's CPUs add on the units that also convert, and multiply on others.
    linear = hn::MulAdd(hn::Add(low, high), hn::Set(Tag<double>(), 1), linear);
    low_squares = hn::MulAdd(low, low, low_squares);
    high_squares = hn::MulAdd(high, high, high_squares);
  }

  // From memory, a conversion needs no shuffle.
  HWY_INLINE void add(const float* values) {
    const Tag<double> d;
    add(load_doubles(d, values), load_doubles(d, values + hn::Lanes(d)));
  }

  HWY_INLINE auto squares() const { return hn::Add(low_squares, high_squares); }

  hn::Vec<Tag<double> > linear;
  hn::Vec<Tag<double> > low_squares;
  hn::Vec<Tag<double> > high_squares;
};

// Without kMasked, the result holds only if its sum of squares is finite.
template <class Source, bool kMasked>
Sweep sweep_of(std::span<const std::byte> bytes) {
  const auto* const elements = reinterpret_cast<const typename Source::Element*>(bytes.data());
  const std::size_t count = bytes.size() / sizeof *elements;
  using T = typename Source::Real;
  const Tag<T> d;
  const hn::RebindToSigned<decltype(d)> di;
  const Tag<double> dd;
  const std::size_t lanes = hn::Lanes(d);
  const auto highest = hn::Set(d, std::numeric_limits<T>::infinity());
  const auto lowest = hn::Neg(highest);
  auto min = highest;
  auto max = lowest;
  auto zeros = hn::Zero(di);
  auto finite = zeros;
  auto infinities = hn::Zero(d);

  const auto take = [&](std::size_t at, std::size_t which) HWY_ATTR {
    auto v = Source::load(d, elements + at, which);
    count_lanes(d, hn::Eq(v, hn::Zero(d)), zeros);
    if constexpr (kMasked) {
      const auto is_finite = finite_lanes(d, v);
      count_lanes(d, is_finite, finite);
      infinities = hn::Or(infinities, hn::VecFromMask(d, hn::Eq(hn::Abs(v), highest)));
      min = hn::Min(min, hn::IfThenElse(is_finite, v, highest));
      max = hn::Max(max, hn::IfThenElse(is_finite, v, lowest));
      v = hn::IfThenElseZero(is_finite, v);
    } else {
      min = hn::Min(min, v);
      max = hn::Max(max, v);
    }
    return v;
  };
  const auto step = [&](std::size_t at, std::size_t which, Chain& chain) HWY_ATTR {
    const std::size_t own = at + (which * 2 * hn::Lanes(dd));
    if constexpr (std::is_same_v<T, double>) {
      const auto first = take(own, 0);
      chain.add(first, take(own, 1));
    } else if constexpr (std::is_same_v<Source, AsStored<float> > && !kMasked) {
      take(at, which);
      chain.add(elements + own);
    } else {
      const auto v = take(at, which);
      chain.add(hn::PromoteTo(dd, hn::LowerHalf(v)),
                hn::PromoteTo(dd, hn::UpperHalf(hn::Half<decltype(d)>(), v)));
    }
  };
  Chain a;
  Chain b;
  for (std::size_t at = 0; at < count; at += 4 * hn::Lanes(dd)) {
    step(at, 0, a);
    step(at, 1, b);
  }

  Bounds bounds{hn::GetLane(hn::MinOfLanes(d, min)), hn::GetLane(hn::MaxOfLanes(d, max)), total(di, zeros)};
  if (kMasked && total(di, hn::BitCast(di, infinities)) != 0) {
    auto above = hn::Zero(di);
    auto below = above;
    for (std::size_t at = 0; at < count; at += 2 * lanes) {
      for (const auto v : {Source::load(d, elements + at, 0), Source::load(d, elements + at, 1)}) {
        count_lanes(d, hn::Eq(v, highest), above);
        count_lanes(d, hn::Eq(v, lowest), below);
      }
    }
    bounds.posinf = total(di, above);
    bounds.neginf = total(di, below);
  }
  if (kMasked)
    bounds.nan = static_cast<std::int64_t>(count) - total(di, finite) - bounds.posinf - bounds.neginf;
  return {bounds, {total(dd, hn::Add(a.linear, b.linear)), total(dd, hn::Add(a.squares(), b.squares()))}};
}

// The same for narrow floats, and absent unless all are finite.
template <class Source>
std::optional<Sweep> sweep_narrow(std::span<const std::byte> bytes) {
  using Element = typename Source::Element;
  const std::span elements(reinterpret_cast<const Element*>(bytes.data()), bytes.size() / sizeof(Element));
  const Tag<Element> stored;
  const Tag<double> d;
  const Tag<float> floats;
  const std::size_t lanes = hn::Lanes(floats);
  BitBounds<Tag<Element> > bounds;
  Chain a;
  Chain b;
  alignas(64) std::array<float, 128 * hn::MaxLanes(floats)> wide;
  for (std::size_t first = 0; first < elements.size(); first += wide.size(), bounds.carry()) {
    const std::span some = elements.subspan(first, std::min(wide.size(), elements.size() - first));
    for (std::size_t at = 0; at < some.size();) {
      bounds.add(hn::LoadU(stored, &some[at]));
      for (std::size_t turn = 0; turn < 2 / sizeof(Element); ++turn, at += 2 * lanes) {
        hn::Store(Source::load(floats, &some[at], 0), floats, &wide[at]);
        hn::Store(Source::load(floats, &some[at], 1), floats, &wide[at + lanes]);
      }
    }
    for (std::size_t at = 0; at < some.size(); at += 2 * lanes) {
      a.add(&wide[at]);
      b.add(&wide[at + lanes]);
    }
  }
  const std::optional<Bounds> found = bounds.finish(Source::kFormat, std::ssize(elements));
  if (!found) return std::nullopt;
  return Sweep{*found, {total(d, hn::Add(a.linear, b.linear)), total(d, hn::Add(a.squares(), b.squares()))}};
}

// Most values are healthy, and the sum of squares proves it for free. Both ways add in the same order.
template <class Source>
Sweep sweep_floats(std::span<const std::byte> elements, bool has_specials) {
  if constexpr (sizeof(typename Source::Element) < sizeof(float)) {
    if (const auto quick = has_specials ? std::nullopt : sweep_narrow<Source>(elements)) return *quick;
  } else if (!has_specials) {
    const Sweep quick = sweep_of<Source, false>(elements);
    if (std::isfinite(quick.sums.squares)) return quick;
  }
  return sweep_of<Source, true>(elements);
}

std::optional<Sweep> sweep_int64(std::span<const std::byte> elements) {
  constexpr double kLargestWithExactSum = 0x1p39;
  const Sweep sweep = sweep_of<Int64, false>(elements);
  const bool is_exact = std::isfinite(sweep.sums.squares) &&
                        std::max(-sweep.bounds.min, sweep.bounds.max) <= kLargestWithExactSum;
  return is_exact ? std::optional(sweep) : std::nullopt;
}

// In integers. With kOffset of 128, an int8 is turned into the uint8 that is so much larger.
template <std::int64_t kOffset>
Sweep sweep_bytes(std::span<const std::byte> elements) {
  const Tag<std::uint8_t> d;
  const Tag<std::uint16_t> words;
  const Tag<std::int32_t> d32;
  const Tag<std::uint64_t> d64;
  const std::size_t lanes = hn::Lanes(d);
  const auto even_bytes = [&](auto v)
                              HWY_ATTR { return hn::And(hn::BitCast(words, v), hn::Set(words, 255)); };
  const auto odd_bytes = [&](auto v) HWY_ATTR { return hn::ShiftRight<8>(hn::BitCast(words, v)); };
  auto min = hn::Set(d, 255);
  auto max = hn::Zero(d);
  auto linear = hn::Zero(d64);
  auto zeros = linear;
  auto squares = hn::Zero(d32);
  auto more_squares = squares;
  for (std::size_t at = 0; at < elements.size();) {
    auto few_zeros = hn::Zero(d);
    for (const std::size_t end = std::min(at + (255 * lanes), elements.size()); at < end; at += lanes) {
      const auto stored = hn::LoadU(d, reinterpret_cast<const std::uint8_t*>(&elements[at]));
      const auto v = kOffset == 0 ? stored : hn::Xor(stored, hn::Set(d, kOffset));
      count_lanes(d, hn::Eq(stored, hn::Zero(d)), few_zeros);
      min = hn::Min(min, v);
      max = hn::Max(max, v);
      linear = hn::Add(linear, hn::SumsOf8(v));
      const auto even = hn::BitCast(Tag<std::int16_t>(), even_bytes(v));
      const auto odd = hn::BitCast(Tag<std::int16_t>(), odd_bytes(v));
      squares = hn::ReorderWidenMulAccumulate(d32, even, even, squares, more_squares);
      more_squares = hn::ReorderWidenMulAccumulate(d32, odd, odd, more_squares, squares);
    }
    zeros = hn::Add(zeros, hn::SumsOf8(few_zeros));
  }
  const std::int64_t lowest = outermost_lanes(min).min;
  const std::int64_t highest = outermost_lanes(max).max;
  const std::int64_t count = std::ssize(elements);
  const auto sum = static_cast<std::int64_t>(total(d64, linear));
  // kSweepBytes times 255 squared fits in 32 bits, without a sign.
  const Tag<std::uint32_t> du;
  const std::int64_t sum_of_squares = total(du, hn::BitCast(du, hn::Add(squares, more_squares)));
  return {{static_cast<double>(lowest - kOffset), static_cast<double>(highest - kOffset),
           static_cast<std::int64_t>(total(d64, zeros))},
          {static_cast<double>(sum - (kOffset * count)),
           static_cast<double>(sum_of_squares - (2 * kOffset * sum) + (kOffset * kOffset * count))}};
}

std::optional<Sweep> sweep_elements(Stored stored, std::span<const std::byte> elements, bool has_specials) {
  if (stored == Stored::Float64) return sweep_floats<AsStored<double> >(elements, has_specials);
  if (stored == Stored::Float32) return sweep_floats<AsStored<float> >(elements, has_specials);
  if (stored == Stored::Bfloat16) return sweep_floats<Bfloat16>(elements, has_specials);
  if (stored == Stored::Int8) return sweep_bytes<128>(elements);
  if (stored == Stored::Uint8) return sweep_bytes<0>(elements);
  if (stored == Stored::Int64) return sweep_int64(elements);
  if constexpr (kHasFloat16) {
    if (stored == Stored::Float16) return sweep_floats<Float16>(elements, has_specials);
    if (stored == Stored::E5M2) return sweep_floats<E5M2>(elements, has_specials);
  }
  return std::nullopt;
}

// Real parts are in the even lanes.
std::optional<ComplexSweep> sweep_pairs(std::span<const std::byte> elements) {
  const std::span parts(reinterpret_cast<const float*>(elements.data()), elements.size() / sizeof(float));
  const Tag<double> d;
  const hn::RebindToSigned<decltype(d)> di;
  const std::size_t lanes = hn::Lanes(d);
  auto min = hn::Set(d, HUGE_VAL);
  auto max = hn::Zero(d);
  auto zeros = hn::Zero(di);
  const auto take = [&](std::size_t at) HWY_ATTR {
    const auto v = load_doubles(d, &parts[at]);
    const auto squares = hn::Mul(v, v);
    const auto size = hn::Add(squares, hn::Reverse2(d, squares));
    min = hn::Min(min, size);
    max = hn::Max(max, size);
    count_lanes(d, hn::Eq(size, hn::Zero(d)), zeros);
    return v;
  };
  Chain chain;
  for (std::size_t at = 0; at < parts.size(); at += 2 * lanes) chain.add(take(at), take(at + lanes));
  const auto linear = chain.linear;
  const auto squares = chain.squares();
  if (!std::isfinite(total(d, squares))) return std::nullopt;
  const auto none = hn::Zero(d);
  return ComplexSweep{
      {hn::GetLane(hn::MinOfLanes(d, min)), hn::GetLane(hn::MaxOfLanes(d, max)), total(di, zeros) / 2},
      {total(d, hn::OddEven(none, linear)), total(d, hn::OddEven(none, squares))},
      {total(d, hn::OddEven(linear, none)), total(d, hn::OddEven(squares, none))}};
}

#endif

}  // namespace
}  // namespace tensorloupe::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorloupe::kernels {

HWY_EXPORT(sweep_elements);
HWY_EXPORT(sweep_pairs);

std::optional<Sweep> sweep_stored(Stored stored, std::span<const std::byte> elements, bool has_specials) {
  return HWY_DYNAMIC_DISPATCH(sweep_elements)(stored, elements, has_specials);
}

namespace {

// The vector loop takes whole steps, and the plain one the rest.
template <class T>
Sweep sweep_any_length(Stored stored, std::span<const T> values) {
  const std::size_t whole = values.size() / kSweepStep * kSweepStep;
  const std::optional<Sweep> head =
      whole == 0 ? std::nullopt : sweep_stored(stored, std::as_bytes(values.first(whole)), false);
  const std::span<const T> rest = values.subspan(head ? whole : 0);
  return {plain::bounds(rest, head ? head->bounds : Bounds{}),
          plain::sums_about(rest, 0, head ? head->sums : Sums{})};
}

}  // namespace

Sweep sweep(std::span<const float> values) { return sweep_any_length(Stored::Float32, values); }
Sweep sweep(std::span<const double> values) { return sweep_any_length(Stored::Float64, values); }

std::optional<ComplexSweep> sweep_complex64(std::span<const std::byte> elements) {
  return HWY_DYNAMIC_DISPATCH(sweep_pairs)(elements);
}

}  // namespace tensorloupe::kernels
#endif
