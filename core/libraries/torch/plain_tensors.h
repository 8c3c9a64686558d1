#pragma once

#include <atomic>

#include "core/libraries/torch/header.h"
#include "core/operations/operations.h"
#include "core/operations/team.h"

namespace tensorloupe::torch {

enum DeviceType : std::uint8_t { kCpuDevice = 0, kXlaDevice = 9, kMetaDevice = 14, kLazyDevice = 17 };

// Such a device only notes each operation, and computes a tensor once the host asks for it.
inline bool is_lazy(std::int64_t device_type) {
  return device_type == kLazyDevice || device_type == kXlaDevice;
}

// What the tensors of one call are, together.
struct Kinds {
  bool has_unknown = false;
  bool has_device = false;
  bool has_unwrapped = false;  // Among the unknown: what a lazy tensor wraps. Only `learn_all` tells.
};

// The classes and dispatch keys with which the ordinary reader has found a tensor's values to lie plainly in
// its storage. Others of the same kind are then read without it, by the agent's shortcuts.
class PlainTensors {
 public:
  PlainTensors();

  enum class Kind : std::uint8_t { Undefined, Plain, OnDevice, Lazy, Unknown };
  Kind kind_of(std::uint64_t impl) const;
  bool has_devices() const { return has_devices_.load(std::memory_order_relaxed); }

  // The tensor inside any wrappers of torch.func, if that is on a device. Otherwise `impl`.
  std::uint64_t inside_transforms(std::uint64_t impl) const;

  // False unless it is undefined, or is plain and `visit` returns true.
  bool visit(std::uint64_t impl, LiveCall::Visit visit) const {
    LiveTensor tensor;
    const Kind kind = kind_of(impl);
    return kind == Kind::Undefined || (kind == Kind::Plain && read(impl, kind, tensor) && visit(tensor));
  }

  // These take one of a known kind. `read` is false for one that has no data. A lazy one gets an address that
  // only says which storage it is in, and where.
  bool read(std::uint64_t impl, Kind kind, LiveTensor& tensor) const;
  Range storage_range(std::uint64_t impl, Kind kind) const;
  std::uint64_t storage_of(std::uint64_t impl) const { return load(impl + layout_.storage); }
  std::uint64_t autograd_meta_of(std::uint64_t impl) const { return load(impl + layout_.storage + kWord); }
  std::uint16_t device_of(std::uint64_t impl) const {  // A c10::Device: its type, and its index.
    return load<std::uint16_t>(storage_of(impl) + layout_.storage_data + (3 * kWord));
  }
  const Dtype* dtype_of(std::uint64_t impl) const {
    return dtypes_[load<std::uint8_t>(impl + layout_.data_type)];
  }

  // These two serve once any kind is known. The second is the bit of the dispatch key Dense, which is the
  // lowest above that of a tensor's backend.
  const Layout& layout() const { return layout_; }
  std::uint64_t dense_key() const {
    const std::uint64_t above = known_[0].keys & (known_[0].keys - 1);
    return above & -above;
  }

  // `each` takes a visitor of tensors, and returns false if it cannot find them.
  Kinds kinds_of(const auto& each) const {
    Kinds kinds;
    if (!each([&](std::uint64_t impl) { return add_kind(impl, kinds), true; })) kinds.has_unknown = true;
    return kinds;
  }

  // These two run under the agent's lock.
  void learn(const Scope& scope, Address impl);
  Kinds learn_all(const Scope& scope, const auto& each) {
    each([&](std::uint64_t impl) { return learn(scope, {impl}), true; });
    Kinds kinds = kinds_of(each);
    if (kinds.has_unknown)
      each([&](std::uint64_t impl) { return !(kinds.has_unwrapped = is_unwrapped(scope, {impl})); });
    return kinds;
  }

  // Has a call's outputs checked by the threads that have computed them.
  void lend_team(LiveCall& call) const { call.team = team ? &*team : nullptr; }
  void await(LiveCall& call) const { lend_team(call), call.await(); }

  std::optional<Team> team;  // It is set before any call.

 private:
  struct Known {
    std::uint64_t vtable;
    std::uint64_t keys;
    Kind kind;
  };

  static bool is_unwrapped(const Scope& scope, Address impl);
  void add_kind(std::uint64_t impl, Kinds& kinds) const;

  std::array<const Dtype*, UINT8_MAX + 1> dtypes_{};
  Layout layout_{};
  std::array<Known, 64> known_{};
  std::atomic<std::size_t> known_count_ = 0;
  std::atomic<std::uint64_t> undefined_ = 0;  // All undefined tensors share one object.
  std::atomic<bool> has_devices_ = false;

  struct Wrapper {
    std::atomic<std::uint64_t> vtable;
    std::uint64_t offset;
  };
  std::array<Wrapper, 2> wrappers_{};
};

// Under the agent's lock, for an operation whose tensors have their objects.
Kinds learn_kinds(PlainTensors& plain, const Operation& operation, const Scope& scope);

// Sets `plain.team`, if the module has one.
void add_team(const LoadedCode& code, PlainTensors& plain, Coverage& coverage);

}  // namespace tensorloupe::torch
