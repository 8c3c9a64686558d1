// For the viewer: variables of one name in several calls and threads, and others that appear or grow.
#include <unistd.h>

#include <atomic>
#include <numeric>
#include <thread>

#include "oracle.h"

namespace {

std::atomic<int> waiting = 0;

// NOLINTNEXTLINE(misc-no-recursion): that is what it is for.
void descend(int depth) {
  const std::vector<float> own(4, static_cast<float>(depth));
  if (depth < 2) descend(depth + 1);
  stop_here("unwinding");
  keep(own);
}

void layer(const std::vector<float>& input) {
  stop_here("layer");
  keep(input);
}

void work(float fill) {
  const std::vector<float> own(4, fill);
  for (++waiting; waiting < 2;) continue;
  if (fill == 1) stop_here("both");
  for (++waiting; waiting < 4;) continue;
  keep(own);
}

}  // namespace

int main() {
  descend(0);
  const std::vector<std::vector<float>> inputs{{1, 2}, {3, 4}};
  for (const std::vector<float>& input : inputs) layer(input);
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
