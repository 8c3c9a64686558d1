#pragma once

#include "core/commands/entry.h"
#include "tests/core/fakes.h"

namespace tensorloupe::test {

class FakeType final : public Type {
 public:
  FakeType(TypeInfo info, TypePtr target) : info_(std::move(info)), target_(std::move(target)) {}
  const TypeInfo& info() override { return info_; }
  TypePtr target() override { return target_; }
  const std::vector<Member>& members() override { return members_; }
  Address locate_virtual_base(Type& /*base*/, Address object) override { return object; }
  TypePtr first_template_argument() override { return nullptr; }

 private:
  TypeInfo info_;
  TypePtr target_;
  std::vector<Member> members_;
};

// A program with `int t[2][3]` = 0 to 5, `int* p` pointing there, and `int n` = 2.
class FakeHost final : public Debugger, public Console, public Breakpoints {
 public:
  Program program() override { return {Program::State::Stopped, memory_, std::nullopt}; }

  Variable evaluate(const std::string& expression) override {
    evaluated.push_back(expression);
    const TypePtr integer = make({TypeKind::Signed, "int", "int", 4}, nullptr);
    const TypePtr row = make({TypeKind::Array, "int[3]", "int[3]", 12, 3}, integer);
    if (expression == "t")
      return {make({TypeKind::Array, "int[2][3]", "\x1b[2J", 24, 2}, row), BufferMemory::kStart};
    if (expression == "p")
      return {make({TypeKind::Pointer, "int*", "int*", 8}, integer), BufferMemory::kStart + 24};
    if (expression == "n") return {integer, BufferMemory::kStart + 8};
    throw Error(ErrorKind::Evaluation, "no such name\nand a second line", "");
  }

  TypePtr find_type(const std::string& /*name*/) override { return nullptr; }
  std::optional<Address> find_symbol(const std::string& /*name*/) override { return std::nullopt; }
  std::optional<std::string> symbol_at(Address /*address*/) override { return std::nullopt; }

  std::optional<Frame> frame(std::optional<std::int64_t> /*level*/) override { return std::nullopt; }
  Call current_call() override { return {}; }
  std::optional<std::uint64_t> read_register(const std::string& /*name*/) override { return std::nullopt; }
  std::optional<Address> find_function(const std::string& /*name*/) override { return std::nullopt; }
  Breakpoints& breakpoints() override { return *this; }

  Placed add(const std::string& /*location*/, ProbeId probe) override { return {probe, false}; }
  void add_hidden(Address /*address*/, ProbeId /*probe*/) override {}
  void remove_hidden(Address /*address*/, ProbeId /*probe*/) override {}
  Placed watch(Range /*range*/, const std::string& /*c_type*/, ProbeId probe) override {
    return {probe, false};
  }
  void remove(ProbeId /*probe*/) override {}
  bool exists(ProbeId /*probe*/) override { return false; }

  Terminal terminal() override { return {}; }
  bool interrupted() override { return is_impatient; }
  void show_progress(const std::string& /*text*/) override {}
  bool supports_unicode() override { return false; }

  CommandResult run(std::string_view name, std::string_view line) {
    return run_command(state, *this, *this, name, line);
  }

  DebuggerState state;
  Session& session = state.session;
  bool is_impatient = false;  // Then Ctrl-C is always pressed.
  std::vector<std::string> evaluated;

 private:
  static TypePtr make(TypeInfo info, TypePtr target) {
    return std::make_shared<FakeType>(std::move(info), std::move(target));
  }

  std::shared_ptr<Memory> memory_ = std::make_shared<BufferMemory>(
      Machine{std::endian::little, 8}, bytes_of<std::int32_t>({0, 1, 2, 3, 4, 5, 0x1000, 0}));
};

}  // namespace tensorloupe::test
