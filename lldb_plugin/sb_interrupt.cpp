#include "lldb_plugin/sb_interrupt.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <thread>
#include <tuple>

namespace tensorloupe::lldb_plugin {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::milliseconds kLongestPause{200};

std::atomic<bool> is_pressed = false;
std::atomic<Clock::time_point> busy_until;
std::atomic<void (*)(int)> lldb_handler = nullptr;
std::array<int, 2> wake_up;  // A pipe, which a signal handler may use.

void on_interrupt(int number) {
  if (Clock::now() < busy_until.load()) {
    is_pressed = true;
    if (write(wake_up[1], "", 1) == 1) return;
  }
  lldb_handler.load()(number);
}

void pass_on_untaken_presses() {
  for (char byte = 0; read(wake_up[0], &byte, 1) != 0;) {
    while (is_pressed && Clock::now() < busy_until.load()) std::this_thread::sleep_for(kLongestPause / 20);
    if (take_interrupt()) lldb_handler.load()(SIGINT);
  }
}

}  // namespace

void listen_for_interrupts() {
  struct sigaction action{};
  sigaction(SIGINT, nullptr, &action);
  if (lldb_handler != nullptr || (action.sa_flags & SA_SIGINFO) != 0 || action.sa_handler == SIG_DFL ||
      action.sa_handler == SIG_IGN || pipe(wake_up.data()) != 0)
    return;
  for (const int end : wake_up) fcntl(end, F_SETFD, FD_CLOEXEC);
  lldb_handler = action.sa_handler;
  std::thread(pass_on_untaken_presses).detach();
  action.sa_handler = on_interrupt;
  sigaction(SIGINT, &action, nullptr);
}

void shield_server_of_shell_hunt() {
  sigset_t blocked;
  if (std::getenv("TENSORLOUPE_STOPS") == nullptr || pthread_sigmask(SIG_BLOCK, nullptr, &blocked) != 0)
    return;
  for (int number = 1; number < SIGSYS; ++number) {
    if (sigismember(&blocked, number) == 1) std::ignore = std::signal(number, SIG_IGN);
  }
}

void begin_hit() { busy_until = Clock::time_point::max(); }

void end_hit(bool stops) { busy_until = stops ? Clock::time_point() : Clock::now() + kLongestPause; }

bool take_interrupt() { return is_pressed.exchange(false); }

}  // namespace tensorloupe::lldb_plugin
