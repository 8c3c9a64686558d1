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

  bool has_own_optional = false;  // As the releases up to 2.1.
  bool has_libcxx = false;

  // One that makes no bad float is not checked. It may still overwrite what a device's earlier operation has
  // made, or compute something that --verify can find wrong.
  bool is_checked = true;
  bool overwrites = false;
  bool is_verified = true;
  bool is_verified_whole = false;  // It only calls others.
};

// Of an extension, and so known only by its boxed schema.
inline bool is_custom(const Operator& called) { return called.meaning.empty(); }

// The patterns are for names without their leading and trailing underscores.
bool is_listed(const Schema& schema, std::span<const char* const> globs);

// By the name of each struct in at::_ops, such as "add__Tensor". It is null for views, allocations, and
// operators that only call others.
using Operators = std::map<std::string, std::shared_ptr<const Operator>>;
Operators find_operators(const LoadedCode& code);

}  // namespace tensorloupe::torch
