#include "core/adapters/kit/type_name.h"

#include "core/adapters/library.h"
#include "core/base/text.h"

namespace tensorloupe {
namespace {

std::string_view unqualified(std::string_view name) {
  for (std::size_t before = 0; before != name.size();) {
    before = name.size();
    name = trim(name);
    for (const std::string_view word : {"const ", "volatile ", "struct ", "class "}) {
      if (name.starts_with(word)) name.remove_prefix(word.size());
    }
    for (const std::string_view word : {" const", " volatile"}) {
      if (name.ends_with(word)) name.remove_suffix(word.size());
    }
  }
  return name;
}

struct Parts {
  std::string_view name;
  std::vector<std::string> arguments;
};

Parts split(std::string_view type_name) {
  const std::string_view whole = unqualified(type_name);
  const std::size_t open = whole.find('<');
  if (open == std::string_view::npos) return {whole, {}};
  Parts parts{whole.substr(0, open), {}};
  int depth = 0;
  std::size_t start = open + 1;
  for (std::size_t i = open; i < whole.size(); ++i) {
    const char c = whole[i];
    if (c == '<' || c == '(') ++depth;
    if (c == '>' || c == ')') --depth;
    if (depth == 0 || (depth == 1 && c == ',')) {
      const std::string_view argument = trim(whole.substr(start, i - start));
      if (!argument.empty()) parts.arguments.emplace_back(argument);
      start = i + 1;
    }
    if (depth == 0) return start == whole.size() ? parts : Parts{whole, {}};
  }
  return {whole, {}};
}

}  // namespace

std::string template_name(std::string_view type_name) {
  for (const std::string_view start : from_libraries<&Library::type_prefixes>()) {
    if (type_name.starts_with(start)) return std::string(start);
  }
  std::string name(split(type_name).name);
  for (const std::string_view inner :
       {"__1::", "__2::", "__8::", "__ndk1::", "__Cr::", "__cxx11::", "__cxx1998::"}) {
    if (name.starts_with("std::") && name.compare(5, inner.size(), inner) == 0) name.erase(5, inner.size());
  }
  for (const std::string_view inner : from_libraries<&Library::inline_namespaces>()) {
    const std::size_t end = name.starts_with(inner) ? name.find("::", inner.size()) : std::string::npos;
    if (const std::size_t outer = inner.rfind(':') + 1; end != std::string::npos)
      name.erase(outer, end + 2 - outer);
  }
  return name;
}

std::vector<std::string> template_arguments(std::string_view type_name) { return split(type_name).arguments; }

std::optional<std::int64_t> integer_argument(std::string_view type_name, std::size_t position) {
  const std::vector<std::string> arguments = template_arguments(type_name);
  if (position >= arguments.size()) return std::nullopt;
  const std::string& text = arguments[position];
  return parse_integer(std::string_view(text).substr(0, text.find_last_not_of("uUlL") + 1));
}

}  // namespace tensorloupe
