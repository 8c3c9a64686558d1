#include "core/scan/engine/computed_memory.h"

#include <fmt/core.h>

namespace tensorloupe {

const ComputedMemory* computed_memory(const TensorView& view) {
  const auto* const memory = dynamic_cast<const ComputedMemory*>(view.memory().get());
  return memory != nullptr && memory->element_size() == view.dtype().byte_size ? memory : nullptr;
}

double steps_to_read(const TensorView& view, double element_count) {
  const ComputedMemory* const memory = computed_memory(view);
  return memory != nullptr ? memory->steps(element_count) : element_count;
}

void require_affordable(const TensorView& view, std::int64_t element_count) {
  constexpr double kMaxSteps = 1e12;  // Minutes.
  const ComputedMemory* const memory = computed_memory(view);
  const double steps = memory != nullptr ? memory->steps(static_cast<double>(element_count)) : 0;
  if (steps <= kMaxSteps) return;
  throw Error(ErrorKind::Limit,
              fmt::format("that would take about {:.1e} steps of arithmetic, over the limit of {:.0e}", steps,
                          kMaxSteps),
              "slice the result, as in (a @ b)[:64]");
}

}  // namespace tensorloupe
