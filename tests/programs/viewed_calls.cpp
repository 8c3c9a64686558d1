// For the viewer: variables of one name in several calls and threads, and others that appear or grow.
#include <unistd.h>

#include <numeric>
#include <thread>

#include "oracle.h"

namespace {

int arrived = 0;

// No function is called, so the thread's innermost frame is the one that waits.
#define WAIT_FOR(count)                                        \
  for (__atomic_add_fetch(&arrived, 1, __ATOMIC_SEQ_CST);      \
       __atomic_load_n(&arrived, __ATOMIC_SEQ_CST) < (count);) \
  continue

// NOLINTNEXTLINE(misc-no-recursion): that is what it is for.
void descend(int depth) {
  const std::vector<float> own(4, static_cast<float>(depth));
  if (depth < 2) descend(depth + 1);
  stop_here("unwinding");
  keep(own);
}

void layer(const std::vector<float>& input, std::vector<float>& sums) {
  const std::vector<float> copy = input;
  sums[0] += copy[0];
  stop_here("layer");
  keep(copy);
}

void work(float fill) {
  const std::vector<float> own(4, fill);
  WAIT_FOR(2);
  if (fill == 1) {
    stop_here("both");
  }
  WAIT_FOR(4);
  keep(own);
}

}  // namespace

int main() {
  descend(0);
  const std::vector<std::vector<float>> inputs{{1, 2}, {3, 4}};
  std::vector<float> sums(2);
  for (const std::vector<float>& input : inputs) layer(input, sums);
  std::thread other(work, 2.F);
  work(1);
  other.join();

  std::vector<float> growing(4000);
  std::iota(growing.begin(), growing.end(), 0.F);
  stop_here("first");
  const std::vector<float> later(3, 7);
  for (int step = 0; step < 2; ++step) {
    stop_here("loop");
    growing.resize(growing.size() * 2, -1);
  }
  keep(later, growing);
  pause();
}
