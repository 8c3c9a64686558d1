#include "core/host/interrupt.h"

#include <utility>

namespace tensorloupe {
namespace {

Interruptible*& innermost() {
  thread_local Interruptible* scope = nullptr;
  return scope;
}

}  // namespace

Interruptible::Interruptible(Console& console)
    : console_(console), outer_(std::exchange(innermost(), this)) {}

Interruptible::~Interruptible() { innermost() = outer_; }

void poll_interrupt() {
  Interruptible* const scope = innermost();
  if (scope == nullptr) return;
  const auto now = std::chrono::steady_clock::now();
  if (now - scope->last_poll_ < kPollInterval) return;
  scope->last_poll_ = now;
  if (scope->console_.interrupted()) throw interruption();
}

}  // namespace tensorloupe
