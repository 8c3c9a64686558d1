#include "lldb_plugin/sb_debugger.h"

#include <langinfo.h>
#include <unistd.h>

#include <algorithm>
#include <clocale>
#include <cstdio>

#include "core/host/text.h"
#include "lldb_plugin/sb_type.h"

namespace tensorloupe::lldb_plugin {
namespace {

using lldb::SBValue;

class LldbMemory final : public Memory {
 public:
  LldbMemory(Machine machine, const lldb::SBProcess& process) : Memory(machine), process_(process) {}

  // A short read may come with no error, and the next one then tells.
  std::optional<Fault> read(Address address, std::span<std::byte> destination) override {
    while (!destination.empty()) {
      lldb::SBError error;
      const std::size_t copied =
          process_.ReadMemory(address.value, destination.data(), destination.size(), error);
      if (copied == 0 || copied > destination.size()) return Fault{address};
      address = address + static_cast<std::int64_t>(copied);
      destination = destination.subspan(copied);
    }
    return std::nullopt;
  }

 private:
  lldb::SBProcess process_;
};

bool is_plain_name(std::string_view text) {
  return !text.empty() && text.front() > '9' &&
         std::ranges::all_of(text, [](char c) { return is_word_character(c) || c == ':'; });
}

bool is_frame_variable(SBValue value) {
  const lldb::ValueType kind = value.GetValueType();
  return kind == lldb::eValueTypeVariableLocal || kind == lldb::eValueTypeVariableArgument;
}

// The first diagnostic, without the "error: <user expression 3>:1:1: " before it.
std::string reason_of(const lldb::SBError& error) {
  std::string text = text_of(error.GetCString());
  if (const std::size_t at = text.find("error: "); at != std::string::npos) text.erase(0, at + 7);
  if (text.starts_with("<user expression")) text.erase(0, text.find(": ") + 2);
  return text.empty() ? "it has no value" : text;
}

void throw_if_failed(SBValue value) {
  const lldb::SBError error = value.GetError();
  if (value.IsValid() && !error.Fail()) return;
  const std::string reason = reason_of(error);
  for (const std::string_view sign : {"optimized out", "variable not available", "no location", "DW_OP_"}) {
    if (reason.find(sign) != std::string::npos) throw Fault{{}, Fault::Reason::OptimizedOut}.error();
  }
  throw Error(ErrorKind::Evaluation, reason, "");
}

std::optional<Declaration> declaration_of(SBValue value) {
  if (value.GetValueType() != lldb::eValueTypeVariableLocal) return std::nullopt;
  const lldb::SBFrame frame = value.GetFrame();
  const lldb::SBDeclaration declaration = value.GetDeclaration();
  const lldb::SBLineEntry current = frame.GetLineEntry();
  if (!declaration.IsValid() || !current.IsValid() || current.GetLine() == 0 ||
      declaration.GetFileSpec() != current.GetFileSpec()) {
    return std::nullopt;
  }
  const lldb::SBLineEntry previous = value.GetTarget().ResolveLoadAddress(frame.GetPC() - 1).GetLineEntry();
  return Declaration{declaration.GetLine(), current.GetLine(),
                     previous.GetFileSpec() == current.GetFileSpec() ? previous.GetLine() : 0};
}

}  // namespace

Machine LldbDebugger::machine() {
  return {target_.GetByteOrder() == lldb::eByteOrderBig ? std::endian::big : std::endian::little,
          target_.GetAddressByteSize()};
}

Program LldbDebugger::program() {
  lldb::SBProcess process = target_.GetProcess();
  const lldb::StateType state = process.GetState();
  if (lldb::SBDebugger::StateIsRunningState(state)) return {.state = Program::State::Running};
  if (state != lldb::eStateStopped && state != lldb::eStateCrashed && state != lldb::eStateSuspended)
    return {};

  Program program{Program::State::Stopped, std::make_shared<LldbMemory>(machine(), process), std::nullopt};
  // LLDB says the same of a remote stub. It does rule out a core file of a process that is still alive.
  if (text_of(process.GetPluginName()) == "gdb-remote") program.local_pid = process.GetProcessID();
  return program;
}

// LLDB's evaluator takes milliseconds, and copies the whole value. It is left for names that only it can
// find.
SBValue LldbDebugger::find_variable(const std::string& name) {
  if (name.find(':') == std::string::npos) {
    // Not GetValueForVariablePath: it prefers a global in any namespace to a member of `this`.
    SBValue local = frame_.FindVariable(name.c_str(), lldb::eNoDynamicValues);
    if (local.IsValid()) return local;
    SBValue self = frame_.FindVariable("this", lldb::eNoDynamicValues).GetNonSyntheticValue();
    if (SBValue member = self.GetChildMemberWithName(name.c_str()); member.IsValid()) return member;
  }
  // The search also finds the name in any namespace, so it counts only if there is no choice.
  const std::string_view wanted = std::string_view(name).substr(name.starts_with("::") ? 2 : 0);
  const lldb::SBValueList globals = target_.FindGlobalVariables(std::string(wanted).c_str(), 2);
  SBValue global = globals.GetValueAtIndex(0);
  const std::string found = text_of(global.GetName());
  return globals.GetSize() == 1 && (found == wanted || found == "::" + std::string(wanted)) ? global
                                                                                            : SBValue();
}

Variable LldbDebugger::evaluate(const std::string& expression) {
  if (is_plain_name(expression)) {
    if (SBValue variable = find_variable(expression); variable.IsValid()) return variable_from(variable);
  }
  lldb::SBExpressionOptions options;
  options.SetAutoApplyFixIts(false);
  options.SetIgnoreBreakpoints(true);
  options.SetUnwindOnError(true);
  options.SetFetchDynamicValue(lldb::eNoDynamicValues);
  return variable_from(frame_.IsValid() ? frame_.EvaluateExpression(expression.c_str(), options)
                                        : target_.EvaluateExpression(expression.c_str(), options));
}

lldb::SBModule LldbDebugger::module_of(SBValue value) {
  lldb::SBModule module = value.GetType().GetModule();
  if (!module.IsValid() && !is_frame_variable(value)) module = value.GetAddress().GetModule();
  return module.IsValid() ? module : frame_.GetModule();
}

Variable LldbDebugger::variable_from(SBValue value) {
  if (value.IsSynthetic()) value = value.GetNonSyntheticValue();
  throw_if_failed(value);
  Variable variable{.declaration = declaration_of(value)};
  const lldb::SBModule module = module_of(value);
  if (value.GetType().IsReferenceType()) {
    variable.type = wrap_type(value.GetType().GetDereferencedType(), module);
    variable.address = Address{value.GetValueAsUnsigned()};
  } else {
    variable.type = wrap_type(value.GetType(), module);
  }
  if (!variable.type) throw Error(ErrorKind::Evaluation, "it has no type", "");
  if (variable.address) return variable;

  const TypeKind kind = variable.type->info().kind;
  const bool is_word = kind == TypeKind::Signed || kind == TypeKind::Unsigned || kind == TypeKind::Pointer;
  if (const lldb::addr_t address = value.GetLoadAddress(); address != LLDB_INVALID_ADDRESS && !is_word) {
    variable.address = Address{address};
  } else {
    variable.bytes = bytes_of(value, variable.type);
  }
  return variable;
}

std::shared_ptr<BufferMemory> LldbDebugger::bytes_of(SBValue value, const TypePtr& type) {
  const TypeInfo& info = type->info();
  lldb::SBError error;
  std::vector<std::byte> bytes(info.byte_size.value_or(0));
  const bool is_aggregate = info.kind == TypeKind::Record || info.kind == TypeKind::Array;
  if (!is_aggregate && info.kind != TypeKind::Float && bytes.size() <= sizeof(std::uint64_t)) {
    const std::uint64_t bits =
        info.kind == TypeKind::Signed ? value.GetValueAsSigned(error) : value.GetValueAsUnsigned(error);
    for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<std::byte>(bits >> (8 * i));
    if (machine().byte_order == std::endian::big) std::ranges::reverse(bytes);
  } else if (lldb::SBData data = value.GetData(); data.GetByteSize() != 0) {
    data.ReadRawData(error, 0, bytes.data(), std::min(bytes.size(), data.GetByteSize()));
  }
  if (error.Fail()) throw Error(ErrorKind::Evaluation, reason_of(error), "");

  auto buffer = std::make_shared<BufferMemory>(machine(), std::move(bytes));
  // LLDB fills the missing pieces of a variable with zeros, and does not say which they are.
  if (is_aggregate && value.GetValueType() != lldb::eValueTypeRegister) withhold_zero_scalars(type, *buffer);
  return buffer;
}

bool LldbConsole::interrupted() { return debugger_.GetCommandInterpreter().WasInterrupted(); }

void LldbConsole::show_progress(const std::string& text) {
  FILE* const terminal = debugger_.GetErrorFileHandle();
  if (terminal == nullptr || isatty(fileno(terminal)) == 0) return;
  std::fputs(text.c_str(), terminal);
  std::fflush(terminal);
}

// LLDB sets no locale of its own, so this reads the environment as the C library would.
bool LldbConsole::supports_unicode() {
  const locale_t user = newlocale(LC_CTYPE_MASK, "", nullptr);
  if (user == nullptr) return false;
  const bool is_utf8 = std::string_view(nl_langinfo_l(CODESET, user)) == "UTF-8";
  freelocale(user);
  return is_utf8;
}

}  // namespace tensorloupe::lldb_plugin
