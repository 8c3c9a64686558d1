#include "core/api/functions.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/operand/resolve.h"
#include "core/scan/engine/edge_items.h"
#include "core/scan/statistics/matches.h"
#include "core/scan/statistics/passes.h"
#include "core/tensor/slice.h"

namespace tensorloupe {
namespace {

using Indices = std::span<const std::int64_t>;

TensorView part_of(const TensorView& view, Indices indices) {
  return apply_indices(view, {indices.begin(), indices.end()});
}

template <ElementTest::Kind kind>
Scalar count(const TensorView& view, Indices indices, Job& job) {
  return count_matches(part_of(view, indices), {kind}, job);
}

// A condition that cannot be worked out must stop the program, and a NaN would let it pass.
template <class T>
const T& defined(const std::optional<T>& value) {
  if (!value)
    throw Error(ErrorKind::Undefined, "no value is finite", "test $tensor_nans and $tensor_infs first");
  return *value;
}

template <std::optional<Element> Tally::* end>
Scalar extreme(const TensorView& view, Indices indices, Job& job) {
  return defined(tally_of(part_of(view, indices), job).*end).value;
}

Scalar mean(const TensorView& view, Indices indices, Job& job) {
  return defined(tally_of(part_of(view, indices), job).mean(view.dtype()));
}

Scalar at(const TensorView& view, Indices indices, Job& /*job*/) {
  const TensorView element = part_of(view, indices);
  if (element.element_count() == 1) return read_element(element, 0);
  throw Error(ErrorKind::Usage, fmt::format("{} indices leave {}", indices.size(), signature(element)),
              "give one for each axis");
}

constexpr auto kFunctions = std::to_array<TensorFunction>({
    {"tensor_nans", "Count the NaNs in a tensor.", count<ElementTest::Kind::Nan>},
    {"tensor_infs", "Count the infinities in a tensor.", count<ElementTest::Kind::Inf>},
    {"tensor_min", "Give the least finite value of a tensor.", extreme<&Tally::min>},
    {"tensor_max", "Give the greatest finite value of a tensor.", extreme<&Tally::max>},
    {"tensor_mean", "Give the mean of a tensor's finite values.", mean},
    {"tensor_at", "Give the element of a tensor at the indices that follow it.", at},
});

}  // namespace

std::span<const TensorFunction> all_functions() { return kFunctions; }

Scalar call_function(std::string_view name, const Operand& operand, Indices indices, const Context& context) {
  const auto* function = std::ranges::find(kFunctions, name, &TensorFunction::name);
  if (function == kFunctions.end()) throw Error(ErrorKind::Usage, "there is no such function", "");
  const TensorView view = resolve(operand, context).view;
  require_numbers(view);
  Job job = context.job();
  const Scalar result = function->run(view, indices, job);
  if (std::holds_alternative<Complex>(result))
    throw Error(ErrorKind::Unsupported, "the result is complex",
                "read the parts, as in \"t --dtype float32\"");
  if (const auto* truth = std::get_if<bool>(&result)) return std::int64_t{*truth ? 1 : 0};
  return result;
}

}  // namespace tensorloupe
