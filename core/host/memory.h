#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/base/address.h"
#include "core/base/error.h"

namespace tensorloupe {

// How the target lays out words.
struct Machine {
  std::endian byte_order = std::endian::native;
  std::int64_t pointer_size = sizeof(void*);
};

// Where a read stopped, and why. The bytes before `address` were read.
struct Fault {
  enum class Reason : std::uint8_t {
    Unmapped,
    Protected,
    ProgramEnded,
    LeftOutOfCore,
    CutFromCore,
    OptimizedOut,
    PossiblyOptimizedOut,
  };
  Address address;
  Reason reason = Reason::Unmapped;
  std::string file;  // The one that was mapped there, if a core file left the bytes to it.

  Error error() const;
};

// Why bytes that can be read may not be the tensor's values.
struct Doubt {
  std::string mark;  // A few words for a summary, unless the doubt is too slight.
  std::string note;
};

// What is asked of `Memory::open`, and what it finds.
struct OpenRequest {
  bool is_on_gpu = false;       // Set by the caller who knows it, or else by `open`.
  bool may_be_partial = false;  // Then a range that cannot all be read is no error, and sets `gap`.
  std::optional<Error> gap;
  Doubt doubt;
  std::string_view gpu_name = "cuda";  // For one that `open` has found.

  void found_gap(const Error& error) {
    if (!may_be_partial) throw Error(error);
    if (!gap) gap = error;
  }
};

struct Piece {
  Address address;
  std::span<std::byte> destination;
};

// Any source of bytes: a process, a core file, a buffer. Missing bytes are a fault, never zeros.
// Only the thread that runs the command may call, unless `concurrent()` says otherwise.
class Memory : public std::enable_shared_from_this<Memory> {
 public:
  explicit Memory(Machine machine) : machine_(machine) {}
  virtual ~Memory() = default;

  virtual std::optional<Fault> read(Address address, std::span<std::byte> destination) = 0;

  // Reads the pieces in order, and stops at the first fault.
  virtual std::optional<Fault> read_pieces(std::span<const Piece> pieces);

  // Prepares to read all over `range`, which is not empty: reports a gap if it is plainly not all readable,
  // and returns the fastest source of those bytes.
  virtual std::shared_ptr<Memory> open(Range range, OpenRequest& opening);

  // Only tensor-load calls this. It throws where nothing can ever be written.
  virtual std::optional<Fault> write(Address address, std::span<const std::byte> source);

  virtual bool concurrent() const { return false; }

  // Whether `open` can read the memory of a CUDA device.
  virtual bool reaches_gpu() const { return false; }

  // False where addresses are our own invention, and would mean nothing to the user.
  virtual bool has_program_addresses() const { return true; }

  // Whether the program is this very process, as it is for the agent.
  virtual bool is_own() const { return false; }

  const Machine& machine() const { return machine_; }

  // These throw on a fault. `size` is 1 to 8 bytes.
  void read_exactly(Address address, std::span<std::byte> destination);
  std::uint64_t read_unsigned(Address address, std::int64_t size);
  std::int64_t read_signed(Address address, std::int64_t size);
  Address read_pointer(Address address) { return {read_unsigned(address, machine_.pointer_size)}; }

  // A C string, cut at `limit` bytes. Throws if a fault comes before its end.
  std::string read_text(Address address, std::int64_t limit);

  // Tries the first and the last byte of a range that is not empty.
  std::optional<Fault> probe_ends(Range range);

 private:
  Machine machine_;
};

// Bytes that we hold ourselves, such as a variable that lives in registers. They start at `kStart`.
class BufferMemory final : public Memory {
 public:
  static constexpr Address kStart{0x1000};

  BufferMemory(Machine machine, std::vector<std::byte> bytes) : Memory(machine), bytes_(std::move(bytes)) {}

  // Makes reads of `size` bytes from `offset` fail.
  void withhold(std::int64_t offset, std::int64_t size, Fault::Reason reason);

  std::optional<Fault> read(Address address, std::span<std::byte> destination) override;
  bool concurrent() const override { return true; }
  bool has_program_addresses() const override { return false; }

 private:
  struct Hole {
    Range range;
    Fault::Reason reason;
  };
  std::vector<std::byte> bytes_;
  std::vector<Hole> holes_;
};

}  // namespace tensorloupe
