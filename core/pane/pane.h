#pragma once

#include "core/host/console.h"
#include "core/pane/child.h"
#include "core/pane/summary.h"
#include "core/session/session.h"

namespace tensorloupe {

// The tree that an IDE's variable pane shows for one value. It is worked out anew for each question, and
// each answer reads only what it holds.
class Pane {
 public:
  Pane(const Settings& settings, Console& console, const SummaryScanner& scanner)
      : settings_(settings), console_(console), scanner_(scanner) {}

  // See `inspect`. `find` gives the value, or throws.
  std::optional<std::vector<Child>> children(const std::function<Value()>& find,
                                             const PaneRequest& question) const;

 private:
  const Settings& settings_;
  Console& console_;
  const SummaryScanner& scanner_;
};

}  // namespace tensorloupe
