#include <dwarf.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "core/base/descriptor.h"
#include "core/target/linux/dwarf_dies.h"

namespace tensorloupe {
namespace {

using Pieces = std::vector<VariablePlace::Piece>;

// Without typedefs and qualifiers.
std::optional<Dwarf_Die> type_of_die(Dwarf_Die die) {
  Dwarf_Attribute attribute;
  if (dwarf_formref_die(dwarf_attr_integrate(&die, DW_AT_type, &attribute), &die) == nullptr ||
      dwarf_peel_type(&die, &die) != 0)
    return std::nullopt;
  return die;
}

// 0 if it is not constant.
std::int64_t size_of_die(std::optional<Dwarf_Die> type) {
  Dwarf_Word size = 0;
  return type && dwarf_aggregate_size(&*type, &size) == 0 ? static_cast<std::int64_t>(size) : 0;
}

bool leads_to_variable_length(Dwarf_Die variable) {
  bool found = false;
  std::optional<Dwarf_Die> type = type_of_die(variable);
  for (int depth = 0; type && depth < kMostNestedScopes; ++depth, type = type_of_die(*type)) {
    if (dwarf_tag(&*type) != DW_TAG_array_type) continue;
    for_each_child(*type, [&](Dwarf_Die range) {
      for (const unsigned bound : {DW_AT_upper_bound, DW_AT_count})
        found = found || (dwarf_hasattr(&range, bound) != 0 && !constant_of(range, bound));
    });
  }
  return found;
}

// Whether it is a real number or a pointer, or an aggregate that one fills.
bool is_one_number(Dwarf_Die type, int depth = 0) {
  const auto fills = [&](Dwarf_Die part) {
    const std::optional<Dwarf_Die> inner = type_of_die(part);
    return inner && depth < kMostNestedScopes && size_of_die(inner) == size_of_die(type) &&
           is_one_number(*inner, depth + 1);
  };
  const int tag = dwarf_tag(&type);
  if (tag == DW_TAG_array_type) return fills(type);
  if (tag != DW_TAG_structure_type && tag != DW_TAG_class_type && tag != DW_TAG_union_type)
    return constant_of(type, DW_AT_encoding) != DW_ATE_complex_float;
  bool is_filled = false;
  for_each_child(type, [&](Dwarf_Die part) {
    const bool is_data = dwarf_tag(&part) == DW_TAG_member || dwarf_tag(&part) == DW_TAG_inheritance;
    is_filled = is_filled || (is_data && fills(part));
  });
  return is_filled;
}

// One that is no whole number of bytes counts as missing.
Pieces pieces_in(Dwarf_Attribute& location, std::span<const Dwarf_Op> operations, std::int64_t whole_size) {
  Pieces pieces;
  const auto add = [&](std::span<const Dwarf_Op> place, std::int64_t offset, std::int64_t size) {
    if (place.empty() || size <= 0 || offset >= whole_size) return;
    VariablePlace::Piece& piece = pieces.emplace_back();
    piece = {offset, std::min(size, whole_size - offset)};
    const Dwarf_Op& first = place.front();
    if (place.size() == 1 && first.atom >= DW_OP_reg0 && first.atom <= DW_OP_reg31)
      piece.register_number = first.atom - DW_OP_reg0;
    if (place.size() == 1 && first.atom == DW_OP_regx) piece.register_number = static_cast<int>(first.number);
    Dwarf_Block block;
    if (place.size() == 1 && dwarf_getlocation_implicit_value(&location, &first, &block) == 0 &&
        std::cmp_equal(block.length, piece.size)) {
      const auto bytes = std::as_bytes(std::span(block.data, block.length));
      piece.constant.assign(bytes.begin(), bytes.end());
    }
  };
  std::size_t start = 0;
  std::int64_t offset = 0;
  for (std::size_t at = 0; at < operations.size(); ++at) {
    const Dwarf_Op& operation = operations[at];
    if (operation.atom == DW_OP_bit_piece) return pieces;
    if (operation.atom != DW_OP_piece) continue;
    const auto size = static_cast<std::int64_t>(std::min<Dwarf_Word>(operation.number, whole_size));
    add(operations.subspan(start, at - start), offset, size);
    offset += size;
    start = at + 1;
  }
  if (start == 0) add(operations, 0, whole_size);
  return pieces;
}

bool ever_fills_wide_register(Dwarf_Die variable) {
  const std::int64_t size = size_of_die(type_of_die(variable));
  Dwarf_Attribute location;
  if ((size != 32 && size != 64) || dwarf_attr_integrate(&variable, DW_AT_location, &location) == nullptr)
    return false;
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  Dwarf_Op* first = nullptr;
  std::size_t count = 0;
  for (std::ptrdiff_t at = 0;
       (at = dwarf_getlocations(&location, at, &base, &start, &end, &first, &count)) > 0;) {
    const Pieces pieces = pieces_in(location, {first, count}, size);
    if (!pieces.empty() && pieces.front().size == size && !pieces.front().x86_vector_register().empty())
      return true;
  }
  return false;
}

void add_locals(Dwarf_Die scope, std::uint64_t pc, int depth,
                std::multimap<std::string_view, Dwarf_Die>& locals) {
  for_each_child(scope, [&](Dwarf_Die child) {
    const int tag = dwarf_tag(&child);
    if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter) locals.emplace(name_of_die(child), child);
    if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) && depth < kMostNestedScopes &&
        dwarf_haspc(&child, pc) == 1)
      add_locals(child, pc, depth + 1, locals);
  });
}

}  // namespace

UnitVariables::UnitVariables(Dwarf_Die unit) {
  add_definitions(unit, 0);
  Dwarf_Attribute attribute;
  const char* const producer = dwarf_formstring(dwarf_attr(&unit, DW_AT_producer, &attribute));
  is_from_gcc_ = producer != nullptr && std::string_view(producer).starts_with("GNU ");
}

// g++ defines a lambda's function inside its class, and that inside a function.
void UnitVariables::add_definitions(Dwarf_Die scope, int depth) {
  const bool is_global = dwarf_tag(&scope) == DW_TAG_namespace || depth == 0;
  for_each_child(scope, [&](Dwarf_Die child) {
    const int tag = dwarf_tag(&child);
    if (dwarf_hasattr(&child, DW_AT_declaration) != 0) return;
    if (tag == DW_TAG_variable && is_global) globals_.emplace(name_of_die(child), child);
    // A linker moves a function that it drops to address 0.
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    if (tag == DW_TAG_subprogram && dwarf_ranges(&child, 0, &base, &start, &end) > 0 && start > 1)
      functions_.push_back(child);
    if (tag != DW_TAG_inlined_subroutine && depth < kMostNestedScopes) add_definitions(child, depth + 1);
  });
}

void UnitVariables::enter(std::uint64_t pc) {
  if (std::exchange(last_pc_, pc) == pc) return;
  locals_.clear();
  for (Dwarf_Die function : functions_) {
    if (dwarf_haspc(&function, pc) == 1) add_locals(function, pc, 0, locals_);
  }
}

std::set<std::string> UnitVariables::in_wide_registers(std::uint64_t pc) {
  enter(pc);
  std::set<std::string> names;
  for (const auto& [name, die] : locals_) {
    if (ever_fills_wide_register(die)) names.emplace(name);
  }
  return names;
}

std::optional<VariablePlace> UnitVariables::find(std::uint64_t pc, const VariableKey& key) {
  enter(pc);
  std::vector<Dwarf_Die> found;
  for (auto* const variables : {&locals_, &globals_}) {
    for (auto [at, end] = variables->equal_range(key.name); at != end; ++at) {
      int own_line = 0;
      if (dwarf_decl_line(&at->second, &own_line) != 0 || own_line == key.line) found.push_back(at->second);
    }
    if (!found.empty()) break;
  }
  if (found.size() != 1) return std::nullopt;

  Dwarf_Die& die = found.front();
  const std::optional<Dwarf_Die> type = type_of_die(die);
  VariablePlace place{.byte_size = key.byte_size, .has_variable_length = leads_to_variable_length(die)};
  Dwarf_Attribute attribute;
  Dwarf_Op* first = nullptr;
  std::size_t count = 0;
  if (dwarf_getlocation_addr(dwarf_attr_integrate(&die, DW_AT_location, &attribute), pc, &first, &count, 1) ==
      1)
    place.pieces = pieces_in(attribute, {first, count}, place.byte_size);
  // clang records the one element that it knows as if it were the whole array or struct.
  if (dwarf_hasattr_integrate(&die, DW_AT_const_value) != 0 && type && (is_from_gcc_ || is_one_number(*type)))
    place.pieces = {{0, place.byte_size}};
  return place;
}

std::optional<FrameRule> frame_rule_in(const std::string& path, std::uint64_t pc) {
  const Descriptor file = Descriptor::for_reading(path);
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_begin(file.number(), ELF_C_READ, nullptr), elf_end);
  const std::unique_ptr<Dwarf_CFI, int (*)(Dwarf_CFI*)> tables(elf ? dwarf_getcfi_elf(elf.get()) : nullptr,
                                                               dwarf_cfi_end);
  Dwarf_Frame* found = nullptr;
  if (dwarf_cfi_addrframe(tables.get(), pc, &found) != 0) return std::nullopt;
  const std::unique_ptr<Dwarf_Frame, void (*)(void*)> frame(found, std::free);
  Dwarf_Op* rule = nullptr;
  std::size_t count = 0;
  if (dwarf_frame_cfa(frame.get(), &rule, &count) != 0 || count != 1 || rule->atom != DW_OP_bregx)
    return std::nullopt;
  return FrameRule{static_cast<int>(rule->number), static_cast<std::int64_t>(rule->number2)};
}

}  // namespace tensorloupe
