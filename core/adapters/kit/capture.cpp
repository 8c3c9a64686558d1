#include "core/adapters/kit/capture.h"

#include "core/adapters/library.h"

namespace tensorloupe {

void refuse_capture(ProgramCalls& calls, const std::string& is_capturing) {
  // The null stream fails with this while any stream that it would wait for is capturing.
  constexpr std::int32_t kCaptureImplicit = 906;
  constexpr int kCurrentDevice = -1;
  std::vector<Address> streams{{}};
  for (const std::string_view name : from_libraries<&Library::stream_getters>()) {
    const std::optional<Address> getter = calls.find(std::string(name));
    if (!getter) continue;
    const Address stream = calls.place({0});
    calls.run(ProgramCall(*getter, kCurrentDevice, stream));
    streams.push_back(calls.memory().read_pointer(stream));
  }
  for (const Address stream : streams) {
    const Address status = calls.place({0});
    const auto code = static_cast<std::int32_t>(calls.run(calls.to(is_capturing, stream, status)));
    if (code == kCaptureImplicit || calls.memory().read_unsigned(status, 4) != 0)
      throw Error(ErrorKind::Unsupported, "a graph is being captured, which a copy would break",
                  "stop after the capture has ended");
  }
}

}  // namespace tensorloupe
