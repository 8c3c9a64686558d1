#pragma once

#include <csignal>
#include <cstddef>

#include "core/agent/own_cpu.h"
#include "core/hunt/engines/agent_channel.h"
#include "core/operations/call_out.h"

// What the preloaded library and the agent give each other.
//
// The agent lives in a namespace of the loader, with a C library of its own. So it shares no heap, errno or
// dependency with the program. But the program's exceptions cannot pass its frames, and so all code that
// calls the program's is in the preloaded library.
namespace tensorloupe::agent {

class Call;

enum class Action : std::uint8_t {
  Pass,
  Await,   // `on_return` or `on_unwind` follows.
  Return,  // With `results`, and without the call.
};

struct ThreadState {
  Call* awaited;   // The innermost.
  bool is_inside;  // Of the agent, so that a signal's handler stays out.
  bool is_known;
  bool has_team;  // See LiveCall::note_team.

  // For the traps.
  bool blocks_signal;  // As far as the program can tell.
  bool has_pending_signal;
  bool is_snoozed;
  bool is_given_up;
  std::uint16_t first_x87_flags;
};

struct LoadedModule {
  const char* path;
  std::uint64_t bias;
  std::uint64_t begin;
  std::uint64_t end;
  std::uint64_t key;  // Differs for another file, or another place.
  bool is_marked;
};

struct Preload {
  hunt::AgentChannel* channel;
  char*** environment;
  const char* program;
  void (*append)(hunt::Record kind, const char* text);
  ThreadState& (*thread)();

  // A hook jumps to the first. The others are a signal's handler and a thread's start, for the traps.
  void (*call_entry)();
  void (*signal_entry)(int, siginfo_t*, void*);
  void* (*thread_entry)(void*);

  // Calls kFindingFunction, as if from that call.
  void (*stop_in)(const CallFrame* frame);

  // It lets no exception pass, and keeps errno.
  void (*call_out)(CallOut& call);
};

struct ThreadStart {
  void* function;
  void* argument;
};

struct Callbacks {
  void (*on_modules)(const LoadedModule* modules, std::size_t count);
  Action (*on_entry)(CallFrame* frame);
  void (*on_return)(CallFrame* frame);
  void (*on_unwind)();
  void* (*on_signal)(int number, siginfo_t* sent, void* context);  // Returns null, or the program's handler.
  ThreadStart (*on_thread)(void* argument);
  void (*before_fork)();
  void (*after_fork)(bool is_child);
  void (*on_exit)();
};

inline constexpr const char* kStartFunction = "tensorloupe_start_agent";
using StartFunction = bool(const Preload& preload, Callbacks& callbacks);

}  // namespace tensorloupe::agent
