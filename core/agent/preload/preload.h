#pragma once

#include <sys/types.h>

#include "core/agent/link.h"

// The library that a hunt preloads into every process. It has only the C library, and allocates nothing.
namespace tensorloupe::agent {

// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-dynamic-static-initializers)
extern "C" {
[[gnu::visibility("hidden")]] extern Callbacks tensorloupe_callbacks;  // All null until the agent has loaded.

// In entries.cpp.
[[gnu::visibility("hidden")]] void tensorloupe_call();
[[gnu::visibility("hidden")]] void tensorloupe_signal(int number, siginfo_t* sent, void* context);
[[gnu::visibility("hidden")]] void* tensorloupe_thread(void* argument);
[[gnu::visibility("hidden")]] void tensorloupe_stop_in(const CallFrame* frame);
}
// NOLINTEND(bugprone-reserved-identifier,bugprone-dynamic-static-initializers)

void call_out(CallOut& call);

// It sets no errno, and neither a sanitizer nor a thread's cancellation takes note. A failure is -errno.
// Each argument must be as wide as the kernel takes it.
template <class A = long, class B = long, class C = long>
long system_call(long number, A first = 0, B second = 0, C third = 0) {
  long result = 0;
  asm volatile("syscall"
               : "=a"(result)
               : "a"(number), "D"(first), "S"(second), "d"(third)
               : "rcx", "r11", "memory");
  return result;
}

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
