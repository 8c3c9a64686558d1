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

// Each form in which a result comes back.
#define RESULT(name, ...) \
  [[gnu::noinline]] auto name(float by, const float* in) { return __VA_ARGS__; }
struct Owned {
  std::array<float, 2> values;
  ~Owned() { keep(values); }
};
struct Defaulted {
  std::array<float, 2> values;
  ~Defaulted() = default;
};
RESULT(three, std::array{in[0], in[1], by})
RESULT(doubles, std::array<double, 4>{in[0], in[1], by, 7})
RESULT(five, std::array<float, 5>{in[0], in[1], by, 7, 8})
RESULT(integers, std::array{static_cast<int>(in[0]), 4, -1})
RESULT(spanned, std::span(in + 1, 2))
RESULT(turned, std::array<std::complex<float>, 1>{{{in[0], by}}})
RESULT(owned, Owned{{in[1], by}})
RESULT(vectored, std::vector{in[0], by})
RESULT(column, Eigen::VectorXf(Eigen::Vector2f(by, in[1])))
RESULT(fixed, std::array{Eigen::Vector3f(by, in[0], in[1])}.front())  // Its copy constructor gets a symbol.
RESULT(defaulted, Defaulted{{in[0], by}})

void report_results(const float* in) {
  const auto report = [](const char* name, const char* dtype, const auto& result) {
    expect_items(name, dtype, {static_cast<long>(result.size())}, result.data());
  };
  report("three --tensor $return", "float32", three(2, in));
  report("doubles --tensor $return", "float64", doubles(2, in));
  report("five --tensor $return", "float32", five(2, in));
  report("integers --tensor $return", "int32", integers(2, in));
  report("spanned --tensor $return", "float32", spanned(2, in));
  report("turned --tensor $return", "complex64", turned(2, in));
  report("owned --tensor $return.values", "float32", owned(2, in).values);
  report("vectored --tensor $return", "float32", vectored(2, in));
  report("column --tensor $return", "float32", column(2, in));
  report("fixed --tensor $return", "float32", fixed(2, in));
  report("defaulted --tensor $x0 --dtype f32 --shape 3", "float32", std::span(in, 3));
  keep(defaulted(2, in));
}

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
  if (mode == "results") report_results(values.data());
  if (mode == "fork") step_in_a_child(values);
  for (int i = 0; i < 3 && mode == "steps"; ++i) step(values);
}
