#pragma once

#include <sys/types.h>

#include "core/agent/link.h"

// The library that a hunt preloads into every process. It has only the C library, and allocates nothing.
namespace tensorloupe::agent {

// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-dynamic-static-initializers)
extern "C" {
[[gnu::visibility("hidden")]] extern Callbacks tensorloupe_callbacks;  // All null until the agent has loaded.

// In the folder of each CPU.
[[gnu::visibility("hidden")]] void tensorloupe_call();
[[gnu::visibility("hidden")]] void tensorloupe_stop_in(const CallFrame* frame);
[[gnu::visibility("hidden")]] void tensorloupe_call_out(CallOut* call);

// Null on a CPU without traps.
[[gnu::visibility("hidden"), gnu::weak]] void tensorloupe_signal(int number, siginfo_t* sent, void* context);
[[gnu::visibility("hidden"), gnu::weak]] void* tensorloupe_thread(void* argument);
}
// NOLINTEND(bugprone-reserved-identifier,bugprone-dynamic-static-initializers)

void call_out(CallOut& call);

// Bytes that jump from one place to another. None if they cannot.
struct Jump {
  std::array<char, 16> bytes;
  std::size_t size;
};
Jump jump_between(const char* from, const void* to);

// In channel.cpp. The first returns null unless a hunt has that file.
hunt::AgentChannel* open_channel(const char* path);
hunt::AgentChannel& channel();
const char* channel_path();
bool can_reach_channel();
void append(hunt::Record kind, const char* text);

// Whether the file defines a symbol that starts with one of the channel's marks. True if it cannot be read.
bool has_mark(const char* path);

// Redirects the C library's execve, through which every way to start a program goes, and its _exit.
void follow_exec_and_exit(void (*before_exit)());

}  // namespace tensorloupe::agent
