#pragma once

#include <utility>

#include "core/adapters/registry.h"
#include "core/cpython/names.h"
#include "core/host/debugger.h"
#include "core/syntax/integer_expression.h"
#include "core/syntax/parser.h"

namespace tensorloupe {

class DeviceAccess;

// Turns names, members and elements into values by reading memory. The debugger is asked only for the head of
// a path, and for what we cannot do ourselves: its own `v[i]` or `p->w` might call into the program.
class Evaluator {
 public:
  // With no `memory`, it takes the program's at the first need.
  Evaluator(Debugger& debugger, bool direct_read, std::shared_ptr<Memory> memory = nullptr)
      : debugger_(debugger), direct_read_(direct_read), memory_(std::move(memory)) {}

  // With these, the program may be called for a copy, from when `ask_for_copies` is. Before any other use.
  void reach_devices(std::shared_ptr<DeviceAccess> devices);
  void ask_for_copies();

  // Throws if there is no stopped program.
  const std::shared_ptr<Memory>& memory();
  Scope scope() { return {memory(), &debugger_, &debugger_}; }
  bool is_live() { return debugger_.program().is_live; }
  python::Thread python_thread() { return {debugger_.program().thread_id, reaches_all_python_frames_}; }
  void reach_all_python_frames() { reaches_all_python_frames_ = true; }

  // Throws if the frame has plainly not reached the variable's declaration.
  Value value_of(const Variable& variable);

  // Of an object, and its members and elements. What they start with is the debugger's.
  Value follow_path(const Expr& path);

  // The same, where the last name may be that of a tensor in the description of its owner, or of a member of
  // each element.
  struct End {
    Value value;
    std::optional<Value> member = value;  // What the name is in C.
    bool is_described = false;
  };
  End follow_to_end(const Expr& path);

  // `value[index]` as C++ means it.
  Value element(const Value& value, const Expr& subscript);
  Value element(const Row& row, const Expr& subscript);

  Value ask_debugger(const Expr& tree);

  std::int64_t integer(const Expr& tree);

  // Absent where `integer` would hand all of it to the debugger.
  std::optional<Integer> own_integer(const Expr& tree);

  // While it lives, `integer` takes a name for Python's where Python has it.
  class InPython {
   public:
    InPython(Evaluator& evaluator, bool is_python)
        : evaluator_(evaluator),
          outer_(std::exchange(evaluator.dialect_, is_python ? Dialect::Python : Dialect::C)) {}
    ~InPython() { evaluator_.dialect_ = outer_; }
    InPython(const InPython&) = delete;
    InPython& operator=(const InPython&) = delete;

   private:
    Evaluator& evaluator_;
    Dialect outer_;
  };

 private:
  Value follow(const Value& value, const Expr& step);
  Value part_at(const KeyedParts& parts, const Expr& subscript);
  std::optional<Integer> operand(const Expr& node);

  Debugger& debugger_;
  bool direct_read_;
  std::shared_ptr<Memory> memory_;
  std::shared_ptr<DeviceAccess> devices_;
  Dialect dialect_ = Dialect::C;
  bool reaches_all_python_frames_ = false;
  int depth_ = 0;  // Of calls to `integer`.
};

// What to hand the debugger for a tree, so that it means what it does here, and no operator is called for it.
// - Each index becomes a number. To a debugger, `dims[-1]` is what lies before the first element.
// - An element of a container is replaced by its address: the program may have no operator[] to call.
// - A pointer or an integer of an object in registers is replaced by its value.
// Where that leaves nothing to ask, as in `(*owner)` or `(v[1].w)`, this is the value itself.
std::variant<std::string, Value> debugger_text(const Expr& tree, Evaluator& evaluator);

// The type that a C cast such as `(float*)` names, if that is a pointer.
TypePtr pointer_type_in(const Expr& parentheses, Debugger& debugger);

}  // namespace tensorloupe
