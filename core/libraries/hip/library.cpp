// Copies by HIP's runtime, which is always the shared libamdhip64. A hipError_t is an int.
#include "core/libraries/hip/library.h"

#include <fmt/core.h>

#include "core/adapters/kit/gpu_calls.h"
#include "core/target/device/device_buffer.h"

namespace tensorloupe {
namespace {

void run_in_hip(ProgramCalls& calls, const std::vector<ProgramCall>& list) {
  require_gpu_success("HIP", calls.run(list));
}

// The thread gets its device back, and no error of ours, when the command ends.
void enter_hip(ProgramCalls& calls) {
  calls.once("hip", [&] {
    // Before ROCm 7, every call overwrites it.
    if (const auto code = static_cast<std::int32_t>(calls.run(calls.to("hipPeekAtLastError"))); code != 0)
      throw Error(ErrorKind::Unsupported,
                  fmt::format("HIP has error {} pending, which a copy would lose", code),
                  "stop after the program has called hipGetLastError");
    calls.defer(calls.to("hipGetLastError"));
    const Address device = calls.place({0});
    run_in_hip(calls, {calls.to("hipGetDevice", device)});
    calls.defer(calls.to("hipSetDevice", calls.memory().read_unsigned(device, 4)));
  });
}

class HipAllocation final : public DeviceBuffer {
 public:
  HipAllocation(Range extent, std::uint64_t device) : DeviceBuffer({.extent = extent}), device_(device) {}

  std::vector<ProgramCall> copy(ProgramCalls& calls, std::span<Transfer> transfers) override {
    enter_hip(calls);
    calls.once(fmt::format("hip {}", device_), [&] {
      run_in_hip(calls, {calls.to("hipSetDevice", device_)});
      refuse_capture(calls, "hipStreamIsCapturing", "ihipStream_t");
      run_in_hip(calls, {calls.to("hipDeviceSynchronize")});
    });
    std::vector list{calls.to("hipSetDevice", device_)};
    for (const auto& [source, place] : transfers)
      list.push_back(calls.to("hipMemcpyDtoH", place, source.begin, source.size));
    run_in_hip(calls, list);
    return {};
  }

 private:
  std::uint64_t device_;
};

std::shared_ptr<DeviceBuffer> hip_buffer_at(ProgramCalls& calls, Address address) {
  constexpr int kDeviceOrdinal = 9;
  enter_hip(calls);
  const Address out = calls.place({0, 0, 0});
  if (static_cast<std::int32_t>(calls.run(calls.to("hipMemGetAddressRange", out, out + 8, address))) != 0)
    return nullptr;
  run_in_hip(calls, {calls.to("hipPointerGetAttribute", out + 16, kDeviceOrdinal, address)});
  Memory& memory = calls.memory();
  return std::make_shared<HipAllocation>(Range{memory.read_pointer(out), memory.read_signed(out + 8, kWord)},
                                         memory.read_unsigned(out + 16, 4));
}

constexpr DeviceRuntime kHipRuntime{"hip", "rocm", "hipMemGetAddressRange", hip_buffer_at};

}  // namespace

Library hip_library() {
  return {.device_runtimes = {&kHipRuntime}, .runtime_modules = {"libamdhip64.", "libhsa-runtime64."}};
}

}  // namespace tensorloupe
