#pragma once

#include "core/format/json_parts.h"
#include "core/format/table.h"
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
  std::optional<std::int64_t> thread;  // Where several are listed.

  // It has a NaN, an infinity or poison.
  bool is_bad() const;
};

struct Inventory {
  std::vector<Listed> tensors;
  std::vector<std::string> remarks;  // On what was left out.

  // Tensors that cannot be read, and what may hold numbers and was not searched.
  Unchecked unchecked;

  // Of the tensors that were found, whether or not they have a row.
  std::int64_t found_count = 0;
  std::int64_t bad_count = 0;
};

// Reads every element.
Listed::Measured measure_health(ResolvedTensor resolved, Job& job);

// The same, but where it is quicker and the tensor is healthy, the tally has only the counts of elements and
// of finite ones, and the values of the extremes.
Listed::Measured measure_range(ResolvedTensor resolved, Job& job);

TableRow inventory_headings();
TableRow inventory_row(const Listed& listed, int precision);
json::Json listed_json(const Listed& listed);

// With `by_frame`, each frame's rows get a title.
std::string inventory_text(const Inventory& inventory, bool by_frame, int precision);
json::Json inventory_json(const Inventory& inventory);

}  // namespace tensorloupe
