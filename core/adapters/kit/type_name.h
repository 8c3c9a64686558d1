#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Debuggers and compilers spell one type in many ways. These functions hide the differences.
namespace tensorloupe {

// Without template arguments, qualifiers or the standard library's inline namespaces: "std::vector" for
// "const std::__1::vector<float>". A type nested in a template keeps its whole name, and so matches nothing.
// One of `Library::type_prefixes` is a name too: "&[" for "&[f32]".
std::string template_name(std::string_view type_name);

// The outermost template arguments, as text.
std::vector<std::string> template_arguments(std::string_view type_name);

// Absent if that argument is missing, or is no integer. The suffix in "4ul" is ignored.
std::optional<std::int64_t> integer_argument(std::string_view type_name, std::size_t position);

}  // namespace tensorloupe
