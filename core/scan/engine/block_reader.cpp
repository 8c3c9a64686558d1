#include "core/scan/engine/block_reader.h"

#include "core/base/cancellation.h"
#include "core/base/large_vector.h"
#include "core/scan/kernels/kernels.h"

namespace tensorloupe {
namespace {

template <class T>
Chunk as_stored(const Dtype& /*dtype*/, const std::byte* elements, std::size_t count,
                std::byte* /*scratch*/) {
  return std::span(reinterpret_cast<const T*>(elements), count);
}

template <class T, void (*widen)(const std::byte*, std::span<T>)>
Chunk widened(const Dtype& /*dtype*/, const std::byte* elements, std::size_t count, std::byte* scratch) {
  const std::span values(reinterpret_cast<T*>(scratch), count);
  widen(elements, values);
  return std::span<const T>(values);
}

Chunk from_complex64(const Dtype& /*dtype*/, const std::byte* elements, std::size_t count,
                     std::byte* scratch) {
  kernels::widen_float32(reinterpret_cast<const float*>(elements),
                         {reinterpret_cast<double*>(scratch), 2 * count});
  return std::span(reinterpret_cast<const Complex*>(scratch), count);
}

// Serves any dtype that has no kernel of its own.
template <class T>
Chunk one_by_one(const Dtype& dtype, const std::byte* elements, std::size_t count, std::byte* scratch) {
  const std::span values(reinterpret_cast<T*>(scratch), count);
  for (std::size_t i = 0; i < count; ++i) {
    const Scalar value = dtype.decode(elements + (i * dtype.byte_size));
    if constexpr (std::is_same_v<T, Complex>) {
      values[i] = std::get<Complex>(value);
    } else {
      values[i] = to_double(value);
    }
  }
  return std::span<const T>(values);
}

// For a dtype of one byte. Each thread keeps the table of the last one that it met.
Chunk by_table(const Dtype& dtype, const std::byte* elements, std::size_t count, std::byte* scratch) {
  thread_local const Dtype* tabulated = nullptr;
  thread_local std::array<float, 256> table;
  for (std::size_t bits = 0; bits < table.size() && tabulated != &dtype; ++bits) {
    const auto stored = static_cast<std::byte>(bits);
    table[bits] = static_cast<float>(to_double(dtype.decode(&stored)));
  }
  tabulated = &dtype;
  const std::span values(reinterpret_cast<float*>(scratch), count);
  const float* const entries = table.data();
  for (std::size_t i = 0; i < count; ++i) values[i] = entries[std::to_integer<std::size_t>(elements[i])];
  return std::span<const float>(values);
}

}  // namespace

ChunkDecoder decoder_for(const Dtype& dtype) {
  using Entry = std::pair<std::string_view, ChunkDecoder>;
  constexpr auto kFast = std::to_array<Entry>({
      {"bool", widened<float, kernels::widen_bool>},
      {"int8", widened<float, kernels::widen_int8>},
      {"uint8", widened<float, kernels::widen_uint8>},
      {"int16", widened<float, kernels::widen_int16>},
      {"uint16", widened<float, kernels::widen_uint16>},
      {"int32", widened<double, kernels::widen_int32>},
      {"uint32", widened<double, kernels::widen_uint32>},
      {"int64", as_stored<std::int64_t>},
      {"uint64", as_stored<std::uint64_t>},
      {"float16", widened<float, kernels::widen_float16>},
      {"bfloat16", widened<float, kernels::widen_bfloat16>},
      {"float32", as_stored<float>},
      {"float64", as_stored<double>},
      {"complex64", from_complex64},
      {"complex128", as_stored<Complex>},
  });
  if (dtype.block != nullptr) return &as_stored<float>;
  for (const auto& [name, decoder] : kFast) {
    if (name == dtype.name) return decoder;
  }
  if (dtype.format == &kE4M3Fn && kernels::converts_float16()) return &widened<float, kernels::widen_e4m3fn>;
  if (dtype.format == &kE5M2 && kernels::converts_float16()) return &widened<float, kernels::widen_e5m2>;
  if (dtype.byte_size == 1) return &by_table;
  return dtype.kind == NumberKind::Complex ? &one_by_one<Complex> : &one_by_one<double>;
}

BlockReader::BlockReader(const TensorView& view, std::function<void(std::int64_t)> checkpoint)
    : dtype_(&view.dtype()),
      decoder_(decoder_for(view.dtype())),
      gatherer_(view),
      checkpoint_(std::move(checkpoint)) {}

Chunk BlockReader::empty_chunk(const Dtype& dtype) { return decoder_for(dtype)(dtype, nullptr, 0, nullptr); }

std::byte* BlockReader::Buffer::reserve(std::size_t size) {
  if (const std::size_t count = (size / sizeof(CacheLine)) + 1; count > count_) {
    lines_ = std::make_unique_for_overwrite<CacheLine[]>(count);
    count_ = count;
  }
  return reinterpret_cast<std::byte*>(lines_.get());
}

std::span<const std::byte> BlockReader::read(const Block& block) {
  checkpoint_(block.element_count);
  const std::size_t size = block.element_count * dtype_->byte_size;
  const std::span elements(block_.reserve(size), size);
  gatherer_.gather(block.address, block.axes, elements);
  return elements;
}

std::span<const std::byte> BlockReader::read_shared(const TensorView& bytes, std::int64_t count) {
  checkpoint_(count);
  const std::span stored(block_.reserve(bytes.byte_count()), bytes.byte_count());
  Gatherer(bytes).gather(bytes.address(), bytes.axes(), stored);
  return stored;
}

std::span<float> BlockReader::chunk_of_floats(std::int64_t count) {
  return {reinterpret_cast<float*>(decoded_.reserve(count * sizeof(float))), static_cast<std::size_t>(count)};
}

Chunk BlockReader::decode(const std::byte* elements, std::int64_t count) {
  return decoder_(*dtype_, elements, count, decoded_.reserve(count * sizeof(Complex)));
}

BlockReader reader_of(const TensorView& view) {
  return {view, [](std::int64_t /*elements*/) { poll_cancellation(); }};
}

std::vector<std::byte> bytes_in_c_order(const TensorView& view) {
  auto bytes = with_room<std::byte>(view.byte_count());
  BlockReader reader = reader_of(view);
  const Walk walk = Walk::in_c_order(view);
  for (std::int64_t number = 0; number < walk.block_count(); ++number) {
    const std::span<const std::byte> elements = reader.read(walk.block(number));
    bytes.insert(bytes.end(), elements.begin(), elements.end());
  }
  return bytes;
}

}  // namespace tensorloupe
