#pragma once

#include <memory>

#include "core/libraries/torch/schema.h"
#include "core/operations/call_layout.h"

namespace tensorloupe::torch {

// An operator that computes floats, and the function at::_ops::NAME::call through which eager code calls it.
struct Operator {
  LoadedCode::Symbol symbol;  // Its name is empty: it would not outlive the file.
  Schema schema;
  std::string meaning;
  bool has_result_address = false;

  // One of each for each argument. `places` is empty if a type is not known, or the schema was not found.
  std::vector<std::string> types;
  std::vector<ArgumentPlace> places;
};

// By the name of each struct in at::_ops, such as "add__Tensor". It is null for views, allocations, and
// operators that only call others.
using Operators = std::map<std::string, std::shared_ptr<const Operator>>;
Operators find_operators(const LoadedCode& code);

}  // namespace tensorloupe::torch
