// Operands of expressions, and names that could be taken for our functions.
#include <Eigen/Core>
#include <array>

#include "oracle.h"

struct Pose {
  std::array<float, 2> T{7, 8};
};

[[gnu::noinline]] const float* mean(const float* values) { return values + 1; }

[[gnu::noinline]] void step(std::vector<float>& g, int number) {
  for (float& value : g) value = static_cast<float>(number * 10);
}

int main() {
  const std::vector<float> pool = samples(24);
  const float* const p = pool.data();
  const Eigen::MatrixXf a = Eigen::Map<const Eigen::MatrixXf>(p, 2, 3);
  const Eigen::MatrixXf b = Eigen::Map<const Eigen::MatrixXf>(p + 6, 3, 2);
  const Eigen::MatrixXf c = a * b;
  const Eigen::ArrayXXf cells = a.array();
  const Eigen::MatrixXf* const owner = &a;
  const float x[] = {1, 2, 3, 4};
  const float y[] = {4, 2, 0, 8};
  const std::vector<float> logits{0.5F, 3, -1, 2.5F, 0, 3};
  const Pose pose;
  const int n = 3;
  const double rate = 0.5;
  std::vector<float> g(4);
  expect("a", "float32", {2, 3}, [&](const Index& at) { return a(at[0], at[1]); });
  expect("b", "float32", {3, 2}, [&](const Index& at) { return b(at[0], at[1]); });
  expect_items("pool", "float32", {24}, mean(p) - 1);
  keep(c, cells, owner, x, y, logits, pose, n, rate);
  stop_here("main");
  for (int number = 0; number < 9; ++number) step(g, number);
}
