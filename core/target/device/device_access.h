#pragma once

#include "core/target/device/kept_copies.h"
#include "core/target/program_memory.h"

namespace tensorloupe {

// One command's way to the memory of devices. It calls nothing until it is asked to, and a byte is wanted.
// The memories that it gives out stop working when it goes.
class DeviceAccess : public std::enable_shared_from_this<DeviceAccess> {
 public:
  struct Options {
    std::span<const DeviceRuntime* const> runtimes;
    RuntimeCode runtime_code;
    bool direct_read = true;
    std::chrono::milliseconds limit{};
  };

  DeviceAccess(Debugger& debugger, KeptCopies& kept, Options options)
      : debugger_(debugger), kept_(kept), options_(options) {}
  ~DeviceAccess();
  DeviceAccess(const DeviceAccess&) = delete;
  DeviceAccess& operator=(const DeviceAccess&) = delete;

  // The user has asked for copies.
  void ask() { is_asked_ = true; }

  // The program's memory, whose `open` then takes the addresses of a runtime's devices too.
  std::shared_ptr<Memory> around(std::shared_ptr<Memory> program);

  // Null unless the memory is from `around`, and copies are asked for.
  static std::shared_ptr<DeviceAccess> asked_through(const Memory& program);

  std::span<const DeviceRuntime* const> loaded_runtimes();

  std::shared_ptr<Memory> memory_of(std::shared_ptr<DeviceBuffer> buffer);

  // As `Memory::open`, or null for a range that is the host's.
  std::shared_ptr<Memory> open_in_runtime(Range range, OpenRequest& opening);

  // Fills pieces that are all within `opened`, the part of the buffer that a tensor covers.
  void read(DeviceBuffer& buffer, Range opened, std::span<const Piece> pieces);

 private:
  // Room in the program, and the last large part that was copied for it.
  struct Window {
    Range room;
    Address owner;
    Range source;
    Address place;
    std::vector<ProgramCall> cleanup;
  };

  ProgramCalls& calls();
  KeptCopies& kept();
  Piece rest_after_known(Address owner, Piece piece);
  Window& transfer(DeviceBuffer& buffer, std::span<DeviceBuffer::Transfer> transfers, bool is_kept);
  void fetch_around(DeviceBuffer& buffer, Range opened, Address address);
  void fetch_lines(DeviceBuffer& buffer, Range opened, std::span<const Piece> pieces);

  Debugger& debugger_;
  KeptCopies& kept_;
  Options options_;
  bool is_asked_ = false;
  bool is_kept_checked_ = false;
  ProcessAccess process_access_;
  std::optional<std::vector<const DeviceRuntime*>> loaded_;
  std::optional<ProgramCalls> calls_;
  std::vector<Window> windows_;  // The one that was filled last comes last.
};

// For a tensor that --copy would read. With `has_cuda_gdb_way`, cuda-gdb reads it too.
Error needs_copy(bool has_cuda_gdb_way);

// Whether the error's way out is --copy. Where that is none, the caller gives its own.
bool is_about_copy(const Error& error);

}  // namespace tensorloupe
