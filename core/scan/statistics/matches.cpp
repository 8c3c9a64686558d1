#include "core/scan/statistics/matches.h"

#include <utility>

#include "core/dtype/encode.h"
#include "core/scan/kernels/plain_kernels.h"
#include "core/scan/sparse/condensed.h"
#include "core/tensor/layout.h"

namespace tensorloupe {
namespace {

using Kind = ElementTest::Kind;

double rounded_for(const Dtype& dtype, double number) {
  std::array<std::byte, sizeof(double)> element{};
  const bool rounds = dtype.kind == NumberKind::Real && encode(dtype, number, element.data()) <= Fit::Rounded;
  return rounds ? to_double(dtype.decode(element.data())) : number;
}

// Every test asks whether a value is inside an interval, or is not.
template <class T>
class Matcher {
 public:
  Matcher(const ElementTest& test, double number) {
    constexpr T kInfinity = std::numeric_limits<T>::infinity();
    constexpr T kNone = std::numeric_limits<T>::quiet_NaN();
    const auto near = static_cast<T>(number);
    const T above = near > number ? near : near == kInfinity ? kNone : std::nextafter(near, kInfinity);
    const T below = near < number ? near : near == -kInfinity ? kNone : std::nextafter(near, -kInfinity);
    const T from = near == number ? near : above;
    const T up_to = near == number ? near : below;
    const std::array<std::pair<T, T>, 9> by_kind{{{0, kInfinity},
                                                  {kInfinity, kInfinity},
                                                  {0, std::numeric_limits<T>::max()},
                                                  {-kInfinity, below},
                                                  {-kInfinity, up_to},
                                                  {above, kInfinity},
                                                  {from, kInfinity},
                                                  {from, up_to},
                                                  {from, up_to}}};
    const auto [low, high] = by_kind.at(static_cast<std::size_t>(test.kind));
    interval_ = {low, high, test.of_magnitude || test.kind <= Kind::Nonfinite};
    is_negated_ = test.kind == Kind::Nan || test.kind == Kind::Nonfinite || test.kind == Kind::Unequal;
  }

  bool operator()(T value) const { return kernels::plain::is_within(value, interval_) != is_negated_; }

  std::int64_t count(std::span<const T> values) const {
    const std::int64_t inside = kernels::count_within(values, interval_);
    return is_negated_ ? std::ssize(values) - inside : inside;
  }

 private:
  kernels::Interval<T> interval_;
  bool is_negated_;
};

class Tester {
 public:
  Tester(const TensorView& view, const ElementTest& test)
      : test_(test),
        number_(rounded_for(view.dtype(), to_double(test.number))),
        whole_(to_integer(test.number)),
        fraction_(std::isinf(number_) ? 0 : number_ - std::trunc(number_)),
        matchers_({test, number_}, {test, number_}),
        by_excess_({test.kind}, 0) {
    require_numbers(view);
    if (view.dtype().kind == NumberKind::Complex && test.kind > Kind::Nonfinite && !test.of_magnitude)
      throw Error(ErrorKind::Usage, "complex values cannot be compared with a number", "compare abs instead");
  }

  template <class T>
  bool passes(T value) const {
    if constexpr (std::is_floating_point_v<T>) {
      return std::get<Matcher<T>>(matchers_)(value);
    } else {
      return by_excess_(excess(value));
    }
  }

  template <class T>
  std::int64_t count(std::span<const T> values) const {
    if constexpr (std::is_floating_point_v<T>) {
      return std::get<Matcher<T>>(matchers_).count(values);
    } else {
      return std::ranges::count_if(values, [&](T value) { return passes(value); });
    }
  }

 private:
  // A float64 cannot hold these values, but it can hold the sign of their excess over the number.
  double excess(Int128 value) const {
    if (test_.of_magnitude && value < 0) value = -value;
    return value == whole_ ? -fraction_ : (value > whole_ ? 1 : 0) - 0.5;
  }

  double excess(Complex value) const {
    if (has_nan(value)) return std::nan("");
    if (!is_finite(value)) return number_ == HUGE_VAL && test_.kind > Kind::Nonfinite ? 0 : HUGE_VAL;
    if (test_.kind <= Kind::Nonfinite) return 0;
    if (number_ <= 0) return value == 0.0 ? -number_ : 1;
    const double rough = std::norm(value) - (number_ * number_);
    if (std::isfinite(rough) && std::abs(rough) > (number_ * number_ * 0x1p-48) + 0x1p-1000) return rough;
    const Wide number = std::holds_alternative<double>(test_.number) ? number_ : Wide(whole_);
    const std::partial_ordering order = sqrt(squared_magnitude(value)).rounded() <=> number;
    return std::is_eq(order) ? 0 : std::is_gt(order) ? 1 : -1;
  }

  ElementTest test_;
  double number_;
  Int128 whole_;
  double fraction_;
  std::tuple<Matcher<float>, Matcher<double>> matchers_;
  Matcher<double> by_excess_;
};

}  // namespace

std::int64_t count_matches(const TensorView& view, const ElementTest& test, Job& job) {
  if (const auto stored = StoredElements::of(view)) {
    const Condensed part = stored->condensed(0);
    return count_matches(part.values, test, job) +
           (part.other_zeros * count_matches(zero_of(view.dtype()), test, job));
  }
  const Tester tester(view, test);
  const Walk walk = StoredBlock::walk_of(view);
  std::atomic<std::int64_t> total = 0;
  job.run(view, walk.segment_count(), walk.element_count(), [&](std::int64_t segment, BlockReader& reader) {
    std::int64_t count = 0;
    for (const std::int64_t number : walk.blocks_of(segment)) {
      const StoredBlock block(view, walk.block(number), reader);
      if (test.kind <= Kind::Nonfinite && block.is_surely_finite()) continue;
      block.each_chunk(0, block.count(), [&](auto values, std::int64_t) { count += tester.count(values); });
    }
    total += count;
  });
  return total * walk.repeats();
}

std::vector<Element> first_matches(const TensorView& view, const ElementTest& test, std::int64_t limit,
                                   Job& job) {
  if (const auto stored = StoredElements::of(view)) {
    const Condensed part = stored->condensed(limit);
    std::vector<Element> found = first_matches(part.values, test, limit, job);
    for (Element& element : found) element.index = part.indices[element.index];
    return found;
  }
  const Tester tester(view, test);
  std::vector<Element> found;
  std::int64_t index = 0;
  const TensorView shortened = with_short_broadcasts(view, limit);
  job.each_block(
      shortened, Walk::in_c_order(shortened), [&](std::span<const std::byte> elements, BlockReader& reader) {
        reader.each_chunk(elements, [&](auto values, std::int64_t) {
          const bool has_any = std::ssize(found) < limit && tester.count(values) != 0;
          for (std::int64_t i = 0; has_any && i < std::ssize(values) && std::ssize(found) < limit; ++i) {
            if (tester.passes(values[i])) found.push_back({to_scalar(view.dtype(), values[i]), index + i});
          }
          index += std::ssize(values);
        });
        return std::ssize(found) < limit;
      });
  for (Element& element : found)
    element.index = ravel(unravel(element.index, shortened.shape()), view.shape());
  return found;
}

std::optional<std::int64_t> next_match(const TensorView& view, const ElementTest& test, std::int64_t start,
                                       Job& job) {
  const Shape shape = view.shape();
  const Shape place = unravel(start, shape);
  // The rest of the row, then the rest of the matrix, and so on.
  for (std::int64_t axis = view.rank(); axis-- > 0;) {
    Shape corner(place.begin(), place.begin() + axis + 1);
    if (axis + 1 < view.rank()) ++corner[axis];
    if (corner[axis] == shape[axis]) continue;
    corner.resize(shape.size());
    TensorView rest = narrowed(view, axis, corner[axis], shape[axis] - corner[axis]);
    for (std::int64_t outer = 0; outer < axis; ++outer) rest = narrowed(rest, outer, corner[outer], 1);
    if (const auto found = first_matches(rest, test, 1, job); !found.empty())
      return ravel(corner, shape) + found.front().index;
  }
  const auto found = first_matches(view, test, 1, job);
  return found.empty() ? std::nullopt : std::optional(found.front().index);
}

}  // namespace tensorloupe
