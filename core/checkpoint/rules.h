#pragma once

#include "core/checkpoint/name_patterns.h"
#include "core/files/conversion_table.h"
#include "core/io/file.h"
#include "core/scan/comparison/compare.h"
#include "core/tensor/slice.h"

// The file that `tensorloupe diff --map` takes. docs/program.md has its keys.
namespace tensorloupe::checkpoint {

// What the file says of one entry.
struct Rule {
  std::optional<std::string> reference;
  std::optional<std::vector<Index>> slice;
  std::optional<std::vector<Index>> reference_slice;  // It comes before the transpose.
  std::optional<Shape> transpose;                     // Empty for the reverse of the axes.
  Closeness closeness;
  std::optional<bool> is_ignored;
};

class Rules {
 public:
  Rules() = default;
  explicit Rules(const Path& path);

  // For each key, the first table that matches and has it counts.
  Rule find(const std::string& name) const;

  bool renames() const;
  const ConversionTable& conversion() const { return conversion_; }

  // A line for each table that `find` has never matched.
  std::vector<std::string> unused() const;

 private:
  struct Pattern {
    std::string name;
    Rule rule;
    std::string place;
    mutable bool is_used = false;
  };
  std::vector<Pattern> patterns_;
  PatternIndex index_{{}};
  ConversionTable conversion_;
};

// `first`, with what it leaves open from `second`.
Closeness either(Closeness first, const Closeness& second);

}  // namespace tensorloupe::checkpoint
