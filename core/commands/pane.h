#pragma once

#include "core/commands/child.h"
#include "core/commands/session.h"
#include "core/commands/summary.h"
#include "core/host/console.h"

namespace tensorloupe {

// The tree that an IDE's variable pane shows for one value. It is worked out anew for each question, so that
// nothing can be stale, and each answer reads only what it holds.
class Pane {
 public:
  Pane(const Settings& settings, Console& console, ScanPermit may_scan)
      : settings_(settings), console_(console), may_scan_(std::move(may_scan)) {}

  // See `inspect`. `find` gives the value, or throws.
  std::optional<std::vector<Child>> children(const std::function<Value()>& find,
                                             const Question& question) const;

 private:
  const Settings& settings_;
  Console& console_;
  ScanPermit may_scan_;
};

}  // namespace tensorloupe
