#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tensorloupe {

// One line of a variable pane.
struct Child {
  enum class Kind : std::uint8_t {
    Value,   // Its text says what it holds.
    Folder,  // Only its children matter.
    Raw,     // Its children are the value's own members, which the front end supplies.
  };
  std::string name;
  std::string text;  // Empty unless texts were asked for.
  std::int64_t child_count = 0;
  Kind kind = Kind::Value;
};

inline constexpr const char* kCancelledMark = "<interrupted>";

struct PaneRequest {
  // Positions among children, from above the value down. So the empty path has one child, the value itself,
  // whose text is its summary; and {0} has the lines that expanding it shows.
  std::vector<std::int64_t> path;

  // Without texts, no element is read.
  bool with_texts = true;

  // Any number that changes whenever the program has run.
  std::uint64_t stop_id = 0;

  // The front end's number for the value, under which its lines are cached. With 0 they are not.
  std::uint64_t value_id = 0;

  // Changes when the user writes to the program, unless the front end then numbers its values anew.
  std::uint64_t revision = 0;

  // Set to ask for one line only.
  std::optional<std::int64_t> position;

  // For a type that `gets_health`: the summary is all that is asked for.
  bool is_for_health = false;
};

}  // namespace tensorloupe
