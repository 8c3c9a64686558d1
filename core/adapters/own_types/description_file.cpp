#include "core/adapters/own_types/description_file.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/adapters/own_types/terms.h"
#include "core/base/text.h"
#include "core/io/toml_file.h"
#include "core/syntax/syntax.h"

namespace tensorloupe {
namespace {

constexpr auto kTensorKeys = std::to_array<std::string_view>(
    {"data", "shape", "rank", "strides", "byte_strides", "order", "offset", "byte_offset", "dtype", "dtypes",
     "own_name", "scale", "scale_dtype", "zero_point", "zero_point_dtype", "scale_axis", "group"});

class Parser : public TomlFile {
 public:
  using TomlFile::TomlFile;

  Description description(const toml::table& table) const {
    check_keys(table, {"name", "let", "tensors"});
    require(table, "name", "this [[type]]");
    Description found{pattern(*table.get("name"))};
    for (const auto& [name, node] : entries(table, "let")) found.lets[name] = term(*node);
    if (!table.contains("tensors")) {
      require(table, "data", "this [[type]]");
      require(table, "shape", "this [[type]]");
      found.tensor = tensor(table);
      return found;
    }
    for (const std::string_view key : kTensorKeys) {
      if (const toml::node* const node = table.get(key))
        throw wrong(*node, fmt::format("a type with tensors has no {} of its own", key),
                    "move it to one of them");
    }
    for (const auto& [name, node] : entries(table, "tensors"))
      found.named.emplace_back(name, named_tensor(name, *node));
    if (found.named.empty())
      throw wrong(table, "this [[type]] has no tensors", R"(add one, such as w = ["rows", "cols"])");
    found.tensor.source = place(table.source());
    return found;
  }

 private:
  void check_keys(const toml::table& table, std::vector<std::string> keys) const {
    keys.insert(keys.end(), kTensorKeys.begin(), kTensorKeys.end());
    for (const auto& [key, node] : table) {
      if (std::ranges::count(keys, key.str()) == 0)
        throw wrong(node, fmt::format("unknown key '{}'", key.str()), "use one of " + join(keys, ", "));
    }
  }

  void require(const toml::table& table, std::string_view key, std::string_view what) const {
    if (!table.contains(key)) throw wrong(table, fmt::format("{} has no {}", what, key), "add it");
  }

  // In the order of the file.
  std::vector<std::pair<std::string, const toml::node*>> entries(const toml::table& table,
                                                                 std::string_view key) const {
    std::vector<std::pair<std::string, const toml::node*>> found;
    const toml::node* const node = table.get(key);
    if (node == nullptr) return found;
    if (!node->is_table())
      throw wrong(*node, fmt::format("{} must be a table", key),
                  fmt::format("put its entries under [type.{}]", key));
    for (const auto& [name, value] : *node->as_table()) {
      if (!is_identifier(name.str()))
        throw wrong(value, fmt::format("'{}' is no name", name.str()), "use letters, digits and _");
      found.emplace_back(name.str(), &value);
    }
    std::ranges::sort(found, std::less{}, [](const auto& entry) { return entry.second->source().begin; });
    return found;
  }

  // Its shape alone, or a table.
  TensorDescription named_tensor(const std::string& name, const toml::node& node) const {
    const toml::table* const table = node.as_table();
    if (table == nullptr) return {.data = name, .shape = numbers(node), .source = place(node.source())};
    check_keys(*table, {"count"});
    require(*table, "shape", name);
    if (table->contains("count")) require(*table, "data", name + ", which has a count,");
    TensorDescription found = tensor(*table);
    if (found.data.empty()) found.data = name;
    return found;
  }

  TensorDescription tensor(const toml::table& table) const {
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
    TensorDescription found{.data = optional_term("data"),
                            .shape = numbers(*table.get("shape")),
                            .rank = optional_term("rank"),
                            .strides_count_bytes = table.contains("byte_strides"),
                            .offset = optional_term("offset") + optional_term("byte_offset"),
                            .offset_counts_bytes = table.contains("byte_offset"),
                            .own_name = optional_term("own_name"),
                            .group = optional_term("group"),
                            .count = optional_term("count"),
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
    add_scales(table, found);
    return found;
  }

  TensorDescription::Factor factor(const toml::table& table, const std::string& key) const {
    const toml::node* const source = table.get(key);
    const toml::node* const dtype = table.get(key + "_dtype");
    if (source == nullptr && dtype != nullptr)
      throw wrong(*dtype, fmt::format("{0}_dtype needs {0}", key), "add it");
    if (source == nullptr) return {};
    const auto* const real = source->as_floating_point();
    if (real != nullptr && !std::isfinite(real->get()))
      throw wrong(*source, key + " is not finite", "give a number or a path");
    return {real != nullptr ? fmt::format("{}", real->get()) : term(*source),
            dtype != nullptr ? at(*dtype, [&] { return &dtype_named(dtype->value_or("")); }) : nullptr};
  }

  void add_scales(const toml::table& table, TensorDescription& found) const {
    found.scale = factor(table, "scale");
    found.zero_point = factor(table, "zero_point");
    for (const char* const key : {"scale_axis", "group"}) {
      if (table.contains(key) && !table.contains("scale") && !table.contains("zero_point"))
        throw wrong(*table.get(key), fmt::format("{} needs a scale or a zero_point", key), "add one");
    }
    if (const toml::node* const axis = table.get("scale_axis")) {
      found.scale_axis = axis->value_exact<std::int64_t>();
      if (!found.scale_axis)
        throw wrong(*axis, "scale_axis is no whole number", "give one such as 0 or -1, without quotes");
    }
  }

  template <class Check>
  std::invoke_result_t<Check> at(const toml::node& node, const Check& check) const {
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

  TensorDescription::Numbers numbers(const toml::node& node) const {
    const toml::array* const list = node.as_array();
    if (list == nullptr) return term(node);
    std::vector<std::string> terms;
    for (const toml::node& item : *list) terms.push_back(term(item));
    return terms;
  }

  void add_dtypes(const toml::table& table, TensorDescription& found) const {
    const toml::node* const dtype = table.get("dtype");
    const toml::node* const map = table.get("dtypes");
    if (map != nullptr && (dtype == nullptr || !map->is_table()))
      throw wrong(*map, "dtypes must be a table, and needs dtype",
                  "name the member that holds the code in dtype");
    if (dtype == nullptr) return;
    found.dtype = term(*dtype);
    if (map == nullptr && !argument_number(found.dtype) && find_dtype(found.dtype) == nullptr)
      throw wrong(*dtype, fmt::format("'{}' is no dtype", found.dtype),
                  "if it is a member, add dtypes = { CODE = \"float32\" }");
    if (map == nullptr) return;
    for (const auto& entry : *map->as_table()) {
      const toml::node& name = entry.second;
      found.dtypes[std::string(entry.first.str())] =
          at(name, [&] { return &dtype_named(name.value_or("")); });
    }
  }
};

}  // namespace

std::vector<Description> read_descriptions(const Path& path) {
  const Parser parser(path);
  const toml::table root = parser.parse("correct the TOML");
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
