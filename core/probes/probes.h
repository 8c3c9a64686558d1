#pragma once

#include <map>
#include <mutex>

#include "core/host/breakpoints.h"
#include "core/session/context.h"
#include "core/target/program_memory.h"

namespace tensorloupe {

struct HitResult {
  bool stop = false;
  std::string text;  // Whole lines for the user, or nothing.
};

// What tensor-break, tensor-trace, tensor-watch or tensor-hunt checks at each hit.
class Probe {
 public:
  virtual ~Probe() = default;

  // `program` is stopped at the probe's own breakpoint or, with `is_return`, at one that it added. An error
  // that this throws stops the program too.
  virtual HitResult on_hit(const Program& program, bool is_return, Context& context) = 0;

  // For one that has subscribed. `program` may be absent.
  virtual HitResult on_notice(Notice /*notice*/, const Program& /*program*/, Context& /*context*/) {
    return {};
  }

  // One that has none has no number either, and the user cannot delete it.
  virtual bool has_breakpoint() const { return true; }

  // What it checks and how far it has come, on one line.
  virtual std::string status() const = 0;

  // After a command that may have written to the program.
  virtual void refresh(const Program& /*program*/) {}

  // "tensor-break 2"
  std::string title() const {
    return std::string(command) + (has_breakpoint() ? " " + std::to_string(number) : "");
  }

  std::string_view command;
  ProbeId id = 0;
  std::int64_t number = 0;
  std::string last_report;
};

// The probes of one debugger.
class Probes {
 public:
  // `place` makes the debugger's breakpoint. Returns the line that tells the user.
  std::string add(std::string_view command, std::unique_ptr<Probe> probe,
                  const std::function<Breakpoints::Placed(ProbeId)>& place);

  // Null if there is none.
  Probe* find(ProbeId id) const;
  Probe* find(std::string_view command, std::int64_t number) const;

  std::vector<const Probe*> all() const;

  void remove(ProbeId id) { probes_.erase(id); }
  void forget_deleted(Breakpoints& breakpoints);
  void refresh(Debugger& debugger);

  // Each one of that command, with what it said last.
  std::string listing(std::string_view command) const;

  // Memory for a hit. Unlike a command's, it proves the process once for a whole run.
  std::shared_ptr<Memory> memory(const Program& program, bool direct_read);

  // LLDB reports a hit on a thread of its own.
  std::recursive_mutex mutex;

 private:
  std::map<ProbeId, std::unique_ptr<Probe>> probes_;
  std::optional<std::uint64_t> run_id_;
  std::shared_ptr<ProcessAccess> access_;
};

inline constexpr std::string_view kWatchCommand = "tensor-watch";

// Sets a hardware watchpoint on one element. Returns the line that tells the user.
std::string add_watch_probe(const Operand& element, Probes& probes, Context& context);

// A table of the tensors in a frame, or in the selected one, for the report of a stop. Empty if there are
// none.
std::string frame_report(std::optional<std::int64_t> level, std::string_view heading, Context& context);

}  // namespace tensorloupe
