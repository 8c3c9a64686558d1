// Highway compiles this file once for each instruction set.
#include "core/scan/kernels/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/scan/kernels/column_kernels.cpp"
#include <hwy/foreach_target.h>

#include "core/scan/kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorloupe::kernels::HWY_NAMESPACE {
namespace {

// This is rare after the first rows.
template <class D, class T>
void find_extremes(D d, std::span<const T> rows, T row, Columns<T>& columns, std::size_t at) {
  auto min = hn::LoadU(d, &columns.min[at]);
  auto max = hn::LoadU(d, &columns.max[at]);
  auto min_row = hn::LoadU(d, &columns.min_row[at]);
  auto max_row = hn::LoadU(d, &columns.max_row[at]);
  for (std::size_t place = at; place < rows.size(); place += columns.min.size(), ++row) {
    const auto v = hn::LoadU(d, &rows[place]);
    const auto is_lower = hn::And(finite_lanes(d, v), hn::Lt(v, min));
    const auto is_higher = hn::And(finite_lanes(d, v), hn::Gt(v, max));
    min = hn::IfThenElse(is_lower, v, min);
    max = hn::IfThenElse(is_higher, v, max);
    min_row = hn::IfThenElse(is_lower, hn::Set(d, row), min_row);
    max_row = hn::IfThenElse(is_higher, hn::Set(d, row), max_row);
  }
  hn::StoreU(min, d, &columns.min[at]);
  hn::StoreU(max, d, &columns.max[at]);
  hn::StoreU(min_row, d, &columns.min_row[at]);
  hn::StoreU(max_row, d, &columns.max_row[at]);
}

// Adds the columns from `at` on that one vector of `d` holds, and sums them in vectors of `wide`. Most values
// are finite, which their squares prove for free; otherwise it starts again with `kMasked`.
template <bool kMasked, class D, class Wide, class T>
HWY_INLINE bool add_columns(D d, Wide wide, std::span<const T> rows, T first_row, Columns<T>& columns,
                            std::size_t at) {
  constexpr std::size_t kParts = hn::MaxLanes(D()) / hn::MaxLanes(Wide());
  const std::size_t width = columns.min.size();
  const auto min = hn::LoadU(d, &columns.min[at]);
  const auto max = hn::LoadU(d, &columns.max[at]);
  auto low = min;
  auto high = max;
  auto zeros = hn::LoadU(d, &columns.zeros[at]);
  std::array<hn::Vec<Wide>, kParts> linear;
  linear.fill(hn::Zero(wide));
  auto squares = linear;
  for (std::size_t place = at; place < rows.size(); place += width) {
    const auto v = hn::LoadU(d, &rows[place]);
    zeros = hn::IfThenElse(hn::Eq(v, hn::Zero(d)), hn::Add(zeros, hn::Set(d, 1)), zeros);
    low = hn::Min(low, v);
    high = hn::Max(high, v);
    for (std::size_t part = 0; part < kParts; ++part) {
      auto some = load_doubles(wide, &rows[place + (part * hn::Lanes(wide))]);
      if constexpr (kMasked) some = hn::IfThenElseZero(finite_lanes(wide, some), some);
      linear[part] = hn::Add(linear[part], some);
      squares[part] = hn::MulAdd(some, some, squares[part]);
    }
  }
  if constexpr (!kMasked) {
    if (HWY_UNLIKELY(!hn::AllTrue(wide, finite_lanes(wide, hn::Add(squares.front(), squares.back())))))
      return add_columns<true>(d, wide, rows, first_row, columns, at);
  }
  for (std::size_t part = 0; part < kParts; ++part) {
    const auto add_to = [&](std::vector<double>& totals, auto more) HWY_ATTR {
      double* const own = &totals[at + (part * hn::Lanes(wide))];
      hn::StoreU(hn::Add(hn::LoadU(wide, own), more), wide, own);
    };
    add_to(columns.linear, linear[part]);
    add_to(columns.squares, squares[part]);
  }
  hn::StoreU(zeros, d, &columns.zeros[at]);
  if (kMasked || !hn::AllFalse(d, hn::Or(hn::Lt(low, min), hn::Gt(high, max))))
    find_extremes(d, rows, first_row, columns, at);
  return !kMasked;
}

// A whole cache line of each row at once, since rows that are a power of two apart push each other out.
template <class T>
bool add_all(std::span<const T> rows, T first_row, Columns<T>& columns) {
  bool is_finite = true;
  std::size_t at = 0;
  const auto add_with = [&](auto d, auto wide) HWY_ATTR {
    for (; at + hn::Lanes(d) <= columns.min.size(); at += hn::Lanes(d))
      is_finite &= add_columns<false>(d, wide, rows, first_row, columns, at);
  };
#ifdef TENSORLOUPE_HAS_SWEEPS
  add_with(Tag<T>(), Tag<double>());
  add_with(hn::CappedTag<T, 2>(), hn::CappedTag<double, 2>());
#endif
  add_with(hn::CappedTag<T, 1>(), hn::CappedTag<double, 1>());
  return is_finite;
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

bool add_rows(std::span<const float> rows, float first_row, Columns<float>& columns) {
  return HWY_DYNAMIC_DISPATCH(add_floats)(rows, first_row, columns);
}
bool add_rows(std::span<const double> rows, double first_row, Columns<double>& columns) {
  return HWY_DYNAMIC_DISPATCH(add_doubles)(rows, first_row, columns);
}

}  // namespace tensorloupe::kernels
#endif
