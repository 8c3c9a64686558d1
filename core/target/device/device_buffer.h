#pragma once

#include "core/target/device/program_calls.h"

// What a library's folder implements, to say how its memory is copied from a device.
namespace tensorloupe {

// Bytes on a device, at addresses of the library's choice. It holds nothing of one command's calls.
class DeviceBuffer {
 public:
  struct Description {
    Address owner;  // Buffers with the same owner have the same bytes at an address, until the program moves.
    Range extent;
    bool is_indivisible = false;  // Then it is only ever asked for all of `extent`.
    bool needs_room = true;       // False if `copy` does not use the room that it is offered.
  };

  explicit DeviceBuffer(Description description) : description_(description) {}
  virtual ~DeviceBuffer() = default;

  const Description& description() const { return description_; }

  struct Transfer {
    Range source;
    Address place;  // In the host's memory of the program.
  };

  // Waits for the work that writes the bytes, and copies them. If it has them in places of its own, it
  // changes the transfers, and returns the calls that free those.
  virtual std::vector<ProgramCall> copy(ProgramCalls& calls, std::span<Transfer> transfers) = 0;

 private:
  Description description_;
};

// A runtime whose device memory has addresses in the process, so that any library's pointer may be one.
struct DeviceRuntime {
  std::string_view name;  // As a device is called: "cuda".
  std::string_view other_name;
  std::string_view function;  // One that the program has if the runtime is loaded.

  // The allocation at that address, once its device is idle. Null if the address is not this runtime's.
  std::shared_ptr<DeviceBuffer> (*buffer_at)(ProgramCalls& calls, Address address);
};

}  // namespace tensorloupe
