#include "core/libraries/ggml/operand.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/libraries/ggml/codes.h"
#include "core/scan/kernels/kernels.h"

namespace tensorloupe::ggml {

Operand::Operand(const LiveNode& node) : node_(node), dtype_(dtype_for(kGgmlCodes, node.type)) {
  if (dtype_ == nullptr) throw no_reference(fmt::format("ggml's type {} is not known", node.type));
  if (node.count() != 0 && node.data == 0) throw no_reference("one of its tensors has no values");
  const BlockFormat* const block = dtype_->block;
  if (block != nullptr && (node.steps[0] != block->bytes || width() % block->elements != 0))
    throw no_reference("the blocks of a quantized tensor do not lie along its rows");
}

void Operand::fetch(FunctionRef<void(Range, std::byte*)> get, std::span<const std::int64_t> rows) {
  std::int64_t first = rows.empty() ? 0 : INT64_MAX;
  std::int64_t end = rows.empty() ? extent().size : 0;
  for (const std::int64_t row : rows) {
    first = std::min(first, offset_of(row));
    end = std::max(end, offset_of(row) + row_bytes());
  }
  std::shared_ptr<std::byte[]> bytes = std::make_unique_for_overwrite<std::byte[]>(end - first);
  get({Address{} + first, end - first}, bytes.get());
  copy_ = std::move(bytes);
  first_copied_ = first;
}

void Operand::copy() {
  if (copy_ || restored_) return;
  fetch([&](Range part, std::byte* bytes) {
    std::copy_n(live<std::byte>(node_.data + part.begin.value), part.size, bytes);
  });
}

std::int64_t Operand::row_for(const Operand& other, std::int64_t row) const {
  const std::int64_t matrix = row / other.length(1);
  return row_at(row % other.length(1) % length(1), matrix % other.length(2) % length(2),
                matrix / other.length(2) % length(3));
}

std::int64_t Operand::offset_of(std::int64_t row) const {
  const std::int64_t matrix = row / length(1);
  return (row % length(1) * node_.steps[1]) + (matrix % length(2) * node_.steps[2]) +
         (matrix / length(2) * node_.steps[3]);
}

std::int64_t Operand::row_bytes() const {
  const BlockFormat* const block = dtype_->block;
  return block != nullptr ? width() / block->elements * block->bytes
                          : ((width() - 1) * node_.steps[0]) + dtype_->byte_size;
}

std::uint64_t Operand::address_of(std::int64_t offset) const {
  return copy_ ? reinterpret_cast<std::uintptr_t>(copy_.get()) + offset - first_copied_ : node_.data + offset;
}

Range Operand::extent() const {
  return {{node_.data}, node_.count() == 0 ? 0 : offset_of(row_count() - 1) + row_bytes()};
}

Shape Operand::shape() const {
  Shape lengths;
  for (std::size_t axis = kMaxDims; axis-- != 0;) {
    if (!lengths.empty() || length(axis) != 1 || axis == 0) lengths.push_back(length(axis));
  }
  return lengths;
}

LiveTensor Operand::elements() const {
  LiveTensor tensor{.data = address_of(0), .dtype = dtype_, .rank = shape().size()};
  std::reverse_copy(node_.lengths.begin(), node_.lengths.begin() + tensor.rank, tensor.lengths.begin());
  std::reverse_copy(node_.steps.begin(), node_.steps.begin() + tensor.rank, tensor.byte_strides.begin());
  return tensor;
}

void Operand::read_row(std::int64_t row, std::span<double> values) const {
  std::uint64_t address = address_of(offset_of(row));
  if (restored_) {
    blocks_.resize(row_bytes());
    if (const std::optional<Fault> fault = restored_->read({address}, blocks_)) throw fault->error();
    address = reinterpret_cast<std::uintptr_t>(blocks_.data());
  }
  const BlockFormat* const block = dtype_->block;
  if (block == nullptr)
    return verify::widen({address, dtype_, 1, {width()}, {node_.steps[0]}}, values.first(width()));
  decoded_.resize(width());
  block->decode(live<std::uint8_t>(address), width() / block->elements, decoded_.data());
  kernels::widen_float32(decoded_.data(), values.first(width()));
}

std::vector<double> Operand::values() const {
  if (dtype_->block == nullptr && !restored_) return verify::widened(elements());
  std::vector<double> all(node_.count());
  for (std::int64_t row = 0; row < row_count(); ++row) read_row(row, std::span(all).subspan(row * width()));
  return all;
}

double Operand::largest_magnitude() const {
  std::vector<double> row(width());
  const LiveTensor tensor = verify::packed_tensor(row.data(), dtype_named("float64"), Shape{width()});
  double largest = 0;
  for (std::int64_t i = 0; i < row_count() && !std::isnan(largest); ++i) {
    read_row(i, row);
    largest = std::max(verify::largest_magnitude(tensor), largest);
  }
  return largest;
}

LiveNode contiguous_node(std::int32_t type, std::array<std::int64_t, kMaxDims> lengths) {
  const Dtype& dtype = *dtype_for(kGgmlCodes, type);
  const BlockFormat* const block = dtype.block;
  LiveNode node{.type = type, .lengths = lengths};
  node.steps[0] = block != nullptr ? block->bytes : dtype.byte_size;
  node.steps[1] = node.steps[0] * lengths[0] / (block != nullptr ? block->elements : 1);
  node.steps[2] = node.steps[1] * lengths[1];
  node.steps[3] = node.steps[2] * lengths[2];
  return node;
}

}  // namespace tensorloupe::ggml
