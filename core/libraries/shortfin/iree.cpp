// IREE's buffers and buffer views. docs/types.md lists the versions checked.
//
// An iree_hal_buffer_t is byte_length bytes at byte_offset in its allocated_buffer. That one starts a larger
// struct, private to a driver, which only the symbol of its resource.vtable names.
#include "core/libraries/shortfin/iree.h"

#include <fmt/core.h>

#include "core/adapters/kit/declared.h"
#include "core/adapters/kit/fields.h"
#include "core/base/text.h"
#include "core/libraries/shortfin/library.h"
#include "core/tensor/packed.h"

namespace tensorloupe {
namespace iree {
namespace {

// The top byte is the kind, and the low one the width in bits. Integers without a sign are read as signed.
// The 4-bit types are left out, because IREE's order of the two halves is not confirmed.
constexpr std::int64_t kUint8 = 0x12000008;
constexpr auto kElementTypes = std::to_array<DtypeCode>({
    {0x10000008, "int8"},
    {0x10000010, "int16"},
    {0x10000020, "int32"},
    {0x10000040, "int64"},
    {0x11000008, "int8"},
    {0x11000010, "int16"},
    {0x11000020, "int32"},
    {0x11000040, "int64"},
    {kUint8, "uint8"},
    {0x12000010, "uint16"},
    {0x12000020, "uint32"},
    {0x12000040, "uint64"},
    {0x13000008, "bool"},
    {0x21000010, "float16"},
    {0x21000020, "float32"},
    {0x21000040, "float64"},
    {0x22000010, "bfloat16"},
    {0x23000020, "complex32"},
    {0x23000040, "complex64"},
    {0x23000080, "complex128"},
    {0x24000008, "float8_e5m2"},
    {0x25000008, "float8_e4m3fn"},
    {0x26000008, "float8_e5m2fnuz"},
    {0x27000008, "float8_e4m3fnuz"},
    {0x28000008, "float8_e8m0fnu"},
});

constexpr const char* kByHand = "map it in the program, and give that pointer with --shape and --dtype";

Error not_visible() {
  return {ErrorKind::Unsupported, "it is in device memory, which the host cannot see",
          "copy it to a host array first (for_transfer, copy_from), and await the device"};
}

Error only_queued() {
  return {ErrorKind::Undefined, "the buffer's allocation is only queued, or has been released",
          "await the device"};
}

// "iree_hal_heap_buffer" for iree_hal_heap_buffer_vtable, to which link-time optimisation may add a suffix.
std::string kind_of(const Value& buffer) {
  const Address vtable = buffer.member("resource").member("vtable").pointer();
  const std::optional<std::string> symbol = buffer.scope().symbols->symbol_at(vtable);
  if (!symbol && buffer.program()->probe_ends({vtable, 1})) throw invalid_object(buffer, "it has no vtable");
  if (!symbol) {
    throw Error(ErrorKind::Unsupported,
                "no symbol at " + hex(vtable) + " tells what kind of IREE buffer it is",
                "use a runtime that is not stripped");
  }
  return symbol->substr(0, symbol->rfind("_vtable"));
}

// Without debug info: a span that is as long as the allocation follows the base, or the allocator after that.
Address probed_heap_data(const Value& buffer) {
  Memory& memory = *buffer.program();
  const std::int64_t word = memory.machine().pointer_size;
  for (const std::int64_t words : {0, 2}) {
    const Address span = buffer.address() + (buffer.info().byte_size.value_or(0) + (words * word));
    if (memory.read_signed(span + word, word) == buffer.member("allocation_size").integer())
      return memory.read_pointer(span);
  }
  throw unknown_layout(buffer.part(declared_type("iree_hal_heap_buffer_t"), 0), "data");
}

// Where an allocation starts: on the host, unless only its GPU has it.
struct Start {
  Address address;
  bool is_on_gpu = false;
};

Start start_of(const Value& buffer, int depth) {
  if (depth == 8) throw invalid_object(buffer, "it wraps itself");
  const std::string kind = kind_of(buffer);
  const auto whole = [&] { return buffer.part(declared_type(kind + "_t"), 0).defined(); };
  const auto wrapped = [&](const Value& member) -> std::optional<Start> {
    const Address inner = buffer.program()->read_pointer(member.address());
    if (inner.is_null()) return std::nullopt;
    const Value other(buffer.type(), buffer.scope(), inner);
    // No driver does this, and IREE's own mapping would lose the offset.
    if (other.member("byte_offset").integer() != 0)
      throw Error(ErrorKind::Unsupported, "it wraps a part of another buffer", kByHand);
    return start_of(other.member("allocated_buffer").pointee(), depth + 1);
  };

  if (kind == "iree_hal_heap_buffer") {
    const Value heap = whole();
    if (is_only_declared(heap)) return {probed_heap_data(buffer)};
    if (const auto binding = heap.find_member("native_binding"))
      return {binding->member("host_pointer").pointer()};
    return {heap.member("data").member("data").pointer()};
  }
  if (kind == "iree_hal_hip_buffer" || kind == "iree_hal_cuda_buffer") {
    const Value gpu = whole();
    const std::optional<Value> inner = gpu.find_member("wrapped_buffer");
    if (const auto address = inner ? wrapped(*inner) : std::nullopt) return *address;
    const Address host = gpu.member("host_ptr").pointer();
    if (!host.is_null()) return {host};
    require_gpu_access(buffer, kind == "iree_hal_hip_buffer" ? "hip" : "cuda", "");
    // A pointer in HIP, and an integer in CUDA.
    const Address device = gpu.home()->read_pointer(gpu.member("device_ptr").address());
    if (device.is_null()) throw only_queued();
    return {device, true};
  }
  if (kind == "iree_hal_local_transient_buffer" || kind == "iree_hal_task_transient_buffer") {
    if (const auto address = wrapped(whole().member({"committed_backing", "committed"}))) return *address;
    throw only_queued();
  }
  constexpr std::int64_t kHostVisible = 2;
  if ((buffer.member("memory_type").integer() & kHostVisible) == 0) throw not_visible();
  throw Error(ErrorKind::Unsupported,
              fmt::format("{}_vtable is a kind of IREE buffer that we do not know", kind), kByHand);
}

std::pair<Range, bool> bytes_and_whether_on_gpu(const Value& buffer) {
  const Value allocation = buffer.member("allocated_buffer").pointee();
  const std::int64_t offset = buffer.member("byte_offset").integer();
  const std::int64_t length = buffer.member("byte_length").integer();
  if (offset < 0 || length < 0 ||
      checked_add(offset, length) > allocation.member("allocation_size").integer())
    throw invalid_object(buffer, "it reaches out of its allocation");
  const Start start = start_of(allocation, 0);
  return {{start.address + offset, length}, start.is_on_gpu};
}

}  // namespace

Reading read_buffer(const Value& object, const Value& buffer, std::int64_t element_type, const Shape& shape,
                    const std::string& device) {
  const Error unknown = unknown_dtype(fmt::format("element type {:#x} ({})", element_type, element_type));
  const auto build = [=](const Dtype& dtype) {
    const Range bytes = bytes_and_whether_on_gpu(buffer).first;
    Tensor tensor =
        dtype.bits == 0
            ? dense_tensor(object, bytes, dtype, shape)
            : Tensor{packed_view(object.program(), bytes.begin, dtype, packed_axes(shape, 1, Order::C))};
    require_within(bytes, tensor.view);
    return tensor;
  };
  Reading reading = typed(dtype_for(kElementTypes, element_type), unknown, shape,
                          device.empty() ? "unknown" : device, build);
  if (auto* tensor = std::get_if<Tensor>(&reading)) {
    tensor->is_on_gpu = bytes_and_whether_on_gpu(buffer).second;  // Or else this is the host's mapping of it.
    if (device.empty()) tensor->device = "cpu";
  }
  return reading;
}

Reading read_bytes(const Value& object, const Value& buffer, const std::string& device) {
  return read_buffer(object, buffer, kUint8, {buffer.member("byte_length").integer()}, device);
}

}  // namespace iree

namespace {

Reading read_plain_buffer(const Value& object) { return iree::read_bytes(object, object.defined(), ""); }

Reading read_buffer_view(const Value& object) {
  constexpr std::int64_t kDenseRowMajor = 1;
  const Value view = object.defined();
  const Value dims = view.member("shape");
  const Shape shape =
      read_shape(view, dims.part(dims.type()->target(), 0), view.member("shape_rank").integer());
  if (const std::int64_t encoding = view.member("encoding_type").integer(); encoding != kDenseRowMajor)
    throw Error(ErrorKind::Unsupported, fmt::format("its encoding, {}, is not dense", encoding),
                "look at its buffer");
  return iree::read_buffer(view, behind(view.member("buffer")), view.member("element_type").integer(), shape,
                           "");
}

constexpr auto kIreeAdapters = std::to_array<Adapter>({
    {"iree_hal_buffer_view_t", read_buffer_view},
    {"iree_hal_buffer_t", read_plain_buffer, Adapter::Role::Quiet},
});

}  // namespace

std::span<const Adapter> iree_adapters() { return kIreeAdapters; }

}  // namespace tensorloupe
