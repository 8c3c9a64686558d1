#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "core/host/breakpoints.h"
#include "core/host/caller.h"
#include "core/host/stack_frame.h"

namespace tensorloupe {

// A program or a library that is loaded.
struct Module {
  std::string path;  // Of the debugger's copy of the file.
  std::uint64_t id;  // Differs if the file is loaded again.
};

struct Thread {
  std::int64_t id;
  bool is_stopped;  // During a hit, GDB lets the other threads run on.
};

// What a front end tells a subscriber, through `on_notice` of core/commands/entry.h.
enum class Notice : std::uint8_t {
  CodeLoaded,        // Before any of it has run.
  ArithmeticSignal,  // The selected thread has got SIGFPE. Unless the answer is to stop, the program goes on.
  Detaching,         // An answer to stop cancels that, where the debugger allows.
  Ended,
};

// Port: a live process as a whole. It lives as long as its Debugger. A failure throws, with the debugger's
// reason.
class Process {
 public:
  virtual ~Process() = default;

  // A probe that subscribes needs no breakpoint of its own to have hidden ones. `Breakpoints::remove` ends
  // both kinds of subscription. Neither needs a process yet.
  virtual void subscribe(ProbeId probe) = 0;
  virtual void subscribe_to_signals(ProbeId probe) = 0;

  // In the environment of the programs that the debugger starts. Absent where it is not set.
  virtual std::optional<std::string> launch_variable(const std::string& name) = 0;
  virtual void set_launch_variable(const std::string& name, const std::optional<std::string>& value) = 0;

  // Whether the program gets the SIGFPE that it has stopped at, when it goes on.
  virtual void pass_signal(bool passes) = 0;

  // The si_code of the signal that the selected thread has stopped at. Absent if the target does not tell.
  virtual std::optional<int> signal_code() = 0;

  // Deletes all of a probe's hidden breakpoints. Not during a hit of one.
  virtual void clear_hidden(ProbeId probe) = 0;

  // Changes when the program goes on after a stop at the prompt. A hit has the number of the stop that it
  // leads to.
  virtual std::uint64_t stop_number() = 0;

  // The program comes first.
  virtual std::vector<Module> modules() = 0;

  // Where the module's .text section is.
  virtual std::optional<Address> text_address(const Module& module) = 0;

  virtual std::vector<Thread> threads() = 0;

  // These three take a thread that is stopped. The innermost frame comes first. A name is mxcsr, fctrl or
  // fstat.
  virtual std::vector<StackFrame> backtrace(std::int64_t thread, std::int64_t limit) = 0;
  virtual std::uint32_t read_float_register(std::int64_t thread, const std::string& name) = 0;
  virtual void write_mxcsr(std::int64_t thread, std::uint32_t value) = 0;

  // Of the selected thread, such as "ymm3" or "k1". Empty if the debugger cannot read it right.
  virtual std::vector<std::byte> read_vector_register(const std::string& name) = 0;

  // Null where nothing can be called.
  virtual Caller* caller() { return nullptr; }
};

}  // namespace tensorloupe
