#include "lldb_plugin/sb_process.h"

#include <cstring>

#include "core/base/error.h"
#include "lldb_plugin/sb_breakpoints.h"
#include "lldb_plugin/sb_type.h"

namespace tensorloupe::lldb_plugin {
namespace {

Error failure(const lldb::SBError& error) { return {ErrorKind::Evaluation, text_of(error.GetCString()), ""}; }

}  // namespace

std::optional<std::string> LldbProcess::launch_variable(const std::string& name) {
  const char* const value = target_.GetEnvironment().Get(name.c_str());
  return value == nullptr ? std::nullopt : std::optional(value);
}

// `run` heeds only the setting. A variable that LLDB itself has is inherited once it is removed there.
void LldbProcess::set_launch_variable(const std::string& name, const std::optional<std::string>& value) {
  lldb::SBCommandReturnObject result;
  lldb::SBExecutionContext context(target_);
  std::string command =
      value ? "settings append target.env-vars " + name + "=" : "settings remove target.env-vars " + name;
  for (const char c : value.value_or(""))
    command.append(std::strchr(" \t\\\"'`", c) != nullptr ? 1 : 0, '\\') += c;
  target_.GetDebugger().GetCommandInterpreter().HandleCommand(command.c_str(), context, result);
  if (value && !result.Succeeded()) throw Error(ErrorKind::Evaluation, text_of(result.GetError()), "");
}

std::optional<int> LldbProcess::signal_code() {
  lldb::SBError error;
  const auto code = frame_.GetThread().GetSiginfo().GetChildMemberWithName("si_code").GetValueAsSigned(error);
  return error.Fail() ? std::nullopt : std::optional(static_cast<int>(code));
}

void LldbProcess::clear_hidden(ProbeId probe) { clear_hidden_breakpoints(probe); }

std::uint64_t LldbProcess::stop_number() { return caller_.move_count(); }

// A module's id has the address of its code, so the same file in another place has another.
std::vector<Module> LldbProcess::modules() {
  std::vector<Module> modules;
  for (std::uint32_t i = 0; i < target_.GetNumModules(); ++i) {
    lldb::SBModule module = target_.GetModuleAtIndex(i);
    const lldb::addr_t text = module.FindSection(".text").GetLoadAddress(target_);
    const std::string path = path_of(module.GetFileSpec());
    // The vDSO has no file.
    if (text != LLDB_INVALID_ADDRESS && path.find('/') != std::string::npos)
      modules.push_back({path, text ^ std::hash<std::string>()(path)});
  }
  return modules;
}

std::optional<Address> LldbProcess::text_address(const Module& module) {
  return Address{module.id ^ std::hash<std::string>()(module.path)};
}

std::vector<Thread> LldbProcess::threads() {
  std::vector<Thread> threads;
  lldb::SBProcess process = target_.GetProcess();
  threads.reserve(process.GetNumThreads());
  for (std::uint32_t i = 0; i < process.GetNumThreads(); ++i)
    threads.push_back({static_cast<std::int64_t>(process.GetThreadAtIndex(i).GetThreadID()), true});
  return threads;
}

std::vector<StackFrame> LldbProcess::backtrace(std::int64_t thread, std::int64_t limit) {
  std::vector<StackFrame> frames;
  lldb::SBThread owner = target_.GetProcess().GetThreadByID(thread);
  for (lldb::SBFrame frame;
       std::ssize(frames) < limit && (frame = owner.GetFrameAtIndex(frames.size())).IsValid();) {
    const lldb::SBLineEntry line = frame.GetLineEntry();
    const std::string function = text_of(frame.GetFunctionName());
    const std::string module = path_of(frame.GetModule().GetFileSpec());
    frames.push_back({{frame.GetPC()},
                      {frame.GetSP()},
                      function.starts_with("___lldb_unnamed") ? "" : function,
                      path_of(line.GetFileSpec()),
                      line.IsValid() ? line.GetLine() : 0,
                      module.starts_with("JIT(") ? "" : module,
                      frame.IsInlined()});
  }
  return frames;
}

lldb::SBValue LldbProcess::register_of(std::int64_t thread, const char* name) {
  return target_.GetProcess().GetThreadByID(thread).GetFrameAtIndex(0).FindRegister(name);
}

std::uint32_t LldbProcess::read_float_register(std::int64_t thread, const std::string& name) {
  lldb::SBError error;
  const std::uint64_t value = register_of(thread, name.c_str()).GetValueAsUnsigned(error);
  if (error.Fail()) throw failure(error);
  return value;
}

void LldbProcess::write_mxcsr(std::int64_t thread, std::uint32_t value) {
  lldb::SBError error;
  if (!register_of(thread, "mxcsr").SetValueFromCString(std::to_string(value).c_str(), error))
    throw failure(error);
}

std::vector<std::byte> LldbProcess::read_vector_register(const std::string& name) {
  lldb::SBData data = frame_.GetThread().GetFrameAtIndex(0).FindRegister(name.c_str()).GetData();
  std::vector<std::byte> bytes(data.GetByteSize());
  lldb::SBError error;
  bytes.resize(data.ReadRawData(error, 0, bytes.data(), bytes.size()));
  return bytes;
}

}  // namespace tensorloupe::lldb_plugin
