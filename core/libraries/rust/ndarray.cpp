// The crate ndarray. docs/libraries.md lists the versions checked.
//
//   ArrayBase  ptr, dim and strides, which from 0.17 on are in `parts`
//   &ArrayRef  data_ptr, to the same parts inside two wrappers
//   Dim        index: an array; or for IxDyn five words, with a u32 tag and then either a u32 count and the
//              numbers, or a boxed slice. The debuggers disagree on how to show such an enum.
#include "core/adapters/kit/fields.h"
#include "core/adapters/kit/words.h"
#include "core/libraries/rust/library.h"

namespace tensorloupe {
namespace {

Shape numbers_of_dim(const Value& array, const Value& dim) {
  if (!dim.info().byte_size) return {};  // That of a scalar takes no room, and LLDB gives it no members.
  const Value index = dim.member("index");
  if (index.info().kind == TypeKind::Array) {
    const std::int64_t size = index.program()->machine().pointer_size;
    return read_shape(*index.home(), index.address(), dim.info().byte_size.value_or(0) / size, size);
  }
  constexpr std::int64_t kMostInline = 4;
  const Words words(index);
  const std::int64_t tag = words.integer(0, 4);
  const std::int64_t count = tag == 0 ? words.integer(0, 4, 4) : words.integer(2);
  if (index.info().byte_size != (kMostInline + 1) * Words::kBytes || tag < 0 || tag > 1 ||
      (tag == 0 && count > kMostInline))
    throw unknown_layout(array, "lengths");
  return read_shape(tag == 0 ? *index.home() : *index.program(),
                    tag == 0 ? words.address(1) : words.pointer(1), checked_rank(array, count),
                    Words::kBytes);
}

Reading read_ndarray_parts(const Value& array, const Value& parts) {
  const Shape shape = numbers_of_dim(array, parts.member("dim"));
  const Shape strides = numbers_of_dim(array, parts.member("strides"));
  if (shape.size() != strides.size()) throw invalid_object(array, "its lengths and strides differ in number");
  return pointed_tensor(array, rust_pointer(array, parts.member("ptr")), shape, strides);
}

Reading read_ndarray(const Value& array) {
  return read_ndarray_parts(array, array.find_member("parts").value_or(array));
}

Reading read_ndarray_reference(const Value& reference) {
  return read_ndarray_parts(reference, reference.member("data_ptr").pointee().member("__0").member("__0"));
}

constexpr auto kNdarrayAdapters = std::to_array<Adapter>({
    {"ndarray::ArrayBase", read_ndarray},
    {"&ndarray::ArrayRef", read_ndarray_reference},
    {"&mut ndarray::ArrayRef", read_ndarray_reference},
});

}  // namespace

std::span<const Adapter> ndarray_adapters() { return kNdarrayAdapters; }

}  // namespace tensorloupe
