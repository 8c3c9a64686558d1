// Highway compiles this file once for each instruction set.
#include "core/scan/kernels/math_kernels.h"

#include <bit>
#include <cmath>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/scan/kernels/math_kernels.cpp"
#include <hwy/foreach_target.h>

#include "core/scan/kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorloupe::kernels::HWY_NAMESPACE {
namespace {

using Doubles = hn::CappedTag<double, 8>;
using Vector = hn::Vec<Doubles>;
constexpr std::size_t kLanes = hn::MaxLanes(Doubles());

// The first has 32 bits, so that its product with an exponent is exact.
constexpr double kLn2High = 0x1.62e42fee00000p-1;  // NOLINT(modernize-use-std-numbers)
constexpr double kLn2Low = 0x1.a39ef35793c76p-33;

// Added to a small integer, it puts that into the lowest bits.
constexpr double kShifter = 0x1.8p52;

HWY_INLINE Vector all(double value) { return hn::Set(Doubles(), value); }

template <std::size_t kCount>
HWY_INLINE Vector polynomial(Vector x, const std::array<double, kCount>& coefficients) {
  Vector sum = all(coefficients.back());
#pragma GCC unroll 16
  for (std::size_t i = 2; i <= kCount; ++i) sum = hn::MulAdd(sum, x, all(coefficients[kCount - i]));
  return sum;
}

// The lanes that are not usual get what the C library makes of them.
HWY_INLINE Vector or_else(Vector usual, hn::Mask<Doubles> is_usual, Vector x, double (*function)(double)) {
  if (HWY_LIKELY(hn::AllTrue(Doubles(), is_usual))) return usual;
  std::array<double, kLanes> lanes{};
  hn::StoreU(x, Doubles(), lanes.data());
  for (double& lane : lanes) lane = function(lane);
  return hn::IfThenElse(is_usual, usual, hn::LoadU(Doubles(), lanes.data()));
}

// 2^k e^r, with Taylor's series for r.
HWY_INLINE Vector exponential(Vector x) {
  static constexpr auto kSeries = [] {
    std::array<double, 14> terms{1};
    double factorial = 1;
    for (std::size_t n = 1; n < terms.size(); ++n) terms[n] = 1 / (factorial *= static_cast<double>(n));
    return terms;
  }();
  const hn::RebindToUnsigned<Doubles> du;
  const Vector shifted = hn::MulAdd(x, all(std::numbers::log2e), all(kShifter));
  const Vector k = hn::Sub(shifted, all(kShifter));
  const Vector r = hn::NegMulAdd(k, all(kLn2Low), hn::NegMulAdd(k, all(kLn2High), x));
  const auto bits =
      hn::Add(hn::BitCast(du, polynomial(r, kSeries)), hn::ShiftLeft<52>(hn::BitCast(du, shifted)));
  const auto vanishes = hn::Lt(x, all(-746));
  return or_else(hn::IfThenZeroElse(vanishes, hn::BitCast(Doubles(), bits)),
                 hn::Or(vanishes, hn::Lt(hn::Abs(x), all(707))), x, std::exp);
}

// Of 2^k (1 + f), where 1 + f is within a factor of sqrt(2) of 1. Its logarithm is 2 atanh(f / (2 + f)).
HWY_INLINE Vector logarithm(Vector x) {
  static constexpr auto kSeries = [] {
    std::array<double, 10> terms{};
    for (std::size_t n = 0; n < terms.size(); ++n) terms[n] = 2 / static_cast<double>((2 * n) + 3);
    return terms;
  }();
  const hn::RebindToUnsigned<Doubles> du;
  const auto one = hn::BitCast(du, all(1));
  const auto exponent = hn::ShiftRight<52>(
      hn::Add(hn::BitCast(du, x), hn::Sub(one, hn::BitCast(du, all(std::numbers::sqrt2 / 2)))));
  const Vector k = hn::Sub(hn::BitCast(Doubles(), hn::Add(exponent, hn::BitCast(du, all(kShifter)))),
                           all(kShifter + 1023));
  const auto near_one = hn::Add(hn::Sub(hn::BitCast(du, x), hn::ShiftLeft<52>(exponent)), one);
  const Vector f = hn::Sub(hn::BitCast(Doubles(), near_one), all(1));
  const Vector s = hn::Div(f, hn::Add(f, all(2)));
  const Vector z = hn::Mul(s, s);
  const Vector small =
      hn::NegMulAdd(s, hn::NegMulAdd(z, polynomial(z, kSeries), f), hn::Mul(k, all(kLn2Low)));
  const auto is_normal =
      hn::And(hn::Ge(x, all(std::numeric_limits<double>::min())), hn::Lt(x, all(HUGE_VAL)));
  return or_else(hn::MulAdd(k, all(kLn2High), hn::Add(f, small)), is_normal, x, std::log);
}

// The last vector is filled up with `filler`.
template <class Map>
HWY_INLINE void each_vector(std::span<double> values, double filler, const Map& map) {
  std::size_t at = 0;
  for (; at + kLanes <= values.size(); at += kLanes)
    hn::StoreU(map(hn::LoadU(Doubles(), &values[at])), Doubles(), &values[at]);
  if (at == values.size()) return;
  std::array<double, kLanes> last{};
  last.fill(filler);
  std::ranges::copy(values.subspan(at), last.begin());
  hn::StoreU(map(hn::LoadU(Doubles(), last.data())), Doubles(), last.data());
  std::copy_n(last.begin(), values.size() - at, &values[at]);
}

void mapped_by(Function function, std::span<double> values) {
  if (function == Function::Sqrt) each_vector(values, 1, [](Vector x) HWY_ATTR { return hn::Sqrt(x); });
  if (function == Function::Exp) each_vector(values, 1, [](Vector x) HWY_ATTR { return exponential(x); });
  if (function == Function::Log) each_vector(values, 1, [](Vector x) HWY_ATTR { return logarithm(x); });
}

// A NaN need not win the maximum: it spoils the sum.
void softmax_of(std::span<double> line) {
  Vector most = all(-HUGE_VAL);
  each_vector(line, -HUGE_VAL, [&](Vector x) HWY_ATTR {
    most = hn::IfThenElse(hn::Gt(x, most), x, most);
    return x;
  });
  most = hn::MaxOfLanes(Doubles(), most);
  Vector sum = all(0);
  each_vector(line, -HUGE_VAL, [&](Vector x) HWY_ATTR {
    const Vector power = exponential(hn::Sub(x, most));
    sum = hn::Add(sum, power);
    return power;
  });
  const Vector share = hn::Div(all(1), hn::SumOfLanes(Doubles(), sum));
  each_vector(line, 0, [&](Vector x) HWY_ATTR { return hn::Mul(x, share); });
}

void magnitudes_of(const double* HWY_RESTRICT parts, std::span<double> out) {
  double* HWY_RESTRICT sizes = out.data();
  const auto is_usual = [](double size) { return size > 1e-140 && size < 1e140; };
  for (std::size_t i = 0; i < out.size(); ++i)
    sizes[i] = (parts[2 * i] * parts[2 * i]) + (parts[(2 * i) + 1] * parts[(2 * i) + 1]);
  Vector odd = all(0);
  each_vector(out, 1, [&](Vector x) HWY_ATTR {
    const Vector size = hn::Sqrt(x);
    odd = hn::IfThenElse(hn::And(hn::Gt(size, all(1e-140)), hn::Lt(size, all(1e140))), odd, all(1));
    return size;
  });
  for (std::size_t i = total(Doubles(), odd) == 0 ? out.size() : 0; i < out.size(); ++i) {
    if (!is_usual(sizes[i])) sizes[i] = std::hypot(parts[2 * i], parts[(2 * i) + 1]);
  }
}

void sums_of(std::span<const double> values, std::int64_t first, bool of_squares, PartialSums& sums) {
  const auto add = [&](auto d, std::size_t at, double* sum) HWY_ATTR {
    const auto v = hn::LoadU(d, &values[at]);
    hn::StoreU(hn::MulAdd(v, of_squares ? v : hn::Set(d, 1), hn::LoadU(d, sum)), d, sum);
  };
  PartialSums own = sums;
  for (std::size_t at = 0; at < values.size();) {
    if (const std::size_t place = (first + at) % kPartialSums;
        place != 0 || at + kPartialSums > values.size()) {
      add(hn::CappedTag<double, 1>(), at++, &own[place]);
      continue;
    }
    for (; at + kPartialSums <= values.size(); at += kPartialSums) {
      for (std::size_t i = 0; i < kPartialSums; i += kLanes) add(Doubles(), at + i, &own[i]);
    }
  }
  sums = own;
}

void bests_of(std::span<const double> values, bool is_max, std::int64_t position, double* bests,
              std::int64_t* positions) {
  const auto keep = [&](auto d, std::size_t at) HWY_ATTR {
    const hn::RebindToSigned<decltype(d)> di;
    const auto v = hn::LoadU(d, &values[at]);
    const auto best = hn::LoadU(d, bests + at);
    const auto wins = hn::AndNot(is_max ? hn::Le(v, best) : hn::Ge(v, best), hn::Eq(best, best));
    if (hn::AllFalse(d, wins)) return;
    hn::StoreU(hn::IfThenElse(wins, v, best), d, bests + at);
    hn::StoreU(hn::IfThenElse(hn::RebindMask(di, wins), hn::Set(di, position), hn::LoadU(di, positions + at)),
               di, positions + at);
  };
  std::size_t at = 0;
  for (; at + kLanes <= values.size(); at += kLanes) keep(Doubles(), at);
  for (; at < values.size(); ++at) keep(hn::CappedTag<double, 1>(), at);
}

void float16_of(std::span<const float> values, std::uint16_t* bits) {
  const auto narrow = [&](auto d, std::size_t at) HWY_ATTR {
    const hn::Rebind<std::uint16_t, decltype(d)> words;
    const auto halves = hn::DemoteTo(hn::Rebind<hwy::float16_t, decltype(d)>(), hn::LoadU(d, &values[at]));
    hn::StoreU(hn::BitCast(words, halves), words, bits + at);
  };
  const hn::ScalableTag<float> d;
  std::size_t at = 0;
  for (; at + hn::Lanes(d) <= values.size(); at += hn::Lanes(d)) narrow(d, at);
  for (; at < values.size(); ++at) narrow(hn::CappedTag<float, 1>(), at);
}

void bfloat16_of(std::span<const float> values, std::uint16_t* HWY_RESTRICT bits) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto wide = std::bit_cast<std::uint32_t>(values[i]);
    const bool is_nan = (wide & 0x7fffffff) > 0x7f800000;
    bits[i] = (is_nan ? (wide & 0x80000000) | 0x7fc00000 : wide + 0x7fff + ((wide >> 16) & 1)) >> 16;
  }
}

void odd_floats_of(std::span<const double> values, float* HWY_RESTRICT floats) {
  constexpr std::uint64_t kLost = (1 << 29) - 1;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto bits = std::bit_cast<std::uint64_t>(values[i]);
    floats[i] = static_cast<float>(std::bit_cast<double>((bits | ((bits & kLost) + kLost)) & ~kLost));
  }
}

// A tile of sums stays in registers, of which AVX-512 and NEON have 32, and the others 16. A strip of the
// right factor stays in the L1 cache while all rows pass over it.
constexpr std::size_t kTileRows = 6;
constexpr std::size_t kTileVectors = kLanes == 8 || HWY_ARCH_ARM_A64 ? 4 : 2;
constexpr std::size_t kTileColumns = kTileVectors * kLanes;

HWY_INLINE void add_tile(const std::array<const double*, kTileRows>& rows, const double* strip,
                         std::int64_t depth, double* sums, std::int64_t stride) {
  std::array<std::array<Vector, kTileVectors>, kTileRows> tile;
  for (auto& row : tile) row.fill(all(0));
  for (std::size_t row = 0; row < kTileRows; ++row) {
    for (std::size_t i = 0; i < kTileColumns; i += 8) __builtin_prefetch(sums + (row * stride) + i, 1);
  }
  for (std::int64_t k = 0; k < depth; ++k, strip += kTileColumns) {
#pragma GCC unroll 8
    for (std::size_t row = 0; row < kTileRows; ++row) {
#pragma GCC unroll 8
      for (std::size_t i = 0; i < kTileVectors; ++i)
        tile[row][i] = hn::MulAdd(all(rows[row][k]), hn::Load(Doubles(), strip + (i * kLanes)), tile[row][i]);
    }
  }
#pragma GCC unroll 8
  for (std::size_t row = 0; row < kTileRows; ++row) {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kTileVectors; ++i) {
      double* const place = sums + (row * stride) + (i * kLanes);
      hn::StoreU(hn::Add(hn::LoadU(Doubles(), place), tile[row][i]), Doubles(), place);
    }
  }
}

void product_of(const Product& product) {
  const auto& [left, right, sums, rows, depth, columns, stride] = product;
  alignas(64) std::array<double, kMostProductDepth * kTileColumns> strip;
  for (std::int64_t column = 0; column < columns; column += kTileColumns) {
    const std::size_t width = std::min<std::size_t>(kTileColumns, columns - column);
    if (width != kTileColumns) std::fill_n(strip.begin(), depth * kTileColumns, 0);
    for (std::int64_t k = 0; k < depth; ++k) {
      const double* const from = right + (k * columns) + column;
      width == kTileColumns ? hwy::CopyBytes<kTileColumns * sizeof(double)>(from, &strip[k * kTileColumns])
                            : void(std::copy_n(from, width, &strip[k * kTileColumns]));
    }
    for (std::int64_t row = 0; row < rows; row += kTileRows) {
      const std::size_t height = std::min<std::size_t>(kTileRows, rows - row);
      std::array<const double*, kTileRows> starts{};
      for (std::size_t i = 0; i < kTileRows; ++i)
        starts[i] = left + ((row + std::min(i, height - 1)) * depth);
      double* const corner = sums + (row * stride) + column;
      const bool is_whole = width == kTileColumns && height == kTileRows;
      std::array<double, kTileRows * kTileColumns> edge;
      if (!is_whole) edge.fill(0);
      add_tile(starts, strip.data(), depth, is_whole ? corner : edge.data(),
               is_whole ? stride : kTileColumns);
      for (std::size_t i = 0; !is_whole && i < height; ++i) {
        for (std::size_t j = 0; j < width; ++j) corner[(i * stride) + j] += edge[(i * kTileColumns) + j];
      }
    }
  }
}

}  // namespace
}  // namespace tensorloupe::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorloupe::kernels {

HWY_EXPORT(mapped_by);
HWY_EXPORT(softmax_of);
HWY_EXPORT(magnitudes_of);
HWY_EXPORT(sums_of);
HWY_EXPORT(bests_of);
HWY_EXPORT(float16_of);
HWY_EXPORT(bfloat16_of);
HWY_EXPORT(odd_floats_of);
HWY_EXPORT(product_of);

void map(Function function, std::span<double> values) { HWY_DYNAMIC_DISPATCH(mapped_by)(function, values); }
void softmax(std::span<double> line) { HWY_DYNAMIC_DISPATCH(softmax_of)(line); }
void magnitudes(const double* parts, std::span<double> out) {
  HWY_DYNAMIC_DISPATCH(magnitudes_of)(parts, out);
}
void add_to_sums(std::span<const double> values, std::int64_t first, bool of_squares, PartialSums& sums) {
  HWY_DYNAMIC_DISPATCH(sums_of)(values, first, of_squares, sums);
}
void keep_best(std::span<const double> values, bool is_max, std::int64_t position, double* bests,
               std::int64_t* positions) {
  HWY_DYNAMIC_DISPATCH(bests_of)(values, is_max, position, bests, positions);
}
void narrow_to_float16(std::span<const float> values, std::uint16_t* bits) {
  HWY_DYNAMIC_DISPATCH(float16_of)(values, bits);
}
void narrow_to_bfloat16(std::span<const float> values, std::uint16_t* bits) {
  HWY_DYNAMIC_DISPATCH(bfloat16_of)(values, bits);
}
void narrow_to_odd(std::span<const double> values, float* floats) {
  HWY_DYNAMIC_DISPATCH(odd_floats_of)(values, floats);
}
void add_product(const Product& product) { HWY_DYNAMIC_DISPATCH(product_of)(product); }

}  // namespace tensorloupe::kernels
#endif
