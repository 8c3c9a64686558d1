// Copies by ggml_backend_tensor_get. Most backends wait for their work in it. Those of CUDA and Vulkan do
// not, and a tensor does not lead to the backend that could be synchronised, so we wait for the whole device.
#include "core/libraries/ggml/backend_copy.h"

#include "core/adapters/kit/checked_tensor.h"
#include "core/base/text.h"
#include "core/dtype/blocks.h"
#include "core/libraries/ggml/codes.h"
#include "core/target/device/device_access.h"

namespace tensorloupe::ggml {
namespace {

// A buffer has a table of functions, whose length varies, and then its type and its context. Vulkan's context
// starts with a pointer to the backend's record of the device. The first handle there whose dispatch table
// has the loader's mark for a device is the VkDevice: those of its queues come later.
Address vulkan_device(ProgramCalls& calls, Address buffer) {
  constexpr std::uint64_t kDeviceTableMark = 0x10ADED040410ADED;
  constexpr std::int64_t kMostFunctions = 24;
  constexpr std::int64_t kRecordBytes = 2048;
  Memory& memory = calls.memory();
  const Address type{calls.run(calls.to("ggml_backend_buffer_get_type", buffer))};
  for (Address field = buffer; field < buffer + (kMostFunctions * kWord); field = field + kWord) {
    if (memory.read_pointer(field) != type) continue;
    const Address record = memory.read_pointer(memory.read_pointer(field + kWord));
    for (std::int64_t offset = 0; offset < kRecordBytes; offset += kWord) {
      const Address handle = memory.read_pointer(record + offset);
      if (handle.value % kWord != 0 || memory.probe_ends({handle, kWord})) continue;
      const Address table = memory.read_pointer(handle);
      if (!memory.probe_ends({table, kWord}) && memory.read_unsigned(table, kWord) == kDeviceTableMark)
        return handle;
    }
  }
  throw Error(ErrorKind::Unsupported, "its Vulkan device was not found, so its work cannot be awaited",
              "copy it out in the program, with ggml_backend_tensor_get()");
}

class BackendTensor final : public DeviceBuffer {
 public:
  // `vulkan_buffer` is null on any other backend.
  BackendTensor(Description description, Address vulkan_buffer)
      : DeviceBuffer(description), vulkan_buffer_(vulkan_buffer) {}

  std::vector<ProgramCall> copy(ProgramCalls& calls, std::span<Transfer> transfers) override {
    if (!vulkan_buffer_.is_null()) calls.once("ggml " + hex(vulkan_buffer_), [&] { await_vulkan(calls); });
    calls.run(mapped(transfers, [&](const Transfer& one) {
      return calls.to("ggml_backend_tensor_get", description().owner, one.place,
                      one.source.begin.value - description().extent.begin.value, one.source.size);
    }));
    return {};
  }

 private:
  void await_vulkan(ProgramCalls& calls) const {
    const Address device = vulkan_device(calls, vulkan_buffer_);
    if (static_cast<std::int32_t>(calls.run(calls.to("vkDeviceWaitIdle", device))) != 0)
      throw Error(ErrorKind::Unsupported, "its Vulkan device is lost", "run the program again");
  }

  Address vulkan_buffer_;
};

// As ggml_nbytes. A read past that would abort the program.
std::int64_t byte_count_of(const Node& owner, const Dtype& dtype) {
  const Shape lengths = owner.lengths();
  const Shape steps = owner.steps();
  if (is_empty(lengths)) return 0;
  std::int64_t count =
      checked_multiply(lengths[0] / (dtype.block != nullptr ? dtype.block->elements : 1), steps[0]);
  for (std::int64_t axis = 1; axis < kMaxDims; ++axis)
    count = checked_add(count, checked_multiply(lengths[axis] - 1, steps[axis]));
  return count;
}

}  // namespace

std::string stripped_backend(const Node& owner) {
  constexpr std::string_view kPrefix = "/libggml-";
  const Scope& scope = owner.value().scope();
  Process* const process = scope.debugger != nullptr ? scope.debugger->process() : nullptr;
  if (process == nullptr || owner.data().is_null() || !scope.memory->probe_ends({owner.data(), 1})) return "";
  const Address get_base = scope.memory->read_pointer(owner.value().member("buffer").pointer() + kWord);
  Address nearest;
  std::string name;
  for (const Module& module : process->modules()) {
    const std::size_t start = module.path.rfind(kPrefix);
    const std::optional<Address> text =
        start != std::string::npos ? process->text_address(module) : std::nullopt;
    if (!text || *text > get_base || *text < nearest) continue;
    nearest = *text;
    name = module.path.substr(start + kPrefix.size());
  }
  name = name.substr(0, name.find_first_of("-."));
  return name == "vulkan" ? "vk" : name == "hip" ? "cuda" : name == "base" ? "" : name;
}

std::shared_ptr<Memory> backend_memory(const Node& owner, const std::string& backend) {
  const Value& object = owner.value();
  const std::shared_ptr<DeviceAccess> devices = DeviceAccess::asked_through(*object.program());
  // Such a tensor is split between devices, or lies in its backend's own order, which only all of it has.
  const bool has_extra = !object.member("extra").pointer().is_null();
  if (backend == "cuda" && !has_extra && (!devices || !devices->loaded_runtimes().empty())) {
    require_gpu_access(object, backend, "");
    return object.program();
  }
  const Dtype* const dtype = dtype_for(kGgmlCodes, owner.type());
  if (dtype == nullptr || object.home() != object.program())
    throw in_device_memory("copy it out with ggml_backend_tensor_get()");
  const bool takes_parts = !has_extra && (backend == "vk" || backend == "rpc" || dtype->block == nullptr);
  const DeviceBuffer::Description description{
      object.address(), {owner.data(), byte_count_of(owner, *dtype)}, !takes_parts};
  const Address buffer = backend == "vk" ? object.member("buffer").pointer() : Address{};
  return copied_memory(object, std::make_shared<BackendTensor>(description, buffer));
}

}  // namespace tensorloupe::ggml
