#include "core/hunt/engines/instruction.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <regex>

#include "core/base/text.h"

namespace tensorloupe::hunt {
namespace {

struct Parsed {
  std::string mnemonic;               // Without the v of AVX.
  std::vector<std::string> operands;  // The destination first, as Intel has them. An immediate is left out.
  std::string mask;                   // "k1", or empty.
  bool is_avx = false;
  bool broadcasts = false;
};

Parsed parse(std::string text) {
  text = text.substr(0, text.find('#'));
  Parsed parsed{.is_avx = text.starts_with('v'), .broadcasts = text.find("{1to") != std::string::npos};
  if (const std::size_t mask = text.find("{%k"); mask != std::string::npos)
    parsed.mask = text.substr(mask + 2, 2);
  const std::size_t end = std::min(text.find_first_of(" \t"), text.size());
  parsed.mnemonic = text.substr(0, end).substr(parsed.is_avx ? 1 : 0);
  static const std::regex operand(R"(\{[^}]*\}|([^\s,{(]*\([^)]*\)|[^\s,{]+))");
  for (std::sregex_iterator at(text.cbegin() + end, text.cend(), operand), last; at != last; ++at) {
    if ((*at)[1].matched && !at->str().starts_with('$'))
      parsed.operands.insert(parsed.operands.begin(), at->str());
  }
  return parsed;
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

std::optional<Formula> formula_of(const Parsed& parsed) {
  static const std::regex plain("(add|sub|mul|div|sqrt)([sp])([sd])");
  static const std::regex fused(R"(f(n?)m(add|sub)(\d)(\d)(\d)([sp])([sd]))");
  const Dtype* const float16 = &dtype_named("float16");
  const Dtype* const float32 = &dtype_named("float32");
  const Dtype* const float64 = &dtype_named("float64");
  if (parsed.operands.size() < 2) return std::nullopt;
  const std::size_t last = parsed.operands.size() - 1;
  std::smatch parts;
  if (std::regex_match(parsed.mnemonic, parts, plain)) {
    const Dtype* const dtype = parts[3] == "s" ? float32 : float64;
    return Formula{parts[1], parts[1] == "sqrt" ? std::vector{last} : std::vector{last - 1, last},
                   parts[2] == "s", dtype, dtype};
  }
  if (std::regex_match(parsed.mnemonic, parts, fused) && last == 2) {
    const Dtype* const dtype = parts[7] == "s" ? float32 : float64;
    const auto digit = [&](int part) { return static_cast<std::size_t>(*parts[part].first - '1'); };
    return Formula{"fma",
                   {digit(3), digit(4), digit(5)},
                   parts[6] == "s",
                   dtype,
                   dtype,
                   parts[1] == "n" ? -1.0 : 1.0,
                   parts[2] == "sub" ? -1.0 : 1.0};
  }
  if (parsed.mnemonic == "cvtsd2ss" || parsed.mnemonic.starts_with("cvtpd2ps"))
    return Formula{"copy", {last}, parsed.mnemonic == "cvtsd2ss", float64, float32};
  if (parsed.mnemonic == "cvtps2ph") return Formula{"copy", {last}, false, float32, float16};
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

std::int64_t register_bytes(const std::string& operand) {
  return operand.starts_with("%xmm")   ? 16
         : operand.starts_with("%ymm") ? 32
         : operand.starts_with("%zmm") ? 64
                                       : 0;
}

// As in -0x4(%rbp,%rax,4). Throws for any other form.
Address effective_address(const std::string& operand, Address next, Debugger& debugger) {
  static const std::regex form(R"((-?(?:0x[0-9a-f]+|\d+))?\((?:%(r\w+))?(?:,\s*%(r\w+)(?:,\s*(\d))?)?\))");
  std::smatch parts;
  if (!std::regex_match(operand, parts, form)) throw Error(ErrorKind::Unsupported, "an unknown operand", "");
  const auto value = [&](int part) -> std::uint64_t {
    if (!parts[part].matched) return 0;
    const std::optional<std::uint64_t> held =
        parts[part] == "rip" ? next.value : debugger.read_register(parts[part]);
    if (!held) throw Error(ErrorKind::Unsupported, "an unknown register", "");
    return *held;
  };
  const auto number = [&](int part, std::uint64_t absent) {
    return parts[part].matched ? std::strtoull(parts[part].str().c_str(), nullptr, 0) : absent;
  };
  return {number(1, 0) + value(2) + (value(3) * number(4, 1))};
}

}  // namespace

bool is_vector_instruction(const Instruction& instruction) {
  return instruction.text.find("mm") != std::string::npos ||
         instruction.text.find("cvt") != std::string::npos;
}

TrapAnalysis analyse_trap(const Instruction& instruction, Address address, Debugger& debugger,
                          Memory& memory) {
  static const std::regex harmless(
      "(u?comi|cmp|min|max|round|rndscale).*|cvt.*2(u?si|u?dq|u?qq|sd|pd).?|cvtph2ps");
  const Parsed parsed = parse(instruction.text);
  if (std::regex_match(parsed.mnemonic, harmless)) return {true};
  const std::optional<Formula> formula = formula_of(parsed);
  if (!formula) return {};

  const std::int64_t size = formula->operand_dtype->byte_size;
  std::int64_t bytes = 0;
  for (const std::size_t position : formula->operands)
    bytes = std::max(bytes, register_bytes(parsed.operands.at(position)));
  if (bytes == 0) bytes = parsed.mnemonic.ends_with('y') ? 32 : register_bytes(parsed.operands.front());
  std::uint16_t mask = UINT16_MAX;
  if (!parsed.mask.empty()) {
    const std::vector<std::byte> held = debugger.process()->read_vector_register(parsed.mask);
    if (held.size() < sizeof mask) return {};
    mask = std::to_integer<int>(held[0]) | std::to_integer<int>(held[1]) << 8;
  }
  const auto read_lane = [&](const std::string& operand, std::int64_t lane) {
    std::vector<std::byte> held(size);
    if (register_bytes(operand) == 0) {
      memory.read_exactly(effective_address(operand, address + instruction.size, debugger) +
                              (parsed.broadcasts ? 0 : lane * size),
                          held);
      return to_double(formula->operand_dtype->decode(held.data()));
    }
    held = debugger.process()->read_vector_register(operand.substr(1));
    if (std::ssize(held) < (lane + 1) * size) throw Error(ErrorKind::Unsupported, "an unknown register", "");
    return to_double(formula->operand_dtype->decode(&held[lane * size]));
  };

  TrapAnalysis analysis;
  attempt([&] {
    bool has_nan = false;
    for (std::int64_t lane = 0; lane < (formula->is_scalar ? 1 : bytes / size) && !analysis.lane; ++lane) {
      if ((mask >> lane & 1) == 0) continue;
      std::vector<double> values;
      for (const std::size_t position : formula->operands)
        values.push_back(read_lane(parsed.operands.at(position), lane));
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
