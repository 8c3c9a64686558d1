// Highway compiles this file once for each instruction set.
#include "core/scan/kernels/integer_kernels.h"

#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/scan/kernels/integer_kernels.cpp"
#include <hwy/foreach_target.h>

#include "core/scan/kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorloupe::kernels::HWY_NAMESPACE {
namespace {

#ifndef TENSORLOUPE_HAS_SWEEPS

std::optional<Sweep> of_e4m3(const FloatFormat& /*format*/, std::span<const std::byte> /*elements*/) {
  return std::nullopt;
}
std::optional<Sweep> of_nibbles(const Levels& /*levels*/, std::span<const std::byte> /*pairs*/) {
  return std::nullopt;
}
std::optional<Sweep> of_groups(const Grouping& /*grouping*/, const Groups& /*groups*/,
                               std::int64_t /*count*/) {
  return std::nullopt;
}

#else

constexpr Tag<std::uint8_t> kU8;
constexpr Tag<std::int8_t> kI8;
constexpr Tag<std::uint16_t> kU16;
constexpr Tag<std::int16_t> kI16;
constexpr Tag<std::int32_t> kI32;
constexpr Tag<std::uint64_t> kU64;
constexpr Tag<float> kF32;
constexpr Tag<double> kF64;
using U8 = hn::Vec<Tag<std::uint8_t> >;
using I8 = hn::Vec<Tag<std::int8_t> >;
using I16 = hn::Vec<Tag<std::int16_t> >;
using I32 = hn::Vec<Tag<std::int32_t> >;
using F32 = hn::Vec<Tag<float> >;

// Each lane of a result is the sum of the two products in its place, which must fit. Highway 1.0 lacks both.
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
I16 pair_products(U8 left, I8 right) { return {_mm512_maddubs_epi16(left.raw, right.raw)}; }
I32 pair_products(I16 left, I16 right) { return {_mm512_madd_epi16(left.raw, right.raw)}; }
#elif HWY_ARCH_X86 && HWY_TARGET == HWY_AVX2
I16 pair_products(U8 left, I8 right) { return {_mm256_maddubs_epi16(left.raw, right.raw)}; }
I32 pair_products(I16 left, I16 right) { return {_mm256_madd_epi16(left.raw, right.raw)}; }
#else
template <class D, class Left, class Right>
auto products_in(D d, Left left, Right right) {
  constexpr int kHalf = 4 * sizeof(hn::TFromD<D>);
  const auto high = [&](auto v) HWY_ATTR { return hn::BitCast(d, hn::ShiftRight<kHalf>(v)); };
  return hn::Add(hn::Mul(high(left), high(right)),
                 hn::Mul(high(hn::ShiftLeft<kHalf>(left)), high(hn::ShiftLeft<kHalf>(right))));
}
I16 pair_products(U8 left, I8 right) {
  return products_in(kI16, hn::BitCast(kU16, left), hn::BitCast(kI16, right));
}
I32 pair_products(I16 left, I16 right) {
  return products_in(kI32, hn::BitCast(kI32, left), hn::BitCast(kI32, right));
}
#endif

I32 pair_sums(I16 v) { return pair_products(v, hn::Set(kI16, 1)); }

// Of lanes whose sum does not fit in one.
std::int64_t wide_total(I32 v) {
  return (std::int64_t{total(kI32, hn::ShiftRight<16>(v))} * 65536) +
         total(kI32, hn::And(v, hn::Set(kI32, 65535)));
}

U8 load_bytes(const void* at) { return hn::LoadU(kU8, static_cast<const std::uint8_t*>(at)); }
U8 low_nibbles(U8 v) { return hn::And(v, hn::Set(kU8, 15)); }
U8 high_nibbles(U8 v) { return low_nibbles(hn::BitCast(kU8, hn::ShiftRight<4>(hn::BitCast(kU16, v)))); }

// For TableLookupBytes.
template <class Entry>
U8 table_of(const Entry& entry) {
  alignas(16) std::array<std::uint8_t, 16> entries{};
  for (int i = 0; i < 16; ++i) entries[i] = static_cast<std::uint8_t>(entry(i));
  return hn::LoadDup128(kU8, entries.data());
}

// In units of half the smallest value, a number is the product of what its two nibbles stand for: a fraction
// of up to 30, and a signed power of 4. The four low powers and the four high ones are summed apart, so
// that a product fits in 12 bits.
std::optional<Sweep> of_e4m3(const FloatFormat& format, std::span<const std::byte> elements) {
  struct Part {
    U8 powers;
    I32 linear;
    I32 squares;
    std::int64_t all_squares;
  };
  const auto powers_of = [](int part) HWY_ATTR {
    return table_of([=](int i) { return i / 4 % 2 != part ? 0 : (i < 8 ? 1 : -1) * (1 << (i % 4 * 2)); });
  };
  const I32 none = hn::Zero(kI32);
  std::array<Part, 2> parts{{{powers_of(0), none, none, 0}, {powers_of(1), none, none, 0}}};
  const U8 fractions = table_of([](int i) { return (8 + (i % 8)) << (i / 8); });
  const U8 even = hn::BitCast(kU8, hn::Set(kU16, 255));
  BitBounds<Tag<std::uint8_t> > bounds;
  const std::size_t lanes = hn::Lanes(kU8);
  for (std::size_t at = 0; at < elements.size(); bounds.carry()) {
    for (const std::size_t end = std::min(at + (128 * lanes), elements.size()); at < end;) {
      std::array<I16, 2> few{hn::Zero(kI16), hn::Zero(kI16)};
      for (const std::size_t near = std::min(at + (8 * lanes), end); at < near; at += lanes) {
        const U8 bits = load_bytes(elements.data() + at);
        bounds.add(bits);
        // Twice the magnitude is the fraction of a subnormal, and no less than that of any other.
        const U8 fraction = hn::Min(hn::TableLookupBytes(fractions, low_nibbles(bits)), hn::Add(bits, bits));
        const U8 high = high_nibbles(bits);
        for (std::size_t part = 0; part < 2; ++part) {
          const I8 power = hn::BitCast(kI8, hn::TableLookupBytes(parts[part].powers, high));
          const I16 both = pair_products(fraction, power);
          const I16 first = pair_products(hn::And(fraction, even), power);
          const I16 second = hn::Sub(both, first);
          few[part] = hn::Add(few[part], both);
          parts[part].squares = hn::Add(parts[part].squares,
                                        hn::Add(pair_products(first, first), pair_products(second, second)));
        }
      }
      for (std::size_t part = 0; part < 2; ++part)
        parts[part].linear = hn::Add(parts[part].linear, pair_sums(few[part]));
    }
    for (Part& part : parts) {
      part.all_squares += wide_total(part.squares);
      part.squares = none;
    }
  }
  const std::optional<Bounds> found = bounds.finish(format, std::ssize(elements));
  if (!found) return std::nullopt;
  const double unit = format.value_of(1) / 2;
  return Sweep{*found,
               {unit * static_cast<double>(wide_total(parts[0].linear) + (256 * wide_total(parts[1].linear))),
                unit * unit * static_cast<double>(parts[0].all_squares + (65536 * parts[1].all_squares))}};
}

std::optional<Sweep> of_nibbles(const Levels& levels, std::span<const std::byte> pairs) {
  constexpr std::int64_t kBias = 15;
  const U8 biased = table_of([&](int i) { return levels[i] + kBias; });
  const U8 squared = table_of([&](int i) { return levels[i] * levels[i]; });
  U8 min = hn::Set(kU8, 255);
  U8 max = hn::Zero(kU8);
  auto linear = hn::Zero(kU64);
  auto squares = linear;
  auto zeros = linear;
  const std::size_t lanes = hn::Lanes(kU8);
  for (std::size_t at = 0; at < pairs.size();) {
    U8 few = hn::Zero(kU8);
    U8 few_zeros = few;
    for (const std::size_t end = std::min(at + (4 * lanes), pairs.size()); at < end; at += lanes) {
      const U8 bits = load_bytes(pairs.data() + at);
      for (const U8 code : {low_nibbles(bits), high_nibbles(bits)}) {
        const U8 level = hn::TableLookupBytes(biased, code);
        min = hn::Min(min, level);
        max = hn::Max(max, level);
        few = hn::Add(few, level);
        count_lanes(kU8, hn::Eq(level, hn::Set(kU8, kBias)), few_zeros);
        squares = hn::Add(squares, hn::SumsOf8(hn::TableLookupBytes(squared, code)));
      }
    }
    linear = hn::Add(linear, hn::SumsOf8(few));
    zeros = hn::Add(zeros, hn::SumsOf8(few_zeros));
  }
  return Sweep{
      {static_cast<double>(outermost_lanes(min).min - kBias),
       static_cast<double>(outermost_lanes(max).max - kBias), static_cast<std::int64_t>(total(kU64, zeros))},
      {static_cast<double>(total(kU64, linear)) - static_cast<double>(2 * kBias * std::ssize(pairs)),
       static_cast<double>(total(kU64, squares))}};
}

// As many groups as a vector has lanes of 32 bits. All the codes of a group come to lie in its lane, so
// that nothing is ever added across a vector.
template <std::size_t kWords>
HWY_INLINE std::array<I32, kWords> by_lane(const std::int8_t* codes) {
  std::array<I32, kWords> words;
  for (std::size_t i = 0; i < kWords; ++i)
    words[i] = hn::BitCast(kI32, load_bytes(codes + (i * hn::Lanes(kU8))));
  for (std::size_t stage = 1; stage < kWords; stage *= 2) {
    std::array<I32, kWords> next;
    for (std::size_t i = 0; i < kWords / 2; ++i) {
      next[i] = hn::ConcatEven(kI32, words[(2 * i) + 1], words[2 * i]);
      next[i + (kWords / 2)] = hn::ConcatOdd(kI32, words[(2 * i) + 1], words[2 * i]);
    }
    for (std::size_t i = 0; i < kWords; ++i) words[i] = next[i];
  }
  return words;
}

// The level that `choose` keeps of the four in each lane.
template <class Choose>
HWY_INLINE F32 chosen_level(I8 v, const Choose& choose) {
  v = choose(v, hn::BitCast(kI8, hn::ShiftLeft<16>(hn::BitCast(kI32, v))));
  v = choose(v, hn::BitCast(kI8, hn::ShiftLeft<8>(hn::BitCast(kI32, v))));
  return hn::ConvertTo(kF32, hn::ShiftRight<24>(hn::BitCast(kI32, v)));
}

// How many values are 0, in the bytes of each lane. With offsets, few groups have a level that gives 0.
template <std::size_t kWords>
HWY_INLINE U8 zeros_among(const std::array<I32, kWords>& words, F32 scale, F32 offset) {
  const F32 none = hn::Zero(kF32);
  const F32 level = hn::IfThenZeroElse(hn::Eq(offset, none), hn::Round(hn::Div(hn::Neg(offset), scale)));
  const auto has_zero = hn::And(hn::Eq(hn::MulAdd(scale, level, offset), none),
                                hn::And(hn::Ge(level, none), hn::Lt(level, hn::Set(kF32, 32))));
  U8 zeros = hn::Zero(kU8);
  if (hn::AllFalse(kF32, has_zero)) return zeros;
  const I32 wanted =
      hn::Mul(hn::NearestInt(hn::IfThenElse(has_zero, level, hn::Set(kF32, 32))), hn::Set(kI32, 0x01010101));
  for (const I32 word : words)
    count_lanes(kU8, hn::Eq(hn::BitCast(kU8, word), hn::BitCast(kU8, wanted)), zeros);
  return zeros;
}

template <std::size_t kSize, bool kHasOffsets, bool kHasLevels>
std::optional<Sweep> sweep_grouped(const Grouping& grouping, const Groups& groups, std::int64_t count) {
  constexpr std::size_t kWords = kSize / 4;
  const U8 levels = table_of([&](int i) { return kHasLevels ? (*grouping.levels)[i] : 0; });
  const auto lesser = [](I8 a, I8 b) HWY_ATTR { return hn::Min(a, b); };
  const auto greater = [](I8 a, I8 b) HWY_ATTR { return hn::Max(a, b); };
  F32 min = hn::Set(kF32, HUGE_VALF);
  F32 max = hn::Neg(min);
  auto zeros = hn::Zero(kU64);
  auto linear = hn::Zero(kF64);
  auto squares = linear;
  for (std::size_t at = 0; std::cmp_less(at, count); at += hn::Lanes(kF32)) {
    const F32 scale = hn::LoadU(kF32, groups.scales + at);
    const F32 offset = kHasOffsets ? hn::LoadU(kF32, groups.offsets + at) : hn::Zero(kF32);
    const std::array words = by_lane<kWords>(groups.codes + (at * kSize));
    I8 low = hn::Set(kI8, INT8_MAX);
    I8 high = hn::Set(kI8, INT8_MIN);
    U8 few_zeros = kHasOffsets ? zeros_among(words, scale, offset) : hn::Set(kU8, kWords);
    U8 small_sums = hn::Zero(kU8);
    I16 sums = hn::Zero(kI16);
    I16 small_squares = sums;
    I32 level_squares = hn::Zero(kI32);
    for (const I32 word : words) {
      const U8 bits =
          kHasLevels ? hn::TableLookupBytes(levels, hn::BitCast(kU8, word)) : hn::BitCast(kU8, word);
      const I8 level = hn::BitCast(kI8, bits);
      low = hn::Min(low, level);
      high = hn::Max(high, level);
      if constexpr (kHasOffsets) {
        small_sums = hn::Add(small_sums, bits);
        small_squares = hn::Add(small_squares, pair_products(bits, level));
      } else {
        few_zeros = hn::Sub(few_zeros, hn::Min(bits, hn::Set(kU8, 1)));
        sums = hn::Add(sums, pair_products(hn::Set(kU8, 1), level));
        // Negated, as twice the square of -128 would not fit otherwise.
        const I8 size = hn::Abs(level);
        level_squares =
            hn::Sub(level_squares, pair_sums(pair_products(hn::BitCast(kU8, size), hn::Neg(size))));
      }
    }
    if constexpr (kHasOffsets) {
      sums = pair_products(small_sums, hn::Set(kI8, 1));
      level_squares = pair_sums(small_squares);
    }

    const F32 first = hn::MulAdd(scale, chosen_level(low, lesser), offset);
    const F32 last = hn::MulAdd(scale, chosen_level(high, greater), offset);
    min = hn::Min(min, hn::Min(first, last));
    max = hn::Max(max, hn::Max(first, last));
    const auto is_blank = hn::RebindMask(kI32, hn::Eq(hn::Or(scale, offset), hn::Zero(kF32)));
    const I32 all = hn::Set(kI32, 0x01010101 * kWords);
    zeros = hn::Add(
        zeros, hn::SumsOf8(hn::BitCast(kU8, hn::IfThenElse(is_blank, all, hn::BitCast(kI32, few_zeros)))));

    const auto add_half = [&](std::size_t from, auto level_sum, auto square_sum) HWY_ATTR {
      const auto wide = load_doubles(kF64, groups.scales + from);
      auto part = hn::Mul(wide, hn::PromoteTo(kF64, level_sum));
      auto square = hn::Mul(hn::Mul(wide, wide), hn::PromoteTo(kF64, square_sum));
      if constexpr (kHasOffsets) {
        const auto shift = load_doubles(kF64, groups.offsets + from);
        const auto whole = hn::MulAdd(shift, hn::Set(kF64, kSize), part);
        square = hn::MulAdd(shift, hn::Add(whole, part), square);
        part = whole;
      }
      linear = hn::Add(linear, part);
      squares = hn::Add(squares, square);
    };
    const hn::Half<Tag<std::int32_t> > half;
    const I32 level_sums = pair_sums(sums);
    add_half(at, hn::LowerHalf(level_sums), hn::LowerHalf(level_squares));
    add_half(at + hn::Lanes(half), hn::UpperHalf(half, level_sums), hn::UpperHalf(half, level_squares));
  }
  const Sweep sweep{{hn::GetLane(hn::MinOfLanes(kF32, min)), hn::GetLane(hn::MaxOfLanes(kF32, max)),
                     static_cast<std::int64_t>(total(kU64, zeros))},
                    {total(kF64, linear), total(kF64, squares)}};
  const bool is_finite = std::isfinite(sweep.sums.squares + sweep.bounds.min + sweep.bounds.max);
  return is_finite ? std::optional(sweep) : std::nullopt;
}

template <std::size_t kSize>
std::optional<Sweep> of_groups_sized(const Grouping& grouping, const Groups& groups, std::int64_t count) {
  if (grouping.has_offsets) return sweep_grouped<kSize, true, false>(grouping, groups, count);
  return grouping.levels != nullptr ? sweep_grouped<kSize, false, true>(grouping, groups, count)
                                    : sweep_grouped<kSize, false, false>(grouping, groups, count);
}

std::optional<Sweep> of_groups(const Grouping& grouping, const Groups& groups, std::int64_t count) {
  return (grouping.size == 16 ? of_groups_sized<16> : of_groups_sized<32>)(grouping, groups, count);
}

#endif

}  // namespace
}  // namespace tensorloupe::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorloupe::kernels {

HWY_EXPORT(of_e4m3);
HWY_EXPORT(of_nibbles);
HWY_EXPORT(of_groups);

std::optional<Sweep> sweep_e4m3(const FloatFormat& format, std::span<const std::byte> elements) {
  if (format.specials == FloatFormat::Specials::NanAtNegativeZero && !is_all_finite(format, 1, elements))
    return std::nullopt;
  return HWY_DYNAMIC_DISPATCH(of_e4m3)(format, elements);
}

std::optional<Sweep> sweep_nibbles(const Levels& levels, std::span<const std::byte> pairs) {
  return HWY_DYNAMIC_DISPATCH(of_nibbles)(levels, pairs);
}

std::optional<Sweep> sweep_groups(const Grouping& grouping, const Groups& groups, std::int64_t count) {
  return HWY_DYNAMIC_DISPATCH(of_groups)(grouping, groups, count);
}

}  // namespace tensorloupe::kernels
#endif
