#pragma once

#include "core/operations/operations.h"

// Where the arguments of a C++ function are at its entry, from its name alone, by the System V ABI for
// x86-64.
namespace tensorloupe {

// The types in "f(int, const T&)".
std::vector<std::string> parameter_types(const std::string& function);

// How an argument is passed. One of over two words always goes on the stack.
struct Passing {
  int integer_words = 1;
  int float_words = 0;
};

// For references, pointers, built-in types and std::optional, std::array and std::string_view. `of_class`
// tells for the rest. Absent if it does not know.
std::optional<Passing> passing_of(const std::string& type,
                                  const std::function<std::optional<Passing>(const std::string&)>& of_class);

// The first integer word of an argument. A second one follows it.
struct ArgumentPlace {
  bool is_on_stack;
  int index;

  std::uint64_t read(Tracer& tracer, int word = 0) const;
};

// With `has_result_address`, the first register holds where the result goes.
std::vector<ArgumentPlace> place_arguments(const std::vector<Passing>& arguments, bool has_result_address);

}  // namespace tensorloupe
