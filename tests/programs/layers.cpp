// A float16 port of the PyTorch model in tests/files/layers.py, for the hunts in docs/breakpoints.md.
#include <Eigen/Core>
#include <fstream>
#include <iostream>
#include <vector>

using Matrix = Eigen::Matrix<Eigen::half, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

constexpr int kLayers = 12;
constexpr int kTokens = 8;
constexpr int kWidth = 32;

Matrix read_matrix(std::istream& file, int rows) {
  Matrix matrix(rows, kWidth);
  file.read(reinterpret_cast<char*>(matrix.data()), matrix.size() * sizeof(Eigen::half));
  return matrix;
}

// Like a GPU kernel, it accumulates in float32 and stores float16.
Matrix layer(const Matrix& x, const Matrix& weight) {
  const Eigen::MatrixXf wide = x.cast<float>();
  return (wide + wide.lazyProduct(weight.cast<float>().transpose()).cwiseMax(0)).cast<Eigen::half>();
}

int main(int count, char** words) {
  std::ifstream file(count > 1 ? words[1] : "", std::ios::binary);
  Matrix h = read_matrix(file, kTokens);
  std::vector<Matrix> weights;
  weights.reserve(kLayers);
  for (int i = 0; i < kLayers; ++i) weights.push_back(read_matrix(file, kWidth));
  if (!file) return 1;
  for (int i = 0; i < kLayers; ++i) h = layer(h, weights[i]);
  std::cout << h.cast<float>().sum() << '\n';
}
