#pragma once

#include "core/checkpoint/collection.h"
#include "core/checkpoint/conversion.h"
#include "core/checkpoint/rules.h"

namespace tensorloupe::checkpoint {

// Which tensor of one collection is to be compared with which of its reference.
struct Pairs {
  struct Pair {
    std::size_t tensor;
    std::size_t reference;
    std::shared_ptr<const Counterpart> converted;  // Null if neither is a conversion of the other.

    // Whether a tensor is in other pairs too, other than by a member of its own.
    bool is_source_split = false;
    bool is_converted_fused = false;
  };

  std::vector<Pair> pairs;  // In the order in which they ran, as far as that is known.
  std::unique_ptr<Conversion> conversion;
  bool is_reference_converted = false;
  bool has_recorded_order = false;
  std::vector<std::string> only_in_tensor;
  std::vector<std::string> only_in_reference;
  std::vector<std::string> ignored;  // By the rules.
  std::vector<std::string> remarks;
  Unchecked doubts;  // Why pairs that agree may be wrong all the same.
};

// The two collections, and which of them is the converted one.
struct Sides {
  const Collection& tensor;
  const Collection& reference;
  bool is_reference_converted;

  // With which part it is, where the pair has only that.
  std::string name_in(const Pairs::Pair& pair, bool of_reference) const;
};

// `glob` keeps the pairs of which one name matches.
Pairs pair_up(const Collection& tensor, const Collection& reference, const Rules& rules,
              const std::optional<std::string>& glob, Job& job);

}  // namespace tensorloupe::checkpoint
