// Copies by CUDA's driver API. nvcc links the runtime API statically, but that loads libcuda too, and the
// driver's calls leave its last error alone.
#include "core/adapters/kit/gpu_calls.h"
#include "core/base/text.h"
#include "core/libraries/cuda/library.h"
#include "core/target/device/device_buffer.h"

namespace tensorloupe {
namespace {

void run_in_driver(ProgramCalls& calls, const std::vector<ProgramCall>& list) {
  require_gpu_success("CUDA", calls.run(list));
}

// The thread gets its own context back when the command ends, however a call has ended.
void enter_idle(ProgramCalls& calls, Address context) {
  calls.once("cuda", [&] {
    run_in_driver(calls, {calls.to("cuCtxPushCurrent_v2", context)});
    calls.defer(calls.to("cuCtxPopCurrent_v2", 0));
  });
  calls.once("cuda " + hex(context), [&] {
    run_in_driver(calls, {calls.to("cuCtxSetCurrent", context)});
    refuse_capture(calls, "cuStreamIsCapturing", "CUstream_st");
    run_in_driver(calls, {calls.to("cuCtxSynchronize")});
  });
}

class CudaAllocation final : public DeviceBuffer {
 public:
  CudaAllocation(Range extent, Address context) : DeviceBuffer({.extent = extent}), context_(context) {}

  std::vector<ProgramCall> copy(ProgramCalls& calls, std::span<Transfer> transfers) override {
    enter_idle(calls, context_);
    std::vector list{calls.to("cuCtxSetCurrent", context_)};
    for (const auto& [source, place] : transfers)
      list.push_back(calls.to("cuMemcpyDtoH_v2", place, source.begin, source.size));
    run_in_driver(calls, list);
    return {};
  }

 private:
  Address context_;
};

// Memory from a pool, or that the program has mapped itself, belongs to no context.
Address primary_context(ProgramCalls& calls, std::uint64_t device) {
  const Address out = calls.place({0, 0});
  run_in_driver(calls, {calls.to("cuDevicePrimaryCtxGetState", device, out, out + kWord)});
  if (calls.memory().read_unsigned(out + kWord, 4) == 0)
    throw Error(ErrorKind::Unsupported, "its device has no primary context that could copy it",
                "copy it to the host in the program");
  run_in_driver(calls, {calls.to("cuDevicePrimaryCtxRetain", out, device),
                        calls.to("cuDevicePrimaryCtxRelease_v2", device)});
  return calls.memory().read_pointer(out);
}

std::shared_ptr<DeviceBuffer> cuda_buffer_at(ProgramCalls& calls, Address address) {
  // Of CUpointer_attribute, whose values are ints: two to a word.
  enum Attribute : std::uint8_t { Context = 1, Device = 9, Start = 11, Size = 12 };
  const auto pair = [](std::uint64_t first, std::uint64_t second) { return first | second << 32; };
  const Address names = calls.place({pair(Context, Device), pair(Start, Size)});
  const Address out = calls.place({0, 0, 0, 0});
  const Address places = calls.place({out.value, out.value + 8, out.value + 16, out.value + 24});
  // It leaves the zeros for an address that it does not know.
  if (static_cast<std::int32_t>(calls.run(calls.to("cuPointerGetAttributes", 4, names, places, address))) !=
      0)
    return nullptr;
  Memory& memory = calls.memory();
  const Range extent{memory.read_pointer(out + 16), memory.read_signed(out + 24, kWord)};
  if (!extent.contains({address, 1})) return nullptr;
  Address context = memory.read_pointer(out);
  if (context.is_null()) context = primary_context(calls, memory.read_unsigned(out + 8, 4));
  enter_idle(calls, context);
  return std::make_shared<CudaAllocation>(extent, context);
}

}  // namespace

constexpr DeviceRuntime kCudaDriver{"cuda", "gpu", "cuPointerGetAttributes", cuda_buffer_at};

}  // namespace tensorloupe
