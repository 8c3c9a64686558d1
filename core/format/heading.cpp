#include "core/format/heading.h"

#include <fmt/core.h>

#include "core/format/number.h"
#include "core/host/text.h"

namespace tensorloupe {
namespace {

std::string layout_text(const TensorView& view) {
  if (view.is_contiguous(Order::C)) return "contiguous";
  if (view.is_contiguous(Order::F)) return "column-major";
  return "byte strides " + list_text(byte_strides(view));
}

// A template's arguments can run on for lines, and JSON has them all.
std::string shortened(const std::string& type_name) {
  constexpr std::size_t kLongest = 48;
  const std::size_t open = type_name.find('<');
  if (type_name.size() <= kLongest || open == std::string::npos) return type_name;
  return type_name.substr(0, open + 1) + "..." +
         type_name.substr(std::min(type_name.rfind('>'), type_name.size()));
}

}  // namespace

std::string signature(std::string_view dtype_name, const Shape& shape) {
  return std::string(dtype_name) + list_text(shape);
}

std::string signature(const TensorView& view) { return signature(view.dtype().name, view.shape()); }

Shape byte_strides(const TensorView& view) {
  Shape strides;
  for (const Axis& axis : view.axes()) strides.push_back(axis.byte_stride);
  return strides;
}

std::string short_heading(const Heading& heading) {
  return printable(heading.expression) + " " + signature(heading.view);
}

std::string heading_line(const Heading& heading) {
  const TensorView& view = heading.view;
  std::string line = fmt::format("{}: {} {}, {}, ", heading.expression, signature(view), heading.device,
                                 shortened(heading.type_name));
  const std::string_view encoding = view.memory()->encoding();
  line +=
      encoding.empty() ? layout_text(view) + ", " + byte_size_text(view.byte_count()) : std::string(encoding);
  if (view.element_count() != 0 && view.memory()->has_program_addresses())
    line += " at " + hex(view.address());
  if (const std::string identity = identity_text(heading.native); !identity.empty()) line += ", " + identity;
  return printable(line);
}

std::string identity_text(const Native& native) {
  std::vector<std::string> parts;
  if (native.name && !native.name->empty()) parts.push_back("'" + *native.name + "'");
  if (native.origin)
    parts.push_back(fmt::format("= {}({})", native.origin->op, join(native.origin->sources, ", ")));
  if (native.requires_grad) parts.emplace_back("requires_grad");
  return printable(join(parts, " "));
}

std::string note_line(const Heading& heading) {
  return heading.note.empty() ? "" : "note: " + printable(heading.note) + "\n";
}

std::string strides_text(const TensorView& view) {
  const std::string_view encoding = view.memory()->encoding();
  return encoding.empty() ? list_text(byte_strides(view)) + " bytes" : std::string(encoding);
}

}  // namespace tensorloupe
