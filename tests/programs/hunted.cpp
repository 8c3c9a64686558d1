// Functions that go wrong at a known call, for breakpoints to catch. SCENE picks what runs.
#include <dlfcn.h>

#include <Eigen/Core>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <csignal>
#include <map>
#include <memory>
#include <span>
#include <thread>

#include "oracle.h"

// Step 5 leaves a NaN in out[1, 2], and the input is always healthy.
[[gnu::noinline]] void kernel(const std::vector<float>& in, float* out, int rows, int step) {
  std::vector<float> scratch(in);
  for (int i = 0; i < rows * 4; ++i) out[i] = scratch[i] + static_cast<float>(step);
  if (step == 5) out[6] = NAN;
  stop_here("kernel");
  out = nullptr;
}

#ifndef LIBRARY
[[gnu::noinline]] void fill(std::span<float> out, int step) { out[3] = 1 / static_cast<float>(step - 2); }
[[gnu::noinline]] void by_value(std::array<float, 4> copy) { copy[0] = NAN; }
[[gnu::always_inline]] inline void folded(std::vector<float>& out) { out[0] = 1; }

[[gnu::noinline]] Eigen::MatrixXf make_matrix(int step) {
  return Eigen::MatrixXf::Constant(2, 3, 3.5F - step);
}
[[gnu::noinline]] Eigen::VectorXf make_vector(int step) { return Eigen::VectorXf::Constant(3, 3.5F - step); }
[[gnu::noinline]] std::span<float> make_span(float* data, int step) { return {&(*data = 3.5F - step), 1}; }
[[gnu::noinline]] float* make_pointer(float* data, int step) { return &(*data = 3.5F - step); }
[[gnu::noinline]] std::vector<float>& make_reference(std::vector<float>& data, int step) {
  data.assign(100 + (step * 100), 3.5F - step);
  return data;
}

struct Layer {
  std::vector<float> weights = samples(4);
  float* output = nullptr;
  int length = 0;
  std::vector<Eigen::MatrixXf> caches = {Eigen::MatrixXf::Zero(2, 2),
                                         Eigen::MatrixXf::Constant(1, 2, INFINITY)};
  std::unique_ptr<Layer> next;

  // The output moves at each call.
  [[gnu::noinline]] void forward(int step) {
    length = 2 + step;
    output = new float[length]{step == 3 ? NAN : 0};
    stop_here("forward");
  }
};

// Only the call at depth 2 returns with a NaN, and the one at depth 1 throws when asked to.
[[gnu::noinline]] void descend(float* out, int depth, bool throws) {
  if (depth == 1 && throws) throw depth;
  std::array<float, 1> inner{};
  if (depth > 0) descend(inner.data(), depth - 1, throws);
  out[0] = depth == 2 ? NAN : 0;
}

float* global = nullptr;
[[gnu::noinline]] void move_global(int step) { global = new float[1]{step == 2 ? NAN : 0}; }

// Of all that the steps compute. A sum, as threads may add to it in any order.
std::atomic<std::uint32_t> checksum;

void run_steps(decltype(&kernel) call, int first, int end) {
  const float drift = std::strtof(std::getenv("DRIFT") != nullptr ? std::getenv("DRIFT") : "0", nullptr);
  std::vector<float> in = samples(12);
  std::vector<float> out(12);
  for (int step = first; step < end; ++step) {
    if (step == 2) in[5] += drift;
    call(in, out.data(), 3, step);
    stop_here("stepped");
    for (const float value : out) checksum += std::bit_cast<std::uint32_t>(value);
  }
}

void returns() {
  std::vector<float> data(4);
  Layer layer;
  for (int step = 0; step < 6; ++step) {
    make_matrix(step);
    make_vector(step);
    make_span(data.data(), step);
    make_pointer(data.data(), step);
    make_reference(data, step);
    fill(data, step);
    by_value({});
    folded(data);
    layer.forward(step);
    move_global(step);
  }
  try {
    descend(data.data(), 3, true);
  } catch (int) {
    descend(data.data(), 3, false);
  }
  for (const float value : data) checksum += std::bit_cast<std::uint32_t>(value);
}

void listed() {
  Layer layer;
  layer.next = std::make_unique<Layer>();
  std::vector<std::uint32_t> fresh(8, 0xCDCDCDCD);
  std::map<int, Eigen::MatrixXf> table{{3, Eigen::MatrixXf::Zero(1, 1)}};
  std::vector<std::string> words(3);
  char text[16] = "no tensor";
  layer.forward(0);
  const Eigen::MatrixXf later = make_matrix(0);
}

void watched() {
  Eigen::Matrix<Eigen::half, 2, 3> halves;
  halves.setConstant(Eigen::half(1.5F));
  stop_here("watched");
  halves(0, 0) = Eigen::half(7);
  halves(1, 2) = Eigen::half(-0.25F);
  halves(1, 2) = Eigen::half(1e9F);
}

int main() {
  const std::string scene = std::getenv("SCENE") != nullptr ? std::getenv("SCENE") : "";
  stop_here("main");
  if (scene == "steps" || scene == "crash") run_steps(kernel, 0, scene == "crash" ? 4 : 8);
  if (scene == "crash") std::raise(SIGSEGV);
  if (scene == "returns") returns();
  if (scene == "listed") listed();
  if (scene == "watched") watched();
  if (scene == "threads") {
    std::vector<std::jthread> threads;
    threads.reserve(3);
    for (const int first : {-20, -14, 10}) threads.emplace_back(run_steps, kernel, first, first + 20);
  }
  if (scene == "library") {
    void* const library = dlopen(std::getenv("LIBRARY"), RTLD_NOW);
    run_steps(reinterpret_cast<decltype(&kernel)>(dlsym(library, "late_kernel")), 0, 8);
  }
  std::fprintf(oracle_file(), "%x\n", checksum.load());
  std::fflush(oracle_file());
  stop_here("end");
}
#else
extern "C" void late_kernel(const std::vector<float>& in, float* out, int rows, int step) {
  kernel(in, out, rows, step);
}
#endif
