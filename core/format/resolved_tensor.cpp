#include "core/format/resolved_tensor.h"

#include <fmt/core.h>

#include "core/base/text.h"
#include "core/format/number.h"

namespace tensorloupe {
namespace {

std::string layout_text(const TensorView& view) {
  if (view.is_contiguous(Order::C)) return "contiguous";
  if (view.is_contiguous(Order::F)) return "column-major";
  return "byte strides " + list_text(strides_of(view.axes()));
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

std::string short_title(const ResolvedTensor& resolved) {
  return printable(resolved.expression) + " " + signature(resolved.view);
}

std::string title_line(const ResolvedTensor& resolved) {
  const TensorView& view = resolved.view;
  std::string line = fmt::format("{}: {} {}, {}, ", resolved.expression, signature(view), resolved.device,
                                 shortened(resolved.type_name));
  line += view.encoding() == Encoding::Plain ? layout_text(view) + ", " + byte_size_text(view.byte_count())
                                             : std::string(encoding_name(view.encoding()));
  if (view.element_count() != 0 && view.memory()->has_program_addresses())
    line += " at " + hex(view.address());
  if (const std::string identity = identity_text(resolved.annotations); !identity.empty())
    line += ", " + identity;
  return printable(line);
}

std::string identity_text(const Annotations& annotations) {
  std::vector<std::string> parts;
  if (annotations.name && !annotations.name->empty()) parts.push_back("'" + *annotations.name + "'");
  if (annotations.origin)
    parts.push_back(fmt::format("= {}({})", annotations.origin->op, join(annotations.origin->sources, ", ")));
  if (annotations.requires_grad) parts.emplace_back("requires_grad");
  return printable(join(parts, " "));
}

std::string note_line(const ResolvedTensor& resolved) {
  return resolved.note.empty() ? "" : "note: " + printable(resolved.note) + "\n";
}

std::string strides_text(const TensorView& view) {
  return view.encoding() == Encoding::Plain ? list_text(strides_of(view.axes())) + " bytes"
                                            : std::string(encoding_name(view.encoding()));
}

}  // namespace tensorloupe
