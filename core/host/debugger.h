#pragma once

#include <functional>
#include <string>

#include "core/host/breakpoints.h"
#include "core/host/memory.h"
#include "core/host/process.h"
#include "core/host/symbols.h"

namespace tensorloupe {

// Addresses that the program may all read, or none of which it may.
struct Region {
  Address begin;
  Address end;
  bool is_readable = false;
};

enum class Section : std::uint8_t { None, Constant, Writable };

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

  // Differs between processes, between runs of one program and, where the debugger tells, after an exec.
  std::uint64_t run_id = 0;

  // Changes when the user starts the program again. A process shares it with those that it forks.
  std::uint64_t launch_id = 0;

  // Of a live process: the region around an address. Absent where the target cannot tell. It may be null.
  std::function<std::optional<Region>(Address)> region_at;

  // The global memory of CUDA devices. Null in a debugger that cannot read it.
  std::shared_ptr<Memory> gpu_memory;

  // Of a core file, if the debugger names it: its path, and the kind of section that an address is in,
  // among those of the programs and libraries that the debugger has found.
  std::string core_path;
  std::function<Section(Address)> section_at;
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
  std::optional<Address> stored_at;  // Of a pointer that was asked for by its name, if it is in memory.
};

// For an argument that is asked for before the function's prologue has put it in its place.
inline Error not_stored_yet() {
  return {ErrorKind::Unsupported, "the function has not stored its arguments yet",
          "step into its body, or break on a line of it"};
}

struct Local {
  enum class Role : std::uint8_t { Argument, Automatic, Static };
  std::string name;
  Role role;
  TypePtr type;                    // Null if the debugger cannot tell.
  std::function<Variable()> find;  // It throws as `evaluate` does, and serves as long as the Debugger does.
};

struct Frame {
  std::int64_t level = 0;
  std::string function;
  bool is_inlined = false;
  std::vector<Local> locals;  // Those in scope: the innermost block's first, and each block's in their order.
};

// The call of the innermost function that is not inlined.
struct Call {
  Address return_address;
  Address stack_pointer;
  Address caller_stack_pointer;  // As it is after the return.
  TypePtr return_type;           // Null for void, and without debug info.
};

// Port: the debugger's selected frame. It lives for one command, summary or hit, and only that thread may
// call. The types that it gives during a hit serve at later hits too.
class Debugger : public Symbols {
 public:
  virtual Program program() = 0;

  // Evaluates an expression in the program's language. Throws ErrorKind::Evaluation with the debugger's
  // own reason. A plain name must not run code in the program, nor fetch the value's bytes.
  virtual Variable evaluate(const std::string& expression) = 0;

  // The same, but it fails where the debugger would have to run code in the program.
  virtual Variable evaluate_without_calls(const std::string& expression) { return evaluate(expression); }

  // The type that an expression would have. Nothing in it is run or read. Null if the debugger rejects it.
  virtual TypePtr type_of(const std::string& /*expression*/) { return nullptr; }

  // False if the debug info surely has no function of that name, in any scope. It spares a slow `type_of`.
  virtual bool may_have_function(const std::string& /*name*/) { return true; }

  // A frame of the selected thread, where 0 is the innermost; or the selected frame. Absent if there is none.
  virtual std::optional<Frame> frame(std::optional<std::int64_t> level) = 0;

  // The variables outside functions that the source file of that frame defines, in any order.
  virtual std::vector<Local> globals(std::int64_t /*level*/) { return {}; }

  // Selects a stopped thread's innermost frame; or, with no thread, what was selected at first.
  virtual void select_thread(std::optional<std::int64_t> /*id*/) {}

  // Throws if the caller cannot be found.
  virtual Call current_call() = 0;

  // In the innermost frame. "pc" and "sp" serve on every architecture. Absent if there is no such register.
  // Of a wider one, the low 64 bits.
  virtual std::optional<std::uint64_t> read_register(const std::string& name) = 0;

  // The first instruction of a loaded function, by its name for the linker.
  virtual std::optional<Address> find_function(const std::string& name) = 0;

  virtual Breakpoints& breakpoints() = 0;

  // Null where there is no real debugger.
  virtual Process* process() { return nullptr; }
};

}  // namespace tensorloupe
