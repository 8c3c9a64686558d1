#include "core/agent/hooks.h"

#include <algorithm>

#include "core/hunt/engines/finders.h"

namespace tensorloupe::agent {
namespace {

constexpr std::int64_t kMostStubBytes = 112;
constexpr std::int64_t kLongestJump = 12;

// ThreadSanitizer keeps no record for code.
[[gnu::no_sanitize("thread")]] void overwrite(Address code, std::string_view bytes) {
  volatile char* next = pointer_to<char>(code);
  for (const char byte : bytes) *next++ = byte;
}

Address start_of(const Hook& hook) { return hook.site.code.begin; }

// From the first of their jumps to just past the last. There is one at least.
Range patched_by(const auto& hooks) {
  const auto [first, last] = std::ranges::minmax_element(hooks, {}, start_of);
  const std::int64_t tail = std::min(last->site.code.size, kLongestJump + 1);
  return {start_of(*first), static_cast<std::int64_t>(start_of(*last).value - start_of(*first).value) + tail};
}

}  // namespace

ModuleHooks::ModuleHooks(Range module, std::vector<Hook> hooks, void (*entry)(), hunt::Judge& judge,
                         const std::string& path)
    : stubs_(module, patched_by(hooks), kMostStubBytes * std::ssize(hooks)) {
  // A linker may have folded two functions into one. The first site stays.
  std::ranges::stable_sort(hooks, {}, start_of);
  hooks.erase(std::ranges::unique(hooks, {}, start_of).begin(), hooks.end());
  for (Hook& given : hooks) {
    Hook& hook = hooks_.emplace_back(std::move(given));
    try {
      hook.patch = jump(start_of(hook), stubs_.next());
      const Range patch{start_of(hook), std::ssize(hook.patch)};
      if (!hook.site.code.contains(patch)) throw cannot_patch("it is too short");
      stubs_.add_entry(&hook, entry);
      hook.original = stubs_.next();
      stubs_.add_start_of(hook.site.code, patch);
    } catch (const Error& error) {
      const bool is_needed = hook.site.use != Site::Use::OnlyAgent;
      hooks_.pop_back();
      if (!is_needed) continue;
      are_all_placed_ = false;
      judge.add_blind_spot(hunt::unsearched_text("a function in " + path, error));
    }
  }
  stubs_.seal();
  if (hooks_.empty()) return;
  const WritableCode writable(patched_by(hooks_));
  for (const Hook& hook : hooks_) overwrite(start_of(hook), hook.patch);
}

// A debugger's breakpoint may have taken the start.
bool ModuleHooks::are_in_place() const {
  if (hooks_.empty()) return true;
  constexpr std::string_view kBreakpoint = breakpoint_of(kOwnCpu);
  const std::string& patch = hooks_.front().patch;
  const std::string_view code(pointer_to<char>(start_of(hooks_.front())), patch.size());
  return code == patch || code == std::string(kBreakpoint) + patch.substr(kBreakpoint.size());
}

}  // namespace tensorloupe::agent
