#include "core/hunt/engines/instruction.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/base/text.h"

namespace tensorloupe::hunt {
namespace {

// Without the v of AVX.
std::string_view mnemonic_of(const x86::Decoded& decoded) {
  const std::string_view name = decoded.outline.mnemonic;
  return name.substr(name.starts_with('v') ? 1 : 0);
}

// It compares, rounds, or converts to an integer or to a wider float.
bool is_harmless(std::string_view mnemonic) {
  const auto starts = [&](std::string_view part) { return mnemonic.starts_with(part); };
  const auto ends = [&](std::string_view part) { return mnemonic.ends_with(part); };
  return std::ranges::any_of(std::array{"comi", "ucomi", "cmp", "min", "max", "round", "rndscale"}, starts) ||
         (starts("cvt") && std::ranges::any_of(std::array{"si", "dq", "qq", "sd", "pd", "ph2ps"}, ends));
}

// The arithmetic of one lane, and which operands it takes.
struct Formula {
  std::string meaning;
  std::vector<std::size_t> operands;
  bool is_scalar = false;
  const Dtype* operand_dtype;
  const Dtype* result_dtype;
  double product_sign = 1;
  double addend_sign = 1;
};

// `last` is the position of its last operand. The destination has position 0.
std::optional<Formula> formula_of(std::string_view mnemonic, std::size_t last) {
  const Dtype* const float32 = &dtype_named("float32");
  const Dtype* const float64 = &dtype_named("float64");
  if (mnemonic == "cvtsd2ss" || mnemonic == "cvtpd2ps")
    return Formula{"copy", {last}, mnemonic == "cvtsd2ss", float64, float32};
  if (mnemonic == "cvtps2ph") return Formula{"copy", {last}, false, float32, &dtype_named("float16")};

  // The rest end in s or p, for scalar or packed, and in s or d, for single or double.
  const std::string_view stem = mnemonic.substr(0, mnemonic.size() - 2);
  const std::string_view suffix = mnemonic.substr(stem.size());
  if (suffix != "ss" && suffix != "sd" && suffix != "ps" && suffix != "pd") return std::nullopt;
  const Dtype* const dtype = suffix[1] == 's' ? float32 : float64;
  Formula formula{std::string(stem), {last - 1, last}, suffix[0] == 's', dtype, dtype};
  if (stem == "sqrt") formula.operands = {last};
  if (stem == "add" || stem == "sub" || stem == "mul" || stem == "div" || stem == "sqrt") return formula;

  // As in fnmsub213. The digits number the two factors and the addend.
  for (const std::string_view name : {"fmadd", "fmsub", "fnmadd", "fnmsub"}) {
    const std::string_view digits = stem.starts_with(name) ? stem.substr(name.size()) : "";
    if (digits != "132" && digits != "213" && digits != "231") continue;
    formula.meaning = "fma";
    formula.operands.clear();
    for (const char digit : digits) formula.operands.push_back(digit - '1');
    formula.product_sign = name.starts_with("fn") ? -1 : 1;
    formula.addend_sign = name.ends_with("sub") ? -1 : 1;
    return formula;
  }
  return std::nullopt;
}

template <class T>
T apply(const Formula& formula, const std::vector<double>& values) {
  const auto x = [&](std::size_t i) { return static_cast<T>(values.at(i)); };
  const std::string& meaning = formula.meaning;
  if (meaning == "fma")
    return std::fma(static_cast<T>(formula.product_sign) * x(0), x(1),
                    static_cast<T>(formula.addend_sign) * x(2));
  if (values.size() == 1) return meaning == "sqrt" ? std::sqrt(x(0)) : x(0);
  return meaning == "add"   ? x(0) + x(1)
         : meaning == "sub" ? x(0) - x(1)
         : meaning == "mul" ? x(0) * x(1)
                            : x(0) / x(1);
}

double result_of(const Formula& formula, const std::vector<double>& values) {
  constexpr double kRoundsToHalfInfinity = 65520;
  if (formula.result_dtype->byte_size == 8) return apply<double>(formula, values);
  const double result = apply<float>(formula, values);
  return formula.result_dtype->byte_size == 2 && std::abs(result) >= kRoundsToHalfInfinity
             ? std::copysign(HUGE_VAL, result)
             : result;
}

// Returns how many bytes there were. It goes by pages, since LLDB gives nothing of a read that passes a
// mapping's end.
std::size_t read_available(Memory& memory, Address start, std::span<std::byte> bytes) {
  constexpr std::uint64_t kPage = 4096;
  std::size_t done = 0;
  for (std::size_t size = 0; done < bytes.size(); done += size) {
    size = std::min<std::uint64_t>(bytes.size() - done, kPage - ((start.value + done) % kPage));
    if (memory.read(start + done, bytes.subspan(done, size))) break;
  }
  return done;
}

x86::Decoded decode_at(Address address, Memory& code) {
  std::array<std::byte, x86::kLongestInstruction> bytes{};
  const std::size_t size = read_available(code, address, bytes);
  if (auto decoded = x86::decode(std::span(bytes).first(size), code.machine().pointer_size == 8))
    return *decoded;
  throw Error(ErrorKind::Unsupported, "cannot decode the instruction at " + hex(address),
              "hunt without --fast");
}

}  // namespace

Instruction::Instruction(Address address, Memory& code)
    : address_(address), decoded_(decode_at(address, code)) {}

// A conversion from memory to an integer names no vector register.
bool Instruction::is_vector() const {
  return mnemonic_of(decoded_).starts_with("cvt") ||
         std::ranges::any_of(decoded_.operands,
                             [](const auto& operand) { return operand.register_name.find("mm") == 1; });
}

double Instruction::read_lane(const x86::Operand& operand, std::int64_t lane, const Dtype& dtype,
                              const TrappedRegisters& registers, Memory& memory) const {
  const auto unknown = [] { return Error(ErrorKind::Unsupported, "an operand cannot be read", ""); };
  if (!operand.register_name.empty()) {
    const std::vector<std::byte> held = registers.vector(operand.register_name);
    if (std::ssize(held) < (lane + 1) * dtype.byte_size) throw unknown();
    return to_double(dtype.decode(&held[lane * dtype.byte_size]));
  }
  const auto value_of = [&](const std::string& name) {
    const std::optional<std::uint64_t> value = name.empty()    ? 0
                                               : name == "rip" ? next().value
                                                               : registers.integer(name);
    if (!value || operand.is_per_thread) throw unknown();
    return *value;
  };
  std::uint64_t start =
      value_of(operand.base) + (value_of(operand.index) * operand.scale) + operand.displacement;
  if (operand.base.starts_with('e') || operand.index.starts_with('e')) start &= UINT32_MAX;
  std::vector<std::byte> held(dtype.byte_size);
  memory.read_exactly(Address{start} + (decoded_.broadcasts ? 0 : lane * dtype.byte_size), held);
  return to_double(dtype.decode(held.data()));
}

TrapAnalysis Instruction::analyse(const TrappedRegisters& registers, Memory& memory) const {
  if (is_harmless(mnemonic_of(decoded_))) return {true};
  const std::vector<x86::Operand>& data = decoded_.operands;
  const std::optional<Formula> formula =
      data.size() < 2 ? std::nullopt : formula_of(mnemonic_of(decoded_), data.size() - 1);
  if (!formula) return {};

  const std::int64_t bytes = std::max<std::int64_t>(decoded_.vector_bytes, 16);
  const std::int64_t lanes = formula->is_scalar ? 1 : bytes / formula->operand_dtype->byte_size;
  std::uint16_t mask = UINT16_MAX;
  if (!decoded_.mask.empty()) {
    const std::vector<std::byte> held = registers.vector(decoded_.mask);
    if (held.size() < sizeof mask) return {};
    mask = std::to_integer<int>(held[0]) | std::to_integer<int>(held[1]) << 8;
  }

  TrapAnalysis analysis;
  attempt([&] {
    bool has_nan = false;
    for (std::int64_t lane = 0; lane < lanes && !analysis.lane; ++lane) {
      if ((mask >> lane & 1) == 0) continue;
      std::vector<double> values;
      for (const std::size_t position : formula->operands)
        values.push_back(read_lane(data.at(position), lane, *formula->operand_dtype, registers, memory));
      const double result = result_of(*formula, values);
      const auto has = [&](auto test) { return std::ranges::any_of(values, test); };
      if (has([](double value) { return std::isnan(value); })) {
        has_nan = true;
      } else if (std::isnan(result) ||
                 (std::isinf(result) && !has([](double value) { return std::isinf(value); }))) {
        analysis.lane = {formula->meaning, formula->operand_dtype, formula->result_dtype, values, result};
      }
    }
    analysis.is_harmless = has_nan && !analysis.lane;
  });
  return analysis;
}

}  // namespace tensorloupe::hunt
