// The benchmark's tensors.
#include <Eigen/Core>
#include <random>

#include "oracle.h"

template <class T>
using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// Normal values that repeat with a long, odd period. Drawing each one would take longer than the benchmark.
template <class T>
Matrix<T> noise(long rows, long columns) {
  std::mt19937 bits(1);
  std::normal_distribution<float> normal;
  std::vector<T> period(1000003);
  for (T& value : period) value = static_cast<T>(normal(bits));
  Matrix<T> matrix(rows, columns);
  for (long done = 0; done < matrix.size(); done += std::ssize(period)) {
    std::copy_n(period.data(), std::min(std::ssize(period), matrix.size() - done), matrix.data() + done);
  }
  return matrix;
}

int main() {
  const Matrix<float> f32 = noise<float>(8192, 8192);
  const Matrix<Eigen::half> f16 = noise<Eigen::half>(8192, 16384);
  const Matrix<float> four_gib = noise<float>(32768, 32768);
  stop_here("main");
}
