#include "lldb_plugin/sb_variable.h"

#include <algorithm>

#include "core/target/value.h"
#include "lldb_plugin/sb_places.h"
#include "lldb_plugin/sb_type.h"

namespace tensorloupe::lldb_plugin {
namespace {

using lldb::SBValue;

constexpr lldb::addr_t kLargestFrame = 1 << 23;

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
  for (const std::string_view sign :
       {"optimized out", "not available", "no location", "DW_OP_", "extracting data"}) {
    if (reason.find(sign) != std::string::npos) throw Fault{{}, Fault::Reason::OptimizedOut}.error();
  }
  throw Error(ErrorKind::Evaluation, reason, "");
}

std::optional<Declaration> declaration_of(SBValue value) {
  if (value.GetValueType() != lldb::eValueTypeVariableLocal) return std::nullopt;
  const lldb::SBFrame frame = value.GetFrame();
  const lldb::SBDeclaration declaration = whole_of(value).GetDeclaration();
  const lldb::SBLineEntry current = frame.GetLineEntry();
  if (!declaration.IsValid() || !current.IsValid() || current.GetLine() == 0 ||
      declaration.GetFileSpec() != current.GetFileSpec()) {
    return std::nullopt;
  }
  const lldb::SBLineEntry previous = value.GetTarget().ResolveLoadAddress(frame.GetPC() - 1).GetLineEntry();
  return Declaration{declaration.GetLine(), current.GetLine(),
                     previous.GetFileSpec() == current.GetFileSpec() ? previous.GetLine() : 0};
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
  const bool has_parts = info.kind == TypeKind::Record || info.kind == TypeKind::Array;
  if (!has_parts && info.kind != TypeKind::Float && bytes.size() <= sizeof(std::uint64_t)) {
    const std::uint64_t bits =
        info.kind == TypeKind::Signed ? value.GetValueAsSigned(error) : value.GetValueAsUnsigned(error);
    for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<std::byte>(bits >> (8 * i));
    if (machine.byte_order == std::endian::big) std::ranges::reverse(bytes);
  } else if (lldb::SBData data = value.GetData(); data.GetByteSize() != 0) {
    data.ReadRawData(error, 0, bytes.data(), std::min(bytes.size(), data.GetByteSize()));
  }
  if (error.Fail()) throw Error(ErrorKind::Evaluation, reason_of(error), "");

  auto buffer = std::make_shared<BufferMemory>(machine, std::move(bytes));
  // It may be LLDB's copy of a variable, whose missing pieces are zeros.
  if (has_parts && value.GetValueType() != lldb::eValueTypeRegister) withhold_zero_scalars(type, *buffer);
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

bool is_above_stack(const SBValue& value, const lldb::SBFrame& frame) {
  const std::optional<Address> address = memory_address(value);
  return address && frame.GetSP() - address->value - 1 < kLargestFrame;
}

Variable variable_from(SBValue value, const lldb::SBFrame& frame) {
  value = behind_row(value);
  if (value.IsSynthetic()) value = value.GetNonSyntheticValue();
  // The type of a dynamic value has the name of one class and the members of another.
  if (value.IsDynamic()) value = value.GetStaticValue().GetNonSyntheticValue();
  if (is_frame_variable(value)) throw_if_frame_is_lost(frame);
  if (!value.GetDeclaration().IsValid()) throw_if_failed(value);
  const bool is_reference = value.GetType().IsReferenceType();
  std::shared_ptr<BufferMemory> pieces = is_reference ? nullptr : true_bytes(value, frame);
  if (!pieces) throw_if_failed(value);
  if (value.GetValueType() == lldb::eValueTypeVariableArgument && is_at_entry(frame) &&
      is_above_stack(value, frame))
    throw not_stored_yet();
  // The debug info places a variable outside memory only where it has its value, on whatever line.
  const std::optional<Declaration> declaration = pieces ? std::nullopt : declaration_of(value);
  Variable variable{
      .type = wrap_type(is_reference ? value.GetType().GetDereferencedType() : value.GetType(),
                        origin_of(value, frame),
                        has_variable_length(value, frame) ? Lengths::Doubtful : Lengths::AsNamed),
      .bytes = std::move(pieces),
      .declaration = declaration};
  if (!variable.type) throw Error(ErrorKind::Evaluation, "it has no type", "");

  const TypeKind kind = variable.type->info().kind;
  const bool is_word = kind == TypeKind::Signed || kind == TypeKind::Unsigned || kind == TypeKind::Pointer;
  const lldb::addr_t address = is_reference
                                   ? value.GetValueAsUnsigned(LLDB_INVALID_ADDRESS)
                                   : memory_address(value).value_or(Address{LLDB_INVALID_ADDRESS}).value;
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
