#pragma once

// Structs with the names and the members of shortfin's and IREE's, which no distribution packages.
#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

struct iree_hal_resource_t {
  std::int32_t ref_count;
  const void* vtable;
};

struct iree_hal_buffer_t {
  iree_hal_resource_t resource;
  iree_hal_buffer_t* allocated_buffer;
  std::size_t allocation_size;
  std::size_t byte_offset;
  std::size_t byte_length;
  std::uint32_t memory_type;
};

#ifdef UNDESCRIBED  // As in a runtime that has symbols but no debug info.
#define iree_hal_heap_buffer_t Anonymous
#endif

struct iree_hal_heap_buffer_t {
  iree_hal_buffer_t base;
  std::array<void*, 2> host_allocator;
  struct {
    const void* data;
    std::size_t data_length;
  } data;
};

extern "C" {
inline std::array<void*, 4> iree_hal_heap_buffer_vtable{};
}

namespace shortfin {
namespace local {

struct DeviceAddress {
  std::string_view logical_device_class;
  std::uint32_t instance_ordinal;
};
struct Device {
  DeviceAddress address_;
};
struct DeviceAffinity {
  const Device* device_;
};
struct ScopedDevice {
  DeviceAffinity affinity_;
};

}  // namespace local

namespace array {

struct DType {
  std::uint32_t et_;
  std::string_view name_;
};

struct Dims {
  explicit Dims(const std::vector<std::size_t>& dims) : size_(dims.size()) {
    if (size_ > 6) dims_.dynamic_dims = new std::size_t[size_];
    std::ranges::copy(dims, size_ > 6 ? dims_.dynamic_dims : dims_.inline_dims.data());
  }
  std::size_t size_;
  union {
    std::array<std::size_t, 6> inline_dims;
    std::size_t* dynamic_dims;
  } dims_{};
};

struct storage {
  struct {
    iree_hal_buffer_t* ptr;
  } buffer_;
  local::ScopedDevice device_;
};

struct base_array {
  base_array(const std::vector<std::size_t>& shape, DType dtype) : dtype_(dtype), shape_(shape) {}
  virtual ~base_array() = default;
  DType dtype_;
  Dims shape_;
};

struct device_array : base_array {
  device_array(storage data, const std::vector<std::size_t>& shape, DType dtype)
      : base_array(shape, dtype), storage_(data) {}
  storage storage_;
};

}  // namespace array
}  // namespace shortfin

inline constexpr shortfin::local::Device kCpu{{"cpu", 0}};
inline constexpr shortfin::array::DType kFloat32{0x21000020, "float32"};

// A driver's struct, as an allocation of `size` bytes that is device-local.
template <class Buffer>
Buffer* allocated(const void* vtable, std::size_t size) {
  auto* const buffer = new Buffer{};
  buffer->base = {{1, vtable}, &buffer->base, size, 0, size, 0x30};
  return buffer;
}

inline iree_hal_buffer_t* heap_buffer(const void* data, std::size_t size) {
  auto* const buffer = allocated<iree_hal_heap_buffer_t>(&iree_hal_heap_buffer_vtable, size);
  buffer->data = {data, size};
  return &buffer->base;
}
