#pragma once

#include <functional>
#include <string>

#include "core/scan/engine/edge_items.h"

// Short forms, for summaries and statistics.
namespace tensorloupe {

// Integers are exact. Other numbers have `precision` significant digits, or their whole part where that is
// no longer than an exponent would be: 65504, not 6.55e+04.
std::string brief(const Scalar& value, int precision);

// As Python writes bytes: b'a\n'. One that is cut has "..." after it.
std::string bytes_literal(const Text& text);

// A word for each of the items, be they numbers or strings.
std::vector<std::string> words_of(const EdgeItems& items,
                                  const std::function<std::string(const Scalar&)>& number_word,
                                  std::string (*string_word)(const Text&) = bytes_literal);

// "[1, 2, 3]"
std::string brief_list(const std::vector<Scalar>& values, int precision);

// `precision`, raised if need be until the two values look as different as they are.
int precision_to_tell_apart(const Scalar& left, const Scalar& right, int precision);

// "40.5 KiB"
std::string byte_size_text(std::int64_t bytes);

// "0.06%". Only all is "100%", and only none is "0%".
std::string share_text(std::int64_t part, std::int64_t whole);

// How a C++ stream is set to print floating-point numbers.
struct StreamFormat {
  enum class Notation : std::uint8_t { General, Fixed };
  Notation notation = Notation::General;
  int precision = 6;
};

// What `<<` writes, down to the sign of a NaN. An 8-bit integer and a bool are written as numbers.
std::string stream_word(const Scalar& value, StreamFormat format);

}  // namespace tensorloupe
