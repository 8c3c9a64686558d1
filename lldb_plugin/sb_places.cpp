#include "lldb_plugin/sb_places.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.h"
#include "lldb_plugin/sb_layout.h"
#include "lldb_plugin/sb_variable.h"

namespace tensorloupe::lldb_plugin {
namespace {

bool is_x86_64(const lldb::SBFrame& frame) {
  return text_of(frame.GetModule().GetTriple()).starts_with("x86_64");
}

// In a caller, the program counter is already past the call.
std::uint64_t file_pc(const lldb::SBFrame& frame) {
  lldb::SBThread thread = frame.GetThread();
  const bool is_caller = frame.GetFrameID() > real_frames(thread.GetFrameAtIndex(0)).callee.GetFrameID();
  return frame.GetPCAddress().GetFileAddress() - (is_caller ? 1 : 0);
}

// DWARF has one number for all widths. Empty for another register.
std::string vector_register(const VariablePlace::Piece& piece, std::int64_t size) {
  const int number = piece.register_number.value_or(0);
  const int index = number >= 17 && number <= 32   ? number - 17
                    : number >= 67 && number <= 82 ? number - 51
                                                   : -1;
  return index < 0 ? "" : fmt::format("{}mm{}", size <= 16 ? 'x' : size <= 32 ? 'y' : 'z', index);
}

bool copy_from(lldb::SBValue value, std::size_t offset, std::span<std::byte> destination) {
  lldb::SBError error;
  return value.GetError().Success() && value.GetData().ReadRawData(error, offset, destination.data(),
                                                                   destination.size()) == destination.size();
}

bool has_gaps(const VariablePlace& place, std::int64_t size) {
  for (const VariablePlace::Piece& piece : place.pieces) {
    if (piece.is_missing) return true;
    size -= piece.size == 0 ? size : piece.size;
  }
  return place.is_partial_constant || (!place.pieces.empty() && size > 0);
}

bool has_rows(lldb::SBType type) {
  type = type.GetCanonicalType();
  return !type.IsArrayType() || type.GetArrayElementType().IsArrayType();
}

bool agrees_with_unwinding_tables(const lldb::SBFrame& frame) {
  constexpr int kFramePointer = 6;
  constexpr int kStackPointer = 7;
  const lldb::SBFileSpec file = frame.GetModule().GetFileSpec();
  const std::optional<FrameRule> rule =
      is_x86_64(frame)
          ? frame_rule(fmt::format("{}/{}", text_of(file.GetDirectory()), text_of(file.GetFilename())),
                       file_pc(frame))
          : std::nullopt;
  if (!rule || (rule->register_number != kFramePointer && rule->register_number != kStackPointer))
    return true;
  const lldb::addr_t base = rule->register_number == kStackPointer ? frame.GetSP() : frame.GetFP();
  return base + rule->offset == real_frames(frame).callee.GetCFA();
}

}  // namespace

// A member or an element has no declaration of its own. Only its path tells which variable it is a part of.
lldb::SBValue whole_of(lldb::SBValue value) {
  lldb::SBStream stream;
  if (value.GetDeclaration().IsValid() || !value.GetExpressionPath(stream)) return value;
  const std::string path = text_of(stream.GetData());
  const auto start = std::ranges::find_if(path, is_word_character);
  const std::string name(start, std::find_if_not(start, path.end(), is_word_character));
  return value.GetFrame().FindVariable(name.c_str(), lldb::eNoDynamicValues);
}

std::optional<VariablePlace> place_of(lldb::SBValue value, const lldb::SBFrame& frame) {
  const std::shared_ptr<DebugInfo> info = debug_info_of(frame.GetModule());
  lldb::SBValue whole = whole_of(value);
  if (!info || !whole.IsValid()) return std::nullopt;
  return info->variable(text_of(origin_in(frame).unit.GetFilename()), file_pc(frame),
                        text_of(whole.GetName()), whole.GetDeclaration().GetLine());
}

std::shared_ptr<BufferMemory> assembled(lldb::SBValue value, const VariablePlace& place,
                                        lldb::SBFrame frame) {
  const auto size = static_cast<std::int64_t>(value.GetType().GetByteSize());
  std::vector<std::byte> bytes(size);
  std::vector<std::pair<std::int64_t, std::int64_t>> gaps;
  std::int64_t offset = 0;
  for (const VariablePlace::Piece& piece : place.pieces) {
    const std::int64_t length = piece.size <= 0 ? size - offset : std::min(piece.size, size - offset);
    const std::span<std::byte> part = std::span(bytes).subspan(offset, length);
    const std::string name = is_x86_64(frame) ? vector_register(piece, length) : "";
    const lldb::SBValue source = name.empty() ? value : frame.FindRegister(name.c_str());
    if (!name.empty() && !lldb::SBValue(source).IsValid()) {
      throw Error(ErrorKind::Unsupported, fmt::format("it is in ${}, which LLDB cannot read here", name),
                  "stop where the value is in memory, or use GDB");
    }
    if (piece.is_missing || !copy_from(source, name.empty() ? offset : 0, part))
      gaps.emplace_back(offset, length);
    offset += length;
  }
  if (gaps.size() == place.pieces.size()) return nullptr;
  gaps.emplace_back(offset, size - offset);
  auto buffer = std::make_shared<BufferMemory>(machine_of(value.GetTarget()), std::move(bytes));
  for (const auto& [start, length] : gaps) {
    if (length != 0) buffer->withhold(start, length, Fault::Reason::OptimizedOut);
  }
  return buffer;
}

void refuse_misread_variables(const std::string& expression, lldb::SBFrame frame) {
  for (auto at = std::ranges::find_if(expression, is_word_character); at != expression.end();) {
    const std::string_view before = trim({expression.begin(), at});
    const auto end = std::find_if_not(at, expression.end(), is_word_character);
    const std::string name(at, end);
    at = std::find_if(end, expression.end(), is_word_character);
    if (name.front() <= '9' || before.ends_with('.') || before.ends_with("->") || before.ends_with("::"))
      continue;
    lldb::SBValue variable = frame.FindVariable(name.c_str(), lldb::eNoDynamicValues);
    const std::optional<VariablePlace> place = variable.IsValid() ? place_of(variable, frame) : std::nullopt;
    if (!place) continue;
    if (has_gaps(*place, static_cast<std::int64_t>(variable.GetType().GetByteSize()))) {
      throw Error(ErrorKind::Evaluation, fmt::format("a part of {} is optimized out", name),
                  "name what is left without a cast or parentheses, or build this file with -O0");
    }
    const bool is_only_cast = before.ends_with(')') && end == expression.end();
    if (place->has_variable_length && has_rows(variable.GetType()) && !is_only_cast) {
      throw Error(ErrorKind::Evaluation, fmt::format("LLDB does not know the length of the rows of {}", name),
                  "give --shape, and then the index");
    }
  }
}

void throw_if_frame_is_lost(const lldb::SBFrame& frame) {
  lldb::SBFunction function = frame.GetFunction();
  lldb::SBSymbol symbol = frame.GetSymbol();
  if (!function.IsValid() || !symbol.IsValid() || function.GetStartAddress() == symbol.GetStartAddress())
    return;
  lldb::SBSection caller = real_frames(frame).caller.GetPCAddress().GetSection();
  const bool returns_to_code =
      caller.IsValid() && (caller.GetPermissions() & lldb::ePermissionsExecutable) != 0;
  if (returns_to_code && agrees_with_unwinding_tables(frame)) return;
  throw Error(ErrorKind::Evaluation, "LLDB has misplaced the frame of this function, which g++ split in two",
              "use GDB, or build this file with -fno-reorder-blocks-and-partition");
}

}  // namespace tensorloupe::lldb_plugin
