#include "core/hunt/engines/guessed_returns.h"

#include <algorithm>
#include <array>

#include "core/hunt/engines/instruction.h"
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

}  // namespace

bool is_cut_short(const std::vector<StackFrame>& frames) {
  return std::ssize(frames) < kLongestBacktrace &&
         std::ranges::none_of(
             frames,
             [](const StackFrame& frame) {
               return frame.function == "main" || is_in(frame, {"libc.", "libc-", "libpthread", "ld-"});
             });
}

std::vector<AwaitedCall> GuessedReturns::above(const StackFrame& top, Memory& memory, Process& process) {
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

  std::vector<Address> words(kMostWords);
  words.resize(read_available(memory, top.stack_pointer, std::as_writable_bytes(std::span(words))) / kWord);
  std::vector<AwaitedCall> guesses;
  for (std::int64_t i = 0; i < std::ssize(words) && guesses.size() < kMostGuesses; ++i) {
    if (text.contains({words[i], 1}) && follows_call(words[i], memory))
      guesses.push_back({.returns_to = ReturnPoint::pushed_at(top.stack_pointer + (i * kWord), words[i]),
                         .unmasks = true,
                         .is_guess = true});
  }
  return guesses;
}

}  // namespace tensorloupe::hunt
