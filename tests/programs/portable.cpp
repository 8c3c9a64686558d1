// The same tensors on every architecture and under every way of debugging. MODE chooses what else it does.
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <Eigen/Core>
#include <array>
#include <complex>
#include <cstdint>
#include <span>

#include "oracle.h"

namespace {

void step(std::vector<float>& values) {
  stop_here("step");
  values[0] += 1;
  keep(values);
}

// The child's values differ from its parent's, at the same addresses.
void step_in_a_child(std::vector<float>& values) {
  step(values);
  if (fork() == 0) {
    values[1] = NAN;
    step(values);
    _exit(0);
  }
  wait(nullptr);
}

}  // namespace

int main() {
  const char* const chosen = std::getenv("MODE");
  const std::string mode = chosen != nullptr ? chosen : "";
  std::vector<float> values = samples(3000);
  const Eigen::MatrixXd matrix = Eigen::Map<Eigen::MatrixXf>(values.data(), 30, 100).cast<double>();
  const Eigen::Matrix<Eigen::half, 2, 3> halves = matrix.block<2, 3>(1, 1).cast<Eigen::half>();
  const std::span<const float> window(values.data() + 5, 7);
  const std::array<std::complex<float>, 2> complexes{{{1, -2}, {0.5, 300}}};
  const std::int16_t shorts[2][2] = {{1, -2}, {0x1234, -0x1234}};
  const long longs[2] = {-7, 0x12345678};
  const char characters[2] = {1, static_cast<char>(200)};
  std::vector<bool> bits(70);
  for (std::size_t i = 0; i < bits.size(); ++i) bits[i] = i % 3 == 0 || i == 68;
  const float* const pointer = values.data();
  const long rows = 4;
  const auto* const guarded =
      static_cast<float*>(mmap(nullptr, 1 << 16, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  const std::vector<float> zeros(3000);

  expect_items("values", "float32", {3000}, values.data());
  expect_items("zeros", "float32", {3000}, zeros.data());
  expect("matrix", "float64", {30, 100}, [&](const Index& i) { return matrix(i[0], i[1]); });
  expect("halves", "float16", {2, 3}, [&](const Index& i) { return halves(i[0], i[1]); });
  expect_items("window", "float32", {7}, window.data());
  expect_items("complexes", "complex64", {2}, complexes.data());
  expect_items("shorts", "int16", {2, 2}, shorts[0]);
  expect_items("longs", sizeof(long) == 8 ? "int64" : "int32", {2}, longs);
  expect_items("characters", std::is_signed_v<char> ? "int8" : "uint8", {2}, characters);
  expect("bits", "bool", {70}, [&](const Index& i) { return static_cast<bool>(bits[i[0]]); });
  expect_items("pointer --shape rows,5", "float32", {rows, 5}, pointer);

  const auto all = [&] {
    keep(values, matrix, halves, window, complexes, shorts, longs, characters, bits, pointer, rows, guarded,
         zeros);
  };
  all();
  if (mode == "attach") {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    std::puts("ready");
    std::fflush(stdout);
    std::getchar();
  }
  stop_here("main");
  all();
  if (mode == "fork") step_in_a_child(values);
  for (int i = 0; i < 3 && mode == "steps"; ++i) step(values);
}
