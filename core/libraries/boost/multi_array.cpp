// Boost.MultiArray. docs/libraries.md lists the versions checked. The rank is the second template argument.
//
//   arrays and views  base_, origin_offset_, num_elements_; extent_list_, stride_list_, index_base_list_
//   sub_array         base_; pointers into its array's lists: extents_, strides_, index_base_
//
// The origin is where index 0 would be, which lies outside an array whose indices start elsewhere.
#include "core/adapters/kit/fields.h"
#include "core/adapters/kit/structs.h"
#include "core/adapters/kit/words.h"
#include "core/adapters/registry.h"
#include "core/libraries/boost/library.h"

namespace tensorloupe {
namespace {

Reading read_array(const Value& declared) {
  const Value object = declared.defined();
  const std::int64_t rank = required_integer_argument(object, 1);
  const auto list = [&](std::string_view own, std::string_view borrowed) {
    const Value member = object.member({own, borrowed});
    if (member.info().kind == TypeKind::Pointer) return read_shape(object, member, rank);
    Shape numbers = read_shape(object, member.defined().member("elems"));
    if (std::ssize(numbers) != rank) throw unknown_layout(object, own);
    return numbers;
  };
  const Shape shape = list("extent_list_", "extents_");
  const Shape strides = list("stride_list_", "strides_");
  const Shape first = list("index_base_list_", "index_base_");
  std::int64_t offset = 0;
  if (const auto count = object.find_member("num_elements_")) {
    if (count->integer() != element_count(object, shape))
      throw invalid_object(object, "its lengths do not give its size");
    offset = object.member("origin_offset_").integer();
  }
  for (std::int64_t axis = 0; axis < rank; ++axis)
    offset = checked_add(offset, checked_multiply(first[axis], strides[axis]));

  const Value base = object.member("base_");
  const Address start = base.pointer();
  const TypePtr item = base.type()->target();
  const std::int64_t size = size_of(item, object.program()->machine());
  const Address data = start.is_null() ? start : start + checked_multiply(offset, size);
  Tensor tensor = tensor_of_items(object, {item, object.scope(), data}, shape, strides);
  note_first_index(tensor, first);
  return tensor;
}

constexpr auto kMultiArrayAdapters = std::to_array<Adapter>({
    {"boost::multi_array", read_array},
    {"boost::multi_array_ref", read_array},
    {"boost::const_multi_array_ref", read_array},
    {"boost::detail::multi_array::multi_array_view", read_array},
    {"boost::detail::multi_array::const_multi_array_view", read_array},
    {"boost::detail::multi_array::sub_array", read_array},
    {"boost::detail::multi_array::const_sub_array", read_array},
});

}  // namespace

std::span<const Adapter> multi_array_adapters() { return kMultiArrayAdapters; }

}  // namespace tensorloupe
