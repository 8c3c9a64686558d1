// Home-made tensors, nested containers, SIMD vectors, and std::mdspan where the library has it.
#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <string>
#if __has_include(<mdspan>)
#include <mdspan>
#endif

#include "oracle.h"

struct Plain {
  std::vector<float> data;
  std::vector<int> shape;
};

struct Grid {
  int m_rows;
  int m_cols;
  std::unique_ptr<float[]> m_values;
};

struct Strided {
  const char* name;
  const float* ptr;
  int ndim;
  long dims[4];
  long strides[4];
};

struct Pair {
  float* values;
  float* gradients;
  std::array<int, 2> sizes;
};

namespace own {

enum class Kind : std::uint8_t { Single, Short, Odd };

struct Buffer {
  std::shared_ptr<std::vector<float>> bytes;
};

struct Coded {
  std::string label;
  Buffer* buffer;
  std::size_t start;
  Kind kind;
  struct {
    int count;
    std::int64_t lengths[3];
    std::int64_t steps[3];
  } layout;
};

template <class T, int Rows>
struct Tile {
  void* at;
  int width;
};

}  // namespace own

using Float4 = float __attribute__((vector_size(16)));

int main() {
  std::vector<float> data = samples(24);
  Plain plain{data, {2, 3, 4}};
  static Plain* pointer = &plain;
  std::vector<Plain> several{{data, {24}}, plain};
  Plain short_of_data{data, {5, 5}};
  Grid grid{2, 3, std::make_unique<float[]>(6)};
  std::copy_n(data.begin(), 6, grid.m_values.get());
  Strided strided{"s", data.data(), 2, {3, 2, 9, 9}, {1, 5}};
  Strided in_bytes{"b", data.data(), 2, {2, 3}, {12, 4}};
  Pair pair{data.data(), &data[6], {2, 3}};
  for (const char* name : {"plain", "pointer", "several[1]"})
    expect_items(name, "float32", {2, 3, 4}, data.data());
  expect_items("grid", "float32", {2, 3}, data.data());
  expect("strided", "float32", {3, 2}, [&](const Index& at) { return data[at[0] + (5 * at[1])]; });

  own::Buffer buffer{std::make_shared<std::vector<float>>(data)};
  own::Coded coded{"attn.q", &buffer, 2, own::Kind::Single, {2, {2, 3}, {4, 16}}};
  own::Coded shorts{"", &buffer, 1, own::Kind::Short, {1, {4}, {2}}};
  own::Coded odd{"", &buffer, 0, own::Kind::Odd, {1, {4}, {4}}};
  own::Tile<float, 2> tile{data.data(), 3};

  std::vector<std::vector<float>> rows{samples(4), samples(4, 4), samples(4, 8)};
  std::vector<std::vector<std::vector<float>>> planes{rows, rows};
  std::vector<std::vector<float>> ragged{samples(4), samples(4), samples(3)};
  float* starts[] = {rows[0].data(), rows[1].data(), rows[2].data(), nullptr};
  static float** table = starts;
  for (const char* name : {"rows", "planes[1]", "planes[1, :]", "table --shape 3,4", "starts --shape 3,4"})
    expect_items(name, "float32", {3, 4}, data.data());
  expect("table[:, 1] --shape 3,4", "float32", {3}, [&](const Index& at) { return rows[at[0]][1]; });
  expect_items("ragged[2]", "float32", {3}, data.data());

#ifdef __cpp_lib_mdspan
  std::mdspan<float, std::extents<int, 2, std::dynamic_extent, 4>> right(data.data(), 3);
  std::mdspan<float, std::dextents<std::size_t, 2>, std::layout_left> left(data.data(), 4, 5);
  std::mdspan apart(data.data(), std::layout_stride::mapping(std::extents<int, 2, 3>(), std::array{1, 7}));
  expect("right", "float32", {2, 3, 4}, [&](const Index& at) { return right[at[0], at[1], at[2]]; });
  expect("left", "float32", {4, 5}, [&](const Index& at) { return left[at[0], at[1]]; });
  expect("apart", "float32", {2, 3}, [&](const Index& at) { return apart[at[0], at[1]]; });
#else
  const int right = 0;
  const int left = 0;
  const int apart = 0;
#endif

  Float4 lanes = {1.5, 0, -2, 0};
  expect_bytes("lanes", "float32", {4}, &lanes, sizeof lanes);
  expect_bytes("lanes --dtype bf16", "bfloat16", {8}, &lanes, sizeof lanes);
  const auto all = [&] {
    keep(plain, pointer, several, short_of_data, grid, strided, in_bytes, pair, coded, shorts, odd, tile,
         rows, planes, ragged, starts, table, right, left, apart, lanes);
  };
  all();
#ifdef __x86_64__
  expect_bytes("$xmm9 --dtype f32", "float32", {4}, &lanes, sizeof lanes);
  asm volatile("movups %0, %%xmm9" : : "m"(lanes) : "xmm9");
#endif
  stop_here("main");
  all();
}
