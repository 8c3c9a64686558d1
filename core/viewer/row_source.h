#pragma once

#include "core/viewer/answers.h"

namespace tensorloupe::viewer {

// A group of the page's list whose rows are no operands: the entries of a file, or the steps of a run. A row
// has a key, which stands where an operand would. Any thread may call.
class RowSource {
 public:
  virtual ~RowSource() = default;

  virtual Json group(int precision) const = 0;

  // Each is absent if the key is not its own.
  virtual std::optional<ResolvedTensor> open(const std::string& key, Job& job) const = 0;
  virtual std::optional<Json> health(const std::string& /*key*/, int /*precision*/, Job& /*job*/) const {
    return std::nullopt;
  }
};

}  // namespace tensorloupe::viewer
