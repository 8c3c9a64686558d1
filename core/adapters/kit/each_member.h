#pragma once

#include "core/adapters/adapter.h"

// `points.z`: one member of each element. It is an object of a type of our own, which reads as a sequence.
namespace tensorloupe {

// Absent unless `container` is a sequence or a matrix of structs that have such a member.
std::optional<Value> each_member(const Value& container, std::string_view name);

bool is_each_member(const TypePtr& type);
Reading read_each_member(const Value& value);

}  // namespace tensorloupe
