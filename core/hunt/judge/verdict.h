#pragma once

#include <optional>
#include <string>
#include <vector>

namespace tensorloupe::hunt {

enum class Cause : std::uint8_t { Computed, Input, Differs };

// Why an operation is a finding. Positions count in the lists of an OpenOperation.
struct Verdict {
  Cause cause;
  std::string headline;  // It follows the operation's name: "made a NaN".
  std::string explanation;
  std::optional<std::size_t> output;
  std::optional<std::int64_t> element;  // Of that output, in C order.
  std::optional<std::size_t> input;     // The one that was bad.
  std::vector<std::string> notes;
  std::string details;     // Whole lines.
  std::string collective;  // The one that brought the bad input, if any did.
};

}  // namespace tensorloupe::hunt
