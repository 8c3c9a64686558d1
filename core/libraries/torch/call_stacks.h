#pragma once

#include <atomic>

#include "core/cpython/raw_frames.h"
#include "core/libraries/torch/modules.h"
#include "core/operations/operations.h"

namespace tensorloupe::torch {

// Small numbers by key, for any thread at once. A new entry may push an old one out.
class RecentNumbers {
 public:
  static constexpr std::uint64_t kLimit = 1 << 20;

  void put(std::uint64_t key, std::uint64_t number);
  std::optional<std::uint64_t> get(std::uint64_t key) const;

 private:
  using Bucket = std::array<std::atomic<std::uint64_t>, 8>;  // The latest comes first.

  std::vector<Bucket> buckets_ = std::vector<Bucket>(1 << 14);
};

// The Python stacks from which PyTorch is called. Each is put into words once. From then on a number stands
// for it, so that every node of autograd can keep the one that made it.
class CallStacks {
 public:
  // Where libtorch_python has the address of PyGILState_GetThisThreadState.
  void set_thread_function(Address slot) { thread_function_ = slot.value; }

  bool has_python() const { return thread_function_ != 0; }
  bool knows_frames() const { return is_known_; }

  // Finds nn.Module, unless that is known, and no stack is read before. Null while the thread's frames do not
  // lead to it.
  const python::Object* module_class(const Scope& scope, std::int64_t thread);

  // The first two say that a node of autograd has been made, and that one is about to run. The forms without
  // a scope are for the agent's shortcuts. That of the first returns false for a stack that is new.
  void make_node(Address node, const Scope& scope, std::int64_t thread);
  bool make_node(std::uint64_t node);
  void run_node(Address node, const Scope& scope, std::int64_t thread);
  void run_node(std::uint64_t node);

  // The innermost module that the thread is running, or 0.
  std::uint64_t running_module(const Scope& scope, std::int64_t thread);
  std::uint64_t running_module();

  // Where a thread is, in numbers that can be put into words later.
  struct Position {
    std::uint64_t stack = 0;
    std::uint64_t caller = 0;  // Of backward(), if this is a thread of autograd's own.
    bool is_backward = false;
    std::vector<std::uint64_t> forwards;  // Those that made the running nodes, from the innermost on.
    std::uint64_t node_class = 0;         // The innermost one's vtable. Only the agent knows it.
  };
  Position position(const Scope& scope, std::int64_t thread);
  std::vector<SourceFrame> frames(const Position& position) const;

  // For a module that may be gone by the time of `locate`.
  void remember_path(const Position& position, const Scope& scope);

  // Of a thread that is in `called` too, if that is not null.
  ModelLocation locate(const Position& position, const Scope& scope, Address called = {});

  // A device's nodes run on a thread with no frames, while this one waits.
  void begin_backward(const Scope& scope, std::int64_t thread);

  // Those of all modules and parameters of the models that have run, and still live.
  std::map<Address, std::string> paths(const Scope& scope) const;

 private:
  struct Stack {
    std::vector<const SourceFrame*> frames;
    std::vector<Address> modules;  // The outermost comes first.
    mutable bool is_remembered = false;
    mutable std::optional<std::string> path;
  };

  std::uint64_t own_innermost();
  std::uint64_t innermost(const Scope& scope, std::int64_t thread);
  std::uint64_t module_in(std::uint64_t frame, const auto& load) const;
  std::uint64_t innermost_module(std::uint64_t frame, const auto& load) const;
  std::uint64_t key_of_stack(std::uint64_t frame, const auto& load) const;
  void run_node(std::uint64_t node, std::uint64_t frame, const auto& load);
  std::uint64_t number_of_stack(std::uint64_t frame, const Scope& scope);
  const Stack* stack_numbered(std::uint64_t number) const;

  std::atomic<std::uint64_t> thread_function_ = 0;

  // These are set before `is_known_`.
  std::atomic<bool> is_known_ = false;
  std::optional<python::RawFrames> frames_;
  std::optional<python::Object> module_class_;
  std::uint64_t call_code_ = 0;    // Of Module._call_impl.
  std::int64_t self_in_cell_ = 0;  // Where its `self` is in a cell, or 0 if that needs none.

  RecentNumbers numbers_;  // By the key of a stack, of a node, or of the frame that waits for backward().
  std::deque<Stack> stacks_;
  std::uint64_t dropped_ = 0;
  std::uint64_t caller_ = 0;
  std::map<std::uint64_t, SourceFrame> sources_;
  ModulePaths paths_;
};

}  // namespace tensorloupe::torch
