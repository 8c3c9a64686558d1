#pragma once

#include "core/adapters/own_types/description.h"

// The tensors that a description finds in a struct of bare pointers. Each is a Value at the struct's address,
// whose type is made up, and which `recognize` reads as it does any other.
namespace tensorloupe {

// Of the type itself, and not of its bases.
bool has_named_tensors(const TypePtr& type);

struct NamedTensor {
  std::string name;
  Value value;
};

// In the order of the description.
std::vector<NamedTensor> named_tensors(const Value& object);

// It may be a base's.
std::optional<Value> named_tensor(const Value& object, std::string_view name);

// Whether the named tensors of the type say all there is about that member.
bool is_described_member(const TypePtr& type, const std::string& member);

bool is_named_tensor(const TypePtr& type);
Reading read_named_tensor(const Value& value);

}  // namespace tensorloupe
