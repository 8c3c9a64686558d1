#include "core/dtype/codes.h"

#include <algorithm>

namespace tensorloupe {

const Dtype* dtype_for(std::span<const DtypeCode> table, std::int64_t code) {
  const auto found = std::ranges::find(table, code, &DtypeCode::code);
  return found == table.end() ? nullptr : &dtype_named(found->dtype);
}

std::optional<std::int64_t> code_for(std::span<const DtypeCode> table, const Dtype& dtype) {
  const auto found = std::ranges::find(table, dtype.name, &DtypeCode::dtype);
  return found == table.end() ? std::nullopt : std::optional(found->code);
}

Error unknown_dtype(const std::string& code) {
  return {ErrorKind::Unsupported, "cannot decode " + code, "give --dtype if you know one that fits"};
}

}  // namespace tensorloupe
