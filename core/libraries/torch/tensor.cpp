// at::Tensor, from libtorch as it is shipped: with no debug info. docs/types.md lists the versions checked.
//
// A tensor is one pointer to a c10::TensorImpl, whose layouts are in header.cpp. This file decides
// whether the fields describe plain values in memory that we can read.
#include <fmt/core.h>

#include "core/adapters/kit/rtti.h"
#include "core/libraries/torch/call.h"
#include "core/libraries/torch/host_copy.h"
#include "core/libraries/torch/library.h"
#include "core/libraries/torch/values.h"
#include "core/tensor/packed.h"

namespace tensorloupe {
namespace {

Error not_plain(const std::string& what, std::string_view remedy) {
  return {ErrorKind::Unsupported, "it is " + what,
          fmt::format("look at the result of {} in the program", remedy)};
}

// Returns whether the tensor is quantized.
bool check_class(const Value& tensor, Address impl) {
  const std::string name = mangled_class_name(*tensor.program(), impl).value_or("");
  const auto has = [&](std::string_view part) { return name.find(part) != std::string::npos; };
  if (has("UndefinedTensorImpl")) {
    throw Error(ErrorKind::Undefined, "the tensor is undefined",
                "it was default-constructed, reset or moved from");
  }
  if (name == "N3c1010TensorImplE" || name == "N2at11QTensorImplE") {
    // A weak reference keeps the object, but not its storage. Newer releases count those in the upper half.
    if ((tensor.program()->read_unsigned(impl + 8, 8) & UINT32_MAX) != 0) return has("QTensorImpl");
    throw invalid_object(tensor, "its reference count is 0");
  }
  if (has("Sparse")) throw not_plain("a sparse tensor, whose gradient is not read", "grad()");
  if (has("Nested")) throw not_plain("a nested tensor", "unbind()");
  if (has("Batched")) throw not_plain("a batch inside vmap", "vmap()");
  if (has("Functional"))
    throw not_plain("a wrapper of functionalize(), whose updates may be pending", "clone()");
  if (has("TensorImpl") || has("TensorWrapper"))
    throw not_plain("a tensor of the special class " + name, "to_dense() or cpu()");
  throw invalid_object(tensor, "it does not point to a live c10::TensorImpl");
}

// Dispatch keys are renumbered every few releases, but a plain CPU tensor always has the same few: the CPU
// backend in bit 0, Dense a little above the backends, AutocastCPU highest, and below that, at fixed
// distances, the two for autograd. Any other key may change what the stored numbers mean.
// A CUDA tensor has bit 1, and its own autocast key at a distance that varies. It is put in a CPU's terms.
std::uint64_t keys_as_on_cpu(const torch::Header& header) {
  const std::uint64_t keys = header.dispatch_keys;
  if (header.device_type != 1) return keys;
  if ((keys & 3) != 2) return 0;
  const std::uint64_t autocast = std::bit_floor(keys);
  const std::uint64_t rest = keys ^ autocast ^ 3;
  const std::uint64_t autograd = std::bit_floor(rest);
  if (std::popcount(rest) == 2) return rest | autocast;  // Made in inference mode.
  return (rest & autograd >> 2) != 0 && autograd << 3 < autocast ? rest | autograd << 3 : 0;
}

struct OtherKeys {
  bool is_plain;
  bool is_conjugate;
  bool is_negative;
};

OtherKeys other_keys(const torch::Header& header) {
  const std::uint64_t keys = keys_as_on_cpu(header);
  const std::uint64_t top = std::bit_floor(keys);
  const int dense = std::countr_zero(keys & ~std::uint64_t{1});
  const std::uint64_t autograd = top >> 3 | top >> 5;
  std::uint64_t others = keys & ~(1 | top | std::uint64_t{1} << (dense % 64));
  if ((others & autograd) == autograd) others &= ~autograd;
  if (header.may_have_names) others &= ~(top >> 9);

  const bool recognised = (keys & 1) != 0 && dense >= 14 && dense <= 18 && std::countr_zero(top) >= 39;
  const std::uint64_t conjugate = top >> 8;
  const std::uint64_t negative = top >> 7;
  return {recognised && (others & ~(conjugate | negative)) == 0, (others & conjugate) != 0,
          (others & negative) != 0};
}

TensorView as_its_keys_mean(const TensorView& stored, const torch::Header& header) {
  if (const OtherKeys keys = other_keys(header); keys.is_plain)
    return torch::with_signs(stored, keys.is_conjugate, keys.is_negative);
  throw not_plain(fmt::format("not a plain dense tensor (dispatch keys {:#x})", header.dispatch_keys),
                  "clone()");
}

// The agent takes its own copies, and from here only where a tensor is.
class UnreadMemory final : public Memory {
 public:
  explicit UnreadMemory(Error reason) : Memory({}), reason_(std::move(reason)) {}
  std::optional<Fault> read(Address /*address*/, std::span<std::byte> /*destination*/) override {
    throw Error(reason_);
  }

 private:
  Error reason_;
};

// The driver copies from CUDA, and waits for all its streams. On any other device, libtorch itself does.
bool is_copied_by_operators(const torch::Header& header) { return header.device_type > 1; }

Tensor stored_tensor(const Value& object, Address impl, const torch::Header& header, const Dtype& dtype) {
  if (device_name(header) == "meta")
    throw Error(ErrorKind::Unsupported, "a meta tensor has no data", "it is only a shape and a dtype");
  std::shared_ptr<Memory> memory = object.program();
  if (header.device_type != 0 && memory->is_own()) {
    memory = std::make_shared<UnreadMemory>(torch::unread_on_device(object.scope()));
  } else if (is_copied_by_operators(header)) {
    memory = torch::storage_on_device(object, impl, header, dtype);
  } else if (header.device_type != 0) {
    require_gpu_access(object, device_name(header), "");
  }

  if (!is_empty(header.sizes) && header.data.is_null()) {
    if (!is_copied_by_operators(header) && !other_keys(header).is_plain) {
      throw Error(ErrorKind::Unsupported, "it is a wrapper with no data of its own, as a DTensor is",
                  "name the attribute that holds its values, such as py:t._local_tensor");
    }
    throw Error(ErrorKind::Freed, "the tensor's storage was freed, or never allocated",
                "stop before it is released");
  }
  const Address first = header.data + checked_multiply(header.storage_offset, dtype.byte_size);
  Tensor tensor = checked_tensor(object, memory, first, {&dtype, std::nullopt}, header.sizes, header.strides);
  if (header.storage_bytes < 0 || !Range{header.data, header.storage_bytes}.contains(tensor.view.extent())) {
    throw Error(
        ErrorKind::Freed,
        fmt::format("the tensor's storage was freed or shrunk: it has {} bytes left", header.storage_bytes),
        "stop before it is resized");
  }
  // The shape of a 4-bit tensor counts bytes, each with two values, the low half first.
  if (dtype.bits != 0) tensor.view = unpacked(tensor.view, dtype);
  return tensor;
}

// The flag of a leaf is at 136 in 1.13, where 144 is set only with it; and at 144 from 2.1, where 136 is a
// pointer. With names gone in 2.13, it moved to 128, and what follows there includes padding.
bool requires_grad(Memory& memory, const torch::Header& header) {
  const std::optional<Address> gradient = gradient_field(memory, header);
  const auto is_set = [&](std::int64_t offset) {
    return memory.read_unsigned(header.autograd_meta + offset, 1) == 1;
  };
  if (!gradient) return false;
  if (!memory.read_pointer(*gradient + 8).is_null()) return true;
  return header.may_have_names ? is_set(136) || is_set(144) : is_set(128);
}

// `impl_type` is null, or what the debug info has for c10::TensorImpl.
Reading read_impl(const Value& object, Address impl, const TypePtr& impl_type, Part part, int depth = 0) {
  constexpr int kMaxWrappers = 16;
  Memory& memory = *object.program();
  if (const auto field =
          depth < kMaxWrappers && part == Part::Values ? torch::wrapped_field(memory, impl) : std::nullopt) {
    Reading reading = read_impl(object, memory.read_pointer(*field), impl_type, part, depth + 1);
    auto* const tensor = std::get_if<Tensor>(&reading);
    if (tensor != nullptr && mangled_class_name(memory, impl).value_or("").ends_with("BatchedTensorImplE")) {
      tensor->note +=
          fmt::format("{}inside vmap: axis {} {}is the batch", tensor->note.empty() ? "" : "; ",
                      memory.read_signed(*field + 16, 8), tensor->note.empty() ? "" : "of the rest ");
    }
    return reading;
  }
  const std::string class_name = mangled_class_name(memory, impl).value_or("");
  if (part == Part::Values &&
      (class_name == "N2at16SparseTensorImplE" || class_name == "N2at19SparseCsrTensorImplE"))
    return torch::read_sparse(object, impl, class_name != "N2at16SparseTensorImplE");
  if (part == Part::Values && class_name.starts_with("N2at16OpaqueTensorImplI"))
    return torch::read_opaque(object, impl);
  // A lazy tensor's wrapper has the sizes of its value, which `to` brings up to date.
  auto header = class_name == "N2at23FunctionalTensorWrapperE"
                    ? torch::read_header(object.scope(), impl, impl_type)
                    : std::nullopt;
  const bool is_deferred =
      header && (device_name(*header).starts_with("lazy") || device_name(*header).starts_with("xla"));
  const bool is_quantized = !is_deferred && check_class(object, impl);
  if (!is_deferred) header = torch::read_header(object.scope(), impl, impl_type);
  if (!header) {
    throw Error(
        ErrorKind::Unsupported,
        "its c10::TensorImpl fits no known layout: it is damaged, or from a libtorch that we do not know",
        "give the data pointer with --shape and --dtype");
  }
  if (header->has_custom_sizes && !is_deferred)
    throw not_plain("a tensor with symbolic or custom sizes", "sizes()");
  if (part == Part::Gradient) {
    const std::optional<Address> field = gradient_field(*object.program(), *header);
    const Address gradient = field ? object.program()->read_pointer(*field) : Address{};
    if (!field ||
        mangled_class_name(*object.program(), gradient).value_or("").find("Undefined") != std::string::npos)
      throw Error(ErrorKind::Undefined, "the tensor has no gradient",
                  "stop after backward(), and name a leaf or retain_grad()");
    return read_impl(object, gradient, impl_type, Part::Values);
  }
  const auto code = static_cast<std::int64_t>(header->scalar_type);
  constexpr std::int64_t kLastWholeQuantized = 14;
  if (is_quantized && code > kLastWholeQuantized)
    throw not_plain("a quantized tensor of packed values", "dequantize()");
  if (is_quantized && is_copied_by_operators(*header))
    throw not_plain("a quantized tensor on " + device_name(*header), "cpu()");
  return typed(dtype_of_scalar_type(code), unknown_dtype(fmt::format("scalar type {}", code)), header->sizes,
               device_name(*header), [=, header = *header](const Dtype& dtype) {
                 Tensor tensor = is_deferred ? torch::whole_on_device(object, impl, header, dtype)
                                             : stored_tensor(object, impl, header, dtype);
                 if (is_quantized) return torch::dequantized(object, impl, header, tensor.view);
                 if (!is_copied_by_operators(header)) tensor.view = as_its_keys_mean(tensor.view, header);
                 tensor.annotations.requires_grad = requires_grad(*object.program(), header);
                 return tensor;
               });
}

template <Part part>
Reading read_tensor(const Value& object) {
  const std::optional<Value> pointer = object.find_member("impl_").value_or(object).find_member("target_");
  return read_impl(object, object.home()->read_pointer(object.address()),
                   pointer ? pointer->type()->target() : nullptr, part);
}

template <Part part>
Reading read_bare_impl(const Value& object) {
  return read_impl(object, object.address(), object.type(), part);
}

constexpr auto kTensorAdapters = std::to_array<Adapter>({
    {"at::Tensor", read_tensor<Part::Values>, Adapter::Role::Library, 1, read_tensor<Part::Gradient>},
    {"at::TensorBase", read_tensor<Part::Values>, Adapter::Role::Library, 1, read_tensor<Part::Gradient>},
    {"c10::TensorImpl", read_bare_impl<Part::Values>, Adapter::Role::Library, 0,
     read_bare_impl<Part::Gradient>},
});

}  // namespace

std::span<const Adapter> torch_adapters() { return kTensorAdapters; }

}  // namespace tensorloupe
