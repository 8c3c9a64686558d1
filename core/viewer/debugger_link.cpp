#include "core/viewer/debugger_link.h"

#include <fcntl.h>
#include <unistd.h>

#include <system_error>

#include "core/base/cancellation.h"

namespace tensorloupe::viewer {
namespace {

const Visit*& current_visit() {
  thread_local const Visit* visit = nullptr;
  return visit;
}

}  // namespace

DebuggerLink::DebuggerLink() {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0)
    throw Error(ErrorKind::Limit, "cannot make a pipe: " + std::generic_category().message(errno),
                "raise ulimit -n");
  bell_ = Descriptor(ends[0]);
  ringer_ = Descriptor(ends[1]);
  for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
  fcntl(ringer_.number(), F_SETFL, O_NONBLOCK);
}

// Only those that wait already, so that the debugger gets its turn in between.
void DebuggerLink::serve(const Visit& visit) {
  std::unique_lock lock(mutex_);
  for (std::size_t left = waiting_.size(); left > 0 && !waiting_.empty(); --left) {
    Errand& errand = *waiting_.front();
    waiting_.pop_front();
    errand.is_taken = true;
    lock.unlock();
    current_visit() = &visit;
    try {
      errand.work(visit);
    } catch (...) {
      errand.failure = std::current_exception();
    }
    current_visit() = nullptr;
    lock.lock();
    errand.is_done = true;
    finished_.notify_all();
  }
}

bool DebuggerLink::visit(const Work& work, std::optional<std::chrono::milliseconds> patience) {
  if (const Visit* const visit = current_visit()) {
    work(*visit);
    return true;
  }
  const auto start = std::chrono::steady_clock::now();
  Errand errand{work};
  std::unique_lock lock(mutex_);
  waiting_.push_back(&errand);
  try {
    while (!errand.is_taken && (!patience || std::chrono::steady_clock::now() - start < patience)) {
      poll_cancellation();
      std::ignore = write(ringer_.number(), "", 1);  // A full pipe has rung enough.
      finished_.wait_for(lock, kPollInterval, [&] { return errand.is_done; });
    }
  } catch (...) {
    std::erase(waiting_, &errand);
    throw;
  }
  if (std::erase(waiting_, &errand) != 0) return false;
  finished_.wait(lock, [&] { return errand.is_done; });
  if (errand.failure) std::rethrow_exception(errand.failure);
  return true;
}

}  // namespace tensorloupe::viewer
