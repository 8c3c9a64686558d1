#include "lldb_plugin/sb_variable.h"

#include <algorithm>
#include <sstream>

#include "core/base/text.h"
#include "core/target/value.h"
#include "lldb_plugin/sb_type.h"

namespace tensorloupe::lldb_plugin {
namespace {

using lldb::SBValue;

constexpr lldb::addr_t kLargestFrame = 1 << 23;

bool is_frame_variable(SBValue value) {
  const lldb::ValueType kind = value.GetValueType();
  return kind == lldb::eValueTypeVariableLocal || kind == lldb::eValueTypeVariableArgument;
}

// The first diagnostic, without the "error: <user expression 3>:1:1: " before it.
std::string reason_of(const lldb::SBError& error) {
  std::string text = text_of(error.GetCString());
  if (const std::size_t at = text.find("error: "); at != std::string::npos) text.erase(0, at + 7);
  if (text.starts_with("<user expression")) text.erase(0, text.find(": ") + 2);
  return text.empty() ? "it has no value" : text.substr(0, text.find('\n'));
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

// A member or an element has no declaration of its own. Only its path tells which variable it is a part of.
lldb::SBDeclaration declaration_of_whole(SBValue value) {
  lldb::SBStream stream;
  if (value.GetDeclaration().IsValid() || !value.GetExpressionPath(stream)) return value.GetDeclaration();
  const std::string path = text_of(stream.GetData());
  const auto start = std::ranges::find_if(path, is_word_character);
  const std::string name(start, std::find_if_not(start, path.end(), is_word_character));
  return value.GetFrame().FindVariable(name.c_str(), lldb::eNoDynamicValues).GetDeclaration();
}

std::optional<Declaration> declaration_of(SBValue value) {
  if (value.GetValueType() != lldb::eValueTypeVariableLocal) return std::nullopt;
  const lldb::SBFrame frame = value.GetFrame();
  const lldb::SBDeclaration declaration = declaration_of_whole(value);
  const lldb::SBLineEntry current = frame.GetLineEntry();
  if (!declaration.IsValid() || !current.IsValid() || current.GetLine() == 0 ||
      declaration.GetFileSpec() != current.GetFileSpec()) {
    return std::nullopt;
  }
  const lldb::SBLineEntry previous = value.GetTarget().ResolveLoadAddress(frame.GetPC() - 1).GetLineEntry();
  return Declaration{declaration.GetLine(), current.GetLine(),
                     previous.GetFileSpec() == current.GetFileSpec() ? previous.GetLine() : 0};
}

// LLDB invents constant lengths for a variable-length array from g++, such as float[5] for `float a[n]`. What
// gives one away is its location: a pointer leads there, where a fixed array is at an offset in the frame.
// Only a command tells the location.
bool may_have_variable_length(SBValue value, const lldb::SBFrame& frame) {
  if (value.GetValueType() != lldb::eValueTypeVariableLocal || !value.GetType().IsArrayType()) return false;
  lldb::SBExecutionContext context(frame);
  lldb::SBCommandReturnObject result;
  const std::string command =
      "image lookup --verbose --address " + std::to_string(frame.GetPC() - (frame.GetFrameID() == 0 ? 0 : 1));
  value.GetTarget().GetDebugger().GetCommandInterpreter().HandleCommand(command.c_str(), context, result);
  std::istringstream lines(text_of(result.GetOutput()));
  for (std::string line; std::getline(lines, line);) {
    const auto has = [&](const std::string& part) { return line.find(part) != std::string::npos; };
    if (has("Variable: ") && has("name = \"" + text_of(value.GetName()) + "\""))
      return has("DW_OP_deref, decl") || has("+0, decl");
  }
  return false;
}

// g++ -O2 moves the cold part of a function elsewhere, and LLDB 19 then unwinds the rest by that part's
// rules. It may get the frame's base wrong, and with it every local. The return address that it finds there
// gives that away.
void throw_if_frame_is_lost(const lldb::SBFrame& frame) {
  lldb::SBFunction function = frame.GetFunction();
  lldb::SBSymbol symbol = frame.GetSymbol();
  if (!function.IsValid() || !symbol.IsValid() || function.GetStartAddress() == symbol.GetStartAddress())
    return;
  lldb::SBSection caller = real_frames(frame).caller.GetPCAddress().GetSection();
  if (caller.IsValid() && (caller.GetPermissions() & lldb::ePermissionsExecutable) != 0) return;
  throw Error(ErrorKind::Evaluation, "LLDB has misplaced the frame of this function, which g++ split in two",
              "use GDB, or build this file with -fno-reorder-blocks-and-partition");
}

Origin origin_of(SBValue value, const lldb::SBFrame& frame) {
  Origin origin = origin_in(frame);
  origin.target = value.GetTarget();
  lldb::SBModule module = value.GetType().GetModule();
  if (!module.IsValid() && !is_frame_variable(value)) module = value.GetAddress().GetModule();
  if (module.IsValid()) origin.module = module;
  if (value.GetValueType() == lldb::eValueTypeVariableGlobal)
    origin.unit = value.GetDeclaration().GetFileSpec();
  return origin;
}

std::shared_ptr<BufferMemory> bytes_of(SBValue value, const TypePtr& type) {
  const Machine machine = machine_of(value.GetTarget());
  const TypeInfo& info = type->info();
  lldb::SBError error;
  std::vector<std::byte> bytes(info.byte_size.value_or(0));
  const bool is_aggregate = info.kind == TypeKind::Record || info.kind == TypeKind::Array;
  if (!is_aggregate && info.kind != TypeKind::Float && bytes.size() <= sizeof(std::uint64_t)) {
    const std::uint64_t bits =
        info.kind == TypeKind::Signed ? value.GetValueAsSigned(error) : value.GetValueAsUnsigned(error);
    for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<std::byte>(bits >> (8 * i));
    if (machine.byte_order == std::endian::big) std::ranges::reverse(bytes);
  } else if (lldb::SBData data = value.GetData(); data.GetByteSize() != 0) {
    data.ReadRawData(error, 0, bytes.data(), std::min(bytes.size(), data.GetByteSize()));
  }
  if (error.Fail()) throw Error(ErrorKind::Evaluation, reason_of(error), "");

  auto buffer = std::make_shared<BufferMemory>(machine, std::move(bytes));
  // LLDB fills the missing pieces of a variable with zeros, and does not say which they are.
  if (is_aggregate && value.GetValueType() != lldb::eValueTypeRegister) withhold_zero_scalars(type, *buffer);
  return buffer;
}

// Null unless it is a record of bytes that have changed since, as a watchpoint's old value is.
std::shared_ptr<BufferMemory> outdated_bytes(SBValue value, lldb::addr_t address) {
  constexpr std::size_t kLargestRecord = 1 << 20;
  if (value.GetValueType() != lldb::eValueTypeConstResult || value.GetByteSize() > kLargestRecord)
    return nullptr;
  lldb::SBData data = value.GetData();
  std::vector<std::byte> recorded(data.GetByteSize());
  std::vector<std::byte> now(recorded.size());
  lldb::SBError error;
  if (recorded.size() != value.GetByteSize() ||
      data.ReadRawData(error, 0, recorded.data(), recorded.size()) == 0)
    return nullptr;
  value.GetProcess().ReadMemory(address, now.data(), now.size(), error);
  return now == recorded ? nullptr
                         : std::make_shared<BufferMemory>(machine_of(value.GetTarget()), std::move(recorded));
}

}  // namespace

Machine machine_of(lldb::SBTarget target) {
  return {target.GetByteOrder() == lldb::eByteOrderBig ? std::endian::big : std::endian::little,
          target.GetAddressByteSize()};
}

RealFrames real_frames(const lldb::SBFrame& frame) {
  lldb::SBThread thread = frame.GetThread();
  std::uint32_t level = frame.GetFrameID();
  while (thread.GetFrameAtIndex(level).IsInlined()) ++level;
  const lldb::SBFrame callee = thread.GetFrameAtIndex(level++);
  while (thread.GetFrameAtIndex(level).IsArtificial()) ++level;
  return {callee, thread.GetFrameAtIndex(level)};
}

bool is_at_entry(const lldb::SBFrame& frame) {
  return frame.GetPCAddress() == frame.GetFunction().GetStartAddress();
}

bool is_above_stack(SBValue value, const lldb::SBFrame& frame) {
  return frame.GetSP() - value.GetLoadAddress() - 1 < kLargestFrame;
}

Variable variable_from(SBValue value, const lldb::SBFrame& frame) {
  if (value.IsSynthetic()) value = value.GetNonSyntheticValue();
  // The type of a dynamic value has the name of one class and the members of another.
  if (value.IsDynamic()) value = value.GetStaticValue().GetNonSyntheticValue();
  if (is_frame_variable(value)) throw_if_frame_is_lost(frame);
  throw_if_failed(value);
  if (value.GetValueType() == lldb::eValueTypeVariableArgument && is_at_entry(frame) &&
      is_above_stack(value, frame))
    throw not_stored_yet();
  const bool is_reference = value.GetType().IsReferenceType();
  Variable variable{
      .type = wrap_type(is_reference ? value.GetType().GetDereferencedType() : value.GetType(),
                        origin_of(value, frame),
                        may_have_variable_length(value, frame) ? Lengths::Doubtful : Lengths::AsNamed),
      .declaration = declaration_of(value)};
  if (!variable.type) throw Error(ErrorKind::Evaluation, "it has no type", "");

  const TypeKind kind = variable.type->info().kind;
  const bool is_word = kind == TypeKind::Signed || kind == TypeKind::Unsigned || kind == TypeKind::Pointer;
  const lldb::addr_t address =
      is_reference ? value.GetValueAsUnsigned(LLDB_INVALID_ADDRESS) : value.GetLoadAddress();
  if (!is_reference && !is_word && address != LLDB_INVALID_ADDRESS)
    variable.bytes = outdated_bytes(value, address);
  if (variable.bytes) return variable;
  if (address != LLDB_INVALID_ADDRESS && (is_reference || !is_word)) {
    variable.address = Address{address};
  } else if (is_reference) {
    throw Fault{{}, Fault::Reason::OptimizedOut}.error();
  } else {
    variable.bytes = bytes_of(value, variable.type);
  }
  return variable;
}

}  // namespace tensorloupe::lldb_plugin
