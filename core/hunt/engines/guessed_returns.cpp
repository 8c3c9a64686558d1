#include "core/hunt/engines/guessed_returns.h"

#include <algorithm>
#include <array>

#include "core/hunt/engines/stop.h"
#include "core/target/loaded_code.h"

namespace tensorloupe::hunt {
namespace {

constexpr std::int64_t kMostWords = 1 << 17;
constexpr std::size_t kMostGuesses = 256;

bool follows_call(Address address, Memory& memory) {
  std::array<std::uint8_t, 7> code{};
  if (memory.read(address + -std::ssize(code), std::as_writable_bytes(std::span(code)))) return false;
  const auto is_indirect = [&](int length) {
    return code.end()[-length] == 0xff && (code.end()[1 - length] & 0x38) == 0x10;
  };
  return code.end()[-5] == 0xe8 || std::ranges::any_of(std::array{2, 3, 4, 6, 7}, is_indirect);
}

// A page at a time, since LLDB gives nothing of a read that passes the end of the stack.
std::vector<Address> stack_from(Address start, Memory& memory) {
  constexpr std::uint64_t kPage = 4096;
  std::vector<Address> words;
  while (std::ssize(words) < kMostWords) {
    const Address next = start + (std::ssize(words) * kWord);
    std::vector<Address> more((kPage - (next.value % kPage)) / kWord);
    if (more.empty() || memory.read(next, std::as_writable_bytes(std::span(more)))) break;
    words.insert(words.end(), more.begin(), more.end());
  }
  return words;
}

}  // namespace

bool is_cut_short(const std::vector<StackFrame>& frames) {
  return std::ssize(frames) < kLongestBacktrace &&
         std::ranges::none_of(
             frames,
             [](const StackFrame& frame) {
               return frame.function == "main" || is_in(frame, {"libc.", "libc-", "libpthread", "ld-"});
             });
}

std::vector<Calls::Awaited> GuessedReturns::above(const StackFrame& top, Memory& memory, Process& process) {
  const std::vector<Module> modules = process.modules();
  const auto module = std::ranges::find_if(modules, [&](const Module& one) {
    std::error_code ignored;
    return std::filesystem::equivalent(one.path, top.module, ignored);
  });
  if (module == modules.end()) return {};
  Range& text = texts_[module->id];
  if (text.size == 0)
    attempt([&] {
      text = LoadedCode(module->path, memory, [&] { return process.text_address(*module); }).text();
    });

  const std::vector<Address> words = stack_from(top.stack_pointer, memory);
  std::vector<Calls::Awaited> guesses;
  for (std::int64_t i = 0; i < std::ssize(words) && guesses.size() < kMostGuesses; ++i) {
    if (text.contains({words[i], 1}) && follows_call(words[i], memory))
      guesses.push_back({.slot = top.stack_pointer + (i * kWord),
                         .return_address = words[i],
                         .unmasks = true,
                         .is_guess = true});
  }
  return guesses;
}

}  // namespace tensorloupe::hunt
