// Halide, whose halide_buffer_t is its ABI. docs/libraries.md lists the versions checked. In 64-bit words:
//
//   halide_buffer_t  0 a device's handle; 2 the data; 3 flags; 4 u8 code, u8 bits, u16 lanes, i32 rank;
//                    5 a pointer to the axes, each i32 min, extent, stride and flags
//   Runtime::Buffer  starts with one
//   Buffer           1 a pointer to a count, a std::string with its name, and at 5 a Runtime::Buffer
#include "core/libraries/halide/library.h"

#include <fmt/core.h>

#include "core/adapters/kit/fields.h"
#include "core/adapters/kit/words.h"

namespace tensorloupe {
namespace {

// By code * 256 + bits.
constexpr auto kTypes = std::to_array<DtypeCode>({
    {0x008, "int8"},
    {0x010, "int16"},
    {0x020, "int32"},
    {0x040, "int64"},
    {0x101, "bool"},
    {0x108, "uint8"},
    {0x110, "uint16"},
    {0x120, "uint32"},
    {0x140, "uint64"},
    {0x210, "float16"},
    {0x220, "float32"},
    {0x240, "float64"},
    {0x410, "bfloat16"},
});

constexpr std::int64_t kHostDirty = 1;
constexpr std::int64_t kDeviceDirty = 2;

Reading read_at(const Words& buffer, const std::optional<std::string>& name) {
  const Value& object = buffer.owner();
  const std::int64_t rank = checked_rank(object, buffer.integer(4, 4, 4));
  const std::int64_t flags = buffer.integer(3);
  const Address data = buffer.pointer(2);
  const bool has_device = buffer.integer(0) != 0;
  if (rank == 0 && data.is_null() && !has_device) throw holds_nothing();
  if (flags < 0 || flags > (kHostDirty | kDeviceDirty) || buffer.integer(4, 2, 2) != 1) throw buffer.misfit();
  Shape first;
  Shape shape;
  Shape strides;
  for (std::int64_t i = 0; i < rank; ++i) {
    const Words axis = buffer.behind(5).from(2 * i);
    first.push_back(axis.integer(0, 4));
    shape.push_back(axis.integer(0, 4, 4));
    strides.push_back(axis.integer(1, 4));
    if (axis.integer(1, 4, 4) != 0) throw buffer.misfit();
  }
  const std::int64_t code = buffer.integer(4, 1);
  const std::int64_t bits = buffer.integer(4, 1, 1);
  const bool is_on_device = (flags & kDeviceDirty) != 0 || (has_device && data.is_null());
  return typed(dtype_for(kTypes, (code * 256) + bits),
               unknown_dtype(fmt::format("type code {} of {} bits", code, bits)), shape,
               is_on_device ? "device" : "cpu", [=](const Dtype& dtype) {
                 if (is_on_device) throw in_device_memory("call copy_to_host() in the program");
                 if (data.is_null() && !is_empty(shape))
                   throw Error(ErrorKind::Null, "it has bounds but no data, as in a bounds query",
                               "stop after its allocate()");
                 if (dtype.byte_size != (bits + 7) / 8)
                   throw Error(ErrorKind::Usage, fmt::format("an element has {} bits", bits),
                               "give a --dtype that fits");
                 Tensor tensor =
                     checked_tensor(object, object.program(), data, {&dtype, std::nullopt}, shape, strides);
                 tensor.annotations.name = name;
                 note_first_index(tensor, first);
                 return tensor;
               });
}

Reading read_plain(const Value& object) { return read_at(Words(object), std::nullopt); }

Reading read_named(const Value& object) {
  const Words contents = Words(object).held(1);
  const Range name = std_string_at(*object.program(), contents.address(1));
  const bool is_of_libstdcxx = name.begin == contents.pointer(1);
  if (contents.integer(0, 4) <= 0 || !is_of_libstdcxx) throw contents.misfit();
  return read_at(contents.from(5), own_name_in(*object.program(), name));
}

Reading refuse(const Value& object) {
  throw holds_no_data(object.info().name, "look at the result of realize() in the program");
}

constexpr auto kAdapters = std::to_array<Adapter>({
    {"halide_buffer_t", read_plain, Adapter::Role::Library, 7},
    {"Halide::Runtime::Buffer", read_plain},
    {"Halide::Buffer", read_named, Adapter::Role::Library, 2},
    {"Halide::Func", refuse, Adapter::Role::Quiet},
});

}  // namespace

std::span<const Adapter> halide_adapters() { return kAdapters; }

Library halide_library() { return {.adapters = {halide_adapters()}}; }

}  // namespace tensorloupe
