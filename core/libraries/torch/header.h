#pragma once

#include "core/adapters/kit/checked_tensor.h"

namespace tensorloupe::torch {

inline constexpr std::string_view kUndefinedClass = "N3c1019UndefinedTensorImplE";
inline constexpr std::string_view kBatchedClass = "N2at9functorch17BatchedTensorImplE";

// Byte offsets on a 64-bit target. Both classes start with a vtable pointer and a reference count.
struct Layout {
  std::int64_t storage;
  std::int64_t sizes_and_strides;
  std::int64_t storage_offset;
  std::int64_t numel;
  std::int64_t data_type;
  std::int64_t key_set;
  std::int64_t storage_data;  // A DataPtr: the data, two words for its deleter, and the device.
  std::int64_t storage_bytes;
  bool may_have_names;
};

inline constexpr std::int64_t kInlineRank = 5;

// Two bytes before the key set, on a little-endian target: sizes_strides_policy_ and
// has_symbolic_sizes_strides_.
inline constexpr std::uint8_t kCustomSizeBits = 0x1c;

// The fields of a c10::TensorImpl and its c10::StorageImpl, as they are stored.
struct Header {
  Layout layout;
  Shape sizes;
  Shape strides;
  std::int64_t storage_offset = 0;
  std::uint64_t scalar_type = 0;
  std::uint64_t dispatch_keys = 0;
  bool may_have_names = false;
  bool has_custom_sizes = false;  // Symbolic, or computed by Python: the stored ones mean nothing.
  Address data;
  std::int64_t storage_bytes = 0;
  std::int64_t device_type = 0;
  std::int64_t device_index = 0;

  Address autograd_meta;
  std::int64_t impl_size = 0;   // Where the members of a subclass start.
  std::int64_t counts_end = 0;  // The same for any class with a reference count.
};

// `impl` is a c10::TensorImpl or an at::QTensorImpl, and `impl_type` is null or its debug info. The offsets
// come from there if it is complete, and else from the one known layout under which the fields agree.
// Absent if there is no such layout.
std::optional<Header> read_header(const Scope& scope, Address impl, const TypePtr& impl_type);

// Where its pointer to its gradient is. Absent if it has no AutogradMeta, or that fits no known layout.
std::optional<Address> gradient_field(Memory& memory, const Header& header);

// Where a wrapper of torch.func has its tensor. Absent for any other.
std::optional<Address> wrapped_field(Memory& memory, Address impl);

// "cuda:0"
std::string device_name(const Header& header);
std::string device_name(std::uint16_t device);  // A c10::Device.

// That of each known layout.
std::vector<std::int64_t> impl_sizes();

// For a subclass with no storage, under the layout of that size. Throws unless they agree with its element
// count.
Shape sizes_at(const Value& object, Address impl, std::int64_t impl_size);

}  // namespace tensorloupe::torch
