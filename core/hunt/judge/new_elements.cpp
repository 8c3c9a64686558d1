#include "core/hunt/judge/new_elements.h"

#include <cfloat>
#include <cmath>
#include <cstring>
#include <deque>

#include "core/scan/engine/byte_stream.h"

namespace tensorloupe::hunt {
namespace {

// A tensor's elements in C order.
class Elements {
 public:
  Elements(const TensorView& view, Job& job)
      : is_wide_(view.dtype().byte_size == sizeof(double)),
        stream_(view, {&dtype_named(is_wide_ ? "float64" : "float32"), std::endian::native}, job) {}

  double next() { return is_wide_ ? take<double>() : take<float>(); }

 private:
  template <class T>
  T take() {
    if (rest_.empty()) rest_ = stream_.next();
    T value;
    std::memcpy(&value, rest_.data(), sizeof value);
    rest_ = rest_.subspan(sizeof value);
    return value;
  }

  bool is_wide_;
  ByteStream stream_;
  std::span<const std::byte> rest_;
};

// Masks are also written as the dtype's lowest value, or as -1e9. Those overflow when a score is added, or on
// the way to float16, and are meant to.
double highest_mask_value(const Dtype& source, const Dtype& output) {
  constexpr double kBillionInBfloat16 = 998244352;
  const FloatFormat* const format = source.format;
  if (format == nullptr) return -HUGE_VAL;
  const double lowest = format->exponent_bits > 8 ? -DBL_MAX : -format->value_of(format->largest_finite());
  return &source == &output ? lowest : std::max(lowest, -kBillionInBfloat16);
}

}  // namespace

std::optional<std::int64_t> first_new_element(const TensorView& output,
                                              const std::vector<ElementSource>& sources, Job& job) {
  Elements results(output, job);
  std::deque<Elements> operands;
  std::vector<double> masks;
  for (const ElementSource& source : sources) {
    operands.emplace_back(source.view, job);
    masks.push_back(highest_mask_value(source.view.dtype(), output.dtype()));
  }
  for (std::int64_t index = 0; index < output.element_count(); ++index) {
    const double result = results.next();
    bool is_explained = std::isfinite(result);
    for (std::size_t i = 0; i < sources.size(); ++i) {
      const double operand = operands[i].next();
      is_explained = is_explained || std::isnan(operand) ||
                     (std::isinf(operand) && (std::isinf(result) || sources[i].is_reported)) ||
                     (result == -HUGE_VAL && operand <= masks[i]);
    }
    if (!is_explained) return index;
  }
  return std::nullopt;
}

}  // namespace tensorloupe::hunt
