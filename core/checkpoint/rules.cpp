#include "core/checkpoint/rules.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/io/toml_file.h"
#include "core/syntax/indices.h"

namespace tensorloupe::checkpoint {
namespace {

class Parser : public TomlFile {
 public:
  using TomlFile::TomlFile;

  std::pair<std::string, Rule> entry(const toml::table& table) const {
    std::optional<std::string> name;
    Rule rule;
    for (const auto& [key, node] : table) {
      if (key == "name") {
        name = text(key, node);
      } else if (key == "reference") {
        rule.reference = text(key, node);
      } else if (key == "slice" || key == "reference_slice") {
        (key == "slice" ? rule.slice : rule.reference_slice) = indices(key, node);
      } else if (key == "transpose") {
        rule.transpose = axes(node);
      } else if (key == "ignore") {
        if (!node.is_boolean()) throw wrong(node, "ignore is neither true nor false", "write ignore = true");
        rule.is_ignored = node.value<bool>();
      } else {
        measure(key, node, rule.closeness) = amount(key, node);
      }
    }
    if (!name) throw wrong(table, "this [[entry]] has no name", R"(add one, such as name = "*.weight")");
    if (rule.reference && std::ranges::count(*rule.reference, '*') > std::ranges::count(*name, '*'))
      throw wrong(table, "reference has more * than name", "each * there stands for the same one in name");
    return {*name, rule};
  }

 private:
  std::string text(std::string_view key, const toml::node& node) const {
    const std::string_view found = trim(node.value_or(std::string_view()));
    if (found.empty()) throw wrong(node, fmt::format("{} is no text", key), "put a name in quotes");
    return std::string(found);
  }

  std::vector<Index> indices(std::string_view key, const toml::node& node) const {
    const std::string typed = text(key, node);
    const std::string source = typed.starts_with('[') ? "x" + typed : "x[" + typed + "]";
    const Error bad = wrong(node, fmt::format("{} is no list of indices", key),
                            R"(write one as NumPy does, such as "[0, -1:, :64]")");
    const auto number = [&](const Expr& tree) {
      const std::optional<std::int64_t> found = parse_integer(tree.text);
      if (!found) throw Error(bad);
      return *found;
    };
    const Expr tree = parse_expression(source);
    if (tree.kind != Expr::Kind::Subscript || tree.first().kind != Expr::Kind::Name) throw Error(bad);
    try {
      return evaluate_indices(tree, number);
    } catch (const Error&) {
      throw Error(bad);
    }
  }

  double amount(std::string_view key, const toml::node& node) const {
    const double number = node.is_number() ? node.value_or(-1.0) : -1;
    if (number >= 0 && std::isfinite(number) && (key != "cosine" || number <= 1)) return number;
    throw wrong(node,
                fmt::format("{} is no number {}", key, key == "cosine" ? "from 0 to 1" : "of 0 or more"),
                "write one without quotes, such as 0.99");
  }

  std::optional<double>& measure(std::string_view key, const toml::node& node, Closeness& closeness) const {
    if (key == "rtol") return closeness.tolerance.rtol;
    if (key == "atol") return closeness.tolerance.atol;
    if (key == "snr") return closeness.snr;
    if (key == "cosine") return closeness.cosine;
    throw wrong(node, fmt::format("unknown key '{}'", key),
                "use name, reference, slice, reference_slice, transpose, rtol, atol, snr, cosine or ignore");
  }

  std::optional<Shape> axes(const toml::node& node) const {
    if (node.is_boolean()) return node.value_or(false) ? std::optional(Shape{}) : std::nullopt;
    Shape order;
    if (const toml::array* list = node.as_array()) {
      for (const toml::node& item : *list)
        order.push_back(item.is_integer() ? item.value_or(std::int64_t{-1}) : -1);
    }
    Shape sorted = order;
    std::ranges::sort(sorted);
    if (sorted.empty() || sorted.front() != 0 || sorted.back() != std::ssize(sorted) - 1 ||
        std::ranges::adjacent_find(sorted) != sorted.end())
      throw wrong(node, "transpose is neither true nor an order of axes",
                  "write true, or a list such as [0, 2, 1]");
    return order;
  }
};

}  // namespace

Closeness either(Closeness first, const Closeness& second) {
  for (auto [own, other] : {std::pair(&first.tolerance.rtol, second.tolerance.rtol),
                            {&first.tolerance.atol, second.tolerance.atol},
                            {&first.snr, second.snr},
                            {&first.cosine, second.cosine}}) {
    if (!*own) *own = other;
  }
  return first;
}

Rules::Rules(const Path& path) {
  const Parser parser(path);
  const toml::table root = parser.parse("correct the TOML; tensorloupe diff --help has an example");
  const auto add = [&](const toml::table& table) {
    auto [name, rule] = parser.entry(table);
    patterns_.push_back({std::move(name), std::move(rule), parser.place(table.source())});
  };
  for (const auto& [key, node] : root) {
    if (key == "conversion") {
      conversion_.add(parser);
      continue;
    }
    if (key != "entry" || !(node.is_table() || node.is_array_of_tables()))
      throw parser.wrong(node, fmt::format("'{}' stands outside an entry", key.str()),
                         "start each one with [[entry]]");
    if (node.is_table()) {
      add(*node.as_table());
    } else {
      for (const toml::node& table : *node.as_array()) add(*table.as_table());
    }
  }
  if (patterns_.empty() && !root.contains("conversion"))
    throw Error(ErrorKind::BadFile, path.string() + " has no [[entry]]", "add one, or leave out --map");
  index_ = PatternIndex(mapped(patterns_, [](const Pattern& each) { return std::string_view(each.name); }));
}

Rule Rules::find(const std::string& name) const {
  Rule found;
  for (const std::size_t position : index_.candidates(name)) {
    const Pattern& pattern = patterns_[position];
    const auto parts = captures(pattern.name, name);
    if (!parts) continue;
    pattern.is_used = true;
    const Rule& rule = pattern.rule;
    if (!found.reference && rule.reference) found.reference = filled(*rule.reference, *parts);
    if (!found.slice) found.slice = rule.slice;
    if (!found.reference_slice) found.reference_slice = rule.reference_slice;
    if (!found.transpose) found.transpose = rule.transpose;
    if (!found.is_ignored) found.is_ignored = rule.is_ignored;
    found.closeness = either(found.closeness, rule.closeness);
  }
  return found;
}

bool Rules::renames() const {
  return std::ranges::any_of(patterns_,
                             [](const Pattern& pattern) { return pattern.rule.reference.has_value(); });
}

std::vector<std::string> Rules::unused() const {
  std::vector<std::string> lines;
  for (const Pattern& pattern : patterns_) {
    if (!pattern.is_used)
      lines.push_back(fmt::format("{}: '{}' matches no name", pattern.place, pattern.name));
  }
  return lines;
}

}  // namespace tensorloupe::checkpoint
