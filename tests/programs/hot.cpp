// The benchmark's breakpoint: rounds of 1000 calls, each with 64 KiB.
#include <Eigen/Core>

#include "oracle.h"

void kernel(Eigen::MatrixXf& matrix, float* data, int rows, int step) { data[step % rows] = matrix(0, 1); }

int main() {
  Eigen::MatrixXf matrix = Eigen::MatrixXf::Random(128, 128);
  for (int round = 0; round < 1000; ++round) {
    stop_here("round");
    for (int step = 0; step < 1000; ++step) kernel(matrix, matrix.data(), 128, step);
  }
}
