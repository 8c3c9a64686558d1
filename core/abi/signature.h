#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/base/cpu.h"

// What a calling convention needs to know of a C++ function, from its name alone.
namespace tensorloupe {

// What an argument is made of. A class with a destructor goes by its address, which is one integer word.
struct Passing {
  int integer_words = 1;
  int float_words = 0;
  bool has_float_last = false;  // Of two words.
};

struct Signature {
  bool returns_in_memory = false;   // Then the caller passes an address for the result.
  std::vector<Passing> parameters;  // `this` comes first. Any beyond these is an integer or a pointer.
};

// Where one word of an argument is: in a register for integers or one for floats, or on the stack.
struct ArgumentPlace {
  enum class Kind : std::uint8_t { Register, FloatRegister, Stack };
  Kind kind;
  int index;
  bool is_indirect = false;  // That place has the address of the argument's first word.
};
ArgumentPlace place_of_argument(Cpu cpu, std::size_t position, const Signature& signature, int word);

// The types in "f(int, const T&)".
std::vector<std::string> parameter_types(const std::string& function);

// It knows references, pointers, built-in types, std::optional, std::array and std::string_view, and asks
// `of_class` about the rest. Empty if neither knows one of the types.
using ClassPassing = std::function<std::optional<Passing>(const std::string& type)>;
std::vector<Passing> passings_of(const std::vector<std::string>& types, const ClassPassing& of_class);

}  // namespace tensorloupe
