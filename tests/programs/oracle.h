#pragma once

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

// A test program says what each of its tensors holds, using the library's own accessors. Each call writes a
// JSON line to the file named by ORACLE, and the tests read the elements from there with NumPy.

using Index = std::vector<long>;

inline FILE* oracle_file() {
  static const char* const path = std::getenv("ORACLE");
  static FILE* const file = std::fopen(path != nullptr ? path : "/dev/null", "w");
  return file;
}

// `at(index)` returns one element. `expression` is how a user would name the tensor in the debugger.
template <class At>
void expect(const char* expression, const char* dtype, const Index& shape, const At& at) {
  FILE* const file = oracle_file();
  long count = 1;
  std::string lengths;
  for (const long length : shape) {
    count *= length;
    lengths += (lengths.empty() ? "" : ", ") + std::to_string(length);
  }
  std::fprintf(file, R"({"expression": "%s", "dtype": "%s", "shape": [%s], "hex": ")", expression, dtype,
               lengths.c_str());
  for (long position = 0; position < count; ++position) {
    Index index(shape.size());
    long rest = position;
    for (std::size_t axis = shape.size(); axis-- > 0; rest /= shape[axis]) index[axis] = rest % shape[axis];
    const auto element = at(index);
    const auto* bytes = reinterpret_cast<const unsigned char*>(&element);
    for (std::size_t i = 0; i < sizeof element; ++i) std::fprintf(file, "%02x", bytes[i]);
  }
  std::fputs("\"}\n", file);
  std::fflush(file);
}

// Tests stop on the line that calls this with their label.
inline void stop_here(const char* label) { asm volatile("" : : "r"(label) : "memory"); }

// Different for every position, so that a wrong order gives a wrong answer.
inline float sample(long position) { return (static_cast<float>((position * 37) % 101) / 4) - 9; }
