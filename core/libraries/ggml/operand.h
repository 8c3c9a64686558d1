#pragma once

#include "core/libraries/ggml/backend_calls.h"
#include "core/verify/outcome.h"
#include "core/verify/values.h"

namespace tensorloupe::ggml {

using verify::no_reference;

// The values of one of ggml's tensors, for --verify. Rows are counted through all three outer axes.
class Operand {
 public:
  // It reads the tensor where it is, which must be the host's memory unless `fetch` follows.
  explicit Operand(const LiveNode& node);

  // From here on it reads a copy: of those rows at least, or of all. `get` takes the place of its bytes among
  // the tensor's.
  void fetch(FunctionRef<void(Range, std::byte*)> get, std::span<const std::int64_t> rows = {});
  void copy();

  // For a weight that the CPU's backend has repacked.
  void read_through(std::shared_ptr<Memory> memory) { restored_ = std::move(memory); }

  const LiveNode& node() const { return node_; }
  const Dtype& dtype() const { return *dtype_; }
  std::int64_t length(std::size_t axis) const { return node_.lengths[axis]; }
  std::int64_t width() const { return length(0); }
  std::int64_t row_count() const { return length(1) * length(2) * length(3); }
  std::int64_t row_at(std::int64_t i1, std::int64_t i2, std::int64_t i3) const {
    return (((i3 * length(2)) + i2) * length(1)) + i1;
  }

  // The one that is broadcast to a row of `other`.
  std::int64_t row_for(const Operand& other, std::int64_t row) const;

  // From its first byte to its last, at the program's addresses.
  Range extent() const;

  // Without the leading axes of length 1, as a finding shows it.
  Shape shape() const;

  // Not for a quantized one.
  LiveTensor elements() const;

  void read_row(std::int64_t row, std::span<double> values) const;
  std::vector<double> values() const;

  // A NaN if it has one.
  double largest_magnitude() const;

 private:
  std::int64_t offset_of(std::int64_t row) const;
  std::int64_t row_bytes() const;
  std::uint64_t address_of(std::int64_t offset) const;

  LiveNode node_;
  const Dtype* dtype_;
  std::shared_ptr<std::byte[]> copy_;
  std::int64_t first_copied_ = 0;
  std::shared_ptr<Memory> restored_;
  mutable std::vector<std::byte> blocks_;
  mutable std::vector<float> decoded_;
};

// The header of a contiguous tensor of ours, without its data.
LiveNode contiguous_node(std::int32_t type, std::array<std::int64_t, kMaxDims> lengths);

}  // namespace tensorloupe::ggml
