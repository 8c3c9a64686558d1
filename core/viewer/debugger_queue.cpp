#include "core/viewer/debugger_queue.h"

#include <fcntl.h>
#include <unistd.h>

#include <system_error>

#include "core/base/cancellation.h"

namespace tensorloupe::viewer {
namespace {

thread_local const TaskContext* running_task_context = nullptr;

}  // namespace

DebuggerQueue::DebuggerQueue() {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0)
    throw Error(ErrorKind::Limit, "cannot make a pipe: " + std::generic_category().message(errno),
                "raise ulimit -n");
  wakeup_reader_ = Descriptor(ends[0]);
  wakeup_writer_ = Descriptor(ends[1]);
  for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
  fcntl(wakeup_writer_.number(), F_SETFL, O_NONBLOCK);
}

// Only the tasks that wait already, so that the debugger gets its turn in between.
void DebuggerQueue::run_pending(const TaskContext& context) {
  std::unique_lock lock(mutex_);
  for (std::size_t left = pending_.size(); left > 0 && !pending_.empty(); --left) {
    Task& task = *pending_.front();
    pending_.pop_front();
    task.has_started = true;
    lock.unlock();
    running_task_context = &context;
    try {
      task.work(context);
    } catch (...) {
      task.failure = std::current_exception();
    }
    running_task_context = nullptr;
    lock.lock();
    task.is_done = true;
    finished_.notify_all();
  }
}

bool DebuggerQueue::run(const Work& work, std::optional<std::chrono::milliseconds> timeout) {
  if (running_task_context != nullptr) {
    work(*running_task_context);
    return true;
  }
  const auto start = std::chrono::steady_clock::now();
  Task task{work};
  std::unique_lock lock(mutex_);
  pending_.push_back(&task);
  try {
    while (!task.has_started && (!timeout || std::chrono::steady_clock::now() - start < timeout)) {
      poll_cancellation();
      std::ignore = write(wakeup_writer_.number(), "", 1);  // A full pipe wakes its reader too.
      finished_.wait_for(lock, kPollInterval, [&] { return task.is_done; });
    }
  } catch (...) {
    std::erase(pending_, &task);
    throw;
  }
  if (std::erase(pending_, &task) != 0) return false;
  finished_.wait(lock, [&] { return task.is_done; });
  if (task.failure) std::rethrow_exception(task.failure);
  return true;
}

void DebuggerQueue::run_in(const Generation& generation, const Work& work) {
  run([&](const TaskContext& context) {
    if (context.generation != generation) throw Cancelled();
    work(context);
  });
}

}  // namespace tensorloupe::viewer
