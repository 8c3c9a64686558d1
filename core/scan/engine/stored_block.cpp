#include "core/scan/engine/stored_block.h"

#include "core/scan/kernels/integer_kernels.h"

namespace tensorloupe {
namespace {

// Their codes and scales stay in the L1 cache between the unpacking and the sweep.
constexpr std::int64_t kUnpackedElements = 16384;
constexpr std::int64_t kQuantizedStretch = 4 * kUnpackedElements;
constexpr std::int64_t kSmallestGroup = 16;

// Whole blocks of any format, and whole steps of its groups.
constexpr std::int64_t kQuantizedStep = 32 * kernels::kGroupStep;

std::optional<kernels::Stored> stored_kind(const Dtype& dtype) {
  using enum kernels::Stored;
  if (dtype.kind == NumberKind::Complex || dtype.bits != 0) return std::nullopt;
  if (dtype.kind == NumberKind::Unsigned && dtype.byte_size == 1) return Uint8;
  if (dtype.kind == NumberKind::Signed && dtype.byte_size == 1) return Int8;
  if (dtype.kind == NumberKind::Signed && dtype.byte_size == 8) return Int64;
  using Entry = std::pair<const FloatFormat*, kernels::Stored>;
  constexpr auto kFloats = std::to_array<Entry>({{&kFloat32, Float32},
                                                 {&kFloat16, Float16},
                                                 {&kBfloat16, Bfloat16},
                                                 {&kFloat64, Float64},
                                                 {&kE5M2, E5M2}});
  const auto* found = std::ranges::find(kFloats, dtype.format, &Entry::first);
  return found == kFloats.end() ? std::nullopt : std::optional(found->second);
}

const std::uint8_t* as_octets(std::span<const std::byte> bytes) {
  return reinterpret_cast<const std::uint8_t*>(bytes.data());
}

std::array<float, 16> values_of_nibbles(const Dtype& dtype) {
  std::array<float, 16> values{};
  for (std::size_t code = 0; code < values.size(); ++code) {
    const auto stored = static_cast<std::byte>(code);
    values[code] = static_cast<float>(to_double(dtype.decode(&stored)));
  }
  return values;
}

std::optional<kernels::Sweep> sweep_packed(const Dtype& dtype, std::span<const std::byte> pairs) {
  const float unit = dtype.is_integer() ? 1 : 0.5;
  Levels levels{};
  std::ranges::transform(values_of_nibbles(dtype), levels.begin(),
                         [&](float value) { return static_cast<std::int8_t>(value / unit); });
  const std::optional<kernels::Sweep> sweep = kernels::sweep_nibbles(levels, pairs);
  if (!sweep) return std::nullopt;
  const auto& [bounds, sums] = *sweep;
  return {{{bounds.min * unit, bounds.max * unit, bounds.zeros},
           {sums.linear * unit, sums.squares * unit * unit}}};
}

std::optional<kernels::Sweep> sweep_quantized(const BlockFormat& format, std::span<const std::byte> blocks) {
  if (!format.grouping) return std::nullopt;
  alignas(64) std::array<std::int8_t, kUnpackedElements> codes;
  alignas(64) std::array<float, kUnpackedElements / kSmallestGroup> scales;
  alignas(64) std::array<float, kUnpackedElements / kSmallestGroup> offsets;
  const Groups groups{codes.data(), scales.data(), offsets.data()};
  kernels::Sweep all;
  while (!blocks.empty()) {
    const std::int64_t count =
        std::min(std::ssize(blocks) / format.bytes, kUnpackedElements / format.elements);
    if (!format.grouping->unpack(as_octets(blocks), count, groups)) return std::nullopt;
    const auto more =
        kernels::sweep_groups(*format.grouping, groups, count * format.elements / format.grouping->size);
    if (!more) return std::nullopt;
    all = {{std::min(all.bounds.min, more->bounds.min), std::max(all.bounds.max, more->bounds.max),
            all.bounds.zeros + more->bounds.zeros},
           {all.sums.linear + more->sums.linear, all.sums.squares + more->sums.squares}};
    blocks = blocks.subspan(count * format.bytes);
  }
  return all;
}

}  // namespace

Walk StoredBlock::walk_of(const TensorView& view) {
  Walk usual = Walk::in_memory_order(view);
  const Dtype& dtype = view.dtype();
  if (usual.block_count() < 2 || (dtype.block == nullptr && dtype.bits == 0)) return usual;
  const std::int64_t count =
      dtype.block == nullptr
          ? 2 * kBlockBytes
          : kBlockBytes / dtype.block->bytes * dtype.block->elements / kUnpackedElements * kUnpackedElements;
  Walk longer = Walk::in_memory_order(view, count * dtype.byte_size);
  const Block first = longer.block(0);
  return shared_bytes(view.with(first.address, first.axes)) ? longer : usual;
}

StoredBlock::StoredBlock(const Dtype& dtype, std::span<const std::byte> elements, BlockReader& reader)
    : dtype_(dtype),
      reader_(reader),
      bytes_(elements),
      count_(std::ssize(elements) / dtype.byte_size),
      unit_bytes_(dtype.byte_size) {}

StoredBlock::StoredBlock(const TensorView& view, const Block& block, BlockReader& reader)
    : dtype_(view.dtype()), reader_(reader), count_(block.element_count), unit_bytes_(dtype_.byte_size) {
  const BlockFormat* const format = dtype_.block;
  const std::optional<TensorView> shared = format != nullptr || dtype_.bits != 0
                                               ? shared_bytes(view.with(block.address, block.axes))
                                               : std::nullopt;
  bytes_ = shared ? reader.read_shared(*shared, count_) : reader.read(block);
  if (!shared) return;
  form_ = format != nullptr ? Form::Quantized : Form::Packed;
  unit_elements_ = format != nullptr ? format->elements : 2;
  unit_bytes_ = format != nullptr ? format->bytes : 1;
  if (format == nullptr) order_ = nibble_order(view);
}

std::int64_t StoredBlock::stretch_at(std::int64_t offset) const {
  const bool is_quantized = form_ == Form::Quantized;
  const std::int64_t step = is_quantized ? kQuantizedStep : kernels::kSweepStep * unit_elements_;
  const std::int64_t most =
      is_quantized ? kQuantizedStretch : kernels::kSweepBytes / unit_bytes_ * unit_elements_;
  return std::min(count_ - offset, most) / step * step;
}

std::optional<kernels::Sweep> StoredBlock::sweep(std::int64_t offset, std::int64_t count,
                                                 bool has_specials) const {
  const std::span<const std::byte> stretch = bytes(offset, count);
  if (form_ == Form::Quantized) return sweep_quantized(*dtype_.block, stretch);
  if (form_ == Form::Packed) return sweep_packed(dtype_, stretch);
  if (dtype_.format != nullptr && dtype_.format->exponent_bits == 4)
    return kernels::sweep_e4m3(*dtype_.format, stretch);
  const std::optional<kernels::Stored> kind = stored_kind(dtype_);
  return kind ? kernels::sweep_stored(*kind, stretch, has_specials) : std::nullopt;
}

bool StoredBlock::is_surely_finite() const {
  if (form_ == Form::Quantized) return dtype_.block->is_finite(as_octets(bytes_), count_ / unit_elements_);
  if (dtype_.format == nullptr || dtype_.format->specials == FloatFormat::Specials::None) return true;
  return kernels::is_all_finite(*dtype_.format,
                                dtype_.byte_size / (dtype_.kind == NumberKind::Complex ? 2 : 1), bytes_);
}

Chunk StoredBlock::decode(std::int64_t offset, std::int64_t count) const {
  const std::span<const std::byte> stored = bytes(offset, count);
  if (form_ == Form::Plain) return reader_.decode(stored.data(), count);
  const std::span<float> values = reader_.chunk_of_floats(count);
  if (form_ == Form::Quantized) {
    dtype_.block->decode(as_octets(stored), count / unit_elements_, values.data());
    return std::span<const float>(values);
  }
  const std::array<float, 16> table = values_of_nibbles(dtype_);
  const std::size_t low = order_ == Nibbles::LowFirst ? 0 : 1;
  for (std::size_t i = 0; i < stored.size(); ++i) {
    values[(2 * i) + low] = table[std::to_integer<std::size_t>(stored[i]) & 15];
    values[(2 * i) + 1 - low] = table[std::to_integer<std::size_t>(stored[i]) >> 4];
  }
  return std::span<const float>(values);
}

}  // namespace tensorloupe
