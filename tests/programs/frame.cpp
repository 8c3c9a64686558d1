// The benchmark's frame: 50 tensors from 1 KiB to 1 GiB, evenly spaced on a log scale.
#include <Eigen/Core>
#include <cmath>

#include "oracle.h"

using Tensor = Eigen::Map<Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic>>;

#define ONE(n)                                                                         \
  const Tensor t##n(&data[count], 16, std::lround(16 * std::exp2(20.0 * count / 49))); \
  ++count;
#define TEN(n) \
  ONE(n##0) ONE(n##1) ONE(n##2) ONE(n##3) ONE(n##4) ONE(n##5) ONE(n##6) ONE(n##7) ONE(n##8) ONE(n##9)

int main() {
  static std::vector<float> data = samples((1L << 28) + 64);
  static int count = 0;
  TEN(0);
  TEN(1);
  TEN(2);
  TEN(3);
  TEN(4);
  while (count != 0) {  // NOLINT(bugprone-infinite-loop): the benchmark stops here as often as it likes.
    stop_here("main");
  }
}
