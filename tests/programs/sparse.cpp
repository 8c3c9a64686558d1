// The sparse matrices of Eigen and Armadillo, and the files that they save next to the oracle's.
#define ARMA_DONT_USE_WRAPPER
#include <Eigen/SparseCore>
#include <armadillo>
#include <unsupported/Eigen/SparseExtra>

#include "oracle.h"

template <class Matrix>
void expect_eigen(const char* name, const char* dtype, const Matrix& matrix) {
  const auto dense = matrix.toDense();
  expect(name, dtype, {dense.rows(), dense.cols()}, [&](const Index& at) { return dense(at[0], at[1]); });
}

template <class Matrix>
void expect_armadillo(const std::string& name, const char* dtype, const Matrix& matrix) {
  expect(name.c_str(), dtype, {static_cast<long>(matrix.n_rows), static_cast<long>(matrix.n_cols)},
         [&](const Index& at) { return matrix.at(at[0], at[1]); });
}

int main() {
  const char* const oracle = std::getenv("ORACLE");
  const std::string stem = oracle != nullptr ? oracle : "sparse";

  Eigen::SparseMatrix<double> filling(7, 9);
  arma::sp_mat cached(7, 9);
  for (int i = 0; i < 20; ++i) {
    filling.insert((i * 3) % 7, (i * 5) % 9) = sample(i);
    cached((i * 3) % 7, (i * 5) % 9) = sample(i);
  }
  Eigen::SparseMatrix<double> columns = filling;
  columns.makeCompressed();
  const Eigen::SparseMatrix<float, Eigen::RowMajor, long> rows = columns.cast<float>();
  const Eigen::SparseMatrix<std::complex<double>> complex =
      columns.cast<std::complex<double>>() * std::complex(1.0, 2.0);
  const Eigen::Map<const Eigen::SparseMatrix<double>> mapped(
      7, 9, columns.nonZeros(), columns.outerIndexPtr(), columns.innerIndexPtr(), columns.valuePtr());
  const Eigen::Ref<const Eigen::SparseMatrix<double>> middle = columns.middleCols(2, 4);
  const Eigen::SparseMatrix<double> empty;
  const Eigen::SparseVector<double> vector = columns.col(5);
  Eigen::SparseMatrix<double> broken = columns;
  broken.innerIndexPtr()[3] = 7;
  Eigen::SparseMatrix<double, Eigen::RowMajor> vast(1000, 2'000'000'000);
  vast.reserve(Eigen::VectorXi::Ones(1000));
  vast.insert(999, 1'999'999'999) = -3;
  vast.insert(5, 7) = NAN;

  const arma::sp_mat copy = cached;
  const arma::sp_mat synced = copy * 2;
  const arma::sp_fmat narrow = arma::conv_to<arma::sp_fmat>::from(synced);
  const arma::sp_vec column = synced.col(5);
  const arma::mat dense(synced);
  const arma::Cube<short> cube(std::vector<short>{1, 2, 3, 4, 5, -6, 7, 8, 9, 10, 11, 12}.data(), 2, 3, 2);
  cached(6, 8) = 42;

  expect_eigen("filling", "float64", filling);
  expect_eigen("columns", "float64", columns);
  expect_eigen("rows", "float32", rows);
  expect_eigen("complex", "complex128", complex);
  expect_eigen("mapped", "float64", mapped);
  expect_eigen("middle", "float64", middle);
  expect_eigen("empty", "float64", empty);
  expect("vector", "float64", {7}, [&](const Index& at) { return vector.coeff(at[0]); });
  expect_armadillo("cached", "float64", std::as_const(cached));
  expect_armadillo("synced", "float64", synced);
  expect_armadillo("narrow", "float32", narrow);
  expect("column", "float64", {7}, [&](const Index& at) { return column.at(at[0]); });

  Eigen::saveMarket(columns, stem + ".mtx");
  expect_eigen(("file:" + stem + ".mtx").c_str(), "float64", columns);
  narrow.save(stem + ".arma");
  expect_armadillo("file:" + stem + ".arma", "float32", narrow);
  dense.save(stem + ".bin");
  expect_armadillo("file:" + stem + ".bin", "float64", dense);
  cube.save(stem + ".cube");
  expect(("file:" + stem + ".cube").c_str(), "int16", {2, 3, 2},
         [&](const Index& at) { return cube(at[0], at[1], at[2]); });

  stop_here("main");
  columns.valuePtr()[0] = 100;
  stop_here("changed");
  keep(filling, columns, rows, complex, mapped, middle, empty, vector, broken, vast, cached, synced, narrow,
       column);
}
