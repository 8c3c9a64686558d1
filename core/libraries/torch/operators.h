#pragma once

#include <memory>

#include "core/libraries/torch/schema.h"
#include "core/operations/operations.h"

namespace tensorloupe::torch {

// An operator that computes floats, and the function at::_ops::NAME::call through which eager code calls it.
struct Operator {
  LoadedCode::Symbol symbol;  // Its name is empty: it would not outlive the file.
  Schema schema;
  std::string meaning;
  std::vector<std::string> types;  // Of its arguments.
  Signature signature;  // It has no parameters if a type is not known, or the schema was not found.

  // False if it makes no bad float, but overwrites what a device's earlier operation may have made.
  bool is_checked = true;
};

// By the name of each struct in at::_ops, such as "add__Tensor". It is null for views, allocations, and
// operators that only call others.
using Operators = std::map<std::string, std::shared_ptr<const Operator>>;
Operators find_operators(const LoadedCode& code);

}  // namespace tensorloupe::torch
