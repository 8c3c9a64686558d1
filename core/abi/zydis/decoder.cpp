#include <Zydis/Zydis.h>

#include <algorithm>
#include <array>

#include "core/abi/x86_code.h"

namespace tensorloupe::x86 {
namespace {

ZydisDecoder decoder_for(bool is_64_bit) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, is_64_bit ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
                   is_64_bit ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
  return decoder;
}

Outline outline_in(const ZydisDecodedInstruction& found) {
  Outline outline{found.length, ZydisMnemonicGetString(found.mnemonic), found.opcode};
  if (found.raw.imm[0].is_relative != 0) {
    outline.jump_distance = found.raw.imm[0].value.s;
  } else if ((found.attributes & ZYDIS_ATTRIB_IS_RELATIVE) != 0) {
    outline.distance_position = found.raw.disp.offset;
  }
  return outline;
}

std::string name_of(ZydisRegister which) {
  return which == ZYDIS_REGISTER_NONE ? "" : ZydisRegisterGetString(which);
}

std::string text_of(const ZydisDecodedInstruction& found, const ZydisDecodedOperand* operands) {
  ZydisFormatter formatter;
  ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_ATT);
  ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
  for (const auto padding : {ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_FORMATTER_PROP_IMM_PADDING})
    ZydisFormatterSetProperty(&formatter, padding, ZYDIS_PADDING_DISABLED);
  std::array<char, 256> text{};
  ZydisFormatterFormatInstruction(&formatter, &found, operands, found.operand_count_visible, text.data(),
                                  text.size(), ZYDIS_RUNTIME_ADDRESS_NONE, nullptr);
  // Zydis adds a suffix for the size even where the registers tell it.
  const std::string whole = text.data();
  return ZydisMnemonicGetString(found.mnemonic) + whole.substr(std::min(whole.find(' '), whole.size()));
}

}  // namespace

std::optional<Outline> outline_of(std::span<const std::byte> code) {
  const ZydisDecoder decoder = decoder_for(true);
  ZydisDecodedInstruction found;
  if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, nullptr, code.data(), code.size(), &found)))
    return std::nullopt;
  return outline_in(found);
}

std::optional<Decoded> decode(std::span<const std::byte> code, bool is_64_bit) {
  const ZydisDecoder decoder = decoder_for(is_64_bit);
  ZydisDecodedInstruction found;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands{};
  if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code.data(), code.size(), &found, operands.data())))
    return std::nullopt;
  Decoded decoded{.outline = outline_in(found),
                  .text = text_of(found, operands.data()),
                  .mask = found.avx.mask.reg == ZYDIS_REGISTER_K0 ? "" : name_of(found.avx.mask.reg),
                  .broadcasts = found.avx.broadcast.mode != ZYDIS_BROADCAST_MODE_INVALID,
                  .vector_bytes = found.avx.vector_length / 8};
  for (const ZydisDecodedOperand& operand : std::span(operands).first(found.operand_count_visible)) {
    if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER && operand.encoding != ZYDIS_OPERAND_ENCODING_MASK)
      decoded.operands.push_back({name_of(operand.reg.value)});
    if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY) continue;
    const auto& place = operand.mem;
    decoded.operands.push_back({"", name_of(place.base), name_of(place.index), place.scale, place.disp.value,
                                place.segment == ZYDIS_REGISTER_FS || place.segment == ZYDIS_REGISTER_GS});
  }
  return decoded;
}

}  // namespace tensorloupe::x86
