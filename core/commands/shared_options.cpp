#include "core/commands/shared_options.h"

#include <fmt/core.h>

namespace tensorloupe {
namespace {

constexpr auto kViewOptions = std::to_array<Option>({
    {"shape", "M,N", "lengths, slowest axis first; -1 infers one of a known size"},
    {"dtype", "NAME", "the element type, such as float16, bf16 or u8"},
    {"strides", "LDA,1", "the step of each axis, in elements"},
    {"order", "C|F", "row-major (the default) or column-major"},
    {"grad", "", "the gradient, instead of the value"},
    {"as", "TYPE", "the type of the object at an address, such as at::Tensor"},
    {"format", "NAME", "of a file, where its name and its contents do not tell"},
    {"copy", "", "from a device, by calling its library in the program"},
    {"raw", "", "a quantized checkpoint's entries as they are stored"},
});

std::string location_in(const Arguments& arguments) {
  if (!arguments.has_text())
    throw Error(ErrorKind::Usage, "no location is named", "give a function, or FILE:LINE");
  std::string location = arguments.expression();
  if (location.find(" if ") != std::string::npos)
    throw Error(ErrorKind::Usage, "a location takes no condition here", "use --when or --name");
  return location;
}

}  // namespace

std::span<const Option> view_options() { return kViewOptions; }

OperandOptions operand_options(const Arguments& arguments) {
  return {.shape = arguments.value("shape"),
          .dtype = arguments.value("dtype"),
          .strides = arguments.value("strides"),
          .order = arguments.value("order"),
          .grad = arguments.has("grad"),
          .as = arguments.value("as"),
          .format = arguments.value("format"),
          .copy = arguments.has("copy"),
          .raw = arguments.has("raw")};
}

Operand operand_in(const Arguments& arguments) {
  return Operand(arguments.expression(), operand_options(arguments));
}

Operand operand_from(const std::string& line) { return operand_in(Arguments(line, view_options())); }

Settings with_overrides(Settings settings, const Arguments& arguments) {
  for (const Setting& setting : all_settings()) {
    if (const auto text = arguments.value(setting.key))
      setting.set(settings, fmt::format("--{}", setting.key), *text);
  }
  return settings;
}

ToleranceOptions tolerance_in(const Arguments& arguments) {
  return {arguments.amount(kRtolOption.name), arguments.amount(kAtolOption.name)};
}

Closeness closeness_in(const Arguments& arguments) {
  const Closeness closeness{tolerance_in(arguments), arguments.amount(kSnrOption.name),
                            arguments.amount(kCosineOption.name)};
  if (closeness.cosine > 1) throw Error(ErrorKind::Usage, "a cosine is at most 1", "give one such as 0.999");
  return closeness;
}

std::vector<Option> with_site_options(std::vector<Option> own) {
  own.insert(own.begin(), {"tensor", "TENSOR", "what to check there; of a list of tensors, each one", true});
  own.insert(own.end(), {{"on-return", "", "check when the function returns; $return is its result"},
                         {"name", "GLOB", "only where the tensor's own name matches"}});
  return own;
}

ProbeSite site_in(const Arguments& arguments) {
  return {location_in(arguments), Operand(arguments.required("tensor", "TENSOR"), operand_options(arguments)),
          arguments.has("on-return"), arguments.value("name")};
}

}  // namespace tensorloupe
