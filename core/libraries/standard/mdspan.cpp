// std::mdspan<T, extents<Index, Lengths...>, Layout, Accessor>. Checked on libc++ 19.
//
//   __ptr_, and __map_, which has __extents_ with the lengths that are not fixed, and for layout_stride
//   __strides_
#include "core/adapters/kit/arrays.h"
#include "core/adapters/kit/type_name.h"
#include "core/libraries/standard/library.h"

namespace tensorloupe {
namespace {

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

  const Shape shape =
      lengths_of_extents(span, arguments[1], [&] { return span.member("__map_").member("__extents_"); });
  const Shape strides =
      layout == "std::layout_stride"
          ? integers_inside(span, span.member("__map_").member("__strides_"), std::ssize(shape))
          : packed_strides(shape, layout == "std::layout_left" ? Order::F : Order::C);
  return pointed_tensor(span, span.member("__ptr_"), shape, strides);
}

constexpr auto kMdspanAdapters = std::to_array<Adapter>({{"std::mdspan", read_mdspan}});

}  // namespace

std::span<const Adapter> mdspan_adapters() { return kMdspanAdapters; }

}  // namespace tensorloupe
