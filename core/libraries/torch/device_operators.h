#pragma once

#include "core/libraries/torch/plain_tensors.h"

namespace tensorloupe::torch {

// The few of PyTorch's own operators with which the agent looks at a device. They serve every backend.
class DeviceOperators {
 public:
  // An at::Tensor of ours. It may go under any lock of the agent, and the next Session then releases it.
  struct OwnTensor {
    std::uint64_t impl;
    DeviceOperators& owner;
    ~OwnTensor() { owner.unused_.push_back(impl); }
  };
  using Held = std::shared_ptr<const OwnTensor>;

  // A c10::Stream.
  struct Stream {
    std::uint64_t device;
    std::uint64_t id;
    bool operator==(const Stream&) const = default;
  };

  // It lives within LiveCall::locked. Autograd, autocast, modes and transforms see none of its calls. A
  // tensor is a c10::TensorImpl, and what PyTorch throws becomes an Error.
  class Session {
   public:
    Session(DeviceOperators& operators, LiveCall& call, const Scope& scope);
    ~Session();
    Session(const Session&) = delete;
    Session& operator=(const Session&) = delete;

    // A view of so many elements of a tensor's storage.
    Held flat(std::uint64_t tensor, std::int64_t first, std::int64_t count);

    // A new tensor of those, which have one dtype, and one axis or else none.
    Held joined(const std::vector<std::uint64_t>& tensors);

    // For each of several that are alike in dtype and device: its greatest magnitude, or a NaN if it has one.
    std::vector<Held> largest(const std::vector<std::uint64_t>& tensors);

    // Its elements in C order. This waits for the current stream.
    std::vector<std::byte> fetch(std::uint64_t tensor);

    Stream current_stream(std::uint16_t device);
    void wait_for(const Stream& stream);

    // Whether the thread was inside the kernel of a functional wrapper, where it has only what that wraps.
    bool is_unwrapped() const { return (load(guard_[0] + kWord) & operators_.functional_key_) != 0; }

    const PlainTensors& plain() const { return operators_.plain_; }

   private:
    CallOut run(std::uint64_t function, std::initializer_list<std::uint64_t> arguments);
    Held made_by(std::uint64_t function, std::initializer_list<std::uint64_t> arguments);
    Held own(std::uint64_t impl) { return std::make_shared<const OwnTensor>(impl, operators_); }
    Held converted(std::uint64_t tensor, std::uint16_t device, std::uint64_t scalar_type);
    std::uint64_t other_keys();

    DeviceOperators& operators_;
    LiveCall& call_;
    const Scope& scope_;
    std::array<std::uint64_t, 4> guard_{};  // A c10::impl::ExcludeDispatchKeyGuard. Its first word points to
                                            // the thread's two sets of keys.
  };

  explicit DeviceOperators(const PlainTensors& plain) : plain_(plain) {}

  void search(const LoadedCode& code);
  bool is_complete() const;

  // In a child, where the parent's device is of no use.
  void leak_unused() { unused_.clear(); }

 private:
  enum Function : std::uint8_t {
    kAsStrided,
    kCat,
    kStack,
    kNorm,
    kNorms,
    kTo,
    kKeyName,
    kExclude,
    kInclude,
    kGuards,
    kWait,
    kFunctionCount,
  };
  enum Import : std::uint8_t { kDelete, kBeginCatch, kEndCatch };

  const PlainTensors& plain_;
  std::array<std::uint64_t, kFunctionCount> functions_{};
  std::vector<Address> imports_;
  bool has_flag_first_ = false;  // As the c10::optional of old.
  std::uint64_t other_keys_ = 0;
  std::uint64_t functional_key_ = 0;
  std::vector<std::uint64_t> unused_;
};

}  // namespace tensorloupe::torch
