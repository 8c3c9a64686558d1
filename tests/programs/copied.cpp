// Pointers into the memory of stand_in_driver.cpp. Its status tells whether a copy has left any trace.
#include <sys/mman.h>

#include <cerrno>
#include <csignal>
#include <fstream>
#include <thread>

#include "oracle.h"

extern "C" {
float* stand_in_allocate(std::size_t count);
void stand_in_launch(float* device, long count, float (*value_at)(long));
void stand_in_read(void* to, float* device, long count);
bool stand_in_capture(bool begins);
bool stand_in_is_untouched();
}

constexpr long kLargeCount = 20 << 20;
float* small;
float* large;
volatile std::sig_atomic_t signal_count = 0;

namespace {

float later_sample(long position) { return sample(position + 1); }

long writable_code_bytes() {
  std::ifstream maps("/proc/self/maps");
  long bytes = 0;
  for (std::string line; std::getline(maps, line);) {
    if (line.find(" rwxp ") == std::string::npos) continue;
    bytes += std::stol(line.substr(line.find('-') + 1), nullptr, 16) - std::stol(line, nullptr, 16);
  }
  return bytes;
}

void inner(double kept) {
  stop_here("main");
  keep(kept);
}

}  // namespace

int main() {
  small = stand_in_allocate(24);
  large = stand_in_allocate(kLargeCount);
  const auto* const guarded =
      static_cast<float*>(mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  const float on_host[24] = {};
  stand_in_launch(small, 24, sample);
  stand_in_launch(large, kLargeCount, sample);
  errno = ENOTTY;
  inner(0.5);
  // LLDB keeps a page of its own.
  bool is_untouched = errno == ENOTTY && stand_in_is_untouched() && writable_code_bytes() < 1 << 20;

  stand_in_launch(small, 24, later_sample);
  for (int round = 0; round < 2; ++round) {
    stop_here("loop");
  }
  std::vector<float> copy(24);
  stand_in_read(copy.data(), small, 24);
  expect_items("small --shape 2,3,4", "float32", {2, 3, 4}, copy.data());

  stand_in_capture(true);
  stop_here("capture");
  is_untouched = stand_in_capture(false) && is_untouched;

  std::ignore = std::signal(SIGUSR1, [](int) { signal_count = signal_count + 1; });
  std::thread([] { std::ignore = std::raise(SIGUSR1); }).join();
  stand_in_launch(small, 24, sample);
  errno = ENOTTY;
  stop_here("failures");
  keep(guarded, on_host);
  return is_untouched && signal_count == 1 && errno == ENOTTY && stand_in_is_untouched() ? 0 : 1;
}
