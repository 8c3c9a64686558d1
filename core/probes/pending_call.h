#pragma once

#include "core/session/context.h"

namespace tensorloupe {

inline constexpr std::string_view kReturnName = "$return";

// A call whose frame is gone by the time that its tensor is checked. At its entry this notes what the
// operand's names mean, and at its return it answers for them in the debugger's place.
//
// An argument keeps the value that it had at entry. Whatever has a place outside the frame is read again:
// what a reference or a pointer leads to, a member of `this`, a global.
class PendingCall final : public Debugger {
 public:
  // Throws for an inlined function, and for an operand that names one of the function's locals.
  PendingCall(const Operand& operand, const Context& context);

  const Call& call() const { return call_; }

  // The functions below answer through `debugger` and `memory` from now on, until the next call of this.
  void attach(Debugger& debugger, std::shared_ptr<Memory> memory);

  // Throws if the tensor's elements, or those that it is computed from, died with the frame.
  void require_alive(const ResolvedTensor& tensor) const;

  Variable evaluate(const std::string& expression) override;
  TypePtr type_of(const std::string& expression) override;
  std::optional<Frame> frame(std::optional<std::int64_t> level) override;

  Program program() override { return debugger_->program(); }
  bool may_have_function(const std::string& name) override {
    return has_returned_ || debugger_->may_have_function(name);
  }
  Call current_call() override { return debugger_->current_call(); }
  std::optional<std::uint64_t> read_register(const std::string& name) override {
    return debugger_->read_register(name);
  }
  Breakpoints& breakpoints() override { return debugger_->breakpoints(); }
  TypePtr find_type(const std::string& name) override { return debugger_->find_type(name); }
  std::optional<Address> find_symbol(const std::string& name) override {
    return debugger_->find_symbol(name);
  }
  std::optional<Address> find_function(const std::string& name) override {
    return debugger_->find_function(name);
  }
  std::optional<std::string> symbol_at(Address address) override { return debugger_->symbol_at(address); }

 private:
  Range stack() const;
  void require_alive(const TensorView& view) const;
  Variable kept(Variable variable) const;
  void note(const std::string& name, const std::function<Variable()>& find);
  std::optional<Variable> member_of_this(const std::string& name);

  Debugger* debugger_;
  std::shared_ptr<Memory> memory_;
  bool has_returned_ = false;
  Frame frame_;
  Call call_;
  std::optional<Address> result_address_;  // If the caller seems to have passed one.
  std::map<std::string, std::variant<Variable, Error>> names_;
  std::map<std::string, TypePtr> types_;
};

}  // namespace tensorloupe
