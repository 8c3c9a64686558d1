#include "core/libraries/torch/call_stacks.h"

#include <algorithm>
#include <set>

#include "core/cpython/names.h"

namespace tensorloupe::torch {
namespace {

constexpr auto kOwnWord = [](std::uint64_t address) { return load(address); };

// The agent reads only the frames of the thread that it is on.
auto words_in(const Scope& scope) {
  return [&memory = *scope.memory, is_own = scope.memory->is_own()](std::uint64_t address) {
    return is_own ? load(address) : memory.read_unsigned({address}, kWord);
  };
}

// The node of autograd that this thread has last begun, under the agent.
thread_local struct {
  std::uint64_t vtable;
  std::optional<std::uint64_t> made_by;  // Set if the thread had no frames, and so is autograd's own.
} last_node;

std::uint64_t mixed(std::uint64_t key, std::uint64_t more) {
  const std::uint64_t product = (key ^ more) * 0x9e3779b97f4a7c15;
  return product ^ product >> 29;
}

// With its class, as a node that no operator has made may have taken the place of another.
std::uint64_t key_of_node(std::uint64_t node, const auto& load) { return mixed(mixed(1, node), load(node)); }
std::uint64_t key_of_wait(std::uint64_t frame, std::uint64_t code) { return mixed(mixed(2, frame), code); }

}  // namespace

void RecentNumbers::put(std::uint64_t key, std::uint64_t number) {
  std::uint64_t entry = (key / kLimit * kLimit) + number;
  for (std::atomic<std::uint64_t>& way : buckets_[key % buckets_.size()]) {
    const std::uint64_t older = way.load(std::memory_order_relaxed);
    way.store(entry, std::memory_order_relaxed);
    if (older == 0 || older / kLimit == key / kLimit) return;
    entry = older;
  }
}

std::optional<std::uint64_t> RecentNumbers::get(std::uint64_t key) const {
  for (const std::atomic<std::uint64_t>& way : buckets_[key % buckets_.size()]) {
    if (const std::uint64_t entry = way.load(std::memory_order_relaxed); entry / kLimit == key / kLimit)
      return entry % kLimit;
  }
  return std::nullopt;
}

const python::Object* CallStacks::module_class(const Scope& scope, std::int64_t thread) {
  if (!is_known_ && thread_function_ != 0) {
    attempt([&] {
      const python::Release release = python::release_of(scope);
      const std::vector<python::Frame> frames = python::frames_of(scope, release, thread);
      const std::optional<python::Object> found = module_class_in(frames);
      if (!found) return;
      const std::optional<Address> call = python::Lookup(release, std::string("_call_impl")).in_class(*found);
      const python::Object code = python::code_of_function(found->other(call.value_or(Address{})));
      call_code_ = code.address().value;
      self_in_cell_ = python::has_first_variable_in_cell(code) ? code.field(0).value - call_code_ : 0;
      frames_.emplace(release, frames.front());
      module_class_ = found;
      is_known_ = true;
    });
  }
  return module_class_ ? &*module_class_ : nullptr;
}

// The interpreter's list of threads may change under us, so the thread asks for its own state.
std::uint64_t CallStacks::own_innermost() {
  if (!is_known_.load(std::memory_order_acquire) || !frames_) return 0;
  return frames_->innermost(load<std::uint64_t (*)()>(thread_function_.load(std::memory_order_relaxed))(),
                            kOwnWord);
}

std::uint64_t CallStacks::innermost(const Scope& scope, std::int64_t thread) {
  if (!frames_) return 0;
  return scope.memory->is_own() ? own_innermost()
                                : python::own_innermost_frame(scope, frames_->release(), thread).value;
}

// NOLINTBEGIN(bugprone-unchecked-optional-access): there is no frame before `frames_` is set.
std::uint64_t CallStacks::module_in(std::uint64_t frame, const auto& load) const {
  const std::uint64_t self = frames_->first_variable(frame, load);
  return self_in_cell_ == 0 ? self : load(self + self_in_cell_);
}

std::uint64_t CallStacks::innermost_module(std::uint64_t frame, const auto& load) const {
  std::uint64_t module = 0;
  if (frame == 0) return module;
  frames_->each(frame, load, [&](std::uint64_t one, std::uint64_t code) {
    if (code == call_code_) module = module_in(one, load);
    return module == 0;
  });
  return module;
}

std::uint64_t CallStacks::key_of_stack(std::uint64_t frame, const auto& load) const {
  std::uint64_t key = 3;
  frames_->each(frame, load, [&](std::uint64_t one, std::uint64_t code) {
    key = mixed(key,
                frames_->position(one, code, load) + (code == call_code_ ? module_in(one, load) << 13 : 0));
    return true;
  });
  return key;
}

void CallStacks::run_node(std::uint64_t node, std::uint64_t frame, const auto& load) {
  if (frame == 0) return;
  frames_->each(frame, load, [&](std::uint64_t one, std::uint64_t code) {
    numbers_.put(key_of_wait(one, code), numbers_.get(key_of_node(node, load)).value_or(0));
    return false;
  });
}

// Numbers start at 1. The oldest stacks are dropped, and in the end no more are taken.
std::uint64_t CallStacks::number_of_stack(std::uint64_t frame, const Scope& scope) {
  constexpr std::size_t kMostStacks = 1 << 16;
  const auto load = words_in(scope);
  const std::uint64_t key = key_of_stack(frame, load);
  if (const auto known = numbers_.get(key); known && (*known == 0 || *known > dropped_)) return *known;
  const python::Release& release = frames_->release();
  std::vector<python::Frame> all;
  frames_->each(frame, load, [&](std::uint64_t one, std::uint64_t /*code*/) {
    return all.emplace_back(scope, release, Address{one}), true;
  });
  Stack stack;
  for (const python::Frame& one : all) {
    const std::uint64_t position = frames_->position(one.address().value, one.code().value, load);
    if (!sources_.contains(position)) sources_[position] = source_frame(one, all);
    stack.frames.push_back(&sources_[position]);
    // As in generate(), a model's method may call its parts without being called as a module.
    const std::optional<python::Object> self = one.self();
    if (self && is_module(*self, release) &&
        (stack.modules.empty() || stack.modules.back() != self->address()))
      stack.modules.push_back(self->address());
  }
  // One that is being built or saved is not running.
  const auto is_call = [&](const python::Frame& one) {
    return one.code().value == call_code_ || one.function().ends_with(".forward");
  };
  if (std::ranges::none_of(all, is_call)) stack.modules.clear();
  std::ranges::reverse(stack.modules);
  std::uint64_t number = dropped_ + stacks_.size() + 1;
  if (number == RecentNumbers::kLimit) {
    number = 0;
  } else {
    stacks_.push_back(std::move(stack));
    if (stacks_.size() > kMostStacks) stacks_.pop_front(), ++dropped_;
  }
  numbers_.put(key, number);
  return number;
}

const CallStacks::Stack* CallStacks::stack_numbered(std::uint64_t number) const {
  return number <= dropped_ || number > dropped_ + stacks_.size() ? nullptr : &stacks_[number - dropped_ - 1];
}

void CallStacks::make_node(Address node, const Scope& scope, std::int64_t thread) {
  if (const std::uint64_t frame = innermost(scope, thread); frame != 0 && !node.is_null())
    numbers_.put(key_of_node(node.value, words_in(scope)), number_of_stack(frame, scope));
}

bool CallStacks::make_node(std::uint64_t node) {
  const std::uint64_t frame = own_innermost();
  if (frame == 0 || node == 0) return true;
  const std::optional<std::uint64_t> number = numbers_.get(key_of_stack(frame, kOwnWord));
  if (number) numbers_.put(key_of_node(node, kOwnWord), *number);
  return number.has_value();
}

void CallStacks::run_node(Address node, const Scope& scope, std::int64_t thread) {
  run_node(node.value, innermost(scope, thread), words_in(scope));
}
void CallStacks::run_node(std::uint64_t node) {
  const std::uint64_t frame = own_innermost();
  last_node.vtable = load(node);
  if (frame == 0 && has_python()) last_node.made_by = numbers_.get(key_of_node(node, kOwnWord)).value_or(0);
  run_node(node, frame, kOwnWord);
}

std::uint64_t CallStacks::running_module(const Scope& scope, std::int64_t thread) {
  return innermost_module(innermost(scope, thread), words_in(scope));
}
std::uint64_t CallStacks::running_module() { return innermost_module(own_innermost(), kOwnWord); }

CallStacks::Position CallStacks::position(const Scope& scope, std::int64_t thread) {
  Position found;
  module_class(scope, thread);
  // A checkpoint runs its modules again during backward(), and may call that again.
  bool is_in_module = false;
  const auto add_node = [&](std::uint64_t made_by) {
    if (found.forwards.empty()) found.is_backward = !is_in_module;
    found.forwards.push_back(made_by);
  };
  if (const std::uint64_t frame = innermost(scope, thread); frame != 0) {
    found.stack = number_of_stack(frame, scope);
    frames_->each(frame, words_in(scope), [&](std::uint64_t one, std::uint64_t code) {
      is_in_module = is_in_module || code == call_code_;
      if (const auto made_by = numbers_.get(key_of_wait(one, code))) add_node(*made_by);
      return true;
    });
  }
  if (last_node.made_by) add_node(*last_node.made_by);
  if (last_node.made_by) found.caller = caller_;
  if (!found.forwards.empty()) found.node_class = last_node.vtable;
  return found;
}

void CallStacks::begin_backward(const Scope& scope, std::int64_t thread) {
  if (!last_node.made_by) caller_ = position(scope, thread).stack;
}

std::vector<SourceFrame> CallStacks::frames(const Position& position) const {
  std::vector<SourceFrame> all;
  for (const Stack* const stack : {stack_numbered(position.stack), stack_numbered(position.caller)}) {
    if (stack == nullptr) continue;
    for (const SourceFrame* const frame : stack->frames) all.push_back(*frame);
  }
  return all;
}

void CallStacks::remember_path(const Position& position, const Scope& scope) {
  const Stack* const stack = stack_numbered(position.stack);
  if (stack != nullptr && !std::exchange(stack->is_remembered, true))
    attempt([&] { stack->path = paths_.path_of(stack->modules, scope, frames_->release()); });
}

ModelLocation CallStacks::locate(const Position& position, const Scope& scope, Address called) {
  ModelLocation location{.is_backward = position.is_backward};
  if (!frames_) return location;
  std::vector<Address> calls;
  const Stack* const own = stack_numbered(position.stack);
  if (own != nullptr && !position.is_backward) calls = own->modules;
  if (position.is_backward) location.forward = frames({position.forwards.front()});
  if (position.is_backward && location.forward.empty()) return location;
  for (const std::uint64_t number : position.forwards) {
    if (const Stack* const forward = stack_numbered(number))
      calls.insert(calls.begin(), forward->modules.begin(), forward->modules.end());
  }
  if (!called.is_null()) calls.push_back(called);
  const Stack* const innermost = position.is_backward ? stack_numbered(position.forwards.front()) : own;
  if (innermost != nullptr && innermost->path && innermost->modules == calls)
    location.module = innermost->path;
  if (!location.module) attempt([&] { location.module = paths_.path_of(calls, scope, frames_->release()); });
  return location;
}

// A model that has gone may have left its address to a part of another, so the largest come first.
std::map<Address, std::string> CallStacks::paths(const Scope& scope) const {
  constexpr std::size_t kMostModels = 16;
  std::set<Address> roots;
  for (auto stack = stacks_.rbegin(); stack != stacks_.rend() && roots.size() < kMostModels; ++stack) {
    if (!stack->modules.empty()) roots.insert(stack->modules.front());
  }
  std::vector<ModuleTree> trees;
  for (const Address address : roots) {
    attempt([&] {
      if (const python::Object root(scope, address); !root.looks_freed())
        trees.emplace_back(root, frames_->release());
    });
  }
  std::ranges::sort(trees, std::greater(), &ModuleTree::size);
  std::map<Address, std::string> all;
  for (const ModuleTree& tree : trees) attempt([&] { tree.add_paths(all, scope); });
  return all;
}
// NOLINTEND(bugprone-unchecked-optional-access)

}  // namespace tensorloupe::torch
