#pragma once

#include <set>

#include "core/hunt/judge/judge.h"
#include "core/operations/operations.h"

namespace tensorloupe::hunt {

// What all the libraries know of one process.
class Finders {
 public:
  Finders();

  // See OperationFinder::marks.
  std::vector<std::string> marks() const;

  // The sites of one module. The judge hears of what is watched there, and of what cannot be.
  std::vector<Site> search(const LoadedCode& code, Judge& judge);

  // "PyTorch's operations"
  const std::set<std::string>& subjects() const { return subjects_; }

  std::string node_name(const std::vector<StackFrame>& callers) const;

  // Each library is asked in turn. See OperationFinder.
  const std::vector<std::unique_ptr<OperationFinder>>& all() const { return finders_; }

 private:
  std::vector<std::unique_ptr<OperationFinder>> finders_;
  std::set<std::string> subjects_;
};

// Those that do not depend on the engine.
inline HuntModes modes_of(const Request& request) {
  return {.follows = request.follows,
          .records_modules = request.records_modules,
          .saves_cases = request.save_case.has_value()};
}

// The blind spot of a module that cannot be searched.
std::string unsearched_text(const std::string& path, const Error& error);

// Tracer::check. An output that cannot be read is counted as unchecked.
void check_or_skip(const Operation& operation, const CallSite& site, Judge& judge, Job& job);

}  // namespace tensorloupe::hunt
