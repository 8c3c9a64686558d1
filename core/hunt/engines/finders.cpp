#include "core/hunt/engines/finders.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/adapters/library.h"

namespace tensorloupe::hunt {

Finders::Finders()
    : finders_(mapped(from_libraries<&Library::operation_finders>(), [](auto make) { return make(); })) {}

std::vector<std::string> Finders::marks() const {
  std::vector<std::string> all;
  for (const auto& finder : finders_) std::ranges::move(finder->marks(), std::back_inserter(all));
  return all;
}

std::vector<Site> Finders::search(const LoadedCode& code, Judge& judge) {
  std::vector<Site> sites;
  for (const auto& finder : finders_) {
    const auto is_absent = [&](const std::string& mark) { return code.symbols_starting(mark).empty(); };
    if (std::ranges::all_of(finder->marks(), is_absent)) continue;
    Coverage coverage = finder->search(code);
    std::ranges::move(coverage.sites, std::back_inserter(sites));
    if (!coverage.subject.empty() && subjects_.insert(coverage.subject).second)
      judge.note("watching " + coverage.subject);
    if (!coverage.blind_spot.empty()) judge.add_blind_spot(coverage.blind_spot);
  }
  return sites;
}

std::string Finders::node_name(const std::vector<StackFrame>& callers) const {
  std::string name;
  for (const auto& finder : finders_) name += finder->node_name(callers);
  return name;
}

std::string unsearched_text(const std::string& path, const Error& error) {
  return fmt::format("{} is not searched for operations: {}", path, error.what());
}

void check_or_skip(const Operation& operation, const CallSite& site, Judge& judge, Job& job) {
  try {
    judge.check(operation, site, job);
  } catch (const Error& error) {
    // A trace with a gap would mislead.
    if (error.kind() == ErrorKind::BadFile) throw;
    judge.skip(operation.op, error.what());
  }
}

}  // namespace tensorloupe::hunt
