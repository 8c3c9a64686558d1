// The benchmark's limit: the time that it takes just to copy bytes. A debugger loads this as a library.
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <thread>
#include <vector>

// From process `pid` at `start`; or if that is 0, from the open `file`. Returns how many bytes it copied.
extern "C" long bare_copy(int pid, int file, long start, long size, int thread_count) {
  constexpr long kBlock = 256 << 10;
  constexpr long kTurn = 4 * kBlock;
  std::atomic<long> next = 0;
  std::atomic<long> copied = 0;
  const auto work = [&] {
    struct alignas(64) Block {
      char bytes[kBlock];
    };
    std::vector<Block> buffer(1);
    for (long first = next.fetch_add(kTurn); first < size; first = next.fetch_add(kTurn)) {
      for (long at = first; at < std::min(first + kTurn, size); at += kBlock) {
        const iovec ours{buffer.data(), static_cast<std::size_t>(std::min(kBlock, size - at))};
        // NOLINTNEXTLINE(performance-no-int-to-ptr): the system call takes the remote address as a pointer.
        const iovec theirs{reinterpret_cast<void*>(start + at), ours.iov_len};
        copied += pid != 0 ? process_vm_readv(pid, &ours, 1, &theirs, 1, 0)
                           : pread(file, ours.iov_base, ours.iov_len, start + at);
      }
    }
  };
  std::vector<std::thread> threads(thread_count - 1);
  for (std::thread& thread : threads) thread = std::thread(work);
  work();
  for (std::thread& thread : threads) thread.join();
  return copied;
}
