#pragma once

#include <cstdint>

// The C ABI between GDB's Python and the core. It names no Python symbol, so one build serves any GDB.
// Requests and replies are JSON objects in UTF-8: bridge.cpp takes requests, and remote_ports.cpp asks.
extern "C" {

// Answers a question about the debugger by passing JSON to tensorloupe_reply(reply, ...).
// A callback that returns without an answer was interrupted.
using tensorloupe_ask = void (*)(const char* question, void* reply);

// Copies up to `size` bytes, and stores in `*copied` how many there were before the first fault.
using tensorloupe_read = void (*)(std::uint64_t address, void* destination, std::int64_t size,
                                  std::int64_t* copied);

// Returns the reply, which the caller passes to tensorloupe_free; or null if there is no memory for one.
// It may be called again from inside a callback. Every call passes the same two callbacks.
[[gnu::visibility("default")]] char* tensorloupe_call(const char* request, tensorloupe_ask ask,
                                                      tensorloupe_read read);
[[gnu::visibility("default")]] void tensorloupe_reply(void* reply, const char* text);
[[gnu::visibility("default")]] void tensorloupe_free(char* text);

// A SummaryPlan. It is apart from the rest, because GDB may ask it for each of a million elements.
[[gnu::visibility("default")]] int tensorloupe_plan(std::uint64_t stop_id, bool is_variable);
}
