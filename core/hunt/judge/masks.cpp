#include "core/hunt/judge/masks.h"

#include <algorithm>
#include <cmath>

#include "core/operations/meaning.h"

namespace tensorloupe::hunt {

bool gives_only_masks(const Operation& operation, const std::vector<Extremes>& inputs,
                      const Extremes& output) {
  if (std::isnan(output.greatest) || output.greatest == HUGE_VAL) return false;
  const std::string meaning = plain_meaning(operation.meaning);
  const double largest = largest_value(*output.dtype);
  const auto has_mask = [](const Extremes& input) { return std::isinf(input.least); };
  const bool has_masks = std::ranges::any_of(inputs, has_mask);

  // Beside a mask that has no positive number, only what is masked can be low enough to overflow.
  const auto cannot_overflow = [&](const Extremes& input) {
    return has_mask(input) ? input.greatest <= 0 && largest_value(*input.dtype) <= largest
                           : -input.least < largest / 2;
  };
  if (meaning == "add")
    return has_masks && operation.constants == std::vector{1.0} &&
           std::ranges::all_of(inputs, cannot_overflow);

  // bfloat16 has the range of float32, but for numbers that are masks themselves.
  const auto fits = [&](const Extremes& input) {
    return (has_mask(input) ? largest_value(*input.dtype) / 2 : -input.least) <= largest;
  };
  const auto is_low = [](double constant) { return constant <= kHighestMask; };
  const bool writes_mask = !operation.constants || std::ranges::any_of(*operation.constants, is_low);
  return (role_of(meaning) == Role::Fills || only_carries(meaning)) && std::ranges::all_of(inputs, fits) &&
         (has_masks || (writes_mask && role_of(meaning) != Role::Copies));
}

}  // namespace tensorloupe::hunt
