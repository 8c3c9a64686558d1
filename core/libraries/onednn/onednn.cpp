// oneDNN, whose types are opaque. docs/libraries.md lists the versions checked. In 64-bit words:
//
//   dnnl::memory  0 a pointer to a dnnl_memory
//   dnnl_memory   2 the engine; 3 the rank, which version 3 has in the upper half; 4 the lengths; 16 the data
//                 type; 17 the padded lengths; 29 their offsets; 41 the first element's; 42 the kind of
//                 format; 43 the strides; 55 the number of blocks; 56 their lengths; 68 their axes; in
//                 version 2, 80 flags and 90 the storage; in version 3, 83 flags and 99 a vector of storages
//   storage       2 the engine; 3 an offset; 5 the deleter; 6 the data
#include <fmt/core.h>

#include <algorithm>

#include "core/adapters/kit/declared.h"
#include "core/adapters/kit/fields.h"
#include "core/adapters/kit/words.h"
#include "core/libraries/onednn/blocked.h"
#include "core/libraries/onednn/library.h"
#include "core/tensor/packed.h"

namespace tensorloupe {
namespace {

constexpr auto kTypes = std::to_array<DtypeCode>({
    {1, "float16"},
    {2, "bfloat16"},
    {3, "float32"},
    {4, "int32"},
    {5, "int8"},
    {6, "uint8"},
    {7, "float64"},
    {8, "bool"},
    {9, "float8_e5m2"},
    {10, "float8_e4m3fn"},
    {11, "int4"},
    {12, "uint4"},
    {13, "float8_e8m0fnu"},
    {14, "float4_e2m1fn"},
    {16, "int64"},
});

constexpr std::int64_t kMaxAxes = 12;
constexpr std::int64_t kBlockedFormat = 2;

Error needs_reorder(const std::string& cause) {
  return {ErrorKind::Unsupported, cause, "reorder it to a plain format in the program"};
}

bool is_storage_of(const Words& memory, const Words& storage) {
  return storage.class_name() == "N4dnnl4impl3cpu20cpu_memory_storage_tE" &&
         storage.pointer(2) == memory.pointer(2);
}

// libc++ would have the data before the deleter, which is the one that lies near the library's other code.
Address data_in(const Words& storage) {
  const auto distance = [code = storage.behind(0).pointer(0).value](Address address) {
    return std::max(code, address.value) - std::min(code, address.value);
  };
  if (storage.integer(3) != 0 || distance(storage.pointer(6)) < distance(storage.pointer(5)))
    throw storage.misfit();
  return storage.pointer(6);
}

Shape integers(const Words& memory, std::int64_t word, std::int64_t count) {
  if (count < 0 || count > kMaxAxes) throw memory.misfit();
  return read_shape(*memory.owner().program(), memory.address(word), count, Words::kBytes);
}

Blocking blocking_of(const Words& memory, const Shape& shape) {
  const std::int64_t rank = std::ssize(shape);
  Blocking blocking{shape, integers(memory, 43, rank), {}};
  const Shape padded = integers(memory, 17, rank);
  for (std::int64_t axis = 0; axis < rank; ++axis) {
    if (padded[axis] < shape[axis] || memory.integer(29 + axis) != 0 || blocking.strides[axis] < 0)
      throw memory.misfit();
  }
  for (const std::int64_t length : integers(memory, 56, memory.integer(55, 4))) {
    const std::int64_t axis = memory.integer(68 + std::ssize(blocking.blocks));
    if (length < 1 || axis < 0 || axis >= rank) throw memory.misfit();
    blocking.blocks.push_back({axis, length});
  }
  return blocking;
}

TensorView view_of(const Words& memory, Address data, const Dtype& dtype, const Shape& shape) {
  const std::shared_ptr<Memory>& program = memory.owner().program();
  const Blocking blocking = blocking_of(memory, shape);
  if (element_count(memory.owner(), shape) == 0)
    return dense_tensor(memory.owner(), {data, 0}, dtype, shape).view;
  if (data.is_null()) throw Error(ErrorKind::Null, "it has no buffer", "stop after its set_data_handle()");
  const std::int64_t first = memory.integer(41);
  if (first < 0) throw memory.misfit();
  const auto stored = [&](const Shape& lengths, const Shape& strides) -> TensorView {
    const Axes axes = strided_axes(lengths, strides, dtype.byte_size);
    if (dtype.bits != 0) return packed_view(program, data, dtype, axes, Nibbles::LowFirst, first);
    return {program, data + checked_multiply(first, dtype.byte_size), dtype, axes};
  };
  if (blocking.blocks.empty()) return stored(shape, blocking.strides);
  return blocked_view(stored({stored_length(blocking)}, {1}), blocking);
}

Reading read_memory(const Value& object) {
  const Words memory(object);
  if (memory.class_name() != "11dnnl_memory") throw memory.misfit();
  const std::int64_t format = memory.integer(42, 4);
  if (format == 0) throw holds_nothing();
  if (format != kBlockedFormat) throw needs_reorder("its format is sparse, or private to one primitive");
  const std::string engine = memory.behind(2).class_name();
  if (!engine.starts_with("N4dnnl4impl")) throw memory.misfit();
  if (engine != "N4dnnl4impl3cpu12cpu_engine_tE")
    throw in_device_memory("reorder it to a CPU engine in the program");

  const bool is_version_2 = is_storage_of(memory, memory.behind(90));
  if (!is_version_2 && memory.vector_length(99, Words::kBytes) != 1) throw memory.misfit();
  const Words storage = is_version_2 ? memory.behind(90) : memory.behind(99).behind(0);
  if (!is_storage_of(memory, storage)) throw memory.misfit();
  const Shape shape = integers(memory, 4, memory.integer(3, 4, is_version_2 ? 0 : 4));
  if (shape.empty()) throw memory.misfit();
  const std::int64_t code = memory.integer(16, 4);
  return typed(dtype_for(kTypes, code), unknown_dtype(fmt::format("data type {}", code)), shape, "cpu",
               [=](const Dtype& dtype) -> Tensor {
                 if (memory.integer(is_version_2 ? 80 : 83) != 0)
                   throw needs_reorder("its values are scaled or compensated for one primitive");
                 return {view_of(memory, data_in(storage), dtype, shape)};
               });
}

Reading read_handle(const Value& object) {
  return Value(declared_type("dnnl_memory"), object.scope(), Words(object).held(0).address());
}

constexpr auto kAdapters = std::to_array<Adapter>({
    {"dnnl_memory", read_memory},
    {"dnnl::memory", read_handle, Adapter::Role::Library, 2},
});

}  // namespace

std::span<const Adapter> onednn_adapters() { return kAdapters; }

}  // namespace tensorloupe
