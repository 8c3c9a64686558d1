// The numbers of structs that have padding between some of their members.
#include <algorithm>
#include <cstring>
#include <numeric>

#include "core/tensor/derived.h"

namespace tensorloupe {
namespace {

// A constant size turns each copy into one move.
template <std::size_t kSize>
void copy_column(const std::byte* source, std::int64_t pitch, std::byte* column, std::int64_t row_bytes,
                 std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) std::memcpy(column + (i * row_bytes), source + (i * pitch), kSize);
}

// Structs lie `pitch` bytes apart, and each is presented as a row of its numbers.
struct Slots {
  Address first;
  std::int64_t pitch;
  Shape places;  // The least is 0.
  std::int64_t number_size;

  std::int64_t row_bytes() const { return std::ssize(places) * number_size; }

  // The bytes of the structs that a part of the rows touches.
  Range stored(std::int64_t offset, std::int64_t size) const {
    if (size == 0) return {first, 0};
    const std::int64_t row = offset / row_bytes();
    const std::int64_t more = ((offset + size - 1) / row_bytes()) - row;
    return {first + (row * pitch), (more * pitch) + std::ranges::max(places) + number_size};
  }
};

class NeighboursMemory final : public DecodedMemory {
 public:
  NeighboursMemory(std::shared_ptr<Memory> memory, Slots slots)
      : DecodedMemory(memory->machine(), Encoding::Members),
        memory_(std::move(memory)),
        slots_(std::move(slots)) {}

  std::optional<Range> stored_range(Range range) const override { return stored(range); }
  std::shared_ptr<Memory> open(Range range, OpenRequest& opening) override {
    return std::make_shared<NeighboursMemory>(memory_->open(stored(range), opening), slots_);
  }
  bool concurrent() const override { return memory_->concurrent(); }

  std::optional<Fault> write(Address address, std::span<const std::byte> source) override {
    const std::int64_t size = slots_.number_size;
    const std::int64_t width = std::ssize(slots_.places);
    for (std::int64_t done = 0; done < std::ssize(source); done += size) {
      const std::int64_t number = (offset_of(address) + done) / size;
      const Address place = slots_.first + ((number / width * slots_.pitch) + slots_.places[number % width]);
      if (auto fault = memory_->write(place, source.subspan(done, size))) return fault;
    }
    return std::nullopt;
  }

 private:
  static std::int64_t offset_of(Address address) {
    return static_cast<std::int64_t>(address.value - kStart.value);
  }
  Range stored(Range range) const { return slots_.stored(offset_of(range.begin), range.size); }

  std::optional<Fault> decode(std::int64_t offset, std::span<std::byte> destination) override {
    const std::int64_t row_bytes = slots_.row_bytes();
    // Few enough rows to stay in the cache between the read and the copies.
    const std::int64_t most_rows = std::max<std::int64_t>((128 << 10) / std::max(slots_.pitch, row_bytes), 1);
    thread_local std::vector<std::byte> structs;
    thread_local std::vector<std::byte> rows;
    while (!destination.empty()) {
      const std::int64_t skipped = offset % row_bytes;
      const std::int64_t count = std::min(divide_up(skipped + std::ssize(destination), row_bytes), most_rows);
      const std::int64_t size =
          std::min<std::int64_t>(std::ssize(destination), (count * row_bytes) - skipped);
      const Range range = slots_.stored(offset, size);
      structs.resize(std::max<std::size_t>(structs.size(), range.size));
      if (auto fault = memory_->read(range.begin, std::span(structs).first(range.size))) return fault;
      const bool is_whole = size == count * row_bytes;
      if (!is_whole) rows.resize(count * row_bytes);
      pick(structs.data(), count, is_whole ? destination.data() : rows.data());
      if (!is_whole) std::copy_n(rows.begin() + skipped, size, destination.begin());
      offset += size;
      destination = destination.subspan(size);
    }
    return std::nullopt;
  }

  void pick(const std::byte* structs, std::int64_t count, std::byte* rows) const {
    constexpr auto kBySize =
        std::array{&copy_column<1>, &copy_column<2>, &copy_column<4>, &copy_column<8>, &copy_column<16>};
    const auto copy = kBySize.at(std::countr_zero(static_cast<std::uint64_t>(slots_.number_size)));
    for (const std::int64_t place : slots_.places) {
      copy(structs + place, slots_.pitch, rows, slots_.row_bytes(), count);
      rows += slots_.number_size;
    }
  }

  std::shared_ptr<Memory> memory_;
  Slots slots_;
};

}  // namespace

TensorView with_neighbours(const TensorView& firsts, const Shape& places) {
  const std::int64_t size = firsts.dtype().byte_size;
  const std::int64_t least = std::ranges::min(places);
  Slots slots{firsts.extent().begin + least, 0, mapped(places, [&](std::int64_t at) { return at - least; }),
              size};
  for (const Axis& axis : firsts.axes()) slots.pitch = std::gcd(slots.pitch, axis.byte_stride);
  slots.pitch = std::max<std::int64_t>(slots.pitch, 1);
  const auto decoded = [&](std::int64_t bytes) {
    return checked_multiply(bytes / slots.pitch, slots.row_bytes());
  };
  Axes axes = firsts.axes();
  for (Axis& axis : axes) axis.byte_stride = decoded(axis.byte_stride);
  axes.push_back({std::ssize(places), size});
  const auto before = static_cast<std::int64_t>(firsts.address().value - firsts.extent().begin.value);
  return {std::make_shared<NeighboursMemory>(firsts.memory(), slots), DecodedMemory::kStart + decoded(before),
          firsts.dtype(), std::move(axes)};
}

}  // namespace tensorloupe
