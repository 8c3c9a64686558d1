#include "lldb_plugin/sb_debugger.h"

#include <dlfcn.h>

#include <algorithm>

#include "core/base/cancellation.h"
#include "core/base/text.h"
#include "core/syntax/syntax.h"
#include "lldb_plugin/sb_places.h"
#include "lldb_plugin/sb_type.h"
#include "lldb_plugin/sb_variable.h"

namespace tensorloupe::lldb_plugin {
namespace {

using lldb::SBValue;

// LLDB gives each result its formatter's children at once, and the one for std::unique_ptr crashes it where
// the result's type is incomplete. We have no use for them.
class WithoutFormatters {
 public:
  explicit WithoutFormatters(lldb::SBDebugger debugger) : debugger_(text_of(debugger.GetInstanceName())) {
    lldb::SBStringList value = lldb::SBDebugger::GetInternalVariableValue(kSetting, debugger_.c_str());
    were_on_ = text_of(value.GetStringAtIndex(0)) == "true";
    set("false");
  }
  ~WithoutFormatters() { set("true"); }
  WithoutFormatters(const WithoutFormatters&) = delete;
  WithoutFormatters& operator=(const WithoutFormatters&) = delete;

 private:
  static constexpr const char* kSetting = "target.enable-synthetic-value";

  void set(const char* value) const {
    if (were_on_) lldb::SBDebugger::SetInternalVariable(kSetting, value, debugger_.c_str());
  }

  std::string debugger_;
  bool were_on_ = false;
};

class LldbMemory final : public Memory {
 public:
  LldbMemory(Machine machine, const lldb::SBProcess& process) : Memory(machine), process_(process) {}

  // A short read may come with no error, and the next one then tells.
  std::optional<Fault> read(Address address, std::span<std::byte> destination) override {
    while (!destination.empty()) {
      poll_cancellation();
      lldb::SBError error;
      std::size_t copied = process_.ReadMemory(address.value, destination.data(),
                                               std::min(destination.size(), kMostAtOnce), error);
      if (copied == 0) copied = read_from_file(address, destination);
      if (copied == 0 || copied > destination.size()) return Fault{address};
      address = address + static_cast<std::int64_t>(copied);
      destination = destination.subspan(copied);
    }
    return std::nullopt;
  }

  std::optional<Fault> write(Address address, std::span<const std::byte> source) override {
    lldb::SBError error;
    const std::size_t copied = process_.WriteMemory(address.value, source.data(), source.size(), error);
    return copied == source.size() ? std::nullopt
                                   : std::optional(Fault{address + static_cast<std::int64_t>(copied)});
  }

 private:
  // LLDB does not notice Ctrl-C within a read, which takes long over a slow link.
  static constexpr std::size_t kMostAtOnce = 64 << 10;

  // A core file leaves out what the program's own files hold. Those serve only for sections that cannot have
  // changed: left to itself, LLDB would also give a variable's initial value.
  std::size_t read_from_file(Address address, std::span<std::byte> destination) {
    lldb::SBTarget target = process_.GetTarget();
    lldb::SBAddress place = target.ResolveLoadAddress(address.value);
    lldb::SBSection section = place.GetSection();
    if (!section.IsValid() || (section.GetPermissions() & lldb::ePermissionsWritable) != 0 ||
        place.GetOffset() >= section.GetFileByteSize()) {
      return 0;
    }
    const std::size_t size =
        std::min<std::size_t>(destination.size(), section.GetFileByteSize() - place.GetOffset());
    lldb::SBError error;
    return target.ReadMemory(place, destination.data(), size, error);
  }

  lldb::SBProcess process_;
};

std::optional<Region> region_at(lldb::SBProcess process, Address address) {
  lldb::SBMemoryRegionInfo region;
  if (process.GetMemoryRegionInfo(address.value, region).Fail()) return std::nullopt;
  return Region{
      {region.GetRegionBase()}, {region.GetRegionEnd()}, region.IsReadable() || region.IsWritable()};
}

// SBProcess::GetCoreFile is new in LLDB 19, and one build must load into all.
std::string core_path_of(lldb::SBProcess& process) {
  using Getter = lldb::SBFileSpec (*)(lldb::SBProcess*);
  static const auto getter =
      reinterpret_cast<Getter>(dlsym(RTLD_DEFAULT, "_ZN4lldb9SBProcess11GetCoreFileEv"));
  return getter != nullptr ? path_of(getter(&process)) : "";
}

bool is_plain_name(std::string_view text) {
  return !text.empty() && text.front() > '9' &&
         std::ranges::all_of(text, [](char c) { return is_word_character(c) || c == ':'; });
}

// A macro may hide an assignment, which LLDB would interpret.
std::string without_macros(const std::string& expression) {
  std::string text = "\n";
  for (auto at = expression.begin(); at != expression.end();) {
    const auto end = std::find_if_not(at, expression.end(), is_word_character);
    if (const std::string word(at, end); is_identifier(word)) text += "#undef " + word + "\n";
    at = std::find_if(end, expression.end(), is_word_character);
  }
  return text + expression;
}

std::optional<Address> address_of(lldb::SBTarget& target, const std::string& name, lldb::SymbolType type) {
  lldb::SBSymbolContextList symbols = target.FindSymbols(name.c_str(), type);
  if (symbols.GetSize() == 0) return std::nullopt;
  const lldb::addr_t address =
      symbols.GetContextAtIndex(0).GetSymbol().GetStartAddress().GetLoadAddress(target);
  return address == LLDB_INVALID_ADDRESS ? std::nullopt : std::optional(Address{address});
}

}  // namespace

Program LldbDebugger::program() {
  lldb::SBProcess process = target_.GetProcess();
  const lldb::StateType state = process.GetState();
  if (lldb::SBDebugger::StateIsRunningState(state)) return {.state = Program::State::Running};
  if (state != lldb::eStateStopped && state != lldb::eStateCrashed && state != lldb::eStateSuspended)
    return {};

  Program program{Program::State::Stopped, std::make_shared<LldbMemory>(machine_of(target_), process),
                  std::nullopt};
  // LLDB says the same of a remote stub. It does rule out a core file of a process that is still alive.
  if (text_of(process.GetPluginName()) == "gdb-remote") program.local_pid = process.GetProcessID();
  program.is_live = program.local_pid.has_value();
  program.launch_id = process.GetUniqueID();
  program.run_id = program.launch_id << 32 | process.GetProcessID();
  program.thread_id = frame_.GetThread().GetThreadID();
  program.region_at = [process](Address address) { return region_at(process, address); };
  if (!program.is_live) program.core_path = core_path_of(process);
  program.section_at = [target = target_](Address address) mutable {
    lldb::SBSection section = target.ResolveLoadAddress(address.value).GetSection();
    if (!section.IsValid()) return Section::None;
    return (section.GetPermissions() & lldb::ePermissionsWritable) != 0 ? Section::Writable
                                                                        : Section::Constant;
  };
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
    if (SBValue member = self.GetChildMemberWithName(name.c_str()); member.IsValid()) {
      if (is_at_entry(frame_) && is_above_stack(self, frame_)) throw not_stored_yet();
      return member;
    }
  }
  // The search also finds the name in any namespace, so it counts only if there is no choice.
  const std::string_view wanted = std::string_view(name).substr(name.starts_with("::") ? 2 : 0);
  const lldb::SBValueList globals = target_.FindGlobalVariables(std::string(wanted).c_str(), 2);
  SBValue global = globals.GetValueAtIndex(0);
  const std::string found = text_of(global.GetName());
  const bool is_the_one = globals.GetSize() == 1 && (found == wanted || found == "::" + std::string(wanted));
  // A thread-local one fails here, for want of a thread.
  return is_the_one && !global.GetError().Fail() ? global : SBValue();
}

SBValue LldbDebugger::evaluated(const std::string& expression) {
  lldb::SBExpressionOptions options;
  options.SetAutoApplyFixIts(false);
  options.SetAllowJIT(may_run_code_);
  options.SetIgnoreBreakpoints(true);
  options.SetUnwindOnError(true);
  options.SetSuppressPersistentResult(true);
  options.SetFetchDynamicValue(lldb::eNoDynamicValues);
  const std::string text = may_run_code_ ? expression : without_macros(expression);
  const WithoutFormatters plain(target_.GetDebugger());
  return frame_.IsValid() ? frame_.EvaluateExpression(text.c_str(), options)
                          : target_.EvaluateExpression(text.c_str(), options);
}

Variable LldbDebugger::evaluate(const std::string& expression) {
  const bool is_name = is_plain_name(expression);
  SBValue value = is_name ? find_variable(expression) : SBValue();
  // The evaluator would give a copy of a register, whose zeros we could not trust.
  if (expression.starts_with('$') && is_plain_name(std::string_view(expression).substr(1)))
    value = find_register(expression.substr(1), frame_);
  if (!value.IsValid()) {
    refuse_misread_variables(expression, frame_);
    value = evaluated(expression);
  }
  Variable variable = variable_from(value, frame_);
  if (is_name && value.GetType().IsPointerType()) variable.stored_at = memory_address(value);
  return variable;
}

Variable LldbDebugger::evaluate_without_calls(const std::string& expression) {
  LldbDebugger reader(target_, frame_);
  reader.may_run_code_ = false;
  return reader.evaluate(expression);
}

TypePtr LldbDebugger::type_of(const std::string& expression) {
  SBValue pointer = evaluated("(__typeof__(" + expression + ")*)0");
  if (!pointer.IsValid() || pointer.GetError().Fail()) return nullptr;
  return wrap_type(pointer.GetType().GetPointeeType(), origin_in(frame_));
}

bool LldbDebugger::may_have_function(const std::string& name) {
  lldb::SBSymbolContextList found = target_.FindFunctions(name.c_str(), lldb::eFunctionNameTypeAuto);
  for (std::uint32_t i = 0; i < found.GetSize(); ++i) {
    if (found.GetContextAtIndex(i).GetFunction().IsValid()) return true;
  }
  return false;
}

std::optional<Frame> LldbDebugger::frame(std::optional<std::int64_t> level) {
  lldb::SBFrame found = level ? frame_.GetThread().GetFrameAtIndex(*level) : frame_;
  if (!found.IsValid()) return std::nullopt;
  const std::string name = text_of(found.GetFunctionName());
  Frame frame{found.GetFrameID(), name.empty() ? "??" : without_parameters(name), found.IsInlined()};
  for (lldb::SBBlock block = found.GetBlock(); block.IsValid(); block = block.GetParent()) {
    const lldb::SBValueList values = block.GetVariables(found, true, true, true, lldb::eNoDynamicValues);
    for (std::uint32_t i = 0; i < values.GetSize(); ++i) {
      SBValue value = values.GetValueAtIndex(i);
      const lldb::ValueType kind = value.GetValueType();
      const Local::Role role = kind == lldb::eValueTypeVariableArgument ? Local::Role::Argument
                               : kind == lldb::eValueTypeVariableLocal  ? Local::Role::Automatic
                                                                        : Local::Role::Static;
      frame.locals.push_back({text_of(value.GetName()), role, wrap_type(value.GetType(), origin_in(found)),
                              [value, found] { return variable_from(value, found); }});
    }
    if (block.IsInlined()) break;
  }
  return frame;
}

std::vector<Local> LldbDebugger::globals(std::int64_t level) {
  lldb::SBFrame frame = frame_.GetThread().GetFrameAtIndex(level);
  const lldb::SBValueList values = frame.GetVariables(false, false, true, false, lldb::eNoDynamicValues);
  const std::vector<Local> own = this->frame(level).value_or(Frame{}).locals;
  std::vector<Local> found;
  for (std::uint32_t i = 0; i < values.GetSize(); ++i) {
    SBValue value = values.GetValueAtIndex(i);
    const std::string name = text_of(value.GetName());
    const auto is_this = [&](const Local& local) {
      return local.role == Local::Role::Static && local.name == name;
    };
    if (value.GetDeclaration().GetFileSpec() != frame.GetLineEntry().GetFileSpec() ||
        value.GetLoadAddress() == LLDB_INVALID_ADDRESS || std::ranges::any_of(own, is_this))
      continue;
    found.push_back({name, Local::Role::Static, wrap_type(value.GetType(), origin_in(frame)),
                     [value, frame] { return variable_from(value, frame); }});
  }
  return found;
}

void LldbDebugger::select_thread(std::optional<std::int64_t> id) {
  frame_ = id ? target_.GetProcess().GetThreadByID(*id).GetFrameAtIndex(0) : first_frame_;
}

Call LldbDebugger::current_call() {
  const auto [frame, caller] = real_frames(frame_.GetThread().GetFrameAtIndex(0));
  if (!caller.IsValid())
    throw Error(ErrorKind::Evaluation, "the function has no caller to return to", "leave out --on-return");
  lldb::SBType result = frame.GetFunction().GetType().GetFunctionReturnType();
  return {{caller.GetPC()},
          {frame.GetSP()},
          {caller.GetSP()},
          result.GetBasicType() == lldb::eBasicTypeVoid ? nullptr : wrap_type(result, origin_in(frame))};
}

std::optional<std::uint64_t> LldbDebugger::read_register(const std::string& name) {
  lldb::SBFrame frame = frame_.GetThread().GetFrameAtIndex(0);
  if (name == "pc" || name == "sp") return name == "pc" ? frame.GetPC() : frame.GetSP();
  lldb::SBError error;
  SBValue found = frame.FindRegister(name.c_str());
  const std::uint64_t value = found.GetByteSize() > sizeof(std::uint64_t)
                                  ? found.GetData().GetUnsignedInt64(error, 0)
                                  : found.GetValueAsUnsigned(error);
  return error.Fail() ? std::nullopt : std::optional(value);
}

TypePtr LldbDebugger::find_type(const std::string& name) {
  // Without the "::", the search would also find the name in other namespaces.
  const std::string exact = name.find("::") != std::string::npos ? "::" + name : name;
  const auto first_defined = [&](lldb::SBTypeList types) -> TypePtr {
    TypePtr first;
    for (std::uint32_t i = 0; i < types.GetSize(); ++i) {
      lldb::SBType found = types.GetTypeAtIndex(i);
      TypePtr type = wrap_type(found, {target_, found.GetModule(), origin_in(frame_).unit});
      if (!type || !type->info().byte_size) continue;
      if (type->info().name == name) return type;
      if (!first) first = type;
    }
    return first;
  };
  // The frame's own module comes first, which may spare loading the others' debug info.
  TypePtr near = first_defined(frame_.GetModule().FindTypes(exact.c_str()));
  return near ? near : first_defined(target_.FindTypes(exact.c_str()));
}

std::optional<Address> LldbDebugger::find_symbol(const std::string& name) {
  return address_of(target_, name, lldb::eSymbolTypeData);
}

std::optional<Address> LldbDebugger::find_function(const std::string& name) {
  if (name.find('(') == std::string::npos) return address_of(target_, name, lldb::eSymbolTypeCode);
  // Only this search knows demangled names, and it takes them loosely.
  lldb::SBSymbolContextList found = target_.FindFunctions(name.c_str());
  for (std::uint32_t i = 0; i < found.GetSize(); ++i) {
    const lldb::SBSymbol symbol = found.GetContextAtIndex(i).GetSymbol();
    if (text_of(symbol.GetName()) == name)
      return address_of(target_, text_of(symbol.GetMangledName()), lldb::eSymbolTypeCode);
  }
  return std::nullopt;
}

std::optional<std::string> LldbDebugger::symbol_at(Address address) {
  lldb::SBSymbol symbol = target_.ResolveLoadAddress(address.value).GetSymbol();
  if (!symbol.IsValid() || symbol.GetStartAddress().GetLoadAddress(target_) != address.value)
    return std::nullopt;
  return text_of(symbol.GetName());
}

}  // namespace tensorloupe::lldb_plugin
