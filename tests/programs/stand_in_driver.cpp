// The functions of CUDA's driver and of HIP that a copy uses, for a machine with no GPU. STAND_IN=hip chooses
// HIP. The host may not read an allocation; a thread of the driver's does all the work, and runs a kernel
// only when it is waited for. With ANY_ADDRESS, host memory passes for the device's too.
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <functional>
#include <future>
#include <map>
#include <mutex>
#include <stdexcept>
#include <thread>
#include <utility>
#include <vector>

// Tests read these, and set the first.
enum Failure : std::uint8_t { None, Crash, Abort, Throw, Hang, Code, SignalElsewhere };
int failure = None;
long copied_bytes = 0;
long copy_count = 0;

namespace {

struct Allocation {
  std::size_t size;
  char* bytes;
};
std::map<char*, Allocation, std::greater<>> allocations;
std::vector<std::function<void()>> kernels;
thread_local std::vector<void*> contexts;
thread_local int hip_device = 0;
thread_local int hip_error = 0;
bool is_capturing = false;
void* capturing_stream = nullptr;  // Null for one that the null stream waits for.
bool is_capture_broken = false;
std::mutex driver_lock;
int the_context = 0;

bool is_hip() { return std::getenv("STAND_IN") != nullptr; }

void on_own_thread(const std::function<void()>& work) {
  struct Queue {
    std::mutex mutex;
    std::condition_variable changed;
    std::deque<std::packaged_task<void()>> tasks;
  };
  static Queue* const queue = [] {
    auto* const made = new Queue;
    std::thread([made] {
      for (std::unique_lock lock(made->mutex);; made->tasks.pop_front()) {
        made->changed.wait(lock, [&] { return !made->tasks.empty(); });
        made->tasks.front()();
      }
    }).detach();
    return made;
  }();
  std::unique_lock lock(queue->mutex);
  const std::future<void> done = queue->tasks.emplace_back(work).get_future();
  lock.unlock();
  queue->changed.notify_one();
  done.wait();
}

std::pair<char*, Allocation> allocation_at(char* address) {
  const auto found = allocations.lower_bound(address);
  if (found != allocations.end() && address < found->first + found->second.size) return *found;
  if (std::getenv("ANY_ADDRESS") != nullptr) return {address, {1 << 20, address}};
  return {};
}

int synchronize() {
  is_capture_broken = is_capture_broken || is_capturing;
  if (is_capturing) return 900;
  on_own_thread([] {
    for (const auto& kernel : std::exchange(kernels, {})) kernel();
  });
  return 0;
}

int copy_to_host(void* to, char* from, std::size_t size) {
  if (failure == Crash) *static_cast<volatile char*>(from) = 0;
  if (failure == Abort) std::abort();
  if (failure == SignalElsewhere) on_own_thread([] { std::ignore = std::raise(SIGINT); });
  while (failure == Hang || failure == SignalElsewhere) {
    if (const char* const path = std::getenv("HANGING")) std::ignore = unlink(path);
    pause();
  }
  const std::scoped_lock lock(driver_lock);
  if (failure == Throw) throw std::runtime_error("the device fell off the bus\nand more");
  const auto found = allocation_at(from);
  if (failure == Code || from + size > found.first + found.second.size) return 700;
  on_own_thread([&] { std::memcpy(to, found.second.bytes + (from - found.first), size); });
  copied_bytes += static_cast<long>(size);
  ++copy_count;
  errno = EAGAIN;
  return 0;
}

}  // namespace

extern "C" {

float* stand_in_allocate(std::size_t count) {
  const auto map = [&](int access) {
    return static_cast<char*>(mmap(nullptr, count * 4, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  };
  on_own_thread([] {});
  const Allocation allocation{count * 4, map(PROT_READ | PROT_WRITE)};
  return reinterpret_cast<float*>(allocations.emplace(map(PROT_NONE), allocation).first->first);
}

void stand_in_launch(float* device, long count, float (*value_at)(long)) {
  auto* const values = reinterpret_cast<float*>(allocation_at(reinterpret_cast<char*>(device)).second.bytes);
  kernels.emplace_back([=] {
    for (long i = 0; i < count; ++i) values[i] = value_at(i);
  });
}

void stand_in_read(void* to, float* device, long count) {
  synchronize();
  copy_to_host(to, reinterpret_cast<char*>(device), count * 4);
}

// Returns whether the last capture is whole.
bool stand_in_capture(bool begins, void* stream) {
  is_capturing = begins;
  capturing_stream = stream;
  return !std::exchange(is_capture_broken, false);
}

bool stand_in_is_untouched() { return contexts.empty() && hip_device == 0 && hip_error == 0; }

int cuPointerGetAttributes(unsigned count, const int* names, void** places, char* address) {
  if (is_hip()) return 3;
  const auto [start, allocation] = allocation_at(address);
  for (unsigned i = 0; i < count && start != nullptr; ++i) {
    if (names[i] == 1) *static_cast<void**>(places[i]) = &the_context;
    if (names[i] == 11) *static_cast<void**>(places[i]) = start;
    if (names[i] == 12) *static_cast<std::size_t*>(places[i]) = allocation.size;
  }
  return 0;
}
int cuCtxPushCurrent_v2(void* context) { return contexts.push_back(context), 0; }
int cuCtxPopCurrent_v2(void** /*context*/) { return contexts.pop_back(), 0; }
int cuCtxSetCurrent(void* context) { return contexts.back() = context, 0; }
int cuCtxSynchronize() { return contexts.back() == &the_context ? synchronize() : 201; }
int cuStreamIsCapturing(void* stream, int* status) {
  const bool is_it = is_capturing && stream == capturing_stream;
  *status = is_it && stream != nullptr ? 1 : 0;
  return is_it && stream == nullptr ? 906 : 0;
}
int cuMemcpyDtoH_v2(void* to, char* from, std::size_t size) { return copy_to_host(to, from, size); }

int hipMemGetAddressRange(char** start, std::size_t* size, char* address) {
  const auto found = allocation_at(address);
  *start = found.first;
  *size = found.second.size;
  return hip_error = is_hip() && *start != nullptr ? 0 : 500;
}
int hipPointerGetAttribute(int* value, int name, void* /*address*/) { return *value = 1, name == 9 ? 0 : 1; }
int hipPeekAtLastError() { return hip_error; }
int hipGetLastError() { return std::exchange(hip_error, 0); }
int hipGetDevice(int* device) { return *device = hip_device, 0; }
int hipSetDevice(int device) { return hip_device = device, 0; }
int hipDeviceSynchronize() { return hip_device == 1 ? synchronize() : 0; }
int hipStreamIsCapturing(void* stream, int* status) { return cuStreamIsCapturing(stream, status); }
int hipMemcpyDtoH(void* to, char* from, std::size_t size) { return hip_error = copy_to_host(to, from, size); }
}
