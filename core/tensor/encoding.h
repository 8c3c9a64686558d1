#pragma once

#include "core/host/memory.h"

namespace tensorloupe {

// How a tensor's elements are stored. For any but Plain, a view's address and strides are those of the
// decoded elements, and say nothing about the program.
enum class Encoding : std::uint8_t {
  Plain,
  Packed,     // Several elements share a byte.
  Quantized,  // The values follow from integers and scales.
  Conjugate,
  Negative,
  SeparateRows,
  Strings,  // Each element is the number of a string.
  PaddedList,
  Computed,  // The result of an expression.
  Sparse,
  Blocked,  // An axis is cut into tiles, which lie apart.
  Members,  // Of structs, with padding between them.
};

// As output has it: "packed".
std::string_view encoding_name(Encoding encoding);

// Presents elements that strides cannot describe as if they lay side by side from `kStart` on.
class DecodedMemory : public Memory {
 public:
  static constexpr Address kStart = BufferMemory::kStart;

  DecodedMemory(Machine machine, Encoding encoding) : Memory(machine), encoding_(encoding) {}

  Encoding encoding() const { return encoding_; }

  // The stored bytes from which `range` is decoded. Absent if they do not lie together.
  virtual std::optional<Range> stored_range(Range /*range*/) const { return std::nullopt; }

  std::optional<Fault> read(Address address, std::span<std::byte> destination) final {
    return decode(static_cast<std::int64_t>(address.value - kStart.value), destination);
  }
  std::optional<Fault> write(Address address, std::span<const std::byte> source) override;
  bool has_program_addresses() const final { return false; }

 private:
  // `offset` counts from `kStart`. A fault has the address in the program.
  virtual std::optional<Fault> decode(std::int64_t offset, std::span<std::byte> destination) = 0;

  Encoding encoding_;
};

}  // namespace tensorloupe
