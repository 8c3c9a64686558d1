// Stops to have its tensors overwritten, and then says what it finds in them.
#include <fcntl.h>
#include <sys/mman.h>

#include <Eigen/Core>

#include "oracle.h"

int main(int /*count*/, char** words) {
  Eigen::MatrixXf columns = Eigen::MatrixXf::Zero(3, 4);
  Eigen::Matrix<Eigen::half, 2, 2, Eigen::RowMajor> halves;
  halves.setZero();
  std::vector<float> numbers = samples(6);
  float* p = numbers.data();
  const auto* locked =
      static_cast<const float*>(mmap(nullptr, 4096, PROT_READ, MAP_SHARED, open(words[0], O_RDONLY), 0));
  auto* guarded =
      static_cast<float*>(mmap(nullptr, 3 * 4096UL, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  munmap(guarded + 1024, 4096);
  stop_here("main");
  expect("columns", "float32", {3, 4}, [&](const Index& at) { return columns(at[0], at[1]); });
  expect("halves", "float16", {2, 2}, [&](const Index& at) { return halves(at[0], at[1]); });
  expect_items("numbers", "float32", {6}, p);
  stop_here("after");
}
