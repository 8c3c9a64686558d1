#include "core/base/cancellation.h"

#include <utility>

namespace tensorloupe {
namespace {

CancellationScope*& innermost() {
  thread_local CancellationScope* scope = nullptr;
  return scope;
}

}  // namespace

CancellationScope::CancellationScope(CancellationSource& source)
    : source_(source), outer_(std::exchange(innermost(), this)) {}

CancellationScope::~CancellationScope() { innermost() = outer_; }

void poll_cancellation() {
  CancellationScope* const scope = innermost();
  if (scope == nullptr) return;
  const auto now = std::chrono::steady_clock::now();
  if (now - scope->last_poll_ < kPollInterval) return;
  scope->last_poll_ = now;
  if (scope->source_.interrupted()) throw Cancelled();
}

}  // namespace tensorloupe
