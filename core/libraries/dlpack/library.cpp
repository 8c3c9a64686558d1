// DLPack, whose layout is its ABI, so it needs no debug info. docs/types.md lists the versions checked.
//
//   DLTensor                  data; i32 device type and id; i32 ndim; u8 code, u8 bits, u16 lanes; shape;
//                             strides; u64 byte_offset
//   DLManagedTensor           starts with one
//   DLManagedTensorVersioned  u32 major and minor; two pointers; u64 flags; then one
#include "core/libraries/dlpack/library.h"

#include <fmt/core.h>

#include "core/adapters/kit/arrays.h"
#include "core/adapters/kit/fields.h"
#include "core/tensor/packed.h"

namespace tensorloupe {
namespace {

// By code * 256 + bits.
constexpr auto kTypes = std::to_array<DtypeCode>({
    {0x004, "int4"},
    {0x008, "int8"},
    {0x010, "int16"},
    {0x020, "int32"},
    {0x040, "int64"},
    {0x104, "uint4"},
    {0x108, "uint8"},
    {0x110, "uint16"},
    {0x120, "uint32"},
    {0x140, "uint64"},
    {0x210, "float16"},
    {0x220, "float32"},
    {0x240, "float64"},
    {0x410, "bfloat16"},
    {0x520, "complex32"},
    {0x540, "complex64"},
    {0x580, "complex128"},
    {0x608, "bool"},
    {0x908, "float8_e4m3b11fnuz"},
    {0xa08, "float8_e4m3fn"},
    {0xb08, "float8_e4m3fnuz"},
    {0xc08, "float8_e5m2"},
    {0xd08, "float8_e5m2fnuz"},
    {0xe08, "float8_e8m0fnu"},
    {0x1104, "float4_e2m1fn"},
});

constexpr auto kDevices = std::to_array<std::string_view>(
    {"", "cpu", "cuda", "cuda_host", "opencl", "", "", "vulkan", "metal", "vpi", "rocm", "rocm_host", "ext",
     "cuda_managed", "oneapi", "webgpu", "hexagon", "maia", "trn"});

constexpr std::uint64_t kSubByteTypeIsPadded = 4;

Reading read_at(const Value& object, Address at, bool is_padded) {
  Memory& header = *object.home();
  const std::int64_t word = header.machine().pointer_size;
  const std::int64_t kind = header.read_signed(at + word, 4);
  if (kind < 1 || kind > UINT8_MAX)
    throw invalid_object(object, fmt::format("its device type would be {}", kind));
  std::string device = kind < std::ssize(kDevices) && !kDevices.at(kind).empty()
                           ? std::string(kDevices.at(kind))
                           : fmt::format("device{}", kind);
  const bool is_on_host = device == "cpu" || device.ends_with("_host");
  if (!is_on_host) device += fmt::format(":{}", header.read_signed(at + word + 4, 4));

  const std::int64_t rank = checked_rank(object, header.read_signed(at + word + 8, 4));
  const auto code = static_cast<std::int64_t>(header.read_unsigned(at + word + 12, 1));
  const auto bits = static_cast<std::int64_t>(header.read_unsigned(at + word + 13, 1));
  const auto lanes = static_cast<std::int64_t>(header.read_unsigned(at + word + 14, 2));
  if (bits == 0 || lanes == 0) throw invalid_object(object, "its elements would have no bits");
  Shape shape = read_shape(*object.program(), header.read_pointer(at + word + 16), rank, 8);
  const Address stored_strides = header.read_pointer(at + (2 * word) + 16);
  Shape strides = stored_strides.is_null() ? packed_strides(shape, Order::C)
                                           : read_shape(*object.program(), stored_strides, rank, 8);
  if (lanes > 1) {
    for (std::int64_t& stride : strides) stride = checked_multiply(stride, lanes);
    shape.push_back(lanes);
    strides.push_back(1);
  }
  const Address data = header.read_pointer(at);
  const std::int64_t offset = header.read_signed(at + (divide_up((3 * word) + 16, 8) * 8), 8);

  return typed(
      dtype_for(kTypes, (code * 256) + bits),
      unknown_dtype(fmt::format("type code {} of {} bits", code, bits)), shape, device,
      [=](const Dtype& dtype) {
        if (!is_on_host && !device.starts_with("cuda_managed"))
          require_gpu_access(object, device, "copy it to the host in the program");
        Tensor tensor = checked_tensor(object, object.program(), data.is_null() ? data : data + offset,
                                       {&dtype, std::nullopt}, shape, strides);
        if (dtype.bits != 0 && !is_padded)
          tensor.view = packed_view(object.program(), tensor.view.address(), dtype, tensor.view.axes());
        return tensor;
      });
}

Reading read_plain(const Value& object) { return read_at(object, object.address(), false); }

Reading read_versioned(const Value& object) {
  Memory& header = *object.home();
  if (const std::uint64_t major = header.read_unsigned(object.address(), 4); major != 1) {
    throw Error(ErrorKind::Unsupported, fmt::format("it is of DLPack {}, whose layout we do not know", major),
                "give the data pointer with --shape and --dtype");
  }
  const Address flags = object.address() + 8 + (2 * header.machine().pointer_size);
  return read_at(object, flags + 8, (header.read_unsigned(flags, 8) & kSubByteTypeIsPadded) != 0);
}

constexpr auto kAdapters = std::to_array<Adapter>({
    {"DLTensor", read_plain},
    {"DLManagedTensor", read_plain},
    {"DLManagedTensorVersioned", read_versioned},
});

}  // namespace

std::span<const Adapter> dlpack_adapters() { return kAdapters; }

Library dlpack_library() { return {.adapters = {dlpack_adapters()}}; }

}  // namespace tensorloupe
