#pragma once

#include <string>
#include <vector>

#include "core/base/address.h"

namespace tensorloupe::hunt {

// Outputs that have no partner, and the first distinct names of their operations.
struct Unpaired {
  std::int64_t count = 0;
  std::vector<std::string> names;

  void add(const std::string& op, const std::string& name, std::int64_t outputs = 1);
};

// Where a run and its reference have done different things, and nothing has shown yet that this is harmless.
//
// Any later pair that agrees settles what only one of them did. If each did something of its own, that pair
// must have been computed from the run's part.
class Gaps {
 public:
  struct Gap {
    std::int64_t begin = 0;  // The records that it spans.
    std::int64_t end = INT64_MAX;
    Unpaired extra;
    std::int64_t first_operation = 0;  // Of those, by its number.
    std::vector<Range> results;        // The memory that holds them, and what was computed from them.
  };

  // Where an output of this run is, and where its inputs were.
  struct Flow {
    Range output;
    std::vector<Range> inputs;
  };

  void add_extra(std::int64_t operation, const std::string& op, const std::string& name, const Flow& flow);

  void add_agreement(std::int64_t record, const Flow& flow);

  // The last is what follows the last pair that agrees.
  const std::vector<Gap>& all() const { return gaps_; }

 private:
  std::vector<Gap> gaps_ = std::vector<Gap>(1);
};

}  // namespace tensorloupe::hunt
