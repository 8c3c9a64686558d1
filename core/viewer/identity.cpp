#include "core/viewer/identity.h"

#include <fmt/core.h>

#include "core/base/cancellation.h"
#include "core/base/text.h"
#include "core/cpython/frames.h"
#include "core/cpython/release.h"

namespace tensorloupe::viewer {
namespace {

std::uint64_t address_or_value(const Local& local) {
  std::uint64_t number = 0;
  attempt([&] {
    const Variable variable = local.find();
    const TypeInfo& type = variable.type->info();
    const std::int64_t size = type.byte_size.value_or(0);
    if (variable.address) {
      number = variable.address->value;
    } else if (type.kind != TypeKind::Record && type.kind != TypeKind::Array && size > 0 && size <= 8) {
      number = variable.bytes->read_unsigned(BufferMemory::kStart, size);
    }
  });
  return number;
}

bool ends_with_its_call(const Local& local) {
  if (local.role == Local::Role::Static || !local.type) return false;
  const TypeKind kind = local.type->info().kind;
  return kind == TypeKind::Record || kind == TypeKind::Array;
}

}  // namespace

CallProgress CallProgress::of(Debugger& debugger, Address pc, std::int64_t level) {
  constexpr std::int64_t kCallers = 2;
  constexpr std::size_t kMostLocals = 64;
  CallProgress progress{pc};
  for (std::int64_t outer = level + 1; outer <= level + kCallers; ++outer) {
    const Frame caller = debugger.frame(outer).value_or(Frame{});
    for (const Local& local : std::span(caller.locals).first(std::min(caller.locals.size(), kMostLocals)))
      progress.callers_locals.push_back(address_or_value(local));
  }
  return progress;
}

CallId CallId::of(const Program& program, std::span<const StackFrame> frames, std::size_t level) {
  CallId id{program.run_id, program.thread_id};
  frames = frames.first(std::min<std::size_t>(frames.size(), level + 1 + kOuterFrames));
  std::size_t caller = level;
  for (bool is_inlined = true; is_inlined && caller < frames.size(); ++caller) {
    id.function += frames[caller].function + "\n";
    is_inlined = frames[caller].is_inlined;
  }
  if (caller >= frames.size()) return id;
  id.base = frames[caller].stack_pointer.value;
  for (const StackFrame& frame : frames.subspan(caller)) id.return_addresses.push_back(frame.pc.value);
  return id;
}

bool CallId::has_ended(const CallId& innermost) const {
  if (run != innermost.run || thread != innermost.thread || base > innermost.base) return false;
  if (base < innermost.base) return true;
  // Inlined calls leave room for fewer of them.
  const auto [own, other] = std::ranges::mismatch(return_addresses, innermost.return_addresses);
  return own != return_addresses.end() && other != innermost.return_addresses.end();
}

LocalIdentities::LocalIdentities(const OpenContext& context, std::int64_t call_number) {
  attempt([&] {
    if (!context.debugger.find_symbol("_PyRuntime")) return;
    const Scope scope = context.evaluator.scope();
    for (const python::Frame& frame :
         python::frames_of(scope, python::release_of(scope), context.evaluator.python_thread().id))
      python_calls_ += " " + frame.function();
  });
  const Frame frame = context.debugger.frame(std::nullopt).value_or(Frame{});
  for (const Local& local : frame.locals) {
    poll_cancellation();
    if (identities_.contains(local.name)) continue;
    identities_[local.name] =
        fmt::format(" {:x}.{}", address_or_value(local), ends_with_its_call(local) ? call_number : 0);
  }
}

std::string LocalIdentities::of(std::string_view operand, const ResolvedTensor& tensor) const {
  std::string identity;
  // A name in Python has no address, and may stand for another tensor at each line.
  if (operand.find("py:") != std::string_view::npos) {
    identity = python_calls_;
    const std::vector<TensorView>& inputs = tensor.annotations.operands;
    for (const TensorView& view : inputs.empty() ? std::vector{tensor.view} : inputs)
      identity += fmt::format(" {:x}", view.address().value);
  }
  const auto add = [&](std::string_view name) {
    if (const auto found = identities_.find(name); found != identities_.end()) identity += found->second;
  };
  // A view option, such as a length, chooses no other object.
  operand = operand.substr(0, operand.find(" --"));
  for (std::size_t start = 0, end = 0; start < operand.size(); start = end + 1) {
    for (end = start; end < operand.size() && is_word_character(operand[end]);) ++end;
    const std::string_view before = operand.substr(0, start);
    if (!before.ends_with('.') && !before.ends_with("->") && std::ranges::count(before, '"') % 2 == 0)
      add(operand.substr(start, end - start));
  }
  add("this");  // A member needs no word for its object.
  return identity;
}

}  // namespace tensorloupe::viewer
