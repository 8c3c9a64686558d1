// Highway compiles this file once for each instruction set.
#include "core/scan/kernels/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/scan/kernels/column_kernels.cpp"
#include <hwy/foreach_target.h>

#include "core/scan/kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorloupe::kernels::HWY_NAMESPACE {
namespace {

// Adds the columns from `at` on that one vector holds. Returns whether all their values are within bounds.
template <class D, class T>
HWY_INLINE bool add_columns(D d, std::span<const T> rows, const Columns& columns, std::size_t at) {
  const auto min = hn::LoadU(d, &columns.min[at]);
  const auto max = hn::LoadU(d, &columns.max[at]);
  auto linear = hn::Zero(d);
  auto squares = linear;
  auto zeros = linear;
  auto is_usual = hn::Eq(linear, linear);
  for (std::size_t place = at; place < rows.size(); place += columns.min.size()) {
    const auto v = load_doubles(d, &rows[place]);
    is_usual = hn::And(is_usual, hn::And(hn::Ge(v, min), hn::Le(v, max)));
    zeros = hn::Add(zeros, hn::IfThenElseZero(hn::Eq(v, hn::Zero(d)), hn::Set(d, 1)));
    const auto finite = hn::IfThenElseZero(finite_lanes(d, v), v);
    linear = hn::Add(linear, finite);
    squares = hn::MulAdd(finite, finite, squares);
  }
  const auto add_to = [&](std::span<double> totals, auto part)
                          HWY_ATTR { hn::StoreU(hn::Add(hn::LoadU(d, &totals[at]), part), d, &totals[at]); };
  add_to(columns.linear, linear);
  add_to(columns.squares, squares);
  add_to(columns.zeros, zeros);
  return hn::AllTrue(d, is_usual);
}

template <class T>
std::size_t add_all(std::span<const T> rows, const Columns& columns, std::span<std::uint32_t> unusual) {
  const hn::ScalableTag<double> d;
  std::size_t found = 0;
  std::uint32_t at = 0;
  for (; at + hn::Lanes(d) <= columns.min.size(); at += hn::Lanes(d)) {
    if (add_columns(d, rows, columns, at)) continue;
    for (std::uint32_t lane = 0; lane < hn::Lanes(d); ++lane) unusual[found++] = at + lane;
  }
  for (; at < columns.min.size(); ++at) {
    if (!add_columns(hn::CappedTag<double, 1>(), rows, columns, at)) unusual[found++] = at;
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
