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

  std::optional<std::string> log;
  std::optional<std::string> agent;
};

}  // namespace tensorloupe::hunt
