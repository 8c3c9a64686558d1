#include "shortfin.h"

#include "oracle.h"

struct iree_hal_hip_buffer_t {
  iree_hal_buffer_t base;
  const void* host_ptr;
  const void* device_ptr;
  iree_hal_buffer_t* wrapped_buffer;
};

struct iree_hal_local_transient_buffer_t {
  iree_hal_buffer_t base;
  iree_hal_buffer_t* committed_backing;
};

struct iree_hal_buffer_view_t {
  iree_hal_buffer_t* buffer;
  std::uint32_t element_type;
  std::uint32_t encoding_type;
  std::size_t shape_rank;
  std::size_t shape[2];
};

extern "C" {
std::array<void*, 4> iree_hal_subspan_buffer_vtable, iree_hal_hip_buffer_vtable,
    iree_hal_local_transient_buffer_vtable, iree_hal_metal_buffer_vtable;
}

using namespace shortfin::array;

constexpr shortfin::local::Device kGpu{{"gpu", 1}};

iree_hal_buffer_t* subspan(iree_hal_buffer_t* whole, std::size_t offset, std::size_t length) {
  return new iree_hal_buffer_t{
      {1, &iree_hal_subspan_buffer_vtable}, whole, whole->allocation_size, offset, length, 0};
}

iree_hal_buffer_t* hip_buffer(const void* host, const void* device) {
  auto* const buffer = allocated<iree_hal_hip_buffer_t>(&iree_hal_hip_buffer_vtable, 96);
  buffer->host_ptr = host;
  buffer->device_ptr = device;
  return &buffer->base;
}

iree_hal_buffer_t* transient_buffer(iree_hal_buffer_t* committed) {
  auto* const buffer =
      allocated<iree_hal_local_transient_buffer_t>(&iree_hal_local_transient_buffer_vtable, 48);
  buffer->committed_backing = committed;
  return &buffer->base;
}

int main() {
  const std::vector<float> values = samples(24);
  iree_hal_buffer_t* const buffer = heap_buffer(values.data(), 96);
  const storage bytes{{buffer}, {{&kCpu}}};
  const device_array array(bytes, {4, 6}, kFloat32);
  const base_array& base = array;
  for (const char* name : {"array", "base"}) expect_items(name, "float32", {4, 6}, values.data());
  for (const char* name : {"bytes", "buffer"})
    expect_items(name, "uint8", {96}, reinterpret_cast<const std::uint8_t*>(values.data()));

  const device_array deep(bytes, {2, 1, 2, 1, 2, 1, 3}, kFloat32);
  expect_items("deep", "float32", {2, 1, 2, 1, 2, 1, 3}, values.data());
  const device_array part({{subspan(buffer, 32, 48)}, {{&kCpu}}}, {2, 5}, kFloat32);
  const device_array result({{transient_buffer(heap_buffer(&values[8], 48))}, {{&kCpu}}}, {2, 5}, kFloat32);
  const iree_hal_buffer_view_t view{part.storage_.buffer_.ptr, kFloat32.et_, 1, 2, {2, 5}};
  for (const char* name : {"part", "result", "view"}) expect_items(name, "float32", {2, 5}, &values[8]);
  iree_hal_buffer_t* const wrapper = hip_buffer(nullptr, nullptr);
  reinterpret_cast<iree_hal_hip_buffer_t*>(wrapper)->wrapped_buffer = buffer;
  expect_items("wrapper --dtype f32", "float32", {24}, values.data());
  const device_array signless(bytes, {3}, {0x10000020, "int32"});
  expect_items("signless", "int32", {3}, reinterpret_cast<const std::int32_t*>(values.data()));
  const device_array opaque(bytes, {3}, {0x20, "opaque32"});
  expect_items("opaque --dtype f32", "float32", {3}, values.data());

  const std::vector<std::uint16_t> bits{0x3f80, 0x7fc0, 0x4000, 0x7f80, 0x7f80, 0xbf00};
  const device_array logits({{heap_buffer(bits.data(), 12)}, {{&kCpu}}}, {2, 3}, {0x22000010, "bfloat16"});
  const device_array tokens(bytes, {1}, {0x11000008, "sint8"});

  // The device's address is readable here, so that reading it by mistake would show.
  const device_array for_transfer({{hip_buffer(values.data(), bits.data())}, {{&kGpu}}}, {3}, kFloat32);
  const device_array for_device({{hip_buffer(nullptr, values.data())}, {{&kGpu}}}, {4, 6}, kFloat32);
  const device_array queued({{transient_buffer(nullptr)}, {{&kCpu}}}, {3}, kFloat32);
  const device_array moved({{nullptr}, {{&kCpu}}}, {3}, kFloat32);
  const device_array too_large(bytes, {5, 6}, kFloat32);
  const device_array overrun({{subspan(buffer, 64, 48)}, {{&kCpu}}}, {3}, kFloat32);
  iree_hal_buffer_t* const wraps_a_part = transient_buffer(subspan(buffer, 32, 48));
  iree_hal_buffer_t* const metal = heap_buffer(values.data(), 96);
  metal->resource.vtable = &iree_hal_metal_buffer_vtable;
  metal->memory_type = 0x46;
  iree_hal_buffer_t* const stripped = heap_buffer(values.data(), 96);
  stripped->resource.vtable = values.data();
  stop_here("main");
}
