// Two threads, of which the one that does not crash holds a NaN.
#include <atomic>
#include <cstdlib>
#include <thread>
#include <vector>

#include "oracle.h"

namespace {

std::atomic<bool> is_ready = false;

void work(float value) {
  const std::vector<float> scores{1, value, 3};
  is_ready = true;
  std::this_thread::sleep_for(std::chrono::minutes(1));
  keep(scores);
}

}  // namespace

int main(int /*count*/, char** arguments) {
  const std::vector<double> weights{4, 5};
  std::thread(work, std::strtof(arguments[1], nullptr)).detach();
  while (!is_ready) std::this_thread::yield();
  keep(weights);
  std::abort();
}
