// A PrivateUse1 backend for PyTorch whose memory the host cannot read. Each allocation is a range with no
// access, as a GPU's is, and has its bytes elsewhere. The CPU's kernels do the work. hidden_device.py loads
// it.
#include <ATen/EmptyTensor.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <ATen/native/CPUFallback.h>
#include <ATen/ops/_reshape_alias_native.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/convolution.h>
#include <ATen/ops/convolution_backward.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/native_batch_norm.h>
#include <ATen/ops/unfold_native.h>
#include <ATen/ops/view_as_complex_native.h>
#include <ATen/ops/view_as_real_native.h>
#include <ATen/ops/view_native.h>
#include <sys/mman.h>

#include <atomic>
#include <map>
#include <mutex>

namespace {

const c10::Device kDevice(c10::DeviceType::PrivateUse1, 0);
constexpr c10::DispatchKeySet kKeys(c10::DispatchKey::PrivateUse1);
constexpr std::size_t kArena = std::size_t{1} << 34;
constexpr std::size_t kAlignment = 512;

std::atomic<long> waits;
std::atomic<long> bytes_to_host;
std::atomic<long> bytes_in_use;
std::atomic<bool> is_capturing;
std::atomic<bool> is_broken;
std::atomic<long> captured_operations;
thread_local int kernel_depth;

char* reserve(int access) {
  return static_cast<char*>(
      mmap(nullptr, kArena, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
}

char* const kAddresses = reserve(PROT_NONE);
char* const kBytes = reserve(PROT_READ | PROT_WRITE);

char* bytes_of(const void* address) { return kBytes + (static_cast<const char*>(address) - kAddresses); }

// Like a GPU's, it hands out at once what has just been freed.
class Allocator final : public c10::Allocator {
 public:
  c10::DataPtr allocate(std::size_t size) override {
    if (size == 0) return {nullptr, kDevice};
    size = (size + kAlignment - 1) / kAlignment * kAlignment;
    const std::scoped_lock lock(mutex_);
    std::vector<char*>& free = free_[size];
    if (free.empty()) free.push_back(kAddresses + std::exchange(used_, used_ + size));
    char* const address = free.back();
    free.pop_back();
    sizes_[address] = size;
    bytes_in_use += static_cast<long>(size);
    return {address, address, release, kDevice};
  }

  void copy_data(void* to, const void* from, std::size_t size) const override {
    std::memcpy(bytes_of(to), bytes_of(from), size);
  }

  static Allocator& instance() {
    static auto* const only = new Allocator;
    return *only;
  }

 private:
  static void release(void* address) {
    Allocator& self = instance();
    const std::scoped_lock lock(self.mutex_);
    self.free_[self.sizes_[address]].push_back(static_cast<char*>(address));
    bytes_in_use -= static_cast<long>(self.sizes_[address]);
  }

  std::mutex mutex_;
  std::size_t used_ = 0;
  std::map<std::size_t, std::vector<char*>> free_;
  std::map<void*, std::size_t> sizes_;
};

struct InKernel {
  InKernel() { captured_operations += kernel_depth++ == 0 && is_capturing ? 1 : 0; }
  ~InKernel() { --kernel_depth; }
};

void wait_for_device() {
  if (kernel_depth != 0) return;
  TORCH_CHECK(!is_capturing, "the host has waited for the device during a capture");
  TORCH_CHECK(!is_broken, "the device is lost");
  ++waits;
}

at::Tensor on_host(const at::Tensor& tensor) {
  if (tensor.is_cpu()) return tensor;
  at::Tensor alias = at::from_blob(tensor.numel() == 0 ? kBytes : bytes_of(tensor.const_data_ptr()),
                                   tensor.sizes(), tensor.strides(), tensor.scalar_type());
  alias._set_conj(tensor.is_conj());
  alias._set_neg(tensor.is_neg());
  return alias;
}

std::optional<at::Tensor> on_host_if_any(const std::optional<at::Tensor>& tensor) {
  return tensor && tensor->defined() ? on_host(*tensor) : tensor;
}

at::Tensor empty(c10::IntArrayRef sizes, std::optional<at::ScalarType> dtype,
                 std::optional<at::Layout> /*layout*/, std::optional<at::Device> /*device*/,
                 std::optional<bool> /*is_pinned*/, std::optional<at::MemoryFormat> format) {
  return at::detail::empty_generic(sizes, &Allocator::instance(), kKeys, c10::dtype_or_default(dtype),
                                   format);
}

at::Tensor empty_strided(c10::IntArrayRef sizes, c10::IntArrayRef strides,
                         std::optional<at::ScalarType> dtype, std::optional<at::Layout> /*layout*/,
                         std::optional<at::Device> /*device*/, std::optional<bool> /*is_pinned*/) {
  return at::detail::empty_strided_generic(sizes, strides, &Allocator::instance(), kKeys,
                                           c10::dtype_or_default(dtype));
}

// NOLINTBEGIN(bugprone-return-const-ref-from-parameter): that is the operator's signature.
const at::Tensor& resize(const at::Tensor& self, c10::IntArrayRef sizes,
                         std::optional<at::MemoryFormat> /*format*/) {
  if (self.sizes() != sizes) self.unsafeGetTensorImpl()->set_sizes_contiguous(sizes);
  const c10::Storage& storage = self.storage();
  const std::size_t size = (self.storage_offset() + self.numel()) * self.element_size();
  if (size <= storage.nbytes() || !self.is_contiguous()) return self;
  c10::DataPtr larger = Allocator::instance().allocate(size);
  if (storage.nbytes() != 0) Allocator::instance().copy_data(larger.get(), storage.data(), storage.nbytes());
  storage.set_data_ptr_noswap(std::move(larger));
  storage.set_nbytes(size);
  return self;
}
// NOLINTEND(bugprone-return-const-ref-from-parameter)

at::Tensor copy_from(const at::Tensor& self, const at::Tensor& to, bool /*is_asynchronous*/) {
  if (to.is_cpu()) wait_for_device();
  if (to.is_cpu() && kernel_depth == 0) bytes_to_host += static_cast<long>(self.nbytes());
  const InKernel inside;
  on_host(to).copy_(on_host(self));
  return to;
}

at::Tensor copy_from_and_resize(const at::Tensor& self, const at::Tensor& to) {
  return copy_from(self, to.resize_(self.sizes()), false);
}

at::Scalar item(const at::Tensor& self) {
  wait_for_device();
  return on_host(self).item();
}

at::Tensor convolution(const at::Tensor& input, const at::Tensor& weight,
                       const std::optional<at::Tensor>& bias, c10::IntArrayRef stride,
                       c10::IntArrayRef padding, c10::IntArrayRef dilation, bool is_transposed,
                       c10::IntArrayRef output_padding, std::int64_t groups) {
  const InKernel inside;
  return at::convolution(on_host(input), on_host(weight), on_host_if_any(bias), stride, padding, dilation,
                         is_transposed, output_padding, groups)
      .to(kDevice);
}

std::tuple<at::Tensor, at::Tensor, at::Tensor> convolution_backward(
    const at::Tensor& gradient, const at::Tensor& input, const at::Tensor& weight, c10::IntArrayRef stride,
    c10::IntArrayRef padding, c10::IntArrayRef dilation, bool is_transposed, c10::IntArrayRef output_padding,
    std::int64_t groups, std::array<bool, 3> wanted) {
  const InKernel inside;
  auto results =
      at::convolution_backward(on_host(gradient), on_host(input), on_host(weight), {{gradient.size(1)}},
                               stride, padding, dilation, is_transposed, output_padding, groups, wanted);
  std::apply([](auto&... each) { ((each = each.defined() ? each.to(kDevice) : each), ...); }, results);
  return results;
}

// The fallback would not bring the running statistics back, as the schema does not say that they change.
std::tuple<at::Tensor, at::Tensor, at::Tensor> batch_norm(const at::Tensor& input,
                                                          const std::optional<at::Tensor>& weight,
                                                          const std::optional<at::Tensor>& bias,
                                                          const std::optional<at::Tensor>& mean,
                                                          const std::optional<at::Tensor>& variance,
                                                          bool is_training, double momentum, double epsilon) {
  const InKernel inside;
  auto results =
      at::native_batch_norm(on_host(input), on_host_if_any(weight), on_host_if_any(bias),
                            on_host_if_any(mean), on_host_if_any(variance), is_training, momentum, epsilon);
  std::apply([](auto&... each) { ((each = each.to(kDevice)), ...); }, results);
  return results;
}

void on_cpu(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const InKernel inside;
  at::native::cpu_fallback(op, stack);
}

struct Guard final : c10::impl::NoOpDeviceGuardImpl<c10::DeviceType::PrivateUse1> {
  c10::Device exchangeDevice(c10::Device /*device*/) const override { return kDevice; }
  c10::Device getDevice() const override { return kDevice; }
  c10::Stream getStream(c10::Device /*device*/) const noexcept override {
    return c10::Stream(c10::Stream::DEFAULT, kDevice);
  }
  c10::Stream exchangeStream(c10::Stream stream) const noexcept override { return stream; }
  void synchronizeStream(const c10::Stream& /*stream*/) const override { wait_for_device(); }
};

struct Hooks final : at::PrivateUse1HooksInterface {
  bool hasPrimaryContext(c10::DeviceIndex /*index*/) const override { return true; }
  bool isAvailable() const override { return true; }
  bool isBuilt() const override { return true; }
};

const bool kIsRegistered = [] {
  c10::SetAllocator(kDevice.type(), &Allocator::instance());
  at::RegisterPrivateUse1HooksInterface(new Hooks);
  return true;
}();

}  // namespace

C10_REGISTER_GUARD_IMPL(PrivateUse1, Guard);

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  library.impl("empty.memory_format", empty);
  library.impl("empty_strided", empty_strided);
  library.impl("resize_", resize);
  library.impl("_copy_from", copy_from);
  library.impl("_copy_from_and_resize", copy_from_and_resize);
  library.impl("_local_scalar_dense", item);
  library.impl("convolution_overrideable", convolution);
  library.impl("convolution_backward_overrideable", convolution_backward);
  library.impl("native_batch_norm", batch_norm);
  library.impl("as_strided", at::native::as_strided_tensorimpl);
  library.impl("view", at::native::view);
  library.impl("_reshape_alias", at::native::_reshape_alias);
  library.impl("unfold", at::native::unfold);
  library.impl("view_as_real", at::native::view_as_real);
  library.impl("view_as_complex", at::native::view_as_complex);
}

// Otherwise PyTorch would resolve such a view with a copy, which comes here again.
TORCH_LIBRARY_IMPL(aten, Conjugate, library) {
  library.impl("_copy_from", torch::CppFunction::makeFallthrough());
}
TORCH_LIBRARY_IMPL(aten, Negative, library) {
  library.impl("_copy_from", torch::CppFunction::makeFallthrough());
}

TORCH_LIBRARY_IMPL(_, PrivateUse1, library) {
  library.fallback(torch::CppFunction::makeFromBoxedFunction<on_cpu>());
}

namespace c10d {

// As a backend in a package of its own has one. The other rank gives `theirs` for the first element.
class ProcessGroupHidden {
 public:
  [[gnu::noinline]] c10::intrusive_ptr<c10::intrusive_ptr_target> allreduce(std::vector<at::Tensor>& tensors);
  float theirs;
};

// NOLINTNEXTLINE(readability-make-member-function-const)
c10::intrusive_ptr<c10::intrusive_ptr_target> ProcessGroupHidden::allreduce(
    std::vector<at::Tensor>& tensors) {
  *reinterpret_cast<float*>(bytes_of(tensors.front().const_data_ptr())) += theirs;
  return {};
}

}  // namespace c10d

extern "C" {

void hidden_all_reduce(c10::TensorImpl* tensor, float theirs) {
  std::vector<at::Tensor> tensors{at::Tensor(c10::intrusive_ptr<c10::TensorImpl>::reclaim_copy(tensor))};
  c10d::ProcessGroupHidden{theirs}.allreduce(tensors);
}

// How often the host has waited for the device, and what it has fetched. A kernel's own copies do not count.
long hidden_waits() { return waits; }
long hidden_bytes_to_host() { return bytes_to_host; }
long hidden_bytes_in_use() { return bytes_in_use; }

// From then on, each wait throws.
void hidden_break() { is_broken = true; }

// A kernel that PyTorch knows nothing of.
void hidden_write(float* address, float value) { std::memcpy(bytes_of(address), &value, sizeof value); }

// These have the names of CUDA's. A wait in between throws, and the second returns how many kernels ran.
[[gnu::noinline]] void cudaStreamBeginCapture() { captured_operations = 0, is_capturing = true; }
[[gnu::noinline]] long cudaStreamEndCapture() { return is_capturing = false, captured_operations; }
[[gnu::noinline]] void cudaGraphLaunch() { ++captured_operations; }
}
