#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <thread>

#include "core/host/console.h"
#include "core/scan/engine/block_reader.h"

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

  // The same over two views at once, with a reader for each.
  using PairTask = std::function<void(std::int64_t number, BlockReader& left, BlockReader& right)>;
  void run(const TensorView& left, const TensorView& right, std::int64_t count, std::int64_t element_count,
           const PairTask& task);

  // Hands a walk's blocks to `visit` in order, on this thread, until it returns false.
  void each_block(const TensorView& view, const Walk& walk,
                  const std::function<bool(std::span<const std::byte> elements, BlockReader& reader)>& visit);

  // The same for all the chunks in C order, as `BlockReader::each_chunk` gives them.
  void each_chunk(const TensorView& view, const auto& visit) {
    each_block(view, Walk::in_c_order(view), [&](std::span<const std::byte> elements, BlockReader& reader) {
      reader.each_chunk(elements, [&](auto values, std::int64_t) { visit(values); });
      return true;
    });
  }

  // For work of another kind: announces how much there is, and then each part before it is done.
  // `checkpoint` may be called from any thread, and throws if the job must stop.
  void begin_pass(std::int64_t total);
  void checkpoint(std::int64_t amount);

  // Calls `watch` before each block that this thread reads, with the share of the pass that is begun. It may
  // throw, which stops the job.
  void set_watch(std::function<void(double share)> watch) { watch_ = std::move(watch); }

  // For many tensors under one progress bar: the size of all, and then of each before its passes.
  void begin_batch(std::int64_t total);
  void begin_item(std::int64_t size);

  BlockReader reader_for(const TensorView& view);

 private:
  using Clock = std::chrono::steady_clock;

  // Runs `work` on as many threads as are worthwhile. Each takes the numbers of its tasks from `next`.
  using Work = std::function<void(std::atomic<std::int64_t>& next)>;
  void share(bool is_concurrent, std::int64_t count, std::int64_t bytes, const Work& work);

  std::string progress_text(std::int64_t done);

  struct Batch {
    double total;
    double before_item = 0;
    double item = 0;
    double shown = 0;
  };

  Console* console_;
  std::function<void(double)> watch_;
  std::optional<Batch> batch_;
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
