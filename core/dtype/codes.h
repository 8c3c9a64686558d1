#pragma once

#include <optional>

#include "core/base/error.h"
#include "core/dtype/dtype.h"

// The numbers by which libraries name dtypes, in their objects and their files alike.
namespace tensorloupe {

struct DtypeCode {
  std::int64_t code;
  std::string_view dtype;
};

// Null, or absent, if the table has no such row.
const Dtype* dtype_for(std::span<const DtypeCode> table, std::int64_t code);
std::optional<std::int64_t> code_for(std::span<const DtypeCode> table, const Dtype& dtype);

// `code` is as in "scalar type 41".
Error unknown_dtype(const std::string& code);

}  // namespace tensorloupe
