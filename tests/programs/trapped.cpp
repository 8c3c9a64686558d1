// Code of no known library, for tensor-hunt --fast. Its argument picks what it does.
#include <sys/wait.h>
#include <unistd.h>
#include <xmmintrin.h>

#include <Eigen/Dense>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#include "oracle.h"

namespace {

volatile float zero = 0;
volatile int no_divisor = 0;

[[gnu::noinline]] void normalise(std::vector<float>& row, float total) {
  for (float& value : row) value /= total;  // FAULT: divide
}

void divide() {
  std::vector<float> row{0, 0, 0};
  normalise(row, zero);
  keep(row);
}

void overflow() {
  const Eigen::MatrixXf a = Eigen::MatrixXf::Constant(8, 8, 1e30F + zero);
  const Eigen::MatrixXf squares = a.cwiseProduct(a);  // FAULT: eigen
  keep(a, squares);
}

void leave_domain() {
  const double result = std::log(zero - 2.0);  // FAULT: libm
  keep(result);
}

// Comparing a NaN and converting an infinity trap too, and make nothing bad.
void look_bad() {
  volatile float marker = NAN;
  volatile float mask = -HUGE_VALF;
  const bool is_less = marker < zero;
  const int rounded = _mm_cvtss_si32(_mm_set_ss(mask));
  const float sum = marker + mask;
  keep(is_less, rounded, sum);
}

int fork_and_divide() {
  if (fork() == 0) {
    divide();
    _exit(0);
  }
  int status = 0;
  wait(&status);
  std::printf("the child's status: %d\n", status);
  divide();
  return status;
}

}  // namespace

int main(int /*count*/, char** arguments) {
  const std::string mode = arguments[1];
  look_bad();
  stop_here("main");
  if (mode == "divide") divide();
  if (mode == "eigen") overflow();
  if (mode == "libm") leave_domain();
  if (mode == "thread") std::thread(divide).join();
  if (mode == "fork") return fork_and_divide();
  if (mode == "integer") return 7 / no_divisor;
  if (mode == "twice") {
    divide();
    overflow();
    std::ofstream(arguments[2]) << std::hex << (_mm_getcsr() & 0x1f80) << "\n";
  }
}
