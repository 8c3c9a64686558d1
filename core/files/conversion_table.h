#pragma once

#include <map>
#include <set>

#include <optional>
#include <string>
#include <vector>

namespace tensorloupe {

class TomlFile;

// What a converter does to names and values, as data: the [conversion] of a format's own table, or of a map.
// docs/checkpoints.md has the keys. An empty list of architectures stands for all.
struct ConversionTable {
  using Words = std::vector<std::string>;

  struct Rename {
    Words architectures;
    Words converted;
  };

  struct Change {
    Words architectures;
    Words source;  // Patterns, like the next.
    Words converted;
    std::string when;     // A key that the file must have.
    std::string formula;  // On the source.
    std::string part;     // On the converted tensor, if it has more than that.
    bool trims = false;   // The rest of the source is left out on purpose.
    std::string subject;  // "Q" is
    std::string made;     // "permuted"
  };

  // Adds the table in that file, which counts after those before it.
  void add(const TomlFile& file);

  // "layers.*.mlp.up_proj.weight" and [3], for "model.layers.3.mlp.up_proj.weight".
  std::pair<std::string, Words> pattern_of(std::string_view name) const;

  // The patterns that a source may have become, in the table's order. Without an architecture, of any.
  Words converted_names(const std::string& pattern, const std::optional<std::string>& architecture) const;

  std::set<std::string> architectures;
  std::vector<Words> prefixes;  // Each with what takes its place.
  std::vector<Words> suffixes;  // The same.
  Words unpaired;
  Words tied;  // A converted tensor, and the one that stands in where it is absent.
  std::map<std::string, Words, std::less<>> terms;
  std::multimap<std::string, Rename, std::less<>> renames;
  std::vector<Change> changes;
};

bool is_for(const ConversionTable::Words& architectures, const std::string& architecture);

}  // namespace tensorloupe
