#pragma once

#include <map>
#include <set>

#include "core/trace/reader.h"

namespace tensorloupe {

// What an operation's output is paired by.
struct OperationKey {
  std::string op;
  std::string name;  // Empty if it has none, or one that only counts the nodes, as "node_12" does.
  std::int64_t output = 0;

  OperationKey(std::string operation, std::string_view own_name, std::int64_t position);
  auto operator<=>(const OperationKey&) const = default;
};

// Pairs the operations of a run, as they come, with those of a reference that may have more or fewer.
class Alignment {
 public:
  // Throws if no record says what operation it is of.
  Alignment(const Trace& reference, Job& job);

  // Records with that key that are not paired yet, the likeliest first: those that follow the last pair, and
  // then those that were passed over. Without a name, they are near it and have that shape, unless they
  // follow it directly.
  std::vector<std::int64_t> candidates(const OperationKey& key, const Shape& shape) const;

  void pair(std::int64_t position);

  // The records from `begin` to before `end` that have no partner, by their key: the first of each comes
  // first.
  struct Unpaired {
    const OperationKey* key;
    std::int64_t first;
    std::int64_t count;
  };
  std::vector<Unpaired> unpaired_in(std::int64_t begin, std::int64_t end) const;

  // The record after the last pair.
  std::int64_t next() const { return next_; }

 private:
  std::map<OperationKey, std::set<std::int64_t>> unpaired_;
  std::vector<std::set<std::int64_t>*> lists_;  // For each record. Null if it is of no operation.
  std::vector<Shape> shapes_;
  std::int64_t next_ = 0;
};

}  // namespace tensorloupe
