#include "lldb_plugin/sb_places.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "core/base/text.h"
#include "core/format/summary_text.h"
#include "lldb_plugin/sb_layout.h"
#include "lldb_plugin/sb_variable.h"

namespace tensorloupe::lldb_plugin {
namespace {

bool is_x86_64(const lldb::SBFrame& frame) {
  return text_of(frame.GetModule().GetTriple()).starts_with("x86_64");
}

// In a caller, the program counter is already past the call.
std::uint64_t file_pc(const lldb::SBFrame& frame) {
  const lldb::SBFrame innermost = frame.GetThread().GetFrameAtIndex(0);
  const bool is_caller = frame.GetFrameID() != 0 && frame.GetCFA() != innermost.GetCFA();
  return frame.GetPCAddress().GetFileAddress() - (is_caller ? 1 : 0);
}

// Absent where the DWARF cannot be read.
std::optional<VariablePlace> place_of(lldb::SBValue variable, const lldb::SBFrame& frame) {
  const std::shared_ptr<DebugInfo> info = debug_info_of(frame.GetModule());
  if (!info || !variable.IsValid()) return std::nullopt;
  const std::string name = text_of(variable.GetName());
  const lldb::SBDeclaration declaration = variable.GetDeclaration();
  const VariableKey key{name.substr(name.rfind(':') + 1), declaration.GetLine(),
                        static_cast<std::int64_t>(variable.GetType().GetByteSize())};
  for (const lldb::SBFileSpec& unit : {origin_in(frame).unit, declaration.GetFileSpec()}) {
    if (auto place = info->variable(text_of(unit.GetFilename()), file_pc(frame), key)) return place;
  }
  return std::nullopt;
}

bool copy_from(lldb::SBValue value, std::size_t offset, std::span<std::byte> destination) {
  lldb::SBError error;
  return value.GetError().Success() && value.GetData().ReadRawData(error, offset, destination.data(),
                                                                   destination.size()) == destination.size();
}

// Without the DWARF, what gives a variable-length array away is its location: a pointer leads there, where a
// fixed array is at an offset in the frame. Only a command tells the location.
bool is_behind_pointer(lldb::SBValue value, const lldb::SBFrame& frame) {
  lldb::SBExecutionContext context(frame);
  lldb::SBCommandReturnObject result;
  const std::string command =
      fmt::format("image lookup --verbose --address {}", frame.GetPC() - (frame.GetFrameID() == 0 ? 0 : 1));
  value.GetTarget().GetDebugger().GetCommandInterpreter().HandleCommand(command.c_str(), context, result);
  std::istringstream lines(text_of(result.GetOutput()));
  for (std::string line; std::getline(lines, line);) {
    const auto has = [&](const std::string& part) { return line.find(part) != std::string::npos; };
    if (has("Variable: ") && has("name = \"" + text_of(value.GetName()) + "\""))
      return !value.GetType().IsArrayType() || has("DW_OP_deref, decl") || has("+0, decl");
  }
  return false;
}

// GCC's debug info takes no notice of vzeroupper, which it puts before a call or a return.
bool were_upper_lanes_cleared(std::span<const std::byte> lanes, const lldb::SBFrame& frame) {
  if (lanes.size() <= 16 ||
      std::ranges::any_of(lanes.subspan(16), [](std::byte b) { return b != std::byte{0}; }))
    return false;
  const lldb::addr_t offset =
      frame.GetPCAddress().GetFileAddress() - frame.GetSymbol().GetStartAddress().GetFileAddress();
  std::string code(std::min<lldb::addr_t>(offset, 32), '\0');
  lldb::SBError error;
  frame.GetThread().GetProcess().ReadMemory(frame.GetPC() - code.size(), code.data(), code.size(), error);
  return code.find("\xc5\xf8\x77") != std::string::npos;
}

std::string register_of(const VariablePlace::Piece& piece, const lldb::SBFrame& frame) {
  return is_x86_64(frame) ? piece.x86_vector_register() : "";
}

std::shared_ptr<BufferMemory> bytes_in_places(lldb::SBValue variable, const VariablePlace& place,
                                              const lldb::SBFrame& frame) {
  const auto read = [&](const VariablePlace::Piece& piece, std::span<std::byte> destination) {
    const std::string name = register_of(piece, frame);
    if (name.empty()) return copy_from(variable, piece.offset, destination);
    find_register(name, frame.GetThread().GetFrameAtIndex(0));
    return copy_from(lldb::SBFrame(frame).FindRegister(name.c_str()), 0, destination) &&
           !were_upper_lanes_cleared(destination, frame);
  };
  return place.assembled(machine_of(variable.GetTarget()), read);
}

// LLDB joins a variable's pieces in its own memory, and gives addresses in that copy as locations. Absent for
// a variable that it holds as one number.
std::optional<std::int64_t> offset_of_part(lldb::SBValue part, lldb::SBValue whole) {
  const auto location = [](lldb::SBValue& value) {
    const std::string text = text_of(value.GetLocation());
    return text.starts_with("0x") ? std::strtoull(text.c_str(), nullptr, 16) : 0;
  };
  const std::uint64_t start = location(whole);
  const std::uint64_t offset = location(part) - start;
  return start != 0 && offset < whole.GetByteSize() ? std::optional<std::int64_t>(offset) : std::nullopt;
}

std::shared_ptr<BufferMemory> bytes_of_part(lldb::SBValue part, const lldb::SBValue& whole,
                                            const VariablePlace& place, const lldb::SBFrame& frame) {
  const auto size = static_cast<std::int64_t>(part.GetByteSize());
  const std::shared_ptr<BufferMemory> all = bytes_in_places(whole, place, frame);
  const std::optional<std::int64_t> offset = offset_of_part(part, whole);
  if (!all || (!offset && place.pieces.front().size != place.byte_size)) return nullptr;
  if (!offset) return bytes_in_places(part, {size, {{0, size}}}, frame);
  const auto read = [&](const VariablePlace::Piece& piece, std::span<std::byte> destination) {
    return !all->read(BufferMemory::kStart + *offset + piece.offset, destination);
  };
  return place.part(*offset, size).assembled(all->machine(), read);
}

bool is_variable(lldb::SBValue value) {
  const lldb::ValueType kind = value.GetValueType();
  return is_frame_variable(value) || kind == lldb::eValueTypeVariableGlobal ||
         kind == lldb::eValueTypeVariableStatic;
}

bool is_aggregate(lldb::SBType type) {
  constexpr std::uint32_t kClasses = lldb::eTypeClassArray | lldb::eTypeClassVector | lldb::eTypeClassClass |
                                     lldb::eTypeClassStruct | lldb::eTypeClassUnion |
                                     lldb::eTypeClassComplexFloat;
  return (type.GetCanonicalType().GetTypeClass() & kClasses) != 0;
}

bool has_rows(lldb::SBType type) {
  type = type.GetCanonicalType();
  return !type.IsArrayType() || type.GetArrayElementType().IsArrayType();
}

bool agrees_with_unwinding_tables(const lldb::SBFrame& frame) {
  constexpr int kFramePointer = 6;
  constexpr int kStackPointer = 7;
  const std::shared_ptr<DebugInfo> info = debug_info_of(frame.GetModule());
  if (!info || !is_x86_64(frame)) return !is_x86_64(frame);
  const std::optional<FrameRule> rule =
      info->frame_rule(path_of(frame.GetModule().GetFileSpec()), file_pc(frame));
  // With any other rule, the stack was realigned, and the locals are found from the frame pointer.
  if (!rule || (rule->register_number != kFramePointer && rule->register_number != kStackPointer))
    return true;
  const lldb::addr_t base = rule->register_number == kStackPointer ? frame.GetSP() : frame.GetFP();
  return base + rule->offset == real_frames(frame).callee.GetCFA();
}

}  // namespace

bool is_frame_variable(lldb::SBValue value) {
  const lldb::ValueType kind = value.GetValueType();
  return kind == lldb::eValueTypeVariableLocal || kind == lldb::eValueTypeVariableArgument;
}

// A member or an element has no declaration of its own. Only its path tells which variable it is a part of.
lldb::SBValue whole_of(lldb::SBValue value) {
  lldb::SBStream stream;
  if (value.GetDeclaration().IsValid() || !value.GetExpressionPath(stream)) return value;
  const std::string path = text_of(stream.GetData());
  const auto start = std::ranges::find_if(path, is_word_character);
  const std::string name(start, std::find_if_not(start, path.end(), is_word_character));
  return value.GetFrame().FindVariable(name.c_str(), lldb::eNoDynamicValues);
}

lldb::SBValue behind_row(lldb::SBValue value) {
  constexpr std::string_view kSuffix = " [lanes]";
  const std::string name = text_of(value.GetName());
  if (!name.ends_with(kSuffix)) return value;
  lldb::SBValue variable = value.GetFrame().FindVariable(name.substr(0, name.size() - kSuffix.size()).c_str(),
                                                         lldb::eNoDynamicValues);
  if (!variable.IsValid()) throw Fault{{}, Fault::Reason::OptimizedOut}.error();
  return variable.GetNonSyntheticValue();
}

// Of a value in one register, LLDB gives the contents as the address.
std::optional<Address> memory_address(lldb::SBValue value) {
  const lldb::addr_t address = value.GetLoadAddress();
  if (address == LLDB_INVALID_ADDRESS ||
      (is_variable(value) && !text_of(value.GetLocation()).starts_with("0x")))
    return std::nullopt;
  return Address{address};
}

bool has_variable_length(lldb::SBValue value, const lldb::SBFrame& frame) {
  lldb::SBType type = value.GetType().GetCanonicalType();
  while (type.IsPointerType() || type.IsReferenceType()) type = type.GetPointeeType().GetCanonicalType();
  if (!type.IsArrayType() || !is_frame_variable(value)) return false;
  const std::optional<VariablePlace> place = place_of(whole_of(value), frame);
  return place ? place->has_variable_length : is_behind_pointer(value, frame);
}

std::shared_ptr<BufferMemory> true_bytes(lldb::SBValue value, const lldb::SBFrame& frame) {
  if (!is_variable(value) || memory_address(value) ||
      text_of(value.GetError().GetCString()).starts_with("read memory"))
    return nullptr;
  const lldb::SBValue whole = whole_of(value);
  const std::optional<VariablePlace> place = place_of(whole, frame);
  if (!is_aggregate(value.GetType()) &&
      (!place || place->pieces.empty() || register_of(place->pieces[0], frame).empty()))
    return nullptr;
  if (!place) {
    throw Error(ErrorKind::OptimizedOut,
                "it is not in memory, and LLDB does not tell which parts are optimized out",
                "use GDB, or build this file with -O0");
  }
  const auto bytes = value.GetDeclaration().IsValid() ? bytes_in_places(value, *place, frame)
                                                      : bytes_of_part(value, whole, *place, frame);
  if (!bytes) throw Fault{{}, Fault::Reason::OptimizedOut}.error();
  return bytes;
}

lldb::SBValue find_register(const std::string& name, lldb::SBFrame frame) {
  lldb::SBValue found = frame.FindRegister(name.c_str());
  if (found.GetError().Success() || name.find("mm") != 1 || !parse_integer(name.substr(3))) return found;
  throw Error(ErrorKind::Unsupported, fmt::format("LLDB cannot read the register ${} here", name),
              frame.GetFrameID() == 0 ? "use GDB, or stop where the value is in memory" : "select frame 0");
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
    if (!variable.IsValid()) continue;
    throw_if_frame_is_lost(frame);
    // LLDB would compute with a copy, which has its gaps filled and an address of its own.
    if (!memory_address(variable) &&
        (is_aggregate(variable.GetType()) || (before.ends_with('&') && end == expression.end()))) {
      throw Error(ErrorKind::Evaluation, fmt::format("{} is in registers or optimized out", name),
                  "name it without a cast or an operator, or build this file with -O0");
    }
    true_bytes(variable, frame);  // It takes the registers of AVX-512 for others.
    const bool is_only_cast = before.ends_with(')') && end == expression.end();
    const bool needs_length =
        (has_rows(variable.GetType()) && !is_only_cast) || before.find("sizeof") != std::string_view::npos;
    if (needs_length && has_variable_length(variable, frame)) {
      throw Error(ErrorKind::Evaluation, fmt::format("LLDB does not know the lengths of {}", name),
                  "name it alone with --shape, and then the index");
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

// What tensorloupe_lldb_lanes.py calls. `frame` and `value` are the C++ objects inside Python's.
extern "C" {

// It asks LLDB for no type: the order in which LLDB meets types changes what it makes of them.
[[gnu::visibility("default")]] void tensorloupe_in_wide_registers(lldb::SBFrame* frame,
                                                                  void (*add)(const char* name)) try {
  namespace plugin = tensorloupe::lldb_plugin;
  const auto info = plugin::is_x86_64(*frame) ? plugin::debug_info_of(frame->GetModule()) : nullptr;
  if (!info) return;
  const std::string unit = plugin::text_of(plugin::origin_in(*frame).unit.GetFilename());
  for (const std::string& name : info->in_wide_registers(unit, plugin::file_pc(*frame))) add(name.c_str());
} catch (const std::exception&) {
  return;
}

// `receive` gets the bytes or a mark, and is not called where LLDB's own answer stands.
[[gnu::visibility("default")]] void tensorloupe_true_bytes(lldb::SBValue* value,
                                                           void (*receive)(bool succeeded, const void* bytes,
                                                                           std::size_t size)) try {
  namespace plugin = tensorloupe::lldb_plugin;
  const auto memory =
      plugin::is_frame_variable(*value) ? plugin::true_bytes(*value, value->GetFrame()) : nullptr;
  if (!memory) return;
  std::vector<std::byte> bytes(value->GetByteSize());
  memory->read_exactly(tensorloupe::BufferMemory::kStart, bytes);
  receive(true, bytes.data(), bytes.size());
} catch (const std::exception& exception) {
  const std::string mark = tensorloupe::summary_text(tensorloupe::as_error(exception));
  receive(false, mark.data(), mark.size());
}
}
