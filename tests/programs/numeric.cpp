// xtensor and Armadillo.
#if __has_include(<xtensor/containers/xarray.hpp>)
#include <xtensor/containers/xadapt.hpp>
#include <xtensor/containers/xfixed.hpp>
#include <xtensor/misc/xmanipulation.hpp>
#include <xtensor/views/xview.hpp>
#else
#include <xtensor/xadapt.hpp>
#include <xtensor/xfixed.hpp>
#include <xtensor/xmanipulation.hpp>
#include <xtensor/xview.hpp>
#endif

#define ARMA_DONT_USE_WRAPPER
#include <armadillo>

#include "oracle.h"

template <class Expression>
void expect_xtensor(const char* name, const Expression& values) {
  expect(name, "float32", Index(values.shape().begin(), values.shape().end()),
         [&](const Index& at) -> float { return values.element(at.begin(), at.end()); });
}

template <class Matrix>
void expect_matrix(const char* name, const Matrix& values) {
  expect(name, "float32", Index{static_cast<long>(values.n_rows), static_cast<long>(values.n_cols)},
         [&](const Index& at) { return values(at[0], at[1]); });
}

template <class Vector>
void expect_vector(const char* name, const Vector& values) {
  expect(name, "float32", {static_cast<long>(values.n_elem)}, [&](const Index& at) { return values(at[0]); });
}

template <class Cube>
void expect_cube(const char* name, const Cube& values) {
  expect(name, "float32",
         Index{static_cast<long>(values.n_rows), static_cast<long>(values.n_cols),
               static_cast<long>(values.n_slices)},
         [&](const Index& at) { return values(at[0], at[1], at[2]); });
}

#define EXPECT(kind, name) expect_##kind(#name, name)

int main() {
  std::vector<float> data = samples(24);
  auto adapted = xt::adapt(data.data(), 24, xt::no_ownership(), std::vector<std::size_t>{2, 3, 4});
  xt::xarray<float> array = adapted;
  const xt::xtensor<float, 3, xt::layout_type::column_major> columns = array;
  const xt::xtensor_fixed<float, xt::xshape<2, 3, 4>> fixed = array;
  const auto turned = xt::transpose(array);
  const auto sliced = xt::view(array, 1, xt::range(2, -4, -2), xt::newaxis(), xt::range(1, 3));
  const auto rest = xt::view(array, xt::all(), 2);
  const auto reshaped = xt::reshape_view(array, {4, 6});
  const auto shaped = xt::adapt(data.data(), xt::xshape<4, 6>());
  const auto picked = xt::view(array, xt::keep(1, 0));
  const auto sum = array + array;
  EXPECT(xtensor, adapted);
  EXPECT(xtensor, array);
  EXPECT(xtensor, columns);
  EXPECT(xtensor, fixed);
  EXPECT(xtensor, turned);
  EXPECT(xtensor, sliced);
  EXPECT(xtensor, rest);
  EXPECT(xtensor, reshaped);
  EXPECT(xtensor, shaped);

  arma::fmat matrix(data.data(), 4, 6);
  const arma::fmat::fixed<2, 3> small(data.data());
  const arma::fvec column(data);
  arma::fcube cube(data.data(), 2, 3, 4);
  const auto block = matrix.submat(1, 2, 3, 3);
  const auto row = matrix.row(2);
  const auto box = cube.subcube(1, 0, 1, 1, 1, 3);
  const auto diagonal = matrix.diag(3);
  const auto twice = matrix + matrix;
  EXPECT(matrix, matrix);
  EXPECT(matrix, small);
  EXPECT(vector, column);
  EXPECT(cube, cube);
  EXPECT(matrix, block);
  EXPECT(vector, row);
  EXPECT(cube, box);
  EXPECT(vector, diagonal);

  const auto all = [&] {
    ::keep(adapted, array, columns, fixed, turned, sliced, rest, picked, sum, matrix, small, column, cube,
           block, row, box, twice, reshaped, shaped, diagonal);
  };
  all();
  stop_here("main");
  all();
}
