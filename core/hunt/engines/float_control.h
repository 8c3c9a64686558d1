#pragma once

#include <set>

#include "core/hunt/engines/runtime_hooks.h"
#include "core/hunt/engines/sites.h"
#include "core/hunt/engines/trap_judge.h"

namespace tensorloupe::hunt {

// Keeps the traps of --fast on in each thread of one process, wherever the program cannot tell. Where they
// have been off, that is counted as not checked.
//
// At a trap in a thread that blocks or ignores SIGFPE, Linux unblocks it and resets its action. So the traps
// of such a thread pause. If it only blocks a signal that has no handler, they stay on, and the program is
// told of the block that it has lost.
class FloatControl {
 public:
  // Unmasks them in every thread.
  FloatControl(Sites& sites, Judge& judge, RuntimeTracer& tracer);

  std::vector<RuntimeHook> hooks();

  void mask(std::int64_t thread, Debugger& debugger);
  void unmask(std::int64_t thread, Debugger& debugger);

  // Masks them for good.
  void restore(Debugger& debugger);
  bool is_restored() const { return is_restored_; }

  // The masks that are ours to change.
  std::uint32_t own_masks(std::int64_t thread, Debugger& debugger) const;

  void note_trap(std::int64_t thread);
  void on_code_loaded(Stop& stop);

  // At the hunt's end: the threads that are still without traps. The program may be gone.
  void count_pauses();

 private:
  void check_remote_masks(Stop& stop);
  bool must_pause(std::int64_t thread, RuntimeTracer& tracer);
  void follow_signal_state(std::int64_t thread, RuntimeTracer& tracer);
  void start_thread(std::int64_t thread, RuntimeTracer& tracer);
  void end_pause(std::int64_t thread, Stop& stop);
  void skip_thread(std::int64_t thread, const std::string& reason);
  void stop_at(Address function, RuntimeHandler handler, RuntimeTracer& tracer);
  bool is_too_frequent(RuntimeTracer& tracer);

  void on_signal_mask(RuntimeTracer& tracer);
  void on_signal_action(RuntimeTracer& tracer);
  void on_handler(RuntimeTracer& tracer);
  void on_environment(RuntimeTracer& tracer);
  void on_new_thread(RuntimeTracer& tracer);
  void on_thread_start(RuntimeTracer& tracer);
  void on_thread_end(RuntimeTracer& tracer);

  struct ThreadState {
    bool is_masked = false;  // By us.
    bool blocks_signal = false;
    bool has_lost_block = false;
    bool has_ended = false;
    std::uint32_t first_x87_flags = 0;

    // During a pause: the flags from before. They are cleared meanwhile, so that new ones show.
    std::optional<std::uint32_t> paused_flags;
  };

  Sites& sites_;
  Judge& judge_;
  std::uint32_t bits_;  // Those that the program had masked.
  bool is_restored_ = false;
  bool has_trapped_ = false;
  std::map<std::int64_t, ThreadState> threads_;
  std::map<Address, std::int64_t> hits_;
  Address breakpoint_handler_;
  bool has_seen_action_query_ = false;
  Address disabled_site_;  // Until code is loaded.

  // The function and the argument of each thread that is yet to start, and whose creator had lost its block.
  std::multiset<std::pair<Address, std::uint64_t>> starts_with_lost_block_;
};

}  // namespace tensorloupe::hunt
