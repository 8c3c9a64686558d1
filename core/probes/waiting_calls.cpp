#include "core/probes/waiting_calls.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

namespace tensorloupe {
namespace {

bool slot_holds_return_address(const Call& call, Memory& memory) {
  const Address slot = call.caller_stack_pointer + -kWord;
  return !memory.probe_ends({slot, kWord}) && memory.read_unsigned(slot, kWord) == call.return_address.value;
}

// At the entry of longjmp on x86-64. The stack pointer is the seventh word of a jmp_buf. glibc scrambles it
// with a secret of the thread's, and musl does not.
std::optional<Address> stack_pointer_after_jump(Debugger& debugger, Memory& memory) {
  constexpr std::int64_t kSecretOffset = 0x30;
  constexpr int kRotation = 17;
  constexpr std::uint64_t kLargestStack = 1 << 30;
  const std::uint64_t now = debugger.read_register("sp").value_or(0);
  const Address buffer{debugger.read_register("rdi").value_or(0)};
  std::uint64_t stored = memory.read_unsigned(buffer + (6 * kWord), kWord);
  if (const auto thread = debugger.read_register("fs_base"); thread && stored - now > kLargestStack)
    stored = std::rotr(stored, kRotation) ^ memory.read_unsigned(Address{*thread} + kSecretOffset, kWord);
  return stored - now <= kLargestStack ? std::optional(Address{stored}) : std::nullopt;
}

}  // namespace

WaitingCalls::Image& WaitingCalls::image_of(const Program& program, Debugger& debugger) {
  if (const auto found = images_.find(program.run_id); found != images_.end()) return found->second;
  std::erase_if(images_, [](const auto& entry) { return entry.second.threads.empty(); });
  Image image{.is_x86_64 = debugger.read_register("rax").has_value()};
  if (const auto entry = debugger.find_function("__cxa_begin_catch")) image.exits[*entry] = Exit::Catch;
  for (const char* name : {"longjmp", "_longjmp", "siglongjmp", "__longjmp_chk"}) {
    if (const auto entry = image.is_x86_64 ? debugger.find_function(name) : std::nullopt)
      image.exits[*entry] = Exit::LongJump;
  }
  return images_[program.run_id] = std::move(image);
}

// A parent and its child may share a breakpoint.
bool WaitingCalls::is_awaited(Address address) const {
  return std::ranges::any_of(images_,
                             [&](const auto& entry) { return entry.second.returns.contains(address); });
}

bool WaitingCalls::has_other_thread(const Program& program) const {
  const auto found = images_.find(program.run_id);
  return found != images_.end() &&
         found->second.threads.size() > found->second.threads.count(program.thread_id);
}

std::vector<WaitingCalls::Waiting> WaitingCalls::end_from(Address stack_pointer, Image& image,
                                                          std::int64_t thread) {
  std::vector<Waiting> ended;
  std::vector<Waiting>& calls = image.threads[thread];
  for (; !calls.empty() && calls.back().call->call().caller_stack_pointer <= stack_pointer;
       calls.pop_back()) {
    const Address address = calls.back().call->call().return_address;
    if (--image.returns[address] == 0) image.returns.erase(address);
    --count_;
    ended.push_back(std::move(calls.back()));
  }
  if (calls.empty()) image.threads.erase(thread);
  return ended;
}

void WaitingCalls::release(const std::vector<Waiting>& ended, ProbeId probe, Debugger& debugger) const {
  for (const Waiting& waiting : ended) {
    if (const Address address = waiting.call->call().return_address; !is_awaited(address))
      debugger.breakpoints().remove_hidden(address, probe);
  }
}

void WaitingCalls::add(Waiting waiting, const Program& program, ProbeId probe, Context& context) {
  Image& image = image_of(program, context.debugger);
  const Call call = waiting.call->call();
  // Those at this depth or deeper have ended unseen, or by a tail call.
  release(end_from(call.caller_stack_pointer, image, program.thread_id), probe, context.debugger);
  if (count_ == kMost) {
    throw Error(ErrorKind::Limit, fmt::format("{} calls have not returned yet", kMost),
                "break on a line instead of --on-return");
  }
  Breakpoints& breakpoints = context.debugger.breakpoints();
  breakpoints.add_hidden(call.return_address, probe);
  if (!std::exchange(image.watches_exits, true)) {
    for (const auto& [address, exit] : image.exits) breakpoints.add_hidden(address, probe);
  }
  waiting.has_slot = image.is_x86_64 && slot_holds_return_address(call, *context.evaluator.memory());
  ++image.returns[call.return_address];
  ++count_;
  image.threads[program.thread_id].push_back(std::move(waiting));
}

// A return address may be reached by other calls, by other threads, and by a jump.
std::optional<WaitingCalls::Waiting> WaitingCalls::arrive(const Program& program, ProbeId probe,
                                                          Context& context) {
  Debugger& debugger = context.debugger;
  Memory& memory = *context.evaluator.memory();
  Image& image = image_of(program, debugger);
  const Address place{debugger.read_register("pc").value_or(0)};

  if (const auto exit = image.exits.find(place); exit != image.exits.end()) {
    if (count_ == 0) {
      for (const auto& [address, kind] : image.exits) debugger.breakpoints().remove_hidden(address, probe);
      for (auto& [run_id, other] : images_) other.watches_exits = false;
    } else if (image.threads.contains(program.thread_id)) {
      const std::optional<Address> landing = exit->second == Exit::Catch
                                                 ? debugger.current_call().caller_stack_pointer
                                                 : stack_pointer_after_jump(debugger, memory);
      if (landing) release(end_from(*landing, image, program.thread_id), probe, debugger);
    }
    return std::nullopt;
  }

  const Address stack_pointer{debugger.read_register("sp").value_or(0)};
  std::vector<Waiting> ended = end_from(stack_pointer, image, program.thread_id);
  release(ended, probe, debugger);
  if (ended.empty() || ended.back().call->call().return_address != place) {
    if (!is_awaited(place)) debugger.breakpoints().remove_hidden(place, probe);
    return std::nullopt;
  }
  // A handler that we cannot see, as in a library with a runtime of its own, has made calls since.
  const Call& call = ended.back().call->call();
  if (call.caller_stack_pointer != stack_pointer ||
      (ended.back().has_slot && !slot_holds_return_address(call, memory)))
    return std::nullopt;
  return std::move(ended.back());
}

}  // namespace tensorloupe
