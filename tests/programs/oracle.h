#pragma once

#include <cstdio>
#include <cstdlib>
#include <memory>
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

// The elements' bytes, in C order. `expression` is how a user would name the tensor in the debugger.
inline void expect_bytes(const std::string& expression, const std::string& dtype, const Index& shape,
                         const void* data, std::size_t size) {
  FILE* const file = oracle_file();
  std::string lengths;
  for (const long length : shape) lengths += (lengths.empty() ? "" : ", ") + std::to_string(length);
  std::fprintf(file, R"({"expression": "%s", "dtype": "%s", "shape": [%s], "hex": ")", expression.c_str(),
               dtype.c_str(), lengths.c_str());
  for (std::size_t i = 0; i < size; ++i)
    std::fprintf(file, "%02x", static_cast<const unsigned char*>(data)[i]);
  std::fputs("\"}\n", file);
  std::fflush(file);
}

inline long count_of(const Index& shape) {
  long count = 1;
  for (const long length : shape) count *= length;
  return count;
}

template <class T>
void expect_items(const char* expression, const char* dtype, const Index& shape, const T* first) {
  expect_bytes(expression, dtype, shape, first, count_of(shape) * sizeof(T));
}

// `at(index)` returns one element.
template <class At>
void expect(const char* expression, const char* dtype, const Index& shape, const At& at) {
  std::string bytes;
  for (long position = 0; position < count_of(shape); ++position) {
    Index index(shape.size());
    long rest = position;
    for (std::size_t axis = shape.size(); axis-- > 0; rest /= shape[axis]) index[axis] = rest % shape[axis];
    const auto element = at(index);
    bytes.append(reinterpret_cast<const char*>(&element), sizeof element);
  }
  expect_bytes(expression, dtype, shape, bytes.data(), bytes.size());
}

// Tests stop on the line that calls this with their label. Inlined, that line would have no code to stop at.
[[gnu::noinline]] inline void stop_here(const char* label) { asm volatile("" : : "r"(label) : "memory"); }

// Different for every position, so that a wrong order gives a wrong answer.
inline float sample(long position) { return (static_cast<float>((position * 37) % 101) / 4) - 9; }

inline std::vector<float> samples(long count, long first = 0) {
  std::vector<float> values(count);
  for (long i = 0; i < count; ++i) values[i] = sample(first + i);
  return values;
}

// Called before and after a stop, it keeps these whole and in memory even in optimised code.
template <class... Objects>
void keep(const Objects&... objects) {
  ([](const auto* address) { asm volatile("" : : "r"(address) : "memory"); }(std::addressof(objects)), ...);
}
