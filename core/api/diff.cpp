#include "core/api/diff.h"

#include <fmt/core.h>

namespace tensorloupe {

DiffResult diff(const DiffRequest& request, const Context& context) {
  const auto [actual, expected] = resolve_pair(request.operands, context);
  Job job = context.job();
  const Diagnosis diagnosis = diagnose(
      actual.view, expected.view, request.tolerance.between(actual.view.dtype(), expected.view.dtype()), job);
  if (!diagnosis.comparison && diagnosis.patterns.empty()) {
    const bool is_same_size = actual.view.element_count() == expected.view.element_count();
    throw Error(ErrorKind::Usage,
                fmt::format("the shapes differ: {} against {}", short_title(actual), short_title(expected)),
                is_same_size ? "no transpose makes them equal, but --shape can reshape the first"
                             : "slice one of them");
  }
  return {actual, expected, diagnosis};
}

}  // namespace tensorloupe
