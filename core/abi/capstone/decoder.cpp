#include <capstone/capstone.h>

#include <algorithm>

#include "core/abi/x86_code.h"

namespace tensorloupe::x86 {
namespace {

// Its syntax decides the order of the operands too.
class Disassembler {
 public:
  Disassembler(bool is_64_bit, cs_opt_value syntax) {
    cs_open(CS_ARCH_X86, is_64_bit ? CS_MODE_64 : CS_MODE_32, &handle_);
    cs_option(handle_, CS_OPT_DETAIL, CS_OPT_ON);
    cs_option(handle_, CS_OPT_SYNTAX, syntax);
    last_ = cs_malloc(handle_);
  }
  ~Disassembler() {
    cs_free(last_, 1);
    cs_close(&handle_);
  }
  Disassembler(const Disassembler&) = delete;
  Disassembler& operator=(const Disassembler&) = delete;

  // As if it lay at the address 0. Null if it is no instruction.
  const cs_insn* read(std::span<const std::byte> code) {
    const auto* start = reinterpret_cast<const std::uint8_t*>(code.data());
    std::size_t size = code.size();
    std::uint64_t address = 0;
    return cs_disasm_iter(handle_, &start, &size, &address, last_) ? last_ : nullptr;
  }

  std::string name_of(x86_reg which) const {
    return which == X86_REG_INVALID ? "" : cs_reg_name(handle_, which);
  }

  Outline outline() const {
    const cs_x86& parts = last_->detail->x86;
    Outline outline{last_->size, cs_insn_name(handle_, last_->id),
                    parts.opcode[parts.opcode[0] == 0x0f ? 1 : 0]};
    if (cs_insn_group(handle_, last_, X86_GRP_BRANCH_RELATIVE))
      outline.jump_distance = parts.operands[0].imm - last_->size;
    for (const cs_x86_op& operand : std::span(parts.operands, parts.op_count)) {
      if (operand.type == X86_OP_MEM && operand.mem.base == X86_REG_RIP)
        outline.distance_position = parts.encoding.modrm_offset + 1;
    }
    return outline;
  }

 private:
  csh handle_ = 0;
  cs_insn* last_ = nullptr;
};

}  // namespace

// Only the agent calls it, under its lock. Opening one takes as long as a thousand instructions.
std::optional<Outline> outline_of(std::span<const std::byte> code) {
  static Disassembler disassembler(true, CS_OPT_SYNTAX_INTEL);
  return disassembler.read(code) != nullptr ? std::optional(disassembler.outline()) : std::nullopt;
}

std::optional<Decoded> decode(std::span<const std::byte> code, bool is_64_bit) {
  Disassembler intel(is_64_bit, CS_OPT_SYNTAX_INTEL);
  Disassembler att(is_64_bit, CS_OPT_SYNTAX_ATT);
  const cs_insn* const found = intel.read(code);
  const cs_insn* const spelt = att.read(code);
  if (found == nullptr || spelt == nullptr) return std::nullopt;
  Decoded decoded{intel.outline()};
  decoded.text = std::string(decoded.outline.mnemonic) + " " + spelt->op_str;
  const cs_x86& parts = found->detail->x86;
  for (const cs_x86_op& operand : std::span(parts.operands, parts.op_count)) {
    const x86_op_mem& place = operand.mem;
    const std::string name = operand.type == X86_OP_REG ? intel.name_of(operand.reg) : "";
    if (name.starts_with('k') && !decoded.operands.empty()) {
      decoded.mask = name;
    } else if (operand.type == X86_OP_REG) {
      decoded.operands.push_back({name});
    } else if (operand.type == X86_OP_MEM) {
      decoded.operands.push_back({"", intel.name_of(place.base), intel.name_of(place.index), place.scale,
                                  place.disp, place.segment == X86_REG_FS || place.segment == X86_REG_GS});
    }
    // X86_AVX_BCAST_2 is 1, and each next one doubles.
    decoded.broadcasts = decoded.broadcasts || operand.avx_bcast != X86_AVX_BCAST_INVALID;
    decoded.vector_bytes = std::max<std::int64_t>(decoded.vector_bytes, operand.size << operand.avx_bcast);
  }
  return decoded;
}

}  // namespace tensorloupe::x86
