#include "core/adapters/kit/gpu_calls.h"

#include <fmt/core.h>

#include "core/adapters/library.h"
#include "core/target/variables.h"

namespace tensorloupe {
namespace {

class StreamSearch {
 public:
  StreamSearch(ProgramCalls& calls, std::string_view stream_class)
      : debugger_(calls.debugger()),
        scope_{calls.memory().shared_from_this(), &debugger_, &debugger_},
        stream_class_(stream_class) {}

  // In the variables of the innermost frames and of their files, and in the members of each `this`.
  std::set<Address> run() {
    constexpr std::int64_t kMostFrames = 16;
    for (std::int64_t level = 0; level < kMostFrames; ++level) {
      const std::optional<Frame> frame = debugger_.frame(level);
      if (!frame) break;
      for (const Local& local : frame->locals) look_at(local);
      if (frame->locals.empty()) continue;
      for (const Local& global : debugger_.globals(level)) look_at(global);
    }
    return found_;
  }

 private:
  bool is_stream(const TypePtr& type) const {
    return type && type->info().kind == TypeKind::Pointer && type->target() &&
           type->target()->info().name == stream_class_;
  }

  void look_at(const Local& local) {
    attempt([&] {
      if (is_stream(local.type)) add(value_of(local.find(), scope_).pointer());
      if (local.name != "this") return;
      const Value self = value_of(local.find(), scope_).pointee();
      for (const Member& member : self.type()->members()) {
        if (is_stream(member.type)) add(self.part(member).pointer());
      }
    });
  }

  // A variable may not be set yet, and the runtime follows a handle unchecked. A real one is a block of the
  // heap.
  void add(Address handle) {
    constexpr std::uint64_t kStackReach = 1 << 23;
    const std::uint64_t stack = debugger_.read_register("sp").value_or(0);
    const bool is_on_stack = handle.value - (stack - kStackReach) < 2 * kStackReach;
    if (handle.value % (2 * kWord) == 0 && !is_on_stack && !scope_.memory->probe_ends({handle, kWord}) &&
        debugger_.program().section_at(handle) == Section::None)
      found_.insert(handle);
  }

  Debugger& debugger_;
  Scope scope_;
  std::string_view stream_class_;
  std::set<Address> found_;
};

}  // namespace

void refuse_capture(ProgramCalls& calls, const std::string& is_capturing, std::string_view stream_class) {
  // The null stream fails with this while any stream that it would wait for is capturing.
  constexpr std::int32_t kCaptureImplicit = 906;
  constexpr int kCurrentDevice = -1;
  std::set<Address> streams = StreamSearch(calls, stream_class).run();
  streams.emplace();
  for (const std::string_view name : from_libraries<&Library::stream_getters>()) {
    const std::optional<Address> getter = calls.find(std::string(name));
    if (!getter) continue;
    const Address stream = calls.place({0});
    calls.run(ProgramCall(*getter, kCurrentDevice, stream));
    streams.insert(calls.memory().read_pointer(stream));
  }
  for (const Address stream : streams) {
    const Address status = calls.place({0});
    const auto code = static_cast<std::int32_t>(calls.run(calls.to(is_capturing, stream, status)));
    if (code == kCaptureImplicit || calls.memory().read_unsigned(status, 4) != 0)
      throw Error(ErrorKind::Unsupported, "a graph is being captured, which a copy would break",
                  "stop after the capture has ended");
  }
}

void require_gpu_success(std::string_view runtime, std::span<const std::uint64_t> results) {
  constexpr std::int32_t kCaptureUnsupported = 900;
  for (const std::uint64_t result : results) {
    const auto code = static_cast<std::int32_t>(result);
    if (code == kCaptureUnsupported) {
      throw Error(
          ErrorKind::Unsupported,
          "a graph was being captured on a stream that was not found, and the copy has broken that capture",
          "run the program again, and stop outside the capture");
    }
    if (code != 0) {
      throw Error(ErrorKind::Unsupported, fmt::format("{} failed the copy with error {}", runtime, code),
                  "check that the memory is mapped, and that no kernel has failed");
    }
  }
}

}  // namespace tensorloupe
