#pragma once

#include <cstdint>
#include <string>

#include "core/dtype/dtype.h"

// What operations do, by the names that most libraries give them.
namespace tensorloupe {

// A mask may be written as any number that is low enough, and becomes -inf in a narrow dtype.
inline constexpr double kHighestMask = -1e4;

enum class Role : std::uint8_t {
  Fills,        // With a constant.
  Moves,        // It places or selects its inputs' elements, and perhaps constants.
  Copies,       // Element by element, perhaps to another dtype.
  ElementWise,  // It computes each element from those at the same place, with broadcasting.
  Mixes,
};

// Lower case, without underscores.
std::string plain_meaning(std::string_view meaning);

// `words` has a space before and after each.
bool is_among(std::string_view words, const std::string& meaning);

Role role_of(const std::string& meaning);

// Whether it has no use for its inputs' values, which may then be those of a buffer that is not all written.
bool only_carries(const std::string& meaning);

// Whether that input goes into a matrix product, where no mask belongs.
bool is_factor(const std::string& meaning, std::size_t position);

bool is_attention(const std::string& meaning);

// Whether it adds a mask to scores, so that -inf among its inputs is harmless unless a whole row has it.
bool takes_mask(const std::string& meaning);

// Whether it only picks some of its inputs' elements, by their indices or their order.
bool selects(const std::string& meaning);

// The greatest finite one of a dtype of floats. Infinite for any other.
double largest_value(const Dtype& dtype);

}  // namespace tensorloupe
