#include "core/hunt/judge/new_elements.h"

#include <cmath>
#include <cstring>
#include <deque>
#include <numeric>

#include "core/operations/meaning.h"
#include "core/scan/engine/byte_stream.h"

namespace tensorloupe::hunt {
namespace {

// A tensor's elements in C order.
template <class T>
class Elements {
 public:
  Elements(const TensorView& view, Job& job)
      : stream_(view,
                {&dtype_named(sizeof(T) == sizeof(double) ? "float64" : "float32"), std::endian::native},
                job) {}

  void take(std::span<T> values) {
    for (std::span<std::byte> room = std::as_writable_bytes(values); !room.empty();) {
      if (rest_.empty()) rest_ = stream_.next();
      const std::size_t size = std::min(room.size(), rest_.size());
      std::memcpy(room.data(), rest_.data(), size);
      room = room.subspan(size);
      rest_ = rest_.subspan(size);
    }
  }

 private:
  ByteStream stream_;
  std::span<const std::byte> rest_;
};

// Masks are also written as the dtype's lowest value, or as -1e9. Those overflow when a score is added, or on
// the way to float16, and are meant to.
double highest_mask_value(const Dtype& source, const Dtype& output) {
  constexpr double kBillionInBfloat16 = 998244352;
  if (source.format == nullptr) return -HUGE_VAL;
  const double lowest = -largest_value(source);
  return &source == &output ? lowest : std::max(lowest, -kBillionInBfloat16);
}

// Masks are added to each other at every step, so the loops have no branches, and the compiler vectorises
// them.
template <class T>
std::optional<std::int64_t> first_new_as(const TensorView& output, const std::vector<ElementSource>& sources,
                                         Job& job) {
  constexpr std::int64_t kStep = 1024;
  constexpr T kInfinity = std::numeric_limits<T>::infinity();
  Elements<T> result_stream(output, job);
  std::deque<Elements<T>> operand_streams;
  for (const ElementSource& source : sources) operand_streams.emplace_back(source.view, job);
  std::array<T, kStep> results;
  std::array<T, kStep> operands;
  std::array<int, kStep> explained;
  for (std::int64_t start = 0; start < output.element_count(); start += kStep) {
    const std::size_t count = std::min(kStep, output.element_count() - start);
    result_stream.take({results.data(), count});
    for (std::size_t k = 0; k < count; ++k) explained[k] = std::abs(results[k]) < kInfinity;
    for (std::size_t i = 0; i < sources.size(); ++i) {
      const auto mask = static_cast<T>(highest_mask_value(sources[i].view.dtype(), output.dtype()));
      const int is_reported = sources[i].is_reported;
      operand_streams[i].take({operands.data(), count});
      for (std::size_t k = 0; k < count; ++k) {
        explained[k] |= int{std::isnan(operands[k])} |
                        (int{std::abs(operands[k]) == kInfinity} &
                         (int{std::abs(results[k]) == kInfinity} | is_reported)) |
                        (int{results[k] == -kInfinity} & int{operands[k] <= mask});
      }
    }
    if (std::accumulate(explained.begin(), explained.begin() + count, 1, std::bit_and()) == 0)
      return start + (std::ranges::find(explained, 0) - explained.begin());
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::int64_t> first_new_element(const TensorView& output,
                                              const std::vector<ElementSource>& sources, Job& job) {
  const auto is_wide = [](const TensorView& view) { return view.dtype().byte_size == sizeof(double); };
  return (is_wide(output) || std::ranges::any_of(sources, is_wide, &ElementSource::view)
              ? first_new_as<double>
              : first_new_as<float>)(output, sources, job);
}

std::optional<std::int64_t> first_unmasked(const TensorView& view, double least, double highest_mask,
                                           Job& job) {
  Elements<double> stream(view, job);
  std::array<double, 1024> values;
  for (std::int64_t start = 0; start < view.element_count(); start += std::ssize(values)) {
    const auto taken =
        std::span(values).first(std::min<std::int64_t>(std::ssize(values), view.element_count() - start));
    stream.take(taken);
    const auto found =
        std::ranges::find_if(taken, [&](double x) { return x > highest_mask && std::abs(x) >= least; });
    if (found != taken.end()) return start + (found - taken.begin());
  }
  return std::nullopt;
}

bool has_masked_row(const TensorView& view, Job& job) {
  const std::int64_t length = view.rank() == 0 ? 1 : view.shape().back();
  Elements<float> stream(view, job);
  std::vector<float> row(length);
  for (std::int64_t start = 0; start < view.element_count(); start += length) {
    stream.take(row);
    if (std::ranges::count(row, -HUGE_VALF) == length) return true;
  }
  return false;
}

}  // namespace tensorloupe::hunt
