#include "core/files/conversion_table.h"

#include "core/base/text.h"
#include "core/io/toml_file.h"

namespace tensorloupe {
namespace {

using Words = ConversionTable::Words;

// One table of the file, whose keys must all be known.
class Section {
 public:
  Section(const TomlFile& file, const toml::node& node, const Words& keys)
      : file_(file), table_(node.as_table()) {
    if (table_ == nullptr) throw file.wrong(node, "a table is due here", "the manual has an example");
    for (const auto& [key, value] : *table_) {
      if (!keys.empty() && std::ranges::count(keys, key.str()) == 0)
        throw file.wrong(value, fmt::format("unknown key '{}'", key.str()), "use " + join(keys, ", "));
    }
  }

  const toml::table& table() const { return *table_; }

  // A lone item counts as a list.
  static std::vector<const toml::node*> items_of(const toml::node* node) {
    if (node == nullptr || !node->is_array())
      return node == nullptr ? std::vector<const toml::node*>() : std::vector{node};
    return mapped(*node->as_array(), [](const toml::node& item) { return &item; });
  }
  std::vector<const toml::node*> items(std::string_view key) const { return items_of(table_->get(key)); }

  Words words_of(const toml::node* node) const {
    return mapped(items_of(node), [&](const toml::node* item) {
      if (!item->is_string()) throw file_.wrong(*item, "a text is due here", "put it in quotes");
      return item->value_or(std::string());
    });
  }
  Words words(std::string_view key) const { return words_of(table_->get(key)); }
  std::string word(std::string_view key) const { return join(words(key), " "); }

  std::vector<Words> pairs(std::string_view key) const {
    return mapped(items(key), [&](const toml::node* item) {
      Words pair = words_of(item);
      if (pair.size() < 2) throw file_.wrong(*item, "a pair is due here", R"(write ["source", "converted"])");
      return pair;
    });
  }

 private:
  const TomlFile& file_;
  const toml::table* table_;
};

ConversionTable::Change change_in(const TomlFile& file, const toml::node& node) {
  const Section change(
      file, node, {"architectures", "source", "converted", "when", "do", "part", "trims", "subject", "made"});
  const auto text_or = [&](const char* key, const std::string& usual) {
    return change.word(key).empty() ? usual : change.word(key);
  };
  if (change.words("source").empty() && change.words("converted").empty())
    throw file.wrong(node, "this change names no tensor", R"(add a pattern, such as source = "*.q_proj.*")");
  return {change.words("architectures"),
          change.words("source"),
          change.words("converted"),
          change.word("when"),
          change.word("do"),
          change.word("part"),
          change.table()["trims"].value_or(false),
          text_or("subject", "a tensor"),
          text_or("made", "changed by " + change.word("do"))};
}

}  // namespace

bool is_for(const Words& architectures, const std::string& architecture) {
  return architectures.empty() || std::ranges::count(architectures, architecture) != 0;
}

void ConversionTable::add(const TomlFile& file) {
  const toml::table whole_file = file.parse("correct the TOML");
  const Section root(
      file, whole_file.at("conversion"),
      {"architectures", "prefixes", "suffixes", "unpaired", "tied", "terms", "names", "change"});
  const auto append = [](auto& all, auto more) { std::ranges::move(more, std::back_inserter(all)); };
  std::ranges::move(root.words("architectures"), std::inserter(architectures, architectures.end()));
  append(prefixes, root.pairs("prefixes"));
  append(suffixes, root.pairs("suffixes"));
  append(unpaired, root.words("unpaired"));
  if (tied.size() != 2) tied = root.words("tied");
  for (const toml::node* const node : root.items("terms")) {
    const Section section(file, *node, {});
    for (const auto& [name, value] : section.table()) terms.emplace(name.str(), section.words_of(&value));
  }
  for (const toml::node* const node : root.items("names")) {
    const Section names(file, *node, {"architectures", "source", "converted", "pairs"});
    for (const Words& pair : names.pairs("pairs")) {
      const auto whole = [&](const std::string& name) { return names.word("converted") + name; };
      renames.emplace(names.word("source") + pair.front(),
                      Rename{names.words("architectures"), mapped(std::span(pair).subspan(1), whole)});
    }
  }
  for (const toml::node* const node : root.items("change")) changes.push_back(change_in(file, *node));
}

std::pair<std::string, Words> ConversionTable::pattern_of(std::string_view name) const {
  std::string rest(name);
  for (const Words& prefix : prefixes) {
    if (rest.starts_with(prefix[0])) rest.replace(0, prefix[0].size(), prefix[1]);
  }
  std::pair<std::string, Words> found;
  for (std::size_t at = 0; at < rest.size();) {
    const std::size_t end = std::min(rest.find('.', at), rest.size());
    const bool is_number = end != at && rest.find_first_not_of("0123456789", at) >= end;
    if (is_number) found.second.push_back(rest.substr(at, end - at));
    found.first += is_number ? "*" + rest.substr(end, 1) : rest.substr(at, end + 1 - at);
    at = end + 1;
  }
  return found;
}

Words ConversionTable::converted_names(const std::string& pattern,
                                       const std::optional<std::string>& architecture) const {
  Words names;
  for (const Words& suffix : suffixes) {
    if (!pattern.ends_with(suffix[0])) continue;
    auto [rename, end] = renames.equal_range(pattern.substr(0, pattern.size() - suffix[0].size()));
    for (; rename != end; ++rename) {
      if (architecture && !is_for(rename->second.architectures, *architecture)) continue;
      for (const std::string& name : rename->second.converted) names.push_back(name + suffix[1]);
      if (architecture) break;
    }
  }
  return names;
}

}  // namespace tensorloupe
