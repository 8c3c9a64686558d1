#pragma once

#include "core/scan/comparison/compare.h"
#include "core/scan/statistics/matches.h"

namespace tensorloupe::hunt {

// The user's --when.
struct BadTest {
  std::string text;
  ElementTest test;
};

// The options of tensor-hunt. docs/hunting.md has their meaning.
struct Request {
  std::optional<BadTest> when;
  std::optional<std::string> name;
  std::vector<std::string> ignore;
  bool is_fast = false;
  bool never_stops = false;
  bool follows = false;
  bool with_ranges = false;

  std::optional<std::string> to;
  bool with_values = false;
  bool force = false;
  bool records_modules = false;
  std::optional<std::string> against;
  Closeness closeness;
  std::int64_t verifies_every = 0;  // 0 without --verify.
  std::optional<std::string> save_case;

  std::optional<std::string> log;
  std::optional<std::string> agent;
};

// Of what one operation overwrites. More would take longer than most operations do, but a case needs it.
inline std::int64_t most_saved_bytes(const Request& request) { return request.save_case ? 1 << 30 : 8 << 20; }

}  // namespace tensorloupe::hunt
