#pragma once

#include <map>

#include "core/abi/signature.h"
#include "core/host/debugger.h"

namespace tensorloupe {

// Of the selected thread's innermost frame, on any architecture.
Address program_counter(Debugger& debugger);
Address stack_pointer(Debugger& debugger);

// Where a call goes on when it returns.
struct ReturnPoint {
  Address address;
  Address stack_pointer;  // As it is after the return.
  bool is_pushed = true;  // Until then, `address` is the word right under that.

  // The one that a call instruction has pushed there.
  static ReturnPoint pushed_at(Address slot, Address address) { return {address, slot + kWord}; }

  // Whether that word holds it now.
  bool is_on_stack(Memory& memory) const;
};

// Finds a call's arguments and its result, at one stop of one thread. GDB tells a result only through a
// breakpoint that costs ten hits, and LLDB only after a step.
class CallingConvention {
 public:
  // Null unless the program is for x86-64 or aarch64.
  static std::unique_ptr<CallingConvention> of(Debugger& debugger);
  static std::unique_ptr<CallingConvention> of(Cpu cpu, Debugger& debugger);

  explicit CallingConvention(Debugger& debugger) : debugger_(debugger) {}
  virtual ~CallingConvention() = default;

  // Whether the program follows this one.
  virtual bool applies() = 0;
  virtual Cpu cpu() const = 0;

  // At the entry of a function that takes and returns only integers and pointers, for one of its first six.
  virtual std::uint64_t integer_argument(std::size_t position) = 0;

  // At the entry of any function.
  std::uint64_t argument(std::size_t position, const Signature& signature, int word, Memory& memory);
  virtual ReturnPoint return_point(Memory& memory) = 0;

  // At entry: where the result goes if it is returned in memory. Absent if the caller has passed no address.
  virtual std::optional<Address> result_address(const std::vector<Variable>& arguments) = 0;

  // At the entry of longjmp: the stack pointer of the calls that it leaves is no higher, and that of all
  // others is. Absent if it jumps to another stack.
  virtual std::optional<Address> stack_pointer_after_jump(Memory& memory) = 0;

  // Right after the return of an integer or a pointer.
  virtual std::uint64_t integer_result() = 0;

  // Right after the return of a pointer, a reference or a class, with what `result_address` gave. Absent
  // unless the place is certain.
  virtual std::optional<Variable> result(const TypePtr& type, std::optional<Address> address,
                                         Machine machine) = 0;

 protected:
  static constexpr std::uint64_t kLargestStack = 1 << 30;

  // The debugger is asked once for each. The second throws if there is none.
  std::optional<std::uint64_t> find_register(const std::string& name);
  std::uint64_t read_register(const std::string& name);

  // An object that is made of the low `size` bytes of each of these registers.
  Variable in_registers(const TypePtr& type, const std::vector<std::string>& names, std::int64_t size,
                        Machine machine);

  Debugger& debugger_;

 private:
  std::map<std::string, std::optional<std::uint64_t>> registers_;
};

// Those of x86-64 and of aarch64.
std::unique_ptr<CallingConvention> system_v(Debugger& debugger);
std::unique_ptr<CallingConvention> aapcs64(Debugger& debugger);

// What a small object is made of.
struct Composition {
  struct Number {
    std::int64_t offset;
    std::int64_t size;
    bool is_float;
  };
  std::vector<Number> numbers;   // A complex one counts as two.
  bool is_known = true;          // No SIMD vector, and no class without debug info, is in it.
  std::vector<TypePtr> copiers;  // The classes that declare a destructor or a copy constructor.

  void add(const TypePtr& type, std::int64_t offset);
};

// Whether a library says so of a class.
bool is_returned_in_memory(Type& type);

// `CallingConvention::result`, which throws the reason where there is none. `type` is null for void.
Variable return_value(Debugger& debugger, const TypePtr& type, std::optional<Address> address,
                      Machine machine);

}  // namespace tensorloupe
