// shortfin's arrays, which are always in C order. docs/types.md lists the versions checked.
//
//   base_array    dtype_.{et_, name_}; shape_.size_, with shape_.dims_.inline_dims or .dynamic_dims
//   device_array  a base_array, and storage_
//   storage       buffer_.ptr, an IREE buffer; device_.affinity_.device_->address_
#include <fmt/core.h>

#include <algorithm>

#include "core/adapters/kit/fields.h"
#include "core/adapters/kit/rtti.h"
#include "core/adapters/registry.h"
#include "core/base/text.h"
#include "core/libraries/shortfin/iree.h"
#include "core/libraries/shortfin/library.h"

namespace tensorloupe {
namespace {

// A label is no reason to fail: it is empty where the debug info does not lead to it.
template <class Read>
std::string label(const Read& read) {
  try {
    return printable(read());
  } catch (const Error&) {
    return "";
  }
}

std::string text_of(const Value& string_view) {
  constexpr std::int64_t kLongest = 32;
  const std::int64_t size = string_view.member({"_M_len", "__size_", "__size"}).integer();
  return string_view.program()->read_text(string_view.member({"_M_str", "__data_", "__data"}).pointer(),
                                          std::clamp<std::int64_t>(size, 0, kLongest));
}

std::string device_of(const Value& storage) {
  return label([&] {
    const Value affinity = storage.member("device_").defined().member("affinity_").defined();
    const Value address = behind(affinity.member("device_")).member("address_").defined();
    const std::string kind = text_of(address.member("logical_device_class"));
    return kind == "cpu" ? kind : fmt::format("{}:{}", kind, address.member("instance_ordinal").integer());
  });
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
    tensor->annotations.details_of_whole = ShortfinDtype{dtype_name};
    // IREE's own threads hold work back until its semaphores are signalled, and no wait of ours sees that.
    if (tensor->is_on_gpu)
      tensor->note =
          "work that is still queued in IREE is not in it, until the program has awaited the device";
    else if (tensor->device != "cpu")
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
               label([&] { return text_of(dtype.member("name_")); }));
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

constexpr auto kArrayAdapters = std::to_array<Adapter>({
    {"shortfin::array::device_array", read_array},
    {"shortfin::array::base_array", read_base},
    {"shortfin::array::storage", read_storage},
});

}  // namespace

std::span<const Adapter> shortfin_adapters() { return kArrayAdapters; }

}  // namespace tensorloupe
