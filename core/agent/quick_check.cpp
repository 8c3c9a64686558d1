#include "core/agent/quick_check.h"

#include <bit>

#include "core/agent/code_block.h"
#include "core/agent/own_cpu.h"
#include "core/scan/kernels/kernels.h"

namespace tensorloupe::agent {
namespace {

using TestKind = ElementTest::Kind;

// The test's number is rounded to the dtype, which can make it equal to a value near it.
bool none_can_match(const ElementTest& test, double least, double greatest) {
  if (std::isnan(least) || std::isnan(greatest)) return false;
  if (test.kind == TestKind::Nan) return true;
  if (test.kind == TestKind::Inf) return std::isfinite(least) && std::isfinite(greatest);
  if (test.of_magnitude) {
    greatest = std::max(-least, greatest);
    least = 0;
  }
  const double number = to_double(test.number);
  const double slack = (std::abs(number) / 64) + 0x1p-24;
  const bool are_below = greatest < number - slack;
  const bool are_above = least > number + slack && std::isfinite(greatest);
  switch (test.kind) {
    case TestKind::Less:
      return least >= number;
    case TestKind::Greater:
      return greatest <= number;
    case TestKind::AtMost:
      return are_above;
    case TestKind::AtLeast:
      return are_below;
    default:
      return test.kind == TestKind::Equal && (are_below || are_above) && std::isfinite(least);
  }
}

[[gnu::noinline]] bool passes_test(const ElementTest& test, const Dtype& dtype,
                                   std::span<const std::byte> elements) {
  if (dtype.kind != NumberKind::Real || dtype.byte_size == 1) return false;
  const auto value_of = [&](std::uint64_t bits) {
    return dtype.format == &kFloat64 ? std::bit_cast<double>(bits) : dtype.format->value_of(bits);
  };
  const auto [least, greatest] = kernels::extreme_bits(dtype.byte_size, elements);
  return none_can_match(test, value_of(least), value_of(greatest));
}

// With no arithmetic of floats. What is subnormal counts as 0.
std::uint64_t as_double_bits(std::uint64_t magnitude, const FloatFormat& format) {
  if (&format == &kFloat64) return magnitude;
  if (magnitude >> format.fraction_bits == 0) return 0;
  return (magnitude << (kFloat64.fraction_bits - format.fraction_bits)) +
         (static_cast<std::uint64_t>(kFloat64.bias - format.bias) << kFloat64.fraction_bits);
}

// What a scan says, in an order in which the greatest of several counts. Below these two, it is healthy too,
// and has that greatest magnitude in its own format.
constexpr std::uint64_t kNotHealthy = UINT64_MAX;
constexpr std::uint64_t kHealthy = kNotHealthy - 1;

std::uint64_t scan_run(const Dtype& dtype, std::span<const std::byte> elements,
                       const std::optional<hunt::BadTest>& when) {
  constexpr std::size_t kLongestRun = std::size_t{1} << 30;
  if (elements.size() > kLongestRun)
    return std::max(scan_run(dtype, elements.first(kLongestRun), when),
                    scan_run(dtype, elements.subspan(kLongestRun), when));
  if (!when || when->test.kind == TestKind::Nonfinite) {
    const FloatFormat& format = *dtype.format;
    const std::int64_t width = dtype.byte_size / (dtype.kind == NumberKind::Complex ? 2 : 1);
    if (width == 1 || dtype.kind == NumberKind::Complex)
      return kernels::is_all_finite(format, width, elements) ? kHealthy : kNotHealthy;
    const std::uint64_t greatest = kernels::greatest_magnitude_bits(format, width, elements);
    return greatest <= format.largest_finite() ? greatest : kNotHealthy;
  }
  // Only this way computes with floats, and the program must not see their flags.
  const QuietFloats quiet(false);
  return passes_test(when->test, dtype, elements) ? kHealthy : kNotHealthy;
}

// A device tells only the greatest magnitude.
bool is_healthy_below(std::uint64_t largest, const std::optional<hunt::BadTest>& when) {
  const std::array<std::uint64_t, 2> ends{largest, largest | std::uint64_t{1} << 63};
  static const Dtype& dtype = dtype_named("float64");
  return scan_run(dtype, std::as_bytes(std::span(ends)), when) != kNotHealthy;
}

std::uint64_t scan_shared(const Dtype& dtype, std::span<const std::byte> elements,
                          const std::optional<hunt::BadTest>& when, const Team* team) {
  if (team == nullptr || elements.size() < kLeastSharedBytes) return scan_run(dtype, elements, when);
  std::atomic<std::uint64_t> all = 0;
  team->share(elements.size(), [&](std::size_t offset, std::size_t size) {
    const std::uint64_t own = scan_run(dtype, elements.subspan(offset, size), when);
    for (std::uint64_t seen = all; seen < own && !all.compare_exchange_weak(seen, own);) {
    }
  });
  return all;
}

}  // namespace

bool is_healthy(LiveTensor& tensor, const std::optional<hunt::BadTest>& when, const Team* team) {
  const Dtype& dtype = *tensor.dtype;
  const std::int64_t extent = tensor.extent();
  if (dtype.is_integer() || extent == 0) return true;
  if (tensor.is_on_device) return tensor.largest && (!when || is_healthy_below(*tensor.largest, when));
  if (dtype.format == nullptr || dtype.bits != 0) return false;
  // Small gaps are cheaper to scan than to skip.
  const std::int64_t bytes = tensor.byte_count();
  if (extent <= 2 * bytes) {
    const std::uint64_t found =
        scan_shared(dtype, {pointer_to({tensor.data}), static_cast<std::size_t>(extent)}, when, team);
    if (found < kHealthy && extent <= bytes) tensor.largest = as_double_bits(found, *dtype.format);
    if (found != kNotHealthy) return true;
  }
  if (extent <= bytes) return false;
  std::size_t widest = 0;
  const auto width = [&](std::size_t axis) {
    return tensor.lengths[axis] == 1 ? 0 : tensor.byte_strides[axis];
  };
  for (std::size_t axis = 1; axis < tensor.rank; ++axis) widest = width(axis) > width(widest) ? axis : widest;
  LiveTensor part = tensor;
  part.lengths[widest] = 1;
  for (std::int64_t i = 0; i < tensor.lengths[widest]; ++i, part.data += tensor.byte_strides[widest]) {
    if (!is_healthy(part, when, team)) return false;
  }
  return true;
}

void RememberedRanges::set(const std::vector<Range>& ranges) {
  if (ranges.empty() && count_ == 0) return;
  ++version_;
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    begins_.at(i).store(ranges[i].begin.value, std::memory_order_release);
    ends_.at(i).store(ranges[i].end().value, std::memory_order_release);
  }
  count_ = ranges.size();
  ++version_;
}

}  // namespace tensorloupe::agent
