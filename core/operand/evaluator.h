#pragma once

#include <utility>

#include "core/adapters/registry.h"
#include "core/cpython/names.h"
#include "core/host/debugger.h"
#include "core/syntax/integer_expression.h"
#include "core/syntax/syntax.h"

namespace tensorloupe {

// Turns names, members and elements into values by reading memory. The debugger is asked only for the head of
// a path, and for what we cannot do ourselves: its own `v[i]` or `p->w` might call into the program.
class Evaluator {
 public:
  // With no `memory`, it takes the program's at the first need.
  Evaluator(Debugger& debugger, bool direct_read, std::shared_ptr<Memory> memory = nullptr)
      : debugger_(debugger), direct_read_(direct_read), memory_(std::move(memory)) {}

  // Throws if there is no stopped program.
  const std::shared_ptr<Memory>& memory();
  Scope scope() { return {memory(), &debugger_, &debugger_}; }
  bool is_live() { return debugger_.program().is_live; }
  python::Thread python_thread() { return {debugger_.program().thread_id, reaches_all_python_frames_}; }
  void reach_all_python_frames() { reaches_all_python_frames_ = true; }

  // Throws if the frame has plainly not reached the variable's declaration.
  Value value_of(const Variable& variable);

  // The head and the path, without the prefix or the trailing subscripts.
  Value follow_path(const Expression& expression);

  // The same, where the last name may be that of a tensor in the description of its owner. One of the two is
  // set.
  struct End {
    std::optional<Value> member;
    std::optional<Value> described;

    Value value() const;  // The second, if it is set.
  };
  End follow_to_end(const Expression& expression);

  // `value[index]` as C++ means it.
  Value element(const Value& value, const Postfix& subscript);
  Value element(const Row& row, const Postfix& subscript);

  Value ask_debugger(std::string_view text);

  std::int64_t integer(std::string_view text);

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
  Value follow(const Value& value, const Postfix& step);
  Value part_at(const KeyedParts& parts, const Postfix& subscript);
  std::optional<Integer> operand(std::string_view text);
  std::string with_plain_indices(std::string_view text);

  Debugger& debugger_;
  bool direct_read_;
  std::shared_ptr<Memory> memory_;
  Dialect dialect_ = Dialect::C;
  bool reaches_all_python_frames_ = false;
  int depth_ = 0;  // Of calls to `integer`.
};

}  // namespace tensorloupe
