// std::mdspan<T, extents<Index, Lengths...>, Layout, Accessor>. Checked on libc++ 19.
//
//   __ptr_, and __map_, which has __extents_ with the lengths that are not fixed, and for layout_stride
//   __strides_
#include <algorithm>

#include "core/adapters/kit/arrays.h"
#include "core/adapters/kit/fields.h"
#include "core/adapters/kit/type_name.h"
#include "core/libraries/standard/library.h"

namespace tensorloupe {
namespace {

// Each of these holds one C array, under layers that differ between releases.
Shape integers_in(const Value& span, Value holder, std::int64_t count) {
  if (count == 0) return {};
  while (holder.info().kind == TypeKind::Record) holder = holder.member({"__vals_", "__dyn_vals_"});
  if (holder.info().length != count) throw unknown_layout(span, "array for its lengths");
  return read_shape(span, holder.part(holder.type()->target(), 0), count);
}

Reading read_mdspan(const Value& span) {
  const std::vector<std::string> arguments = template_arguments(span.info().name);
  if (arguments.size() < 2) throw unknown_layout(span, "extents in its name");
  const std::string layout = arguments.size() > 2 ? template_name(arguments[2]) : "std::layout_right";
  const bool is_plain = arguments.size() < 4 || template_name(arguments[3]) == "std::default_accessor";
  if (!is_plain ||
      (layout != "std::layout_right" && layout != "std::layout_left" && layout != "std::layout_stride")) {
    throw Error(ErrorKind::Unsupported, "its layout or its accessor is the program's own code",
                "give its data_handle() with --shape and --strides");
  }

  // A dynamic extent is the largest size_t.
  const std::int64_t dynamic = span.program()->machine().pointer_size == 4 ? UINT32_MAX : -1;
  Shape shape;
  for (std::size_t i = 1; i < template_arguments(arguments[1]).size(); ++i)
    shape.push_back(integer_argument(arguments[1], i).value_or(dynamic));
  const std::int64_t count = std::ranges::count(shape, dynamic);
  const Shape stored =
      count == 0 ? Shape{} : integers_in(span, span.member("__map_").member("__extents_"), count);
  auto next = stored.begin();
  for (std::int64_t& length : shape) length = length == dynamic ? *next++ : length;

  const Shape strides = layout == "std::layout_stride"
                            ? integers_in(span, span.member("__map_").member("__strides_"), std::ssize(shape))
                            : packed_strides(shape, layout == "std::layout_left" ? Order::F : Order::C);
  const Value data = span.member("__ptr_");
  return checked_tensor(span, span.program(), data.pointer(), required_element_type(data.type()->target()),
                        shape, strides);
}

constexpr auto kAdapters = std::to_array<Adapter>({{"std::mdspan", read_mdspan}});

}  // namespace

std::span<const Adapter> mdspan_adapters() { return kAdapters; }

}  // namespace tensorloupe
