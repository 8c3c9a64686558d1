#include "core/target/variable_places.h"

#include <dwarf.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <span>

#include "core/base/descriptor.h"
#include "core/target/dwarf_functions.h"

namespace tensorloupe {
namespace {

constexpr int kDeepestDie = 256;

std::vector<Dwarf_Die> children_of_die(Dwarf_Die parent) {
  std::vector<Dwarf_Die> children;
  Dwarf_Die child;
  for (int end = dwarf_child(&parent, &child); end == 0; end = dwarf_siblingof(&child, &child))
    children.push_back(child);
  return children;
}

// Without typedefs and qualifiers.
std::optional<Dwarf_Die> type_of_die(Dwarf_Die die) {
  Dwarf_Attribute attribute;
  if (dwarf_formref_die(dwarf_attr_integrate(&die, DW_AT_type, &attribute), &die) == nullptr ||
      dwarf_peel_type(&die, &die) != 0)
    return std::nullopt;
  return die;
}

bool has_computed_bound(Dwarf_Die subrange) {
  return std::ranges::any_of(
      std::initializer_list<unsigned>{DW_AT_upper_bound, DW_AT_count}, [&](unsigned name) {
        Dwarf_Attribute bound;
        Dwarf_Word value = 0;
        return dwarf_attr(&subrange, name, &bound) != nullptr && dwarf_formudata(&bound, &value) != 0;
      });
}

bool leads_to_variable_length(Dwarf_Die variable) {
  std::optional<Dwarf_Die> type = type_of_die(variable);
  for (int depth = 0; type && depth < kDeepestDie; ++depth, type = type_of_die(*type)) {
    if (dwarf_tag(&*type) == DW_TAG_array_type &&
        std::ranges::any_of(children_of_die(*type), has_computed_bound))
      return true;
  }
  return false;
}

// Whether it is a number or a pointer, or an aggregate that one fills.
bool is_one_number(Dwarf_Die type, int depth = 0) {
  const auto fills = [&](Dwarf_Die part) {
    std::optional<Dwarf_Die> inner = type_of_die(part);
    Dwarf_Word size = 0;
    Dwarf_Word whole = 0;
    return inner && depth < kDeepestDie && dwarf_aggregate_size(&*inner, &size) == 0 &&
           dwarf_aggregate_size(&type, &whole) == 0 && size == whole && is_one_number(*inner, depth + 1);
  };
  Dwarf_Attribute attribute;
  Dwarf_Word encoding = 0;
  switch (dwarf_tag(&type)) {
    case DW_TAG_array_type:
      return fills(type);
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
      return std::ranges::any_of(children_of_die(type), [&](Dwarf_Die part) {
        return (dwarf_tag(&part) == DW_TAG_member || dwarf_tag(&part) == DW_TAG_inheritance) && fills(part);
      });
    default:
      return dwarf_formudata(dwarf_attr(&type, DW_AT_encoding, &attribute), &encoding) != 0 ||
             encoding != DW_ATE_complex_float;
  }
}

VariablePlace::Piece piece_of(std::span<const Dwarf_Op> operations, std::int64_t size) {
  VariablePlace::Piece piece{size, operations.empty()};
  if (operations.size() != 1) return piece;
  const Dwarf_Op& only = operations.front();
  if (only.atom >= DW_OP_reg0 && only.atom <= DW_OP_reg31) piece.register_number = only.atom - DW_OP_reg0;
  if (only.atom == DW_OP_regx) piece.register_number = static_cast<int>(only.number);
  return piece;
}

std::vector<VariablePlace::Piece> pieces_at(Dwarf_Die variable, std::uint64_t pc) {
  Dwarf_Attribute attribute;
  Dwarf_Op* first = nullptr;
  std::size_t count = 0;
  if (dwarf_getlocation_addr(dwarf_attr_integrate(&variable, DW_AT_location, &attribute), pc, &first, &count,
                             1) != 1)
    return {};
  const std::span<const Dwarf_Op> operations(first, count);
  std::vector<VariablePlace::Piece> pieces;
  std::size_t start = 0;
  for (std::size_t at = 0; at < count; ++at) {
    if (operations[at].atom == DW_OP_bit_piece) return {};
    if (operations[at].atom != DW_OP_piece) continue;
    pieces.push_back(
        piece_of(operations.subspan(start, at - start), static_cast<std::int64_t>(operations[at].number)));
    start = at + 1;
  }
  return pieces.empty() ? std::vector{piece_of(operations, 0)} : pieces;
}

void add_variables_named(Dwarf_Die scope, std::uint64_t pc, const std::string& name, int depth,
                         std::vector<Dwarf_Die>& found) {
  for (Dwarf_Die child : children_of_die(scope)) {
    const int tag = dwarf_tag(&child);
    if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter) {
      if (const char* const own = dwarf_diename(&child); own != nullptr && own == name)
        found.push_back(child);
    } else if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) && depth < kDeepestDie &&
               dwarf_haspc(&child, pc) == 1) {
      add_variables_named(child, pc, name, depth + 1, found);
    }
  }
}

}  // namespace

DwarfFunctions::DwarfFunctions(Dwarf_Die unit) {
  const auto add = [](Dwarf_Die* function, void* all) -> int {
    if (dwarf_hasattr(function, DW_AT_low_pc) != 0 || dwarf_hasattr(function, DW_AT_ranges) != 0)
      static_cast<std::vector<Dwarf_Die>*>(all)->push_back(*function);
    return DWARF_CB_OK;
  };
  dwarf_getfuncs(&unit, add, &functions_, 0);
  Dwarf_Attribute attribute;
  const char* const producer = dwarf_formstring(dwarf_attr(&unit, DW_AT_producer, &attribute));
  is_from_gcc_ = producer != nullptr && std::string_view(producer).starts_with("GNU ");
}

std::optional<VariablePlace> DwarfFunctions::variable(std::uint64_t pc, const std::string& name,
                                                      std::int64_t line) const {
  std::vector<Dwarf_Die> found;
  for (Dwarf_Die function : functions_) {
    if (dwarf_haspc(&function, pc) == 1) add_variables_named(function, pc, name, 0, found);
  }
  std::erase_if(found, [&](Dwarf_Die die) {
    int own_line = 0;
    return dwarf_decl_line(&die, &own_line) == 0 && own_line != line;
  });
  if (found.size() != 1) return std::nullopt;
  Dwarf_Die& die = found.front();
  const std::optional<Dwarf_Die> type = type_of_die(die);
  return VariablePlace{.pieces = pieces_at(die, pc),
                       .is_partial_constant = !is_from_gcc_ &&
                                              dwarf_hasattr_integrate(&die, DW_AT_const_value) != 0 && type &&
                                              !is_one_number(*type),
                       .has_variable_length = leads_to_variable_length(die)};
}

std::optional<FrameRule> frame_rule(const std::string& path, std::uint64_t pc) {
  const Descriptor file = Descriptor::for_reading(path);
  elf_version(EV_CURRENT);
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
