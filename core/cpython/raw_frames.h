#pragma once

#include "core/cpython/frames.h"

namespace tensorloupe::python {

// Walks a thread's frames with no check and no allocation, for each operation of a hunt. `load` reads a word
// of the program.
class RawFrames {
 public:
  // `any` is a frame of that interpreter.
  RawFrames(const Release& release, const Frame& any)
      : release_(release), file_offset_(any.file_field().value - any.code().value) {}

  const Release& release() const { return release_; }

  // From a PyThreadState. It may be null, as may the result.
  std::uint64_t innermost(std::uint64_t thread, const auto& load) const {
    const std::uint64_t frame = thread == 0 ? 0 : load(thread + release_.frame);
    return release_.minor <= 12 && frame != 0 ? load(frame + release_.frame_in_c_frame) : frame;
  }

  // Outwards, until `visit` returns false. It takes a frame and its code object.
  void each(std::uint64_t frame, const auto& load, const auto& visit) const {
    for (std::int64_t count = 0; frame != 0 && count < kMaxFrames;
         ++count, frame = load(frame + release_.previous)) {
      if ((load(frame + release_.owner) & UINT8_MAX) < kFirstOwnerInC &&
          !visit(frame, load(frame + release_.code) & ~kReferenceFlags))
        return;
    }
  }

  // The same for two frames that are at one instruction of one file.
  std::uint64_t position(std::uint64_t frame, std::uint64_t code, const auto& load) const {
    return load(frame + kFrameInstruction) + (load(code + file_offset_) * 0x9e3779b97f4a7c15);
  }

  std::uint64_t first_variable(std::uint64_t frame, const auto& load) const {
    return load(frame + release_.variables) & ~kReferenceFlags;
  }

 private:
  Release release_;
  std::uint64_t file_offset_;
};

}  // namespace tensorloupe::python
