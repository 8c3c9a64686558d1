// What an IDE's variable pane meets.
#include <sys/mman.h>

#include <Eigen/Core>
#include <atomic>
#include <memory>
#include <thread>

#include "oracle.h"

using Halves = Eigen::Matrix<Eigen::half, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

struct Layer {
  int version = 3;
  Eigen::MatrixXf weights;
};

void inner(const Eigen::MatrixXf& argument) {
  Eigen::Vector2f mine(30, 40);
  // This thread waits in its own frame, from where every debugger can unwind.
  std::atomic<int> phase = 0;
  std::thread other([&] {
    Eigen::Vector2f mine(50, 60);
    while (phase != 1) {
    }
    stop_here("thread");
    phase = 2;
  });
  phase = 1;
  while (phase != 2) {
  }
  other.join();
}

void many() {
  const std::vector<Eigen::Vector2f> crowd(100000, Eigen::Vector2f(1, 2));
  const Eigen::Vector2f last(3, 4);
  stop_here("many");
}

void loop() {
  for (int pass = 0; pass < 2; ++pass) {
    if (pass == 1) {
      stop_here("loop");
    }
    const Eigen::Matrix2f fixed = Eigen::Matrix2f::Ones();
    const std::pair<int, Eigen::Matrix2f> pair(1, fixed);
    const std::vector<Eigen::Matrix2f> items(3, fixed);
  }
}

int main() {
  Halves halves(2, 3);
  halves << Eigen::half(0.2798F), Eigen::half(1), Eigen::half(NAN), Eigen::half(-4), Eigen::half(0),
      Eigen::half(8);
  Eigen::MatrixXf matrix(2, 3);
  matrix << 1, 2, 3, 4, 5, 6;
  const Eigen::MatrixXf* const pointer = &matrix;
  const Eigen::MatrixXf& reference = matrix;
  const Layer layer{3, matrix};
  const std::vector<Eigen::MatrixXf> matrices{matrix, matrix * 2};
  const auto shared = std::make_shared<Eigen::MatrixXf>(matrix);
  const std::vector<Eigen::half> half_vector{Eigen::half(0.2798F), Eigen::half(2)};
  const auto sum = matrix + matrix;
  const auto block_of_sum = sum.row(0);
  Eigen::Vector2f mine(10, 20);

  // A page is there only once it is touched, so a scan would show in the resident size.
  constexpr long kBillion = 1000000000;
  auto* const bytes = static_cast<signed char*>(
      mmap(nullptr, kBillion, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  bytes[123456789] = 7;
  const Eigen::Map<Eigen::Matrix<signed char, Eigen::Dynamic, 1>> billion(bytes, kBillion);
  const Eigen::MatrixXf wide = Eigen::MatrixXf::Ones(300, 300);
  stop_here("main");
  matrix(1, 1) = -50;
  matrix.resize(1, 1);
  matrix(0, 0) = 9;
  inner(layer.weights);
  loop();
  many();
}
