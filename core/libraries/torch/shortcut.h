#pragma once

#include <atomic>

#include "core/libraries/torch/header.h"
#include "core/libraries/torch/operators.h"
#include "core/operations/team.h"

// The agent's way through a call of at::_ops::NAME::call.
namespace tensorloupe::torch {

class Training;

// The classes and dispatch keys with which the ordinary reader has found a tensor's values to lie plainly in
// its storage. Others of the same kind are then read without it.
class PlainTensors {
 public:
  PlainTensors();

  enum class Kind : std::uint8_t { Unknown, Plain, Undefined };
  Kind kind_of(std::uint64_t impl) const;

  // False unless it is undefined, or is plain and `visit` returns true.
  bool visit(std::uint64_t impl, LiveCall::Visit visit) const {
    LiveTensor tensor;
    const Kind kind = kind_of(impl);
    return kind == Kind::Undefined || (kind == Kind::Plain && read(impl, tensor) && visit(tensor));
  }

  // Of a plain one.
  std::uint64_t storage_of(std::uint64_t impl) const { return load(impl + layout_.storage); }
  std::uint64_t autograd_meta_of(std::uint64_t impl) const { return load(impl + layout_.storage + kWord); }

  // Under the agent's lock.
  void learn(const Scope& scope, Address impl);

  // Has a call's outputs checked by the threads that have computed them.
  void await(LiveCall& call) const {
    call.team = team ? &*team : nullptr;
    call.await();
  }

  std::optional<Team> team;  // It is set before any call.

 private:
  struct Known {
    std::uint64_t vtable;
    std::uint64_t keys;
  };

  bool read(std::uint64_t impl, LiveTensor& tensor) const;

  std::array<const Dtype*, UINT8_MAX + 1> dtypes_{};
  Layout layout_{};
  std::array<Known, 32> known_{};
  std::atomic<std::size_t> known_count_ = 0;
  std::atomic<std::uint64_t> undefined_ = 0;  // All undefined tensors share one object.
};

// Sets `plain.team`, if the module has one.
void add_team(const LoadedCode& code, PlainTensors& plain, Coverage& coverage);

// `enter` is the site's handler.
std::shared_ptr<Shortcut> shortcut_of(std::shared_ptr<const Operator> called, PlainTensors& plain,
                                      Training& training, Tracer::Handler enter);

}  // namespace tensorloupe::torch
