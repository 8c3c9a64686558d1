#include "core/libraries/torch/header.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/adapters/kit/fields.h"
#include "core/adapters/kit/rtti.h"

namespace tensorloupe::torch {
namespace {

constexpr auto kLayouts = std::to_array<Layout>({
    {24, 72, 160, 168, 176, 184, 24, 56, true},   // 1.13 to 2.1
    {16, 64, 152, 160, 168, 176, 16, 48, true},   // 2.3 to 2.12
    {16, 56, 144, 152, 160, 168, 16, 48, false},  // 2.13 and 2.14
});

// c10::DeviceType, by its value.
constexpr auto kDevices = std::to_array<std::string_view>(
    {"cpu",   "cuda", "mkldnn", "opengl", "opencl", "ideep", "hip",  "fpga", "maia", "xla",          "vulkan",
     "metal", "xpu",  "mps",    "meta",   "hpu",    "ve",    "lazy", "ipu",  "mtia", "privateuseone"});

std::optional<Layout> layout_in_debug_info(const Value& impl) {
  try {
    const auto offset = [](const Value& object, std::string_view name) {
      return static_cast<std::int64_t>(object.member(name).address().value - object.address().value);
    };
    const Value storage = impl.member("storage_").member("storage_impl_").member("target_").pointee();
    Layout layout{
        offset(impl, "storage_"),     offset(impl, "sizes_and_strides_"), offset(impl, "storage_offset_"),
        offset(impl, "numel_"),       offset(impl, "data_type_"),         offset(impl, "key_set_"),
        offset(storage, "data_ptr_"), offset(storage, "size_bytes_"),     false};
    layout.may_have_names = std::ranges::any_of(kLayouts, [&](const Layout& known) {
      return known.key_set == layout.key_set && known.may_have_names;
    });
    return layout;
  } catch (const Error&) {
    return std::nullopt;
  }
}

// The tensor's own optional<Device> follows its dtype. This is what tells the two newest layouts apart,
// under which the other fields can agree by chance. The c10::optional of old had its flag first.
bool is_on_device(Memory& memory, Address impl, const Layout& layout, std::int64_t device_type) {
  const auto byte = [&](std::int64_t offset) {
    return memory.read_signed(impl + (layout.data_type + 2 + offset), 1);
  };
  const bool is_old = layout.storage == kLayouts.front().storage;
  return (byte(2) == 1 && byte(0) == device_type) || (is_old && byte(0) == 1 && byte(1) == device_type);
}

// Throws or is absent if the object does not fit the layout.
std::optional<Header> read_as(Memory& memory, Address impl, const Layout& layout) {
  const Address storage = memory.read_pointer(impl + layout.storage);
  if (mangled_class_name(memory, storage).value_or("").find("StorageImpl") == std::string::npos)
    return std::nullopt;

  // This comes before all that follows a pointer, as a fault costs an exception.
  const std::int64_t device_type = memory.read_signed(storage + layout.storage_data + (3 * kWord), 1);
  if (!is_on_device(memory, impl, layout, device_type)) return std::nullopt;

  // The rank, and then five sizes and five strides, or else a pointer to all the sizes and all the strides.
  const std::int64_t rank = memory.read_signed(impl + layout.sizes_and_strides, kWord);
  if (rank < 0 || rank > 4 * kMaxRank) return std::nullopt;
  const Address after_rank = impl + layout.sizes_and_strides + kWord;
  const Address sizes = rank <= kInlineRank ? after_rank : memory.read_pointer(after_rank);

  Header header{layout};
  header.sizes = read_shape(memory, sizes, rank, kWord);
  header.strides = read_shape(memory, sizes + (std::max(rank, kInlineRank) * kWord), rank, kWord);
  header.storage_offset = memory.read_signed(impl + layout.storage_offset, kWord);
  header.scalar_type = memory.read_unsigned(impl + layout.data_type, 2);
  header.dispatch_keys = memory.read_unsigned(impl + layout.key_set, kWord);
  header.may_have_names = layout.may_have_names;
  const std::uint64_t custom_bits =
      memory.machine().byte_order == std::endian::little ? kCustomSizeBits : 0x38;
  header.has_custom_sizes = (memory.read_unsigned(impl + (layout.key_set - 2), 1) & custom_bits) != 0;
  header.data = memory.read_pointer(storage + layout.storage_data);
  header.storage_bytes = memory.read_signed(storage + layout.storage_bytes, kWord);
  header.device_type = device_type;
  header.device_index = memory.read_signed(storage + layout.storage_data + (3 * kWord + 1), 1);
  header.autograd_meta = memory.read_pointer(impl + layout.storage + kWord);
  header.impl_size = layout.key_set + kWord;
  header.counts_end = layout.storage;

  std::int64_t count = 1;
  for (std::int64_t axis = 0; axis < rank; ++axis) {
    if (header.sizes[axis] < 0 || header.strides[axis] < 0) return std::nullopt;
    count = checked_multiply(count, header.sizes[axis]);
  }
  const bool agrees = count == memory.read_signed(impl + layout.numel, kWord) && header.storage_offset >= 0 &&
                      header.scalar_type <= UINT8_MAX;
  return agrees ? std::optional(header) : std::nullopt;
}

}  // namespace

// An AutogradMeta has a vtable pointer, an empty std::string, the gradient, and a pointer to the function
// that made the tensor.
std::optional<Address> gradient_field(Memory& memory, const Header& header) {
  const Address meta = header.autograd_meta;
  if (meta.is_null() || !mangled_class_name(memory, meta).value_or("").starts_with("N5torch8autograd"))
    return std::nullopt;
  // That of libstdc++ points into itself, and that of libc++ is three words of zeros.
  if (memory.read_pointer(meta + 8) == meta + 24) return meta + 40;
  const auto is_zero = [&](std::int64_t offset) { return memory.read_pointer(meta + offset).is_null(); };
  return is_zero(8) && is_zero(16) && is_zero(24) ? std::optional(meta + 32) : std::nullopt;
}

// The wrappers of torch.func have the tensor first after their TensorImpl, which points to no other. That of
// vmap goes on with its level, and the axis of the batch.
std::optional<Address> wrapped_field(Memory& memory, Address impl) {
  const std::string name = mangled_class_name(memory, impl).value_or("");
  if (name != kBatchedClass && name != "N2at9functorch13TensorWrapperE") return std::nullopt;
  for (Address field = impl + 144; field < impl + 256; field = field + 8) {
    const std::string inner = mangled_class_name(memory, memory.read_pointer(field)).value_or("");
    if (inner.ends_with("TensorImplE") || inner.ends_with("TensorWrapperE")) return field;
  }
  return std::nullopt;
}

std::string device_name(const Header& header) {
  const bool known = header.device_type >= 0 && header.device_type < std::ssize(kDevices);
  std::string name =
      known ? std::string(kDevices[header.device_type]) : fmt::format("device{}", header.device_type);
  if (header.device_type != 0 && header.device_index >= 0) name += fmt::format(":{}", header.device_index);
  return name;
}

std::string device_name(std::uint16_t device) {
  Header header;
  header.device_type = device & UINT8_MAX;
  header.device_index = device >> 8 == UINT8_MAX ? -1 : device >> 8;
  return device_name(header);
}

std::vector<std::int64_t> impl_sizes() {
  std::vector<std::int64_t> sizes(kLayouts.size());
  std::ranges::transform(kLayouts, sizes.begin(),
                         [](const Layout& layout) { return layout.key_set + kWord; });
  return sizes;
}

Shape sizes_at(const Value& object, Address impl, std::int64_t impl_size) {
  const Layout& layout = *std::ranges::find(kLayouts, impl_size - kWord, &Layout::key_set);
  Memory& memory = *object.program();
  const std::int64_t rank = checked_rank(object, memory.read_signed(impl + layout.sizes_and_strides, kWord));
  const Address after_rank = impl + layout.sizes_and_strides + kWord;
  Shape sizes =
      read_shape(memory, rank <= kInlineRank ? after_rank : memory.read_pointer(after_rank), rank, kWord);
  if (element_count(object, sizes) != memory.read_signed(impl + layout.numel, kWord))
    throw invalid_object(object, "its sizes do not give its element count");
  return sizes;
}

std::optional<Header> read_header(const Scope& scope, Address impl, const TypePtr& impl_type) {
  const std::shared_ptr<Memory>& memory = scope.memory;
  if (memory->machine().pointer_size != kWord) return std::nullopt;
  std::vector<Layout> layouts(kLayouts.begin(), kLayouts.end());
  if (impl_type && impl_type->info().byte_size) {
    if (const auto described = layout_in_debug_info(Value(impl_type, scope, impl))) layouts = {*described};
  }
  std::vector<Header> headers;
  for (const Layout& layout : layouts) {
    attempt([&] {
      if (auto header = read_as(*memory, impl, layout)) headers.push_back(std::move(*header));
    });
  }
  return headers.size() == 1 ? std::optional(headers.front()) : std::nullopt;
}

}  // namespace tensorloupe::torch
