#include "core/scan/engine/job.h"

#include <fmt/core.h>

#include <algorithm>
#include <future>
#include <system_error>
#include <utility>

#include "core/base/cancellation.h"
#include "core/base/signals.h"
#include "core/target/local_process.h"

namespace tensorloupe {
namespace {

using namespace std::chrono_literals;

// Memory bandwidth runs out before this many threads do.
constexpr std::int64_t kDefaultThreadLimit = 16;

// Hours of work. Only a view that repeats its elements has more.
constexpr std::int64_t kMaxPassLength = std::int64_t{1} << 46;

// For the loops that run long between two blocks.
class StopFlag final : public CancellationSource {
 public:
  explicit StopFlag(const std::atomic<bool>& is_set) : is_set_(is_set) {}
  bool interrupted() override { return is_set_; }

 private:
  const std::atomic<bool>& is_set_;
};

// As many bytes as a scan would take that long for.
std::int64_t effort(const TensorView& view, std::int64_t element_count) {
  const double steps = std::min(steps_to_read(view, static_cast<double>(element_count)), 0x1p50);
  return static_cast<std::int64_t>(steps) * view.dtype().byte_size;
}

void prepare(const TensorView& view, std::int64_t element_count, Job& job) {
  require_affordable(view, element_count);
  if (const ComputedMemory* const computed = computed_memory(view))
    computed->prepare(static_cast<double>(element_count), job);
}

std::vector<std::future<void>> start_threads(std::int64_t count, const std::function<void()>& work) {
  std::vector<std::future<void>> threads;
  if (count <= 0) return threads;
  threads.reserve(count);
  const SignalsBlocked blocked;
  try {
    while (std::ssize(threads) < count) threads.push_back(std::async(std::launch::async, work));
  } catch (const std::system_error&) {
    return threads;  // Those that did start share the work.
  }
  return threads;
}

}  // namespace

Job::Job(Console* console, std::int64_t threads) : console_(console), threads_(threads) {}

Job::~Job() {
  if (!progress_.empty()) console_->show_progress("\r" + std::string(progress_.size(), ' ') + "\r");
}

void Job::checkpoint(std::int64_t amount) {
  if (stopping_) throw Cancelled();
  const std::int64_t done = done_.fetch_add(amount);
  if ((console_ == nullptr && !watch_) || std::this_thread::get_id() != owner_) return;
  if (watch_)
    watch_(static_cast<double>(done + amount) / static_cast<double>(std::max<std::int64_t>(total_, 1)));
  if (console_ == nullptr) return;

  const Clock::time_point now = Clock::now();
  if (now - last_poll_ < kPollInterval) return;
  last_poll_ = now;
  if (console_->interrupted()) throw Cancelled();
  if (now - start_ < 1s) return;
  std::string text = progress_text(done);
  if (text == progress_) return;
  progress_ = std::move(text);
  console_->show_progress("\r" + progress_);
}

std::string Job::progress_text(std::int64_t done) {
  constexpr std::size_t kBarWidth = 20;
  double share = static_cast<double>(done) / static_cast<double>(std::max({total_, done, std::int64_t{1}}));
  // An item's second pass does not move the bar back.
  if (batch_) {
    share = batch_->shown =
        std::clamp((batch_->before_item + (batch_->item * share)) / batch_->total, batch_->shown, 1.0);
  }
  return fmt::format("scanning{}: {:3.0f}% (Ctrl-C stops) [{:.<{}}]",
                     batch_ ? "" : fmt::format(", pass {}", pass_), 100 * share,
                     std::string(static_cast<std::size_t>(share * kBarWidth), '#'), kBarWidth);
}

void Job::begin_batch(std::int64_t total) { batch_ = {std::max(static_cast<double>(total), 1.0)}; }

void Job::begin_item(std::int64_t size) {
  if (batch_) batch_->before_item += std::exchange(batch_->item, static_cast<double>(size));
  done_ = 0;
  checkpoint(0);
}

void Job::begin_pass(std::int64_t total) {
  if (total > kMaxPassLength) {
    throw Error(ErrorKind::Limit,
                fmt::format("that would go through {} elements one by one, over the limit of 2^46", total),
                "slice the tensor");
  }
  ++pass_;
  total_ = total;
  done_ = 0;
  stopping_ = false;
}

BlockReader Job::reader_for(const TensorView& view) {
  return {view, [this](std::int64_t elements) { checkpoint(elements); }};
}

void Job::share(bool is_concurrent, std::int64_t count, std::int64_t bytes, const Work& work) {
  std::atomic<std::int64_t> next = 0;
  std::exception_ptr failure;
  const auto guarded = [&](const auto& part) {
    try {
      part();
    } catch (...) {
      if (!stopping_.exchange(true)) failure = std::current_exception();
    }
  };

  // Starting a thread costs about as much as scanning a block.
  std::int64_t threads = is_concurrent ? std::min(count, bytes / (4 * kBlockBytes)) : 1;
  if (threads > 1)
    threads = std::min(threads, threads_ > 0 ? threads_ : std::min(usable_cpu_count(), kDefaultThreadLimit));
  const auto helpers = start_threads(threads - 1, [&] {
    StopFlag flag(stopping_);
    const CancellationScope cancellation(flag);
    guarded([&] { work(next); });
  });
  guarded([&] {
    work(next);
    // A helper may have the last task, and only this thread can notice Ctrl-C.
    for (const auto& helper : helpers) {
      while (helper.wait_for(kPollInterval) == std::future_status::timeout) checkpoint(0);
    }
  });
  for (const auto& helper : helpers) helper.wait();
  stopping_ = false;
  if (failure) std::rethrow_exception(failure);
}

void Job::run(const TensorView& view, std::int64_t count, std::int64_t element_count, const Task& task) {
  prepare(view, element_count, *this);
  begin_pass(element_count);
  share(view.memory()->concurrent(), count, effort(view, element_count), [&](auto& next) {
    BlockReader reader = reader_for(view);
    for (std::int64_t number = next++; number < count; number = next++) task(number, reader);
  });
}

void Job::run(const TensorView& left, const TensorView& right, std::int64_t count, std::int64_t element_count,
              const PairTask& task) {
  prepare(left, element_count, *this);
  prepare(right, element_count, *this);
  begin_pass(element_count);
  const bool is_concurrent = left.memory()->concurrent() && right.memory()->concurrent();
  share(is_concurrent, count, std::max(effort(left, element_count), effort(right, element_count)),
        [&](auto& next) {
          BlockReader left_reader = reader_for(left);
          BlockReader right_reader(right, [](std::int64_t) {});
          for (std::int64_t number = next++; number < count; number = next++)
            task(number, left_reader, right_reader);
        });
}

void Job::each_block(const TensorView& view, const Walk& walk,
                     const std::function<bool(std::span<const std::byte>, BlockReader&)>& visit) {
  run(view, 1, walk.element_count(), [&](std::int64_t, BlockReader& reader) {
    for (std::int64_t number = 0; number < walk.block_count(); ++number) {
      if (!visit(reader.read(walk.block(number)), reader)) return;
    }
  });
}

}  // namespace tensorloupe
