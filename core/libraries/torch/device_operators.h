#pragma once

#include "core/libraries/torch/plain_tensors.h"

namespace tensorloupe::torch {

// The few of PyTorch's own functions with which the agent looks at a device, and computes a reference. They
// serve every backend.
class DeviceOperators {
 public:
  static constexpr std::uint16_t kHost = 0xff00;  // The CPU, with no index.

  // An at::Tensor of ours, or a reference to another such object. It may go under any lock of the agent, and
  // the next Session then releases it.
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

    // Its least element and its greatest.
    std::array<Held, 2> extremes(std::uint64_t tensor);

    // Those of tensors that have one element each. This waits as `fetch` does, once for each dtype and
    // device.
    std::vector<double> numbers(const std::vector<Held>& tensors);

    // Its elements in C order. This waits for the current stream.
    std::vector<std::byte> fetch(std::uint64_t tensor);

    Stream current_stream(std::uint16_t device);
    void wait_for(const Stream& stream);

    // Whether the thread was inside the kernel of a functional wrapper, where it has only what that wraps.
    bool is_unwrapped() const { return (load(guard_[0] + kWord) & operators_.functional_key_) != 0; }

    // Calls `visit` with the positions of each part of those that is alike in dtype and device, and with it.
    using Alike = FunctionRef<void(std::span<const std::size_t>, const std::vector<std::uint64_t>&)>;
    void for_each_alike(const std::vector<std::uint64_t>& tensors, Alike visit) const;

    // A contiguous one on the host, which `live` then describes.
    Held empty(std::span<const std::int64_t> shape, std::uint8_t scalar_type, LiveTensor& live);

    // The first takes over a reference. The second adds one, to an object that Python has never seen.
    Held own(std::uint64_t impl) { return std::make_shared<const OwnTensor>(impl, operators_); }
    std::uint64_t shared(std::uint64_t impl);

    // With the program's operator new, and its delete.
    std::uint64_t allocate(std::size_t bytes);
    void free(std::uint64_t address, std::size_t bytes);

    // torch.get_float32_matmul_precision(): 0 for "highest", up to 2 for "medium".
    int matmul_precision();

    // Of an OperatorEntry. One that serves all backends does not count.
    bool has_cpu_kernel(Address entry);

    // Returns whether the work has drawn any from the CPU's default generator.
    bool gives_back_random_numbers(FunctionRef<void()> work);

    void run(CallOut& done);

    PlainTensors& plain() const { return operators_.plain_; }
    Memory& memory() const { return *scope_.memory; }

   private:
    CallOut run(std::uint64_t function, std::initializer_list<std::uint64_t> arguments);
    void run_into(void* result, std::uint64_t function, std::initializer_list<std::uint64_t> arguments);
    Held made_by(std::uint64_t function, std::initializer_list<std::uint64_t> arguments);
    void release(std::uint64_t impl);
    std::string name_of_key(std::uint64_t key);
    Held converted(std::uint64_t tensor, std::uint16_t device, std::uint64_t scalar_type);
    std::uint64_t other_keys();

    DeviceOperators& operators_;
    LiveCall& call_;
    const Scope& scope_;
    std::array<std::uint64_t, 4> guard_{};  // A c10::impl::ExcludeDispatchKeyGuard. Its first word points to
                                            // the thread's two sets of keys.
  };

  explicit DeviceOperators(PlainTensors& plain) : plain_(plain) {}

  void search(const LoadedCode& code);

  // For reading a device, and for a reference too.
  bool is_complete() const;
  bool can_verify() const;

  // In a child, where the parent's device is of no use.
  void leak_unused() { unused_.clear(); }

 private:
  enum Function : std::uint8_t {
    kAsStrided,
    kCat,
    kStack,
    kNorm,
    kNorms,
    kExtremes,
    kTo,
    kKeyName,
    kExclude,
    kInclude,
    kGuards,
    kWait,
    kEmpty,  // From here on, only for a reference.
    kContext,
    kMatmulPrecision,
    kHasKernel,
    kGenerator,
    kGetState,
    kSetState,
    kDeleteTensor,  // Since 2.2.
    kFunctionCount,
  };
  enum Import : std::uint8_t { kNew, kDelete, kBeginCatch, kEndCatch };

  PlainTensors& plain_;
  std::array<std::uint64_t, kFunctionCount> functions_{};
  std::vector<Address> imports_;
  bool has_libcxx_ = false;
  bool has_flag_first_ = false;  // As the c10::optional of old.
  std::uint64_t other_keys_ = 0;
  std::uint64_t functional_key_ = 0;
  std::uint64_t cpu_key_ = 0;
  std::vector<std::uint64_t> unused_;
};

}  // namespace tensorloupe::torch
