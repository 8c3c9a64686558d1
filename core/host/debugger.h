#pragma once

#include <string>

#include "core/host/value.h"

namespace tensorloupe {

// The process, core file or remote target that is selected.
struct Program {
  enum class State : std::uint8_t { Absent, Running, Stopped };
  State state = State::Absent;
  std::shared_ptr<Memory> memory;  // Through the debugger's own API. Set if stopped.

  // Set if the debugger takes this for a live process on this host. It is only a claim: see LocalProcess.
  std::optional<std::int64_t> local_pid;

  // The selected thread, as the target's kernel numbers it.
  std::int64_t thread_id = 0;

  // False for a core file. A live process that is not proven to be local is taken for a remote one.
  bool is_live = false;
};

// Where the frame stands in relation to an automatic variable. All lines are in one file.
struct Declaration {
  std::int64_t line = 0;
  std::int64_t current_line = 0;
  std::int64_t previous_line = 0;  // Of the instruction before the program counter; 0 if not known.
};

// A value as the debugger found it, with a reference already followed. An integer or a pointer comes
// as bytes: it may be a bit-field, or the result of arithmetic.
struct Variable {
  TypePtr type;
  std::optional<Address> address;
  std::shared_ptr<BufferMemory> bytes;  // Set if there is no address.
  std::optional<Declaration> declaration;
};

// Port: the debugger's selected frame. It lives for one command or summary, and only that thread may call.
class Debugger : public Symbols {
 public:
  virtual Program program() = 0;

  // Evaluates an expression in the program's language. Throws ErrorKind::Evaluation with the debugger's
  // own reason. A plain name must not run code in the program, nor fetch the value's bytes.
  virtual Variable evaluate(const std::string& expression) = 0;
};

}  // namespace tensorloupe
