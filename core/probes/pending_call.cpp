#include "core/probes/pending_call.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/abi/calling_convention.h"
#include "core/operand/resolve.h"

namespace tensorloupe {
namespace {

// A leaf function may keep its variables below the stack pointer.
constexpr std::int64_t kRedZone = 128;
constexpr std::int64_t kLargestCopy = 4096;

Error dies_at_return(const std::string& what) {
  return {ErrorKind::Usage, what + ", and is gone when the function returns",
          "name an argument that points elsewhere, a member or $return, or break on the last line"};
}

bool has_word(std::string_view text, std::string_view word) {
  return text.find(word) != std::string_view::npos;
}

}  // namespace

PendingCall::PendingCall(const Operand& operand, const Context& context)
    : debugger_(&context.debugger), memory_(context.evaluator.memory()) {
  std::optional<Frame> frame = debugger_->frame(std::nullopt);
  if (frame && frame->is_inlined) {
    throw Error(ErrorKind::Unsupported,
                fmt::format("{} is inlined here, so it has no return to wait for", frame->function),
                "break on its caller or on a line after it, or build with -fno-inline");
  }
  frame_ = frame.value_or(Frame{});
  call_ = debugger_->current_call();
  for (const Local& local : frame_.locals) {
    if (local.role == Local::Role::Argument) note(local.name, local.find);
  }

  if (has_word(operand.text(), kReturnName) || has_word(operand.text(), "@")) {
    std::vector<Variable> arguments;
    for (const auto& [name, known] : names_) {
      if (const auto* argument = std::get_if<Variable>(&known)) arguments.push_back(*argument);
    }
    if (const auto convention = CallingConvention::of(*debugger_))
      result_address_ = convention->result_address(arguments);
  }

  // A trial run asks for the other names. The tensor itself need not be readable yet.
  Evaluator evaluator(*this, context.session.settings.direct_read, memory_);
  try {
    resolve(operand, Context{context.session, evaluator, context.console, *this});
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::Evaluation) throw;
  }
}

void PendingCall::attach(Debugger& debugger, std::shared_ptr<Memory> memory) {
  debugger_ = &debugger;
  memory_ = std::move(memory);
  has_returned_ = true;
}

Range PendingCall::stack() const {
  return {call_.stack_pointer + -kRedZone,
          static_cast<std::int64_t>(call_.caller_stack_pointer.value - call_.stack_pointer.value) + kRedZone};
}

// An object in the frame, such as a span that was passed by value, is copied.
Variable PendingCall::kept(Variable variable) const {
  variable.declaration.reset();
  if (!variable.address || !stack().contains({*variable.address, 1})) return variable;
  const std::int64_t size = size_of(variable.type, memory_->machine());
  if (size > kLargestCopy) throw dies_at_return("it is in the function's own frame");
  std::vector<std::byte> bytes(size);
  memory_->read_exactly(*variable.address, bytes);
  return {.type = variable.type,
          .bytes = std::make_shared<BufferMemory>(memory_->machine(), std::move(bytes))};
}

void PendingCall::note(const std::string& name, const std::function<Variable()>& find) {
  try {
    names_.emplace(name, kept(find()));
  } catch (const Error& error) {
    names_.emplace(name, error);
  }
}

std::optional<Variable> PendingCall::member_of_this(const std::string& name) {
  if (!names_.contains("this") || !is_identifier(name)) return std::nullopt;
  const std::optional<Value> member =
      Evaluator(*this, false, memory_).value_of(evaluate("this")).pointee().find_member(name);
  if (!member) return std::nullopt;
  const Value object = member->without_reference();
  return Variable{object.type(), object.address()};
}

Variable PendingCall::evaluate(const std::string& expression) {
  if (!has_returned_ && has_word(expression, kReturnName))
    throw Error(ErrorKind::Undefined, "the function has not returned yet", "");
  if (expression == kReturnName)
    return return_value(*debugger_, call_.return_type, result_address_, memory_->machine());
  if (!names_.contains(expression)) {
    const auto local = std::ranges::find(frame_.locals, expression, &Local::name);
    if (local != frame_.locals.end() && local->role == Local::Role::Automatic)
      throw Error(ErrorKind::Evaluation, dies_at_return("it is a local of " + frame_.function).what(), "");
    if (auto member = local == frame_.locals.end() ? member_of_this(expression) : std::nullopt)
      return *member;
    if (has_returned_) {
      throw Error(ErrorKind::Unsupported,
                  fmt::format("'{}' was not found when the function was entered", expression),
                  "use the function's arguments, or numbers");
    }
    note(expression, [&] {
      Variable variable = debugger_->evaluate(expression);
      // The function may give a global pointer a new value.
      if (variable.stored_at) return Variable{variable.type, variable.stored_at};
      return variable;
    });
  }
  const auto& known = names_.at(expression);
  if (const auto* error = std::get_if<Error>(&known)) throw Error(*error);
  return std::get<Variable>(known);
}

TypePtr PendingCall::type_of(const std::string& expression) {
  if (expression == kReturnName) return call_.return_type;
  if (!has_returned_ && !has_word(expression, kReturnName))
    types_[expression] = debugger_->type_of(expression);
  return types_[expression];
}

std::optional<Frame> PendingCall::frame(std::optional<std::int64_t> level) {
  if (level) return debugger_->frame(level);
  Frame arguments{.function = frame_.function};
  for (const Local& local : frame_.locals) {
    if (local.role == Local::Role::Argument)
      arguments.locals.push_back(
          {local.name, local.role, local.type, [this, name = local.name] { return evaluate(name); }});
  }
  return arguments;
}

void PendingCall::require_alive(const ResolvedTensor& tensor) const {
  require_alive(tensor.view);
  for (const TensorView& operand : tensor.annotations.operands) require_alive(operand);
}

void PendingCall::require_alive(const TensorView& view) const {
  const bool is_in_a_copy = std::ranges::any_of(names_, [&](const auto& entry) {
    const auto* variable = std::get_if<Variable>(&entry.second);
    return variable != nullptr && variable->bytes == view.memory();
  });
  if (is_in_a_copy || (view.memory()->has_program_addresses() && view.element_count() != 0 &&
                       stack().contains({view.address(), 1})))
    throw dies_at_return("its data is in the function's own frame");
}

}  // namespace tensorloupe
