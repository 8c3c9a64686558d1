// Pointers into the memory of stand_in_driver.cpp. Its status tells whether a copy has left any trace.
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <fstream>
#include <thread>

#include "oracle.h"

struct CUstream_st;
struct ihipStream_t;

extern "C" {
float* stand_in_allocate(std::size_t count);
void stand_in_launch(float* device, long count, float (*value_at)(long));
void stand_in_read(void* to, float* device, long count);
bool stand_in_capture(bool begins, void* stream);
bool stand_in_is_untouched();
}

constexpr long kLargeCount = 20 << 20;
float* small;
float* large;
volatile std::sig_atomic_t signal_count = 0;
volatile int may_write = 0;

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

// The debugger stops it inside the system call, and hides that signal. The byte comes after the stop.
bool reads_through_a_stop() {
  int ends[2];
  if (pipe(ends) != 0) return false;
  const std::string wait_channel = "/proc/self/task/" + std::to_string(gettid()) + "/syscall";
  std::jthread writer([&, reader = pthread_self()] {
    for (std::string number; number != "0";) std::ifstream(wait_channel) >> number;
    pthread_kill(reader, SIGINT);
    while (may_write == 0) usleep(1000);
    std::ignore = write(ends[1], "x", 1);
  });
  char byte = 0;
  return read(ends[0], &byte, 1) == 1 && byte == 'x';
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

  if (std::getenv("BLOCK") != nullptr) is_untouched = reads_through_a_stop() && is_untouched;

  stand_in_capture(true, nullptr);
  stop_here("capture");
  auto* const stream = reinterpret_cast<CUstream_st*>(copy.data());
  auto* const hip_stream = reinterpret_cast<ihipStream_t*>(stream);
  is_untouched = stand_in_capture(true, hip_stream) && is_untouched;
  stop_here("capture on a stream");
  is_untouched = stand_in_capture(false, nullptr) && is_untouched;

  std::ignore = std::signal(SIGUSR1, [](int) { signal_count = signal_count + 1; });
  std::thread([] { std::ignore = std::raise(SIGUSR1); }).join();
  stand_in_launch(small, 24, sample);
  errno = ENOTTY;
  stop_here("failures");
  keep(guarded, on_host);
  return is_untouched && signal_count == 1 && errno == ENOTTY && stand_in_is_untouched() ? 0 : 1;
}
