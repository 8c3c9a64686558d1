#pragma once

#include <map>

#include "core/hunt/judge/open_operation.h"

namespace tensorloupe::hunt {

// The dtypes for which --ranges says how much room is left.
inline constexpr auto kNarrowDtypes = std::to_array<std::string_view>({"float16", "float8_e4m3fn"});

// Of all that the operations of one module have given, in one direction.
struct RangeRow {
  std::optional<std::string> module;  // Absent for those outside any.
  bool is_backward = false;
  double largest = 0;
  std::string op;  // That gave it.
  std::int64_t nonzero = 0;
  std::array<std::int64_t, kNarrowDtypes.size()> underflowing{};  // Those of them that would become 0.
};

class Ranges {
 public:
  void add(OpenOperation& operation, Job& job);

  // In the order in which they first ran.
  const std::vector<RangeRow>& rows() const { return rows_; }

 private:
  std::vector<RangeRow> rows_;
  std::map<std::pair<std::optional<std::string>, bool>, std::size_t> positions_;
};

}  // namespace tensorloupe::hunt
