#include "core/agent/workspace.h"

#include <sys/mman.h>

#include <clocale>
#include <exception>
#include <new>

#include "core/base/signals.h"

namespace tensorloupe::agent {
namespace {

constexpr std::size_t kStackBytes = 8 << 20;

const FunctionRef<void()>* current_work;

void run_quietly() {
  const QuietFloats quiet(false);
  (*current_work)();
}

// Our C library has not seen the thread start. The loader makes its variables at their first use, with the
// program's malloc, and that must not happen under our lock.
void meet_thread() {
  [[maybe_unused]] static thread_local volatile int own_variable;
  own_variable = std::uncaught_exceptions();
  uselocale(LC_GLOBAL_LOCALE);
}

}  // namespace

Workspace::Workspace()
    : stack_(mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
                  -1, 0)) {
  if (stack_ == MAP_FAILED) throw std::bad_alloc();
  mprotect(stack_, 1, PROT_NONE);
  getcontext(&inside_);
  sigfillset(&inside_.uc_sigmask);
  inside_.uc_stack = {stack_, 0, kStackBytes};
  inside_.uc_link = &outside_;
}

void Workspace::lock(ThreadState& thread) {
  thread.is_inside = true;
  if (!std::exchange(thread.is_known, true)) meet_thread();
  mutex_.lock();
}

void Workspace::unlock(ThreadState& thread) {
  mutex_.unlock();
  thread.is_inside = false;
}

void Workspace::run(ThreadState& thread, FunctionRef<void()> work) {
  const SignalsBlocked blocked;
  int cancels = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancels);
  lock(thread);
  current_work = &work;
  makecontext(&inside_, run_quietly, 0);
  swapcontext(&outside_, &inside_);
  unlock(thread);
  pthread_setcancelstate(cancels, nullptr);
}

}  // namespace tensorloupe::agent
