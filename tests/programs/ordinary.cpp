// Everyday structs, parameters and containers, each of which is easy to read wrongly.
#include <Eigen/Geometry>
#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <unordered_map>

#include "oracle.h"

struct Panel {
  float* data;
  int rows, cols, ldb;
};
struct Window {
  float* data;
  int rows, cols, first;
};
struct Counted {
  float* data;
  int rows, cols, size, id, flags;
  bool owns_data;
};
struct Scaled {
  std::int8_t* q;
  float scale;
  int rows, cols;
};
struct Weights {
  float* qkv;
  float* out;
  float* unset;
  Weights* next;
};
struct Boxed {
  int tag;
  union {
    float values[3];
    long raw[2];
  };
};
struct Holder {
  std::map<int, Eigen::Vector2f> ordered{{7, {1, 2}}, {-1, {3, 4}}, {9, {5, NAN}}};
  std::unordered_map<std::string, std::vector<float>> named{{"q", {6, 7}}, {"k", {8}}};
  std::deque<float> queue;
};

template <class Matrix>
void expect_matrix(const char* name, const Matrix& values) {
  if constexpr (Matrix::IsVectorAtCompileTime) {
    expect(name, "float32", {values.size()}, [&](const Index& at) -> float { return values(at[0]); });
  } else {
    expect(name, "float32", {values.rows(), values.cols()},
           [&](const Index& at) -> float { return values(at[0], at[1]); });
  }
}
#define EXPECT(name) expect_matrix(#name, name)

void kernel(float a[3][4], std::array<float, 2>* pairs) {
  expect_items("a[1]", "float32", {4}, a[1]);
  expect_items("a[:3]", "float32", {3, 4}, a[0]);
  expect_items("a[2, 1:]", "float32", {3}, &a[2][1]);
  expect_items("a[1][2]", "float32", {}, &a[1][2]);
  expect_items("pairs[1]", "float32", {2}, pairs[1].data());
  stop_here("kernel");
}

void step(std::vector<Eigen::Matrix<std::uint16_t, -1, 1>>& halves) { stop_here("step"); }

void views() {
  Eigen::MatrixXf matrix = Eigen::Map<Eigen::MatrixXf>(samples(12).data(), 3, 4);
  Eigen::MatrixXcf complex = matrix * std::complex<float>(1, 2);
  const auto diagonal = matrix.diagonal();
  const auto above = matrix.diagonal(2);
  const auto below = matrix.diagonal<-1>();
  const auto reshaped = matrix.reshaped(2, 6);
  const auto flat = matrix.reshaped();
  const auto uneven = matrix.reshaped<Eigen::RowMajor>(2, 6);
  auto real = complex.real();
  auto imaginary = complex.imag();
  const Eigen::Quaternionf turn(1, 2, 3, 4);
  const Eigen::Isometry3f pose(Eigen::Translation3f(1, 2, 3));
  const Eigen::DiagonalMatrix<float, 3> scaling(1, 2, 3);
  EXPECT(diagonal);
  EXPECT(above);
  EXPECT(below);
  EXPECT(reshaped);
  EXPECT(flat);
  EXPECT(real);
  EXPECT(imaginary);
  expect_matrix("turn", turn.coeffs());
  expect_matrix("pose", pose.matrix());
  expect_matrix("scaling", scaling.diagonal());
  stop_here("views");
}

Eigen::Matrix<float, 160, 160> large = Eigen::Matrix<float, 160, 160>::Constant(2);

int main() {
  float store[12] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
  float grid[3][4] = {{1, 2, 3, 4}, {5, 6, 7, 8}, {9, 10, NAN, 12}};
  std::array<std::array<float, 2>, 2> pairs{{{1, 2}, {3, 4}}};
  std::int8_t codes[2] = {127, -127};
  Panel panel{store, 2, 3, 6};
  Window window{store, 2, 3, 4};
  Counted counted{store, 2, 3, 6, 77, 0, true};
  Scaled scaled{codes, 0.01F, 1, 2};
  Weights weights{grid[2], store, nullptr, &weights};
  Boxed boxed{1, {{1, 2, 3}}};
  Holder holder;
  std::vector<int> dims{2, 4, 8};
  Eigen::Vector3i picks(5, 6, 7);
  Eigen::Vector2f fixed(1, 2);
  Eigen::VectorXf dynamic = fixed;
  std::vector<Eigen::Matrix<std::uint16_t, -1, 1>> halves(
      2, Eigen::Matrix<std::uint16_t, -1, 1>::Constant(3, 0x3c00));
  expect_items("boxed.values", "float32", {3}, boxed.values);
  expect_items("counted", "float32", {2, 3}, store);
  expect_items("store[010]", "float32", {}, &store[010]);
  expect_items("store[(010)]", "float32", {}, &store[010]);
  expect_items("store[dims[-1]/2]", "float32", {}, &store[dims.back() / 2]);
  expect_items("store[(long)dims[-1]]", "float32", {}, &store[dims.back()]);
  expect_items("store[picks[-1]]", "float32", {}, &store[picks[2]]);
  expect_items("store[weights.qkv - &grid[0][0]]", "float32", {}, &store[weights.qkv - &grid[0][0]]);
  expect_items("(&grid[-1][0])[:2]", "float32", {2}, grid[2]);
  expect_matrix("holder.ordered[7]", holder.ordered[7]);
  expect_matrix("holder.ordered[-1]", holder.ordered[-1]);
  expect_items(R"(holder.named[\"q\"])", "float32", {2}, holder.named["q"].data());
  stop_here("main");
  fixed[0] = 5;
  dynamic[0] = 5;
  kernel(grid, pairs.data());
  step(halves);
  halves[1][2] = 0x7e00;
  step(halves);
  views();
}
