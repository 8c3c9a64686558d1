#include "core/agent/hooks.h"

#include <algorithm>
#include <ranges>

#include "core/hunt/engines/finders.h"

namespace tensorloupe::agent {
namespace {

constexpr std::int64_t kMostStubBytes = 96;

// ThreadSanitizer keeps no record for code.
[[gnu::no_sanitize("thread")]] void overwrite(Address code, std::string_view bytes) {
  volatile char* next = pointer_to<char>(code);
  for (const char byte : bytes) *next++ = byte;
}

Address start_of(const Hook& hook) { return hook.site.code.begin; }

// From the first of their jumps to the end of the last. There is one at least.
Range patched_by(const auto& hooks) {
  const auto [first, last] = std::ranges::minmax(hooks | std::views::transform(start_of));
  return {first, static_cast<std::int64_t>(last.value - first.value) + kJumpBytes};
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
      stubs_.add("\x49\xbb");  // movabs r11
      stubs_.add_number(reinterpret_cast<std::uintptr_t>(&hook));
      stubs_.add({"\xff\x25\0\0\0\0", 6});  // jmp [rip]
      stubs_.add_number(entry);
      hook.original = stubs_.next();
      stubs_.add_start_of(hook.site.code);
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

// A debugger's breakpoint may have taken the first byte.
bool ModuleHooks::are_in_place() const {
  return hooks_.empty() || std::string_view(pointer_to<char>(hooks_.front().site.code.begin), kJumpBytes)
                               .ends_with(hooks_.front().patch.substr(1));
}

}  // namespace tensorloupe::agent
