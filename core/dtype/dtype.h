#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/dtype/blocks.h"
#include "core/dtype/float_format.h"
#include "core/dtype/scalar.h"

namespace tensorloupe {

enum class NumberKind : std::uint8_t { Bool, Signed, Unsigned, Real, Complex, String };

// The IEEE format whose shortest digits are printed for a real number or a complex part.
enum class Digits : std::uint8_t { None, Half, Single, Double };

// One row of the dtype table. Compare dtypes by address.
struct Dtype {
  std::string_view name;
  std::array<std::string_view, 4> aliases;
  NumberKind kind;
  std::int64_t byte_size;
  Digits digits;

  // Takes one element in the host's byte order, at any alignment.
  Scalar (*decode)(const std::byte* element);

  // Of a real number, or of each part of a complex one.
  const FloatFormat* format = nullptr;

  // Set where an element is narrower than the byte that a view gives it. It then has the low bits.
  int bits = 0;

  // Set for a quantized format. A view gives each element as a float32.
  const BlockFormat* block = nullptr;

  bool is_integer() const {
    return kind == NumberKind::Bool || kind == NumberKind::Signed || kind == NumberKind::Unsigned;
  }
  bool is_string() const { return kind == NumberKind::String; }
};

// The dtypes of single numbers.
std::span<const Dtype> all_dtypes();

// Theirs, and those of the quantized formats: what --dtype can name.
std::vector<std::string> dtype_names();

// Byte strings of any length. An element decodes to its number in a StringMemory.
const Dtype& string_dtype();

// By name or alias, in any letter case. `dtype_named` throws where `find_dtype` gives null.
const Dtype* find_dtype(std::string_view name);
const Dtype& dtype_named(std::string_view name);

// Turns whole elements from one byte order to the other.
void swap_byte_order(const Dtype& dtype, std::span<std::byte> elements);

}  // namespace tensorloupe
