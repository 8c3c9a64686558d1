#include "core/verify/trial.h"

#include <algorithm>
#include <cfloat>

#include "core/operations/meaning.h"
#include "core/scan/kernels/kernels.h"

namespace tensorloupe::verify {
namespace {

// A nudge explains an element with a chance of one in two, or better.
constexpr int kMostNudges = 32;

// The elements of each row in order, for an output that may have them in any.
LiveTensor sorted(const LiveTensor& tensor, std::vector<double>& storage) {
  storage = widened(tensor);
  const std::int64_t length = tensor.rank == 0 ? 1 : tensor.lengths[tensor.rank - 1];
  for (auto row = storage.begin(); row != storage.end(); row += length)
    std::sort(row, row + length, [](double a, double b) { return std::weak_order(a, b) < 0; });
  return packed_tensor(storage.data(), dtype_named("float64"), std::span(tensor.lengths).first(tensor.rank));
}

// The lower median of the parts' root mean squares, so that a few huge values hide nothing.
double typical_magnitude(std::vector<kernels::Excess> parts, std::int64_t count) {
  const auto middle = parts.begin() + ((std::ssize(parts) - 1) / 2);
  std::ranges::nth_element(parts, middle, {}, &kernels::Excess::expected_squares);
  return std::sqrt(std::min(middle->expected_squares, DBL_MAX) /
                   static_cast<double>(std::min(count, Numbers::kMostAtOnce)));
}

// One output of a trial.
class Comparer {
 public:
  Comparer(const Trial& trial, const Trial::Output& output, const Rule& rule)
      : trial_(trial),
        output_(in_order(output)),
        is_exact_(output.actual.dtype->is_integer()),
        rule_(is_exact_ ? Rule{} : rule),
        count_(number_count(output.actual)),
        actual_(output_.actual),
        expected_(output_.expected) {}

  // The parts are added in their order, whichever threads have compared them.
  void compare() {
    std::vector<kernels::Excess> parts(divide_up(count_, Numbers::kMostAtOnce));
    actual_.each_part(trial_.team, [&](std::int64_t first, std::int64_t count) {
      parts[first / Numbers::kMostAtOnce] = Part(*this, first, count).excess;
    });
    if (std::ranges::any_of(parts, [](const kernels::Excess& part) { return part.share > 1; })) {
      const double terms = output_.size_of_terms ? std::min(output_.size_of_terms(), DBL_MAX) : 0;
      rule_.floor += rule_.of_typical * std::max(typical_magnitude(parts, count_), terms);
    }
    actual_.each_part(nullptr, [&](std::int64_t first, std::int64_t count) {
      const kernels::Excess& found = parts[first / Numbers::kMostAtOnce];
      error_squares_ += found.error_squares;
      signal_squares_ += found.expected_squares;
      if (found.share <= 1) return void(share_ = std::max(share_, found.share));
      const Part part(*this, first, count);
      for (std::int64_t i = 0; i < count; ++i)
        look_at({first + i, part.actual[i], part.expected[i], part.bounds[i]});
    });
  }

  bool is_settled() const { return open_.empty(); }

  // What a nudge of the operands does to an element, rounding may do too.
  void allow_for(const LiveTensor& nudged) {
    if (is_settled() || nudged.dtype == nullptr || number_count(nudged) != count_) return;
    std::vector<double> storage;
    Numbers::Room room;
    const Numbers numbers(output_.is_unordered ? sorted(nudged, storage) : nudged);
    std::erase_if(open_, [&](Element& element) {
      const double moved = distance(numbers.part(element.index, 1, room).front(), element.expected);
      const double spread = is_exact_ && moved >= 0.5 ? HUGE_VAL : is_exact_ ? 0 : 2 * moved;
      element.spread = std::max(element.spread, spread);
      if (element.share() > 1) return false;
      share_ = std::max(share_, element.share());
      explained_.push_back(element);
      return true;
    });
  }

  double share() const { return is_settled() ? share_ : worst().share(); }

  std::optional<double> snr() const {
    if (is_exact_ || error_squares_ == 0 || signal_squares_ == 0) return std::nullopt;
    return 10 * std::log10(signal_squares_ / error_squares_);
  }

  bool has_nonfinite_mismatch() const {
    return std::ranges::any_of(open_,
                               [&](const Element& one) { return is_exact_ || std::isinf(one.error()); });
  }

  Mismatch mismatch() const {
    std::vector<double> bounds;
    actual_.each_part(nullptr, [&](std::int64_t first, std::int64_t count) {
      std::ranges::copy(Part(*this, first, count).bounds, std::back_inserter(bounds));
    });
    for (const std::vector<Element>* const list : {&explained_, &open_}) {
      for (const Element& element : *list) bounds[element.index] += element.spread;
    }
    Mismatch found{
        trial_.kernel,  trial_.method, trial_.precision, output_.position, view_of(widened(output_.expected)),
        view_of(bounds)};
    found.snr = snr();
    if (is_settled()) return found;

    const std::int64_t parts = is_complex() ? 2 : 1;
    for (std::int64_t last = -1; const Element& one : open_)
      found.count += std::exchange(last, one.index / parts) != one.index / parts ? 1 : 0;
    const Element& element = worst();
    found.element = element.index / parts;
    found.actual = element.actual;
    found.expected = element.expected;
    found.bound = bounds[element.index];
    found.patterns = patterns(found.reference);
    return found;
  }

 private:
  bool is_complex() const { return output_.actual.dtype->kind == NumberKind::Complex; }

  TensorView view_of(const std::vector<double>& numbers) const {
    const Dtype& dtype = dtype_named(is_complex() ? "complex128" : "float64");
    const TensorView flat = view_of_items(numbers, dtype);
    return flat.with(flat.address(),
                     packed_axes(shape_of(axes_of(output_.actual)), dtype.byte_size, Order::C));
  }

  // A factor or a shift shows within one tolerance for all. But the places are those of the wrong elements
  // alone, and say nothing if that is most.
  std::vector<Pattern> patterns(const TensorView& reference) const {
    const auto is_place = [](const Pattern& one) {
      return std::holds_alternative<Confinement>(one) || std::holds_alternative<pattern::Edges>(one);
    };
    Job job(nullptr, 1);
    const double typical = std::sqrt(signal_squares_ / static_cast<double>(count_));
    const Tolerance tolerance{rule_.of_own, (rule_.of_own * typical) + rule_.floor};
    std::vector<Pattern> found =
        diagnose(view_of(widened(output_.actual)), reference, tolerance, job).patterns;
    std::erase_if(found, is_place);
    if (!found.empty() || std::ssize(open_) > count_ / 2) return found;
    std::vector<double> mended = widened(output_.expected);
    for (const Element& one : open_) mended[one.index] = one.actual;
    found = diagnose(view_of(mended), reference, {}, job).patterns;
    std::erase_if(found, std::not_fn(is_place));
    return found;
  }

  // Infinite, unless both are finite or they are the same.
  static double distance(double one, double other) {
    if (one == other || (std::isnan(one) && std::isnan(other))) return 0;
    return std::isnan(one - other) ? HUGE_VAL : std::abs(one - other);
  }

  struct Element {
    std::int64_t index;
    double actual;
    double expected;
    double bound;
    double spread = 0;

    double error() const { return distance(actual, expected); }
    double share() const { return std::isinf(spread) || error() == 0 ? 0 : error() / (bound + spread); }
  };

  struct Part {
    Part(const Comparer& of, std::int64_t first, std::int64_t count)
        : actual(of.actual_.part(first, count, rooms[0])),
          expected(of.expected_.part(first, count, rooms[1])),
          bounds(std::span(rooms[2]).first(count)),
          excess(kernels::excess(actual.data(), expected.data(),
                                 of.output_.allowance.empty() ? nullptr : &of.output_.allowance[first],
                                 {of.rule_.of_own, of.rule_.of_neighbours, of.rule_.floor, kHighestMask},
                                 bounds)) {}

    alignas(64) std::array<Numbers::Room, 3> rooms;
    std::span<const double> actual;
    std::span<const double> expected;
    std::span<double> bounds;
    kernels::Excess excess;
  };

  Trial::Output in_order(Trial::Output output) {
    if (!output.is_unordered) return output;
    output.actual = sorted(output.actual, sorted_[0]);
    output.expected = sorted(output.expected, sorted_[1]);
    return output;
  }

  void look_at(const Element& element) {
    if (element.share() <= 1) return void(share_ = std::max(share_, element.share()));
    if (!is_exact_ && is_overflow(element)) return;
    open_.push_back(element);
  }

  // The result is too large for its dtype, which may then saturate; or a value inside may have been.
  bool is_overflow(const Element& element) {
    const double largest = largest_value(*trial_.precision.stored);
    const bool is_opposite = element.actual * element.expected < 0;
    if (std::abs(element.expected) + element.bound >= largest && !is_opposite &&
        !(std::abs(element.actual) < largest))
      return true;
    // No other check would see a mask that is dropped.
    const bool may_be_inner = !std::isfinite(element.actual) || std::isnan(element.expected);
    if (!may_be_inner || trial_.precision.terms == 0) return false;
    if (!largest_operand_) largest_operand_ = trial_.largest_operand ? trial_.largest_operand() : 0;
    const double size = std::isfinite(element.expected) ? std::abs(element.expected) : 0;
    return !(std::max(*largest_operand_, size) < std::sqrt(largest));
  }

  const Element& worst() const {
    return *std::ranges::max_element(open_, {},
                                     [](const Element& one) { return std::pair(one.share(), one.error()); });
  }

  const Trial& trial_;
  std::array<std::vector<double>, 2> sorted_;
  Trial::Output output_;
  bool is_exact_;
  Rule rule_;
  std::int64_t count_;
  Numbers actual_;
  Numbers expected_;

  double share_ = 0;
  double error_squares_ = 0;
  double signal_squares_ = 0;
  std::optional<double> largest_operand_;
  std::vector<Element> open_;
  std::vector<Element> explained_;
};

}  // namespace

Outcome judge(const Trial& trial, Limits limits) {
  const Rule rule = rule_of(trial.precision, limits);
  std::deque<Comparer> comparers;
  for (const Trial::Output& output : trial.outputs) comparers.emplace_back(trial, output, rule).compare();

  const bool has_integers = std::ranges::any_of(
      trial.outputs, [](const Trial::Output& one) { return one.actual.dtype->is_integer(); });
  Nudge nudge(rule.relative_nudge, rule.absolute_nudge, has_integers && trial.precision.terms == 0);
  for (int round = 0;
       trial.again && round < kMostNudges && !std::ranges::all_of(comparers, &Comparer::is_settled);
       ++round) {
    const std::vector<LiveTensor> nudged = trial.again(nudge);
    for (std::size_t i = 0; i < std::min(nudged.size(), comparers.size()); ++i)
      comparers[i].allow_for(nudged[i]);
  }

  Outcome outcome;
  for (Comparer& comparer : comparers) {
    const std::optional<double> snr = comparer.snr();
    outcome.share = std::max(outcome.share, comparer.share());
    if (snr) outcome.snr = std::min(*snr, outcome.snr.value_or(HUGE_VAL));
    const bool is_wrong =
        (limits.judges_elements() ? !comparer.is_settled() : comparer.has_nonfinite_mismatch()) ||
        (snr && snr < limits.snr);
    if (is_wrong && !outcome.mismatch) outcome.mismatch = comparer.mismatch();
  }
  return outcome;
}

}  // namespace tensorloupe::verify
