#include "core/adapters/own_types/description_file.h"

#include <fmt/core.h>

#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/io/file.h"

namespace tensorloupe {
namespace {

constexpr auto kKeys =
    std::to_array<std::string_view>({"name", "data", "shape", "rank", "strides", "byte_strides", "order",
                                     "offset", "byte_offset", "dtype", "dtypes", "own_name"});

class Parser {
 public:
  explicit Parser(const Path& path) : file_(path.string()) {}

  std::string place(const toml::source_region& region) const {
    return fmt::format("{}:{}", file_, region.begin.line);
  }

  Error wrong(const toml::node& node, const std::string& cause, const std::string& way_out) const {
    return {ErrorKind::BadFile, place(node.source()) + ": " + cause, way_out};
  }

  Description description(const toml::table& table) const {
    for (const auto& [key, node] : table) {
      if (std::ranges::count(kKeys, key.str()) == 0)
        throw wrong(node, fmt::format("unknown key '{}'", key.str()),
                    "use one of " + join({kKeys.begin(), kKeys.end()}, ", "));
    }
    for (const char* key : {"name", "data", "shape"}) {
      if (!table.contains(key)) throw wrong(table, fmt::format("this [[type]] has no {}", key), "add it");
    }
    for (const auto& [one, other] : {std::pair("strides", "byte_strides"),
                                     {"offset", "byte_offset"},
                                     {"strides", "order"},
                                     {"byte_strides", "order"}}) {
      if (table.contains(one) && table.contains(other))
        throw wrong(*table.get(other), fmt::format("{} and {} say the same thing", one, other), "keep one");
    }
    const auto optional_term = [&](const char* key) {
      return table.contains(key) ? term(*table.get(key)) : "";
    };
    Description found{.name = pattern(*table.get("name")),
                      .data = optional_term("data"),
                      .shape = numbers(*table.get("shape")),
                      .rank = optional_term("rank"),
                      .strides_count_bytes = table.contains("byte_strides"),
                      .offset = optional_term("offset") + optional_term("byte_offset"),
                      .offset_counts_bytes = table.contains("byte_offset"),
                      .own_name = optional_term("own_name"),
                      .source = place(table.source())};
    if (const toml::node* strides = table.get(found.strides_count_bytes ? "byte_strides" : "strides"))
      found.strides = numbers(*strides);
    if (const toml::node* order = table.get("order")) {
      const std::string letter = uppercase(order->value_or(""));
      if (letter != "C" && letter != "F")
        throw wrong(*order, R"(order is neither "C" nor "F")", "give C for row-major");
      found.order = letter == "C" ? Order::C : Order::F;
    }
    add_dtypes(table, found);
    return found;
  }

 private:
  template <class Check>
  auto at(const toml::node& node, const Check& check) const {
    try {
      return check();
    } catch (const Error& error) {
      throw error.within(place(node.source()));
    }
  }

  std::string pattern(const toml::node& node) const {
    std::string name(trim(node.value_or(std::string_view())));
    const auto fits = [](char c) {
      return is_word_character(c) || std::string_view(":<>,* ").find(c) != std::string_view::npos;
    };
    if (!std::ranges::all_of(name, fits) || !std::ranges::any_of(name, is_word_character))
      throw wrong(node, "name is no type's name", "write one like \"my::Tensor\", with * for any part");
    return name;
  }

  std::string term(const toml::node& node) const {
    if (const auto* number = node.as_integer()) return std::to_string(number->get());
    if (!node.is_string())
      throw wrong(node, "this is no path and no number", "put a path of members in quotes");
    std::string text(trim(node.value_or(std::string_view())));
    at(node, [&] { check_term(text); });
    return text;
  }

  Description::Numbers numbers(const toml::node& node) const {
    const toml::array* const list = node.as_array();
    if (list == nullptr) return term(node);
    std::vector<std::string> terms;
    for (const toml::node& item : *list) terms.push_back(term(item));
    return terms;
  }

  void add_dtypes(const toml::table& table, Description& found) const {
    const toml::node* const dtype = table.get("dtype");
    const toml::node* const map = table.get("dtypes");
    if (map != nullptr && (dtype == nullptr || !map->is_table()))
      throw wrong(*map, "dtypes must be a table, and needs dtype",
                  "name the member that holds the code in dtype");
    if (dtype == nullptr) return;
    found.dtype = term(*dtype);
    if (map == nullptr && !found.dtype.starts_with('$') && find_dtype(found.dtype) == nullptr)
      throw wrong(*dtype, fmt::format("'{}' is no dtype", found.dtype),
                  "if it is a member, add dtypes = { CODE = \"float32\" }");
    if (map == nullptr) return;
    for (const auto& entry : *map->as_table()) {
      const toml::node& name = entry.second;
      found.dtypes[std::string(entry.first.str())] =
          at(name, [&] { return &dtype_named(name.value_or("")); });
    }
  }

  std::string file_;
};

}  // namespace

std::vector<Description> read_descriptions(const Path& path) {
  const Parser parser(path);
  toml::table root;
  try {
    root = toml::parse(read_typed_text(path));
  } catch (const toml::parse_error& error) {
    throw Error(ErrorKind::BadFile, fmt::format("{}: {}", parser.place(error.source()), error.description()),
                "correct the TOML");
  }
  std::vector<Description> found;
  for (const auto& [key, node] : root) {
    if (key != "type" || !(node.is_table() || node.is_array_of_tables()))
      throw parser.wrong(node, fmt::format("'{}' stands outside a description", key.str()),
                         "start each one with [[type]]");
    if (node.is_table()) return {parser.description(*node.as_table())};
    for (const toml::node& table : *node.as_array()) found.push_back(parser.description(*table.as_table()));
  }
  return found;
}

std::vector<Path> user_description_files() {
  const char* const base = std::getenv("XDG_CONFIG_HOME");
  const Path folder =
      (base != nullptr && *base != '\0' ? Path(base) : expanded_path("~/.config")) / "tensorloupe";
  std::vector<Path> files;
  std::error_code absent;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder, absent)) {
    if (entry.path().extension() == ".toml") files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace tensorloupe
