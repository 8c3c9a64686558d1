// shortfin's arrays, which are always in C order. docs/types.md lists the versions checked.
//
//   base_array    dtype_.{et_, name_}; shape_.size_, with shape_.dims_.inline_dims or .dynamic_dims
//   device_array  a base_array, and storage_
//   storage       buffer_.ptr, an IREE buffer; device_.affinity_.device_->address_
#include <fmt/core.h>

#include "core/adapters/fields.h"
#include "core/adapters/iree.h"
#include "core/adapters/registry.h"
#include "core/adapters/rtti.h"
#include "core/host/text.h"

namespace tensorloupe {
namespace {

// Empty where the member is missing, or its type is only declared. These are labels, and no reason to fail.
std::string label_in(const Value& owner, std::string_view name) {
  constexpr std::int64_t kLongest = 32;
  const std::optional<Value> view = owner.find_member(name);
  if (!view || !view->info().byte_size) return "";
  const std::optional<Value> length = view->find_member("_M_len");
  const std::int64_t size = (length ? *length : view->member({"__size_", "__size"})).integer();
  if (size <= 0 || size > kLongest) return "";
  return printable(owner.program()->read_text(view->member({"_M_str", "__data_", "__data"}).pointer(), size));
}

std::string device_of(const Value& storage) {
  const std::optional<Value> scoped = storage.find_member("device_");
  const std::optional<Value> device =
      scoped ? std::optional(scoped->defined().member("affinity_").defined().member("device_"))
             : std::nullopt;
  if (!device || device->pointer().is_null()) return "unknown";
  const std::optional<Value> address = behind(*device).find_member("address_");
  const std::string kind = address ? label_in(address->defined(), "logical_device_class") : "";
  if (!address || kind.empty()) return "unknown";
  return kind == "cpu" ? kind
                       : fmt::format("{}:{}", kind, address->defined().member("instance_ordinal").integer());
}

Value buffer_of(const Value& storage) {
  const Value pointer = storage.member("buffer_").defined().member("ptr");
  if (pointer.pointer().is_null()) throw Error(ErrorKind::Undefined, "it has no buffer", "it was moved from");
  return behind(pointer);
}

Shape dims_of(const Value& array) {
  const Value dims = array.member("shape_").defined();
  const std::int64_t rank = checked_rank(array, dims.member("size_").integer());
  const std::optional<Row> inline_dims = row_of(dims.member("dims_").member("inline_dims"));
  if (!inline_dims) throw unknown_layout(dims, "inline_dims");
  if (rank <= inline_dims->length) return read_shape(array, inline_dims->first, rank);
  // The unique_ptr is only its pointer.
  const Address heap = dims.home()->read_pointer(dims.member("dims_").member("dynamic_dims").address());
  return read_shape(array, Value(inline_dims->first.type(), array.scope(), heap), rank);
}

Reading noted(Reading reading, const std::string& dtype_name) {
  if (auto* tensor = std::get_if<Tensor>(&reading)) {
    tensor->native.dtype_name = dtype_name;
    if (tensor->device != "cpu" && tensor->device != "unknown")
      tensor->note = "this is host memory, which is out of date until the program has awaited the device";
  }
  return reading;
}

Reading read_array(const Value& object) {
  const Value array = object.defined();
  const Shape shape = dims_of(array);
  const Value storage = array.member("storage_").defined();
  const Value dtype = array.member("dtype_").defined();
  const Value buffer = buffer_of(storage);
  return noted(iree::read_buffer(array, buffer, dtype.member("et_").integer(), shape, device_of(storage)),
               label_in(dtype, "name_"));
}

Reading read_base(const Value& base) {
  const Hierarchy hierarchy(base.scope(), base.address());
  if (auto array = hierarchy.cast("shortfin::array::device_array")) return *array;
  throw invalid_object(base, "it is no live device_array");
}

Reading read_storage(const Value& object) {
  const Value storage = object.defined();
  const Value buffer = buffer_of(storage);
  return noted(iree::read_bytes(storage, buffer, device_of(storage)), "");
}

constexpr auto kAdapters = std::to_array<Adapter>({
    {"shortfin::array::device_array", read_array},
    {"shortfin::array::base_array", read_base},
    {"shortfin::array::storage", read_storage},
});

}  // namespace

std::span<const Adapter> shortfin_adapters() { return kAdapters; }

}  // namespace tensorloupe
