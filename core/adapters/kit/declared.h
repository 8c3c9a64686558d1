#pragma once

#include "core/target/value.h"

// clang describes a class only where it compiles one of its constructors. So a std::vector that a library
// returned, built without debug info, has a name and nothing else.
namespace tensorloupe {

inline bool is_only_declared(const Value& object) { return !object.info().byte_size; }

// A class of which only the name is known.
TypePtr declared_type(const std::string& name);

// A built-in number, or else a class of which only the name is known.
TypePtr type_spelled(const std::string& name, const Machine& machine);

// For a layout that we know, where the debug info does not give it.
TypePtr integer_type(std::int64_t byte_size, const std::string& name = "integer");
TypePtr pointer_type(TypePtr target, const Machine& machine);
TypePtr record_type(const std::string& name, std::int64_t byte_size, std::vector<Member> members);

// The `T` at `byte_offset` in an object of type Template<T, ...>. If the debug info lacks T, it is made from
// its spelling: a class is then only declared in its turn, which is enough for an adapter that goes by the
// name.
Value first_argument_at(const Value& object, std::int64_t byte_offset);

// The `T*` at `word` in an object of type Template<T, ...>.
Value pointer_in(const Value& object, std::int64_t word);

}  // namespace tensorloupe
