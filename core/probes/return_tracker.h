#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "core/abi/calling_convention.h"

namespace tensorloupe {

// The functions of the C and C++ runtimes that show that calls have been left without a return.
enum class Unwind : std::uint8_t { Catch, LongJump };
inline constexpr auto kUnwindFunctions =
    std::to_array<std::pair<const char*, Unwind>>({{"__cxa_begin_catch", Unwind::Catch},
                                                   {"longjmp", Unwind::LongJump},
                                                   {"_longjmp", Unwind::LongJump},
                                                   {"siglongjmp", Unwind::LongJump},
                                                   {"__longjmp_chk", Unwind::LongJump}});

// The calls that one probe has seen begin and not yet end, and the hidden breakpoints that tell when they do.
// `Awaited` is what the probe keeps of a call, with a ReturnPoint `returns_to`.
//
// A return address may be reached by deeper calls, by other threads, and by a jump. So a call has returned
// only if the stack pointer is right too. One that is left by an exception or a long jump is dropped there
// and then: its return address may well be where the handler goes on.
template <class Awaited>
class ReturnTracker {
 public:
  // A breakpoint is a byte written into the program's code, and that code may be replaced. So one at a return
  // address goes with the last call that waits there. But changing one costs as much as a hit: with
  // `keeps_breakpoints`, for a probe that hears when code is unloaded, it stays until `release`.
  explicit ReturnTracker(ProbeId probe = 0, bool keeps_breakpoints = false)
      : probe_(probe), keeps_breakpoints_(keeps_breakpoints) {}

  // For a probe that follows several processes: the functions below apply to this one. True if it is new.
  bool select_process(std::uint64_t run_id) {
    run_id_ = run_id;
    if (processes_.contains(run_id)) return false;
    std::erase_if(processes_, [](const auto& entry) { return entry.second.threads.empty(); });
    return processes_.try_emplace(run_id).second;
  }

  // One of kUnwindFunctions. Its breakpoint is set by the next call, and goes when it is hit while none
  // waits.
  void watch_unwinding(Address entry, Unwind kind, std::uint64_t module = 0) {
    process().unwinders.try_emplace(entry, kind, module);
  }

  // The calls that wait in each thread, the outermost first. A thread that has none is not listed.
  std::map<std::int64_t, std::vector<Awaited>>& threads() { return process().threads; }
  std::span<Awaited> calls_of(std::int64_t thread) {
    const auto found = threads().find(thread);
    return found == threads().end() ? std::span<Awaited>() : found->second;
  }

  // In all processes.
  std::int64_t size() const { return size_; }

  void add(std::int64_t thread, Awaited call, Debugger& debugger) {
    const ReturnPoint point = call.returns_to;
    if (!keeps_breakpoints_ || !waiting_at_.contains(point.address))
      debugger.breakpoints().add_hidden(point.address, probe_);
    for (auto& [entry, unwinder] : process().unwinders) {
      if (!std::exchange(unwinder.is_set, true)) debugger.breakpoints().add_hidden(entry, probe_);
    }
    ++waiting_at_[point.address];
    ++size_;
    std::vector<Awaited>& calls = threads()[thread];
    const auto depth = [](const Awaited& one) { return one.returns_to.stack_pointer; };
    calls.insert(std::ranges::upper_bound(calls, point.stack_pointer, std::greater(), depth),
                 std::move(call));
  }

  struct Ended {
    Awaited call;
    bool has_returned = false;  // Just now, so its result is there to read.
  };

  // Takes out the thread's calls that were made with this stack pointer or deeper, and those whose return
  // address has been overwritten. The innermost comes first.
  std::vector<Ended> unwind_to(std::int64_t thread, Address stack_pointer, Memory& memory,
                               Debugger& debugger) {
    const auto is_over = [&](const ReturnPoint& point) {
      return point.stack_pointer <= stack_pointer || (point.is_pushed && !point.is_on_stack(memory));
    };
    std::vector<Ended> ended;
    std::vector<Awaited>& calls = threads()[thread];
    for (; !calls.empty() && is_over(calls.back().returns_to); calls.pop_back()) {
      count_out(calls.back(), debugger);
      ended.push_back({std::move(calls.back())});
    }
    if (calls.empty()) threads().erase(thread);
    return ended;
  }

  // The same, at a hit of one of the tracker's breakpoints.
  std::vector<Ended> on_hit(std::int64_t thread, Memory& memory, Debugger& debugger) {
    const Address place = program_counter(debugger);
    if (const auto found = process().unwinders.find(place); found != process().unwinders.end()) {
      if (size_ == 0) remove_unwinder(place, debugger);
      const auto landing =
          threads().contains(thread) ? landing_of(found->second.kind, memory, debugger) : std::nullopt;
      return landing ? unwind_to(thread, *landing, memory, debugger) : std::vector<Ended>();
    }
    const Address now = stack_pointer(debugger);
    const bool was_awaited = waiting_at_.contains(place);
    std::vector<Ended> ended = unwind_to(thread, now, memory, debugger);
    // The word has changed if a handler that we cannot see, as in a library with a runtime of its own, has
    // made calls since.
    for (auto& [call, has_returned] : ended) {
      const ReturnPoint& point = call.returns_to;
      has_returned = point.address == place && point.stack_pointer == now &&
                     (!point.is_pushed || point.is_on_stack(memory));
    }
    if (!was_awaited && !keeps_breakpoints_) debugger.breakpoints().remove_hidden(place, probe_);
    return ended;
  }

  // Gives up some calls of a thread, with their breakpoints. Returns whether there were any.
  template <class Test>
  bool cancel(std::int64_t thread, const Test& test, Debugger& debugger) {
    std::vector<Awaited>& calls = threads()[thread];
    const std::size_t count = std::erase_if(calls, [&](const Awaited& call) {
      if (!test(call)) return false;
      count_out(call, debugger);
      release(call.returns_to.address, debugger);
      return true;
    });
    if (calls.empty()) threads().erase(thread);
    return count != 0;
  }

  // Removes the breakpoint at a return address, unless a call waits there.
  void release(Address address, Debugger& debugger) {
    const auto found = waiting_at_.find(address);
    if (found == waiting_at_.end() || found->second != 0) return;
    waiting_at_.erase(found);
    debugger.breakpoints().remove_hidden(address, probe_);
  }

  // Any return address may have been in it. Those that still serve are set again at their next call.
  void forget_module(std::uint64_t module, Debugger& debugger) {
    for (const auto& [address, count] : std::map(waiting_at_)) release(address, debugger);
    std::erase_if(process().unwinders, [&](const auto& entry) {
      if (entry.second.module == module) debugger.breakpoints().remove_hidden(entry.first, probe_);
      return entry.second.module == module;
    });
  }

 private:
  struct Unwinder {
    Unwind kind;
    std::uint64_t module;
    bool is_set = false;
  };

  // Between two execs.
  struct Image {
    std::map<std::int64_t, std::vector<Awaited>> threads;
    std::map<Address, Unwinder> unwinders;
  };

  Image& process() { return processes_[run_id_]; }

  // The stack pointer with which the thread goes on.
  static std::optional<Address> landing_of(Unwind kind, Memory& memory, Debugger& debugger) {
    const auto convention = CallingConvention::of(debugger);
    if (!convention) return debugger.current_call().caller_stack_pointer;
    return kind == Unwind::LongJump ? convention->stack_pointer_after_jump(memory)
                                    : convention->return_point(memory).stack_pointer;
  }

  void count_out(const Awaited& call, Debugger& debugger) {
    --waiting_at_[call.returns_to.address];
    --size_;
    if (!keeps_breakpoints_) release(call.returns_to.address, debugger);
  }

  void remove_unwinder(Address entry, Debugger& debugger) {
    debugger.breakpoints().remove_hidden(entry, probe_);
    for (auto& [run_id, image] : processes_) {
      if (const auto found = image.unwinders.find(entry); found != image.unwinders.end())
        found->second.is_set = false;
    }
  }

  ProbeId probe_;
  bool keeps_breakpoints_;
  std::uint64_t run_id_ = 0;
  std::map<std::uint64_t, Image> processes_;
  std::int64_t size_ = 0;

  // How many calls wait at each breakpoint. A parent and its child may share one.
  std::map<Address, std::int64_t> waiting_at_;
};

}  // namespace tensorloupe
