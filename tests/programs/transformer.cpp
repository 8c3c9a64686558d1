// The demo: one transformer block with float16 activations, and a bug.
//
// Its softmax does not subtract the row's maximum. One token has large activations, so exp() overflows to
// infinity, inf / inf makes a NaN, and the NaN spreads to that token's whole output row.
#include <Eigen/Core>
#include <cstdio>
#include <random>

using Half = Eigen::half;
using Activations = Eigen::Matrix<Half, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

constexpr int kTokens = 8;
constexpr int kWidth = 96;

Activations random_matrix(int rows, int columns, float scale) {
  static std::mt19937 bits(7);
  Activations result(rows, columns);
  for (long i = 0; i < result.size(); ++i) {
    result(i) =
        Half(scale * static_cast<float>(static_cast<int>(bits() % 1001 + bits() % 1001) - 1000) / 1000);
  }
  return result;
}

// Like a GPU kernel, it accumulates in float32 and stores float16.
Activations multiply(const Activations& left, const Activations& right) {
  return left.cast<float>().lazyProduct(right.cast<float>()).cast<Half>();
}

Activations block(const Activations& x) {
  const Activations projection = random_matrix(kWidth, kWidth, 0.25F);
  const Activations queries = multiply(x, projection);
  const Activations values = multiply(x, random_matrix(kWidth, kWidth, 0.25F));
  const Activations scores = multiply(queries, queries.transpose()) / Half(std::sqrt(float{kWidth}));
  const Activations weights = scores.array().exp();
  const Activations attention = weights.array().colwise() / weights.array().rowwise().sum();
  const Activations mixed = x + multiply(attention, values);
  const Activations hidden = multiply(mixed, random_matrix(kWidth, 2 * kWidth, 0.25F)).array().tanh();
  Activations t = mixed + multiply(hidden, random_matrix(2 * kWidth, kWidth, 0.1F));
  return t;  // stop_here("block")
}

int main() {
  Activations x = random_matrix(kTokens, kWidth, 1);
  x.row(6) *= Half(4);
  std::printf("sum of the output: %g\n", static_cast<float>(block(x).sum()));
}
