// Boost.MultiArray and uBLAS.
#include <boost/multi_array.hpp>
#include <boost/numeric/ublas/matrix.hpp>
#include <boost/numeric/ublas/matrix_proxy.hpp>
#include <boost/numeric/ublas/matrix_sparse.hpp>
#include <boost/numeric/ublas/vector_proxy.hpp>

#include "../oracle.h"

namespace ublas = boost::numeric::ublas;

template <class A>
void expect_array(const char* name, const A& array) {
  expect(name, "float32", Index(array.shape(), array.shape() + array.num_dimensions()), [&](Index at) {
    for (std::size_t axis = 0; axis < at.size(); ++axis) at[axis] += array.index_bases()[axis];
    return array(at);
  });
}

template <class V>
void expect_vector(const char* name, const V& vector) {
  expect(name, "float32", Index(1, vector.size()), [&](const Index& at) { return vector(at[0]); });
}

template <class M>
void expect_matrix(const char* name, const M& matrix) {
  expect(name, "float32", {static_cast<long>(matrix.size1()), static_cast<long>(matrix.size2())},
         [&](const Index& at) { return matrix(at[0], at[1]); });
}

template <class M>
M filled(const char* name, M matrix) {
  for (std::size_t i = 0; i < matrix.size1() * matrix.size2(); ++i)
    matrix(i / matrix.size2(), i % matrix.size2()) = sample(i);
  expect_matrix(name, matrix);
  return matrix;
}

int main() {
  using Range = boost::multi_array_types::index_range;
  std::vector<float> data = samples(60);
  const boost::const_multi_array_ref<float, 3> borrowed(data.data(), boost::extents[3][4][5]);
  const int order[] = {1, 2, 0};
  const bool ascends[] = {true, false, true};
  boost::multi_array<float, 3> owned(borrowed, boost::general_storage_order<3>(order, ascends));
  owned.reindex(Index{1, -2, 0});
  const auto plane = owned[2];
  const auto view = owned[boost::indices[Range(1, 4, 2)][-1][Range(4, 0, -1)]];
  const boost::multi_array<float, 2> hollow;
  expect_array("borrowed", borrowed);
  expect_array("owned", owned);
  expect_array("plane", plane);
  expect_array("view", view);
  expect_array("hollow", hollow);

  auto rows = filled("rows", ublas::matrix<float>(4, 5));
  auto columns = filled("columns", ublas::matrix<float, ublas::column_major, std::vector<float>>(4, 5));
  const auto bounded = filled("bounded", ublas::bounded_matrix<float, 4, 4>(2, 3));
  const auto fixed = filled("fixed", ublas::fixed_matrix<float, 2, 3, ublas::column_major>());
  const auto in_c = filled("in_c", ublas::c_matrix<float, 4, 4>(2, 3));
  auto block = ublas::subrange(columns, 1, 4, 2, 5);
  const auto slice = ublas::subslice(rows, 3, -1, 3, 0, 2, 2);
  const auto row = ublas::row(block, 1);
  const auto column = ublas::column(rows, 3);
  ublas::vector<float> vector = column;
  const ublas::c_vector<float, 6> short_c = column;
  const ublas::bounded_vector<float, 6> short_bounded = column;
  const auto three = ublas::fixed_vector<float, 3>(1.5F, 2.5F, 4.0F);
  const auto part = ublas::subrange(vector, 1, 3);
  const auto backwards = ublas::subslice(vector, 3, -2, 2);
  const ublas::matrix<float> empty;
  expect_matrix("block", block);
  expect_matrix("slice", slice);
  expect_matrix("empty", empty);
  expect_vector("row", row);
  expect_vector("column", column);
  expect_vector("vector", vector);
  expect_vector("short_c", short_c);
  expect_vector("short_bounded", short_bounded);
  expect_vector("three", three);
  expect_vector("part", part);
  expect_vector("backwards", backwards);
  const ublas::compressed_matrix<float> sparse(2, 3);
  const auto sum = rows + rows;
  ublas::vector<float> shrunk = vector;
  const auto outside = ublas::subrange(shrunk, 1, 4);
  shrunk.resize(2);
  keep(borrowed, owned, plane, view, hollow, rows, columns, bounded, fixed, in_c, block, slice, row, column,
       vector, short_c, part, backwards, empty, sum, sparse, outside, short_bounded, three);
  stop_here("main");
  keep(borrowed, owned, plane, view, hollow, rows, columns, bounded, fixed, in_c, block, slice, row, column,
       vector, short_c, part, backwards, empty, sum, sparse, outside, short_bounded, three);
}
