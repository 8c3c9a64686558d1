#pragma once

#include "core/format/resolved_tensor.h"
#include "core/scan/statistics/symptoms.h"

namespace tensorloupe {

// One line of tensor-list.
struct Listed {
  struct Measured {
    ResolvedTensor resolved;
    Tally tally;  // Empty for strings.
    Symptoms symptoms;
  };

  std::string name;  // An operand, in its frame.
  std::int64_t frame = 0;
  std::string function;
  std::variant<Measured, Error> state;

  // It has a NaN, an infinity or poison.
  bool is_bad() const;
};

struct Inventory {
  std::vector<Listed> tensors;
  std::vector<std::string> remarks;  // On what was left out.

  // What may hold numbers, and was not searched: how many, and the names of the first.
  std::int64_t unsearched_count = 0;
  std::vector<std::string> unsearched;
};

// With `by_frame`, each frame's rows get a title.
std::string inventory_text(const Inventory& inventory, bool by_frame, int precision);
std::string inventory_json(const Inventory& inventory);

}  // namespace tensorloupe
