#include "core/io/bytes.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/format/resolved_tensor.h"
#include "core/target/reordered_memory.h"
#include "core/tensor/packed.h"

namespace tensorloupe {
namespace {

Error wrong_size(const TensorView& view, std::int64_t needed, std::int64_t found) {
  return damaged(fmt::format("{} needs {} bytes, and there are {}", signature(view), needed, found));
}

}  // namespace

Error damaged(const std::string& cause) {
  return {ErrorKind::BadFile, cause, "write the file again, or give --format if it is of another kind"};
}

Bytes::Bytes(std::vector<std::byte> buffer) : range_{BufferMemory::kStart, std::ssize(buffer)} {
  memory_ = std::make_shared<BufferMemory>(Machine{.byte_order = std::endian::little}, std::move(buffer));
}

Bytes Bytes::part(std::uint64_t offset, std::uint64_t size) const {
  const auto held = static_cast<std::uint64_t>(range_.size);
  if (offset > held || size > held - offset) {
    throw damaged(fmt::format("it is cut short: {} bytes are needed at offset {}, and it ends at {}", size,
                              offset, held));
  }
  return {memory_, {range_.begin + static_cast<std::int64_t>(offset), static_cast<std::int64_t>(size)}};
}

Bytes Bytes::from(std::uint64_t offset) const {
  return part(offset, size() - std::min<std::uint64_t>(offset, size()));
}

void Bytes::read(std::int64_t offset, std::span<std::byte> destination) const {
  memory_->read_exactly(part(offset, destination.size()).range_.begin, destination);
}

std::string Bytes::text() const {
  std::string text(size(), '\0');
  read(0, std::as_writable_bytes(std::span(text)));
  return text;
}

bool Bytes::starts_with(std::string_view magic) const {
  return size() >= std::ssize(magic) && part(0, magic.size()).text() == magic;
}

Bytes Bytes::in_order(std::endian byte_order) const {
  if (byte_order == memory_->machine().byte_order) return *this;
  return {in_byte_order(memory_, byte_order), range_};
}

TensorView Bytes::checked(TensorView view) const {
  const Range stored = stored_extent(view);
  if (range_.contains(stored)) return view;
  throw wrong_size(view, static_cast<std::int64_t>(stored.end().value - range_.begin.value), size());
}

TensorView Bytes::tensor(const Dtype& dtype, const Shape& shape, Order order) const {
  return checked(stored_view(memory_, range_.begin, dtype, packed_axes(shape, dtype.byte_size, order)));
}

TensorView Bytes::whole_tensor(const Dtype& dtype, const Shape& shape) const {
  TensorView view = tensor(dtype, shape);
  if (stored_extent(view).size != size()) throw wrong_size(view, stored_extent(view).size, size());
  return view;
}

}  // namespace tensorloupe
