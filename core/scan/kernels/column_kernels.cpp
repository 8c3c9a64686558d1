// Highway compiles this file once for each instruction set.
#include <bit>

#include "core/scan/kernels/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/scan/kernels/column_kernels.cpp"
#include <hwy/foreach_target.h>

#include "core/scan/kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorloupe::kernels::HWY_NAMESPACE {
namespace {

// Adds the columns from `at` on that one vector holds. Returns a bit for each that has a value beyond its
// bounds. Most values are finite, which their squares prove for free; otherwise it starts again with
// `kMasked`.
template <bool kMasked, class D, class T>
HWY_INLINE std::uint8_t add_columns(D d, std::span<const T> rows, const Columns& columns, std::size_t at) {
  const auto min = hn::LoadU(d, &columns.min[at]);
  const auto max = hn::LoadU(d, &columns.max[at]);
  auto linear = hn::Zero(d);
  auto squares = linear;
  auto low = min;
  auto high = max;
  auto zeros = hn::Zero(d);
  for (std::size_t place = at; place < rows.size(); place += columns.min.size()) {
    auto v = load_doubles(d, &rows[place]);
    zeros = hn::IfThenElse(hn::Eq(v, hn::Zero(d)), hn::Add(zeros, hn::Set(d, 1)), zeros);
    low = hn::Min(low, v);
    high = hn::Max(high, v);
    if constexpr (kMasked) v = hn::IfThenElseZero(finite_lanes(d, v), v);
    linear = hn::Add(linear, v);
    squares = hn::MulAdd(v, v, squares);
  }
  if constexpr (!kMasked) {
    if (HWY_UNLIKELY(!hn::AllTrue(d, finite_lanes(d, squares))))
      return add_columns<true>(d, rows, columns, at);
  }
  const auto add_to = [&](std::span<double> totals, auto part)
                          HWY_ATTR { hn::StoreU(hn::Add(hn::LoadU(d, &totals[at]), part), d, &totals[at]); };
  add_to(columns.linear, linear);
  add_to(columns.squares, squares);
  add_to(columns.zeros, zeros);
  std::array<std::uint8_t, 8> bits{};
  hn::StoreMaskBits(d, hn::Or(hn::Lt(low, min), hn::Gt(high, max)), bits.data());
  return kMasked ? (1U << hn::Lanes(d)) - 1 : bits[0];
}

template <class T>
std::size_t add_all(std::span<const T> rows, const Columns& columns, std::span<std::uint32_t> unusual) {
  const hn::CappedTag<double, 8> d;
  std::size_t found = 0;
  std::uint32_t at = 0;
  for (; at + hn::Lanes(d) <= columns.min.size(); at += hn::Lanes(d)) {
    for (unsigned bits = add_columns<false>(d, rows, columns, at); bits != 0; bits &= bits - 1)
      unusual[found++] = at + std::countr_zero(bits);
  }
  for (; at < columns.min.size(); ++at) {
    if (add_columns<false>(hn::CappedTag<double, 1>(), rows, columns, at) != 0) unusual[found++] = at;
  }
  return found;
}

// Highway dispatches by a plain name.
constexpr auto& add_floats = add_all<float>;
constexpr auto& add_doubles = add_all<double>;

}  // namespace
}  // namespace tensorloupe::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorloupe::kernels {

HWY_EXPORT(add_floats);
HWY_EXPORT(add_doubles);

std::size_t add_rows(std::span<const float> rows, const Columns& columns, std::span<std::uint32_t> unusual) {
  return HWY_DYNAMIC_DISPATCH(add_floats)(rows, columns, unusual);
}
std::size_t add_rows(std::span<const double> rows, const Columns& columns, std::span<std::uint32_t> unusual) {
  return HWY_DYNAMIC_DISPATCH(add_doubles)(rows, columns, unusual);
}

}  // namespace tensorloupe::kernels
#endif
