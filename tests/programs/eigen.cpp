// Eigen's matrices, views and tensors.
#include <Eigen/Core>
#include <unsupported/Eigen/CXX11/Tensor>

#include "oracle.h"

#define EXPECT_MATRIX(m, dtype) \
  expect(#m, dtype, {(m).rows(), (m).cols()}, [&](const Index& i) { return (m)(i[0], i[1]); })
#define EXPECT_VECTOR(v, dtype) expect(#v, dtype, {(v).size()}, [&](const Index& i) { return (v)(i[0]); })
#define EXPECT_TENSOR(t, dtype)                                             \
  expect(#t, dtype, {(t).dimension(0), (t).dimension(1), (t).dimension(2)}, \
         [&](const Index& i) { return (t)(i[0], i[1], i[2]); })

template <class Dense>
Dense filled(Dense dense) {
  for (long i = 0; i < dense.size(); ++i) dense.data()[i] = static_cast<Dense::Scalar>(sample(i));
  return dense;
}

struct Weights : Eigen::MatrixXf {
  explicit Weights(const Eigen::MatrixXf& values) : Eigen::MatrixXf(values) {}
  int version = 3;
};

int main() {
  using Eigen::Dynamic;
  using RowMajor = Eigen::Matrix<double, Dynamic, Dynamic, Eigen::RowMajor>;
  using AnyStride = Eigen::Stride<Dynamic, Dynamic>;

  auto dynamic = filled(Eigen::MatrixXf(5, 7));
  auto row_major = filled(RowMajor(4, 6));
  const auto fixed = filled(Eigen::Matrix<float, 2, 3>());
  const auto fixed_rows = filled(Eigen::Matrix<int, 3, Dynamic>(3, 4));
  const auto fixed_columns = filled(Eigen::Matrix<int, Dynamic, 2, Eigen::RowMajor>(5, 2));
  const auto bounded = filled(Eigen::Matrix<float, Dynamic, Dynamic, 0, 8, 8>(3, 2));
  const auto array = filled(Eigen::ArrayXXd(2, 5));
  const auto halves = filled(Eigen::Matrix<Eigen::half, Dynamic, Dynamic>(3, 4));
  const auto complex = filled(Eigen::MatrixXcf(2, 3));
  const auto single = filled(Eigen::Matrix<float, 1, 1>());
  const Eigen::MatrixXf empty;
  const Eigen::MatrixXf no_rows(0, 3);
  const Weights derived(dynamic);
  auto vector = filled(Eigen::VectorXf(9));
  const auto row_vector = filled(Eigen::RowVector3d());
  EXPECT_MATRIX(dynamic, "float32");
  EXPECT_MATRIX(row_major, "float64");
  EXPECT_MATRIX(fixed, "float32");
  EXPECT_MATRIX(fixed_rows, "int32");
  EXPECT_MATRIX(fixed_columns, "int32");
  EXPECT_MATRIX(bounded, "float32");
  EXPECT_MATRIX(array, "float64");
  EXPECT_MATRIX(halves, "float16");
  EXPECT_MATRIX(complex, "complex64");
  EXPECT_MATRIX(single, "float32");
  EXPECT_MATRIX(empty, "float32");
  EXPECT_MATRIX(no_rows, "float32");
  EXPECT_MATRIX(derived, "float32");
  EXPECT_VECTOR(vector, "float32");
  EXPECT_VECTOR(row_vector, "float64");
#if EIGEN_VERSION_AT_LEAST(3, 4, 0)
  const auto brain = filled(Eigen::Matrix<Eigen::bfloat16, 2, 2>());
  EXPECT_MATRIX(brain, "bfloat16");
  const Eigen::Map<Eigen::VectorXf, 0, Eigen::InnerStride<>> backwards(&vector(8), 5,
                                                                       Eigen::InnerStride<>(-2));
  EXPECT_VECTOR(backwards, "float32");
#endif

  float* data = dynamic.data();
  const Eigen::Map<Eigen::MatrixXf> map(data, 3, 4);
  const Eigen::Map<const Eigen::Matrix<float, 2, 3, Eigen::RowMajor>> fixed_map(data);
  const Eigen::Map<Eigen::MatrixXf, 0, Eigen::OuterStride<>> outer_map(data, 2, 3, Eigen::OuterStride<>(5));
  const Eigen::Map<Eigen::MatrixXf, 0, Eigen::InnerStride<2>> inner_map(data, 3, 2);
  const Eigen::Map<Eigen::MatrixXf, 0, AnyStride> strided_map(data, 3, 2, AnyStride(1, 7));
  const Eigen::Ref<Eigen::MatrixXf> ref = dynamic.block(1, 2, 3, 4);
  const Eigen::Ref<const Eigen::MatrixXf> copying_ref = dynamic * 2;
  const Eigen::Ref<Eigen::RowVectorXf, 0, Eigen::InnerStride<>> row_ref = dynamic.row(2);
  const Eigen::Ref<const RowMajor> row_major_ref = row_major.rightCols(2);
  EXPECT_MATRIX(map, "float32");
  EXPECT_MATRIX(fixed_map, "float32");
  EXPECT_MATRIX(outer_map, "float32");
  EXPECT_MATRIX(inner_map, "float32");
  EXPECT_MATRIX(strided_map, "float32");
  EXPECT_MATRIX(ref, "float32");
  EXPECT_MATRIX(copying_ref, "float32");
  EXPECT_VECTOR(row_ref, "float32");
  EXPECT_MATRIX(row_major_ref, "float64");

  auto block = dynamic.block(1, 2, 3, 4);
  const auto fixed_block = row_major.block<2, 3>(1, 2);
  const auto inner_block = block.bottomRightCorner(2, 2);
  const auto row = dynamic.row(3);
  const auto column = row_major.col(4);
  const auto segment = vector.segment(2, 4);
  const auto map_block = strided_map.bottomRows(2);
  auto transposed = dynamic.transpose();
  const auto transposed_block = block.transpose();
  const auto block_of_transposed = transposed.block(1, 1, 4, 2);
  const auto as_array = dynamic.array();
  const auto as_matrix = array.matrix();
  const Eigen::MatrixBase<Eigen::MatrixXf>& base = dynamic;
  EXPECT_MATRIX(block, "float32");
  EXPECT_MATRIX(fixed_block, "float64");
  EXPECT_MATRIX(inner_block, "float32");
  EXPECT_VECTOR(row, "float32");
  EXPECT_VECTOR(column, "float64");
  EXPECT_VECTOR(segment, "float32");
  EXPECT_MATRIX(map_block, "float32");
  EXPECT_MATRIX(transposed, "float32");
  EXPECT_MATRIX(transposed_block, "float32");
  EXPECT_MATRIX(block_of_transposed, "float32");
  EXPECT_MATRIX(as_array, "float32");
  EXPECT_MATRIX(as_matrix, "float64");
  EXPECT_MATRIX(base, "float32");

  const auto tensor = filled(Eigen::Tensor<float, 3>(2, 3, 4));
  const auto row_major_tensor = filled(Eigen::Tensor<Eigen::half, 3, Eigen::RowMajor, int>(4, 2, 3));
  const auto fixed_tensor = filled(Eigen::TensorFixedSize<double, Eigen::Sizes<2, 1, 3>>());
  const Eigen::TensorMap<Eigen::Tensor<float, 3>> tensor_map(data, 3, 2, 5);
  const Eigen::TensorMap<Eigen::Tensor<const float, 3, Eigen::RowMajor>> row_major_map(data, 3, 2, 5);
  const auto scalar = filled(Eigen::Tensor<float, 0>());
  EXPECT_TENSOR(tensor, "float32");
  EXPECT_TENSOR(row_major_tensor, "float16");
  EXPECT_TENSOR(fixed_tensor, "float64");
  EXPECT_TENSOR(tensor_map, "float32");
  EXPECT_TENSOR(row_major_map, "float32");
  expect("scalar", "float32", {}, [&](const Index&) { return scalar(); });

  const std::vector<Eigen::MatrixXf> matrices{empty, dynamic};
  const int i = 1;
  expect("matrices[i][0, :]", "float32", {7}, [&](const Index& at) { return matrices[i](0, at[0]); });
  const std::vector<Eigen::half> half_vector(halves.data(), halves.data() + 3);
  const Eigen::half half_array[2] = {halves(0), halves(1)};
  const Eigen::half lone_half(0.2798F);

  const Eigen::Matrix<long double, 1, 2> extended(1, 2);
  const auto sum = dynamic + dynamic;
  const auto block_of_sum = sum.block(0, 0, 2, 2);
  auto shrunk = dynamic;
  const auto stale_block = shrunk.block(3, 3, 2, 2);
  shrunk.resize(1, 1);
  stop_here("main");
}
