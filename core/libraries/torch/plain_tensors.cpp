#include "core/libraries/torch/plain_tensors.h"

#include "core/adapters/kit/element.h"
#include "core/adapters/kit/rtti.h"

namespace tensorloupe::torch {

using TensorKind = PlainTensors::Kind;

PlainTensors::PlainTensors() {
  for (std::int64_t code = 0; code < std::ssize(dtypes_); ++code) dtypes_[code] = dtype_of_scalar_type(code);
}

TensorKind PlainTensors::kind_of(std::uint64_t impl) const {
  if (impl == undefined_.load(std::memory_order_relaxed)) return TensorKind::Undefined;
  const std::uint64_t vtable = load(impl);
  for (const Known& known : std::span(known_).first(known_count_.load(std::memory_order_acquire))) {
    if (known.vtable == vtable && known.keys == load(impl + layout_.key_set)) return known.kind;
  }
  return TensorKind::Unknown;
}

std::uint64_t PlainTensors::inside_transforms(std::uint64_t impl) const {
  for (std::uint64_t inner = impl;;) {
    const auto* const wrapper =
        std::ranges::find(wrappers_, load(inner), [](const Wrapper& one) { return one.vtable.load(); });
    if (wrapper == wrappers_.end()) return inner != impl && kind_of(inner) == Kind::OnDevice ? inner : impl;
    inner = load(inner + wrapper->offset);
  }
}

// No memory has an address from 2^62 on, and there each lazy storage gets 64 GiB.
Range PlainTensors::storage_range(std::uint64_t impl, Kind kind) const {
  const std::uint64_t storage = storage_of(impl);
  return {{kind == TensorKind::Lazy ? std::uint64_t{1} << 62 | storage / 16 % (1 << 26) << 36
                                    : load(storage + layout_.storage_data)},
          load<std::int64_t>(storage + layout_.storage_bytes)};
}

bool PlainTensors::read(std::uint64_t impl, Kind kind, LiveTensor& tensor) const {
  tensor.dtype = dtype_of(impl);
  tensor.rank = load(impl + layout_.sizes_and_strides);
  tensor.is_on_device = kind != TensorKind::Plain;
  const bool has_custom_sizes = (load<std::uint8_t>(impl + layout_.key_set - 2) & kCustomSizeBits) != 0;
  if (storage_of(impl) == 0 || tensor.dtype == nullptr || tensor.rank > LiveTensor::kMostAxes ||
      (has_custom_sizes && kind != TensorKind::Lazy))
    return false;
  const std::uint64_t after_rank = impl + layout_.sizes_and_strides + kWord;
  const std::uint64_t sizes = tensor.rank <= kInlineRank ? after_rank : load(after_rank);
  const std::uint64_t strides = sizes + (std::max<std::uint64_t>(tensor.rank, kInlineRank) * kWord);
  for (std::size_t axis = 0; axis < tensor.rank; ++axis) {
    tensor.lengths[axis] = load<std::int64_t>(sizes + (axis * kWord));
    tensor.byte_strides[axis] = load<std::int64_t>(strides + (axis * kWord)) * tensor.dtype->byte_size;
  }
  const Range storage = storage_range(impl, kind);
  const std::int64_t offset = load<std::int64_t>(impl + layout_.storage_offset) * tensor.dtype->byte_size;
  const std::int64_t extent = tensor.extent();
  tensor.data = (storage.begin + offset).value;
  return extent == 0 || kind == TensorKind::Lazy ||
         (!storage.begin.is_null() && offset + extent <= storage.size);
}

// A device's tensor is read by PyTorch itself, so its keys need not be understood.
void PlainTensors::learn(const Scope& scope, Address impl) {
  const std::size_t count = known_count_;
  if (kind_of(impl.value) != TensorKind::Unknown || count == known_.size()) return;
  const std::optional<std::string> name = mangled_class_name(*scope.memory, impl);
  if (name == kUndefinedClass) undefined_ = impl.value;
  if (const std::optional<Address> field = wrapped_field(*scope.memory, impl)) {
    for (Wrapper& wrapper : wrappers_) {
      if (wrapper.vtable == 0) wrapper.offset = field->value - impl.value, wrapper.vtable = load(impl.value);
      if (wrapper.vtable == load(impl.value)) break;
    }
    return learn(scope, scope.memory->read_pointer(*field));
  }
  const bool is_functional = name == "N2at23FunctionalTensorWrapperE";
  const std::optional<Header> header =
      is_functional || name == "N3c1010TensorImplE" ? read_header(scope, impl, nullptr) : std::nullopt;
  if (!header || header->device_type == kMetaDevice || is_functional != is_lazy(header->device_type) ||
      (count != 0 && header->layout.key_set != layout_.key_set))
    return;
  const Kind kind = is_functional                       ? Kind::Lazy
                    : header->device_type == kCpuDevice ? Kind::Plain
                                                        : Kind::OnDevice;
  attempt([&] {
    if (kind == Kind::Plain) {
      const TensorView view = tensor_at(scope, "c10::TensorImpl", impl).view;
      if (view.element_count() == 0 || view.encoding() != Encoding::Plain || view.memory() != scope.memory)
        return;
    }
    if (count == 0) layout_ = header->layout;
    known_[count] = {load(impl.value), header->dispatch_keys, kind};
    known_count_.store(count + 1, std::memory_order_release);
    if (kind != Kind::Plain) has_devices_ = true;
  });
}

bool PlainTensors::is_unwrapped(const Scope& scope, Address impl) {
  const std::optional<std::string> name = mangled_class_name(*scope.memory, impl);
  return name == "N5torch4lazy13LTCTensorImplE" || name == "N9torch_xla13XLATensorImplE";
}

// A subclass that wraps others may have the class and the keys of one that has data.
void PlainTensors::add_kind(std::uint64_t impl, Kinds& kinds) const {
  Kind kind = kind_of(impl);
  if (kind == Kind::Plain || kind == Kind::Undefined) return;
  if (kind == Kind::Unknown) kind = kind_of(impl = inside_transforms(impl));
  LiveTensor tensor;
  (kind != Kind::Unknown && read(impl, kind, tensor) ? kinds.has_device : kinds.has_unknown) = true;
}

Kinds learn_kinds(PlainTensors& plain, const Operation& operation, const Scope& scope) {
  return plain.learn_all(scope, [&](const auto& visit) {
    const auto visit_object = [&](const OperationTensor& tensor) { return visit(tensor.object.value); };
    return std::ranges::all_of(operation.inputs, visit_object) &&
           std::ranges::all_of(operation.outputs, visit_object);
  });
}

void add_team(const LoadedCode& code, PlainTensors& plain, Coverage& coverage) {
  plain.team = Team::of(code);
  if (plain.team)
    coverage.add(code, "_ZN2at8internal14set_thread_numEi", Site::Use::OnlyAgent, nullptr,
                 shortcut_at_entry([team = &*plain.team](LiveCall& call) {
                   call.team = team;
                   call.note_team();
                 }));
}

}  // namespace tensorloupe::torch
