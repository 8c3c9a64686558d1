#include "core/probes/probes.h"

#include <fmt/core.h>

#include <atomic>

#include "core/base/text.h"

namespace tensorloupe {

std::string Probes::add(std::string_view command, std::unique_ptr<Probe> probe,
                        const std::function<Breakpoints::Placed(ProbeId)>& place) {
  // Unique in the process, which may hold several debuggers.
  static std::atomic<ProbeId> last_id = 0;
  probe->command = command;
  probe->id = ++last_id;
  const Breakpoints::Placed placed = place(probe->id);
  probe->number = placed.number;
  const Probe& added = *(probes_[probe->id] = std::move(probe));
  return printable(fmt::format("{}: {}", added.title(), added.status())) + "\n" +
         (placed.is_pending ? "note: no loaded code has that location, so it waits for a library that does\n"
                            : "");
}

Probe* Probes::find(ProbeId id) const {
  const auto found = probes_.find(id);
  return found == probes_.end() ? nullptr : found->second.get();
}

Probe* Probes::find(std::string_view command, std::int64_t number) const {
  Probe* newest = nullptr;
  for (const auto& [id, probe] : probes_) {
    if (probe->command == command && probe->number == number) newest = probe.get();
  }
  return newest;
}

std::vector<const Probe*> Probes::all() const {
  return mapped(probes_, [](const auto& each) -> const Probe* { return each.second.get(); });
}

void Probes::forget_deleted(Breakpoints& breakpoints) {
  std::erase_if(probes_, [&](const auto& entry) {
    return entry.second->has_breakpoint() && !breakpoints.exists(entry.first);
  });
}

void Probes::refresh(Debugger& debugger) {
  if (probes_.empty()) return;
  const Program program = debugger.program();
  for (const auto& [id, probe] : probes_) probe->refresh(program);
}

std::string Probes::listing(std::string_view command) const {
  std::string text;
  for (const auto& [id, probe] : probes_) {
    if (probe->command == command)
      text += printable(fmt::format("{}: {}", probe->title(), probe->status())) + "\n" + probe->last_report;
  }
  return text.empty() ? fmt::format("no {} is set\n", command) : text;
}

std::shared_ptr<Memory> Probes::memory(const Program& program, bool direct_read) {
  if (std::exchange(run_id_, program.run_id) != program.run_id) access_ = std::make_shared<ProcessAccess>();
  return hit_memory(program, direct_read, access_);
}

}  // namespace tensorloupe
