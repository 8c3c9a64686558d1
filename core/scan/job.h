#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <thread>

#include "core/host/console.h"
#include "core/scan/block_reader.h"

namespace tensorloupe {

// Runs the passes of one command over tensors: threads, progress after a second, and Ctrl-C.
class Job {
 public:
  // `threads` is an upper bound, and 0 means one for each CPU. With no console, nothing is shown or polled.
  Job(Console* console, std::int64_t threads);
  ~Job();
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  using Task = std::function<void(std::int64_t number, BlockReader& reader)>;

  // Runs tasks 0 to `count` - 1, on several threads if the view's memory allows. Together they read
  // `element_count` elements. The first error stops the rest, and is thrown from here.
  void run(const TensorView& view, std::int64_t count, std::int64_t element_count, const Task& task);

  // Hands a walk's blocks to `visit` in order, on this thread, until it returns false.
  void each_block(const TensorView& view, const Walk& walk,
                  const std::function<bool(std::span<const std::byte> elements, BlockReader& reader)>& visit);

 private:
  using Clock = std::chrono::steady_clock;

  // Called before each block is read, from any thread. Throws if the job must stop.
  void checkpoint(std::int64_t element_count);

  Console* console_;
  std::int64_t threads_;
  std::thread::id owner_ = std::this_thread::get_id();
  Clock::time_point start_ = Clock::now();
  Clock::time_point last_poll_ = start_;
  std::string progress_;
  std::int64_t pass_ = 0;
  std::int64_t total_ = 0;
  std::atomic<std::int64_t> done_ = 0;
  std::atomic<bool> stopping_ = false;
};

}  // namespace tensorloupe
