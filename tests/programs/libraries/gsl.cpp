// GSL's vectors and matrices, linked against GSL as it is shipped.
#include <gsl/gsl_matrix.h>

#include <limits>

#include "../oracle.h"

// A matrix of each element type, and a view of one of its columns.
#define MATRIX(suffix, dtype, parts)                                                                \
  gsl_matrix##suffix* const matrix##suffix = gsl_matrix##suffix##_alloc(4, 5);                      \
  for (long i = 0; i < 20L * (parts); ++i) matrix##suffix->data[i] = static_cast<long>(sample(i));  \
  const auto column##suffix = gsl_matrix##suffix##_const_column(matrix##suffix, 2);                 \
  expect("matrix" #suffix, dtype, {4, 5},                                                           \
         [&](const Index& at) { return gsl_matrix##suffix##_get(matrix##suffix, at[0], at[1]); });  \
  expect("column" #suffix, dtype, {4},                                                              \
         [&](const Index& at) { return gsl_vector##suffix##_get(&column##suffix.vector, at[0]); }); \
  keep(matrix##suffix, column##suffix)

int main() {
  MATRIX(, "float64", 1);
  MATRIX(_float, "float32", 1);
  MATRIX(_complex, "complex128", 2);
  MATRIX(_complex_float, "complex64", 2);
  MATRIX(_long, "int64", 1);
  MATRIX(_ulong, "uint64", 1);
  MATRIX(_int, "int32", 1);
  MATRIX(_uint, "uint32", 1);
  MATRIX(_short, "int16", 1);
  MATRIX(_ushort, "uint16", 1);
  MATRIX(_char, std::numeric_limits<char>::is_signed ? "int8" : "uint8", 1);
  MATRIX(_uchar, "uint8", 1);
  const gsl_matrix_view block = gsl_matrix_submatrix(matrix, 1, 2, 3, 2);
  const auto imaginary = gsl_vector_complex_const_imag(&column_complex.vector);
  gsl_vector* const empty = gsl_vector_alloc(0);
  expect("block", "float64", {3, 2},
         [&](const Index& at) { return gsl_matrix_get(&block.matrix, at[0], at[1]); });
  expect("imaginary", "float64", {4},
         [&](const Index& at) { return gsl_vector_get(&imaginary.vector, at[0]); });
  expect_bytes("empty", "float64", {0}, nullptr, 0);
  const gsl_vector unset{};
  gsl_matrix overlong = *matrix;
  ++overlong.size1;
  keep(block, imaginary, empty, unset, overlong);
  stop_here("main");
  keep(block, imaginary, empty, unset, overlong);
}
