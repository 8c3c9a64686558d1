// Kokkos. docs/libraries.md lists the versions checked.
//
//   View         m_map, a ViewMapping<Traits, void> with m_impl_handle and m_impl_offset
//   DynRankView  the same, with seven axes, of which m_rank count
//   ViewOffset<ViewDimension<lengths...>, Layout>
//                m_dim, with N0, N1... for each length that the type gives as 0; m_stride, which is S0, S1...
//                for LayoutStride, and else the one stride that may be padded
#include <fmt/core.h>

#include "core/adapters/kit/arrays.h"
#include "core/adapters/kit/fields.h"
#include "core/adapters/kit/type_name.h"
#include "core/libraries/kokkos/library.h"

namespace tensorloupe {
namespace {

Error needs_copy(const std::string& cause) {
  return {ErrorKind::Unsupported, cause, "deep_copy() it to a plain view in the program"};
}

Shape lengths_in(const Value& dimension) {
  Shape shape(template_arguments(dimension.info().name).size());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = required_integer_argument(dimension, axis);
    if (shape[axis] == 0) shape[axis] = dimension.member(fmt::format("N{}", axis)).integer();
  }
  return shape;
}

Shape strides_in(const Value& view, const Value& offset, const Shape& shape) {
  const std::vector<std::string> arguments = template_arguments(offset.info().name);
  if (arguments.size() < 2) throw unknown_layout(offset, "layout");
  const std::string& layout = arguments[1];
  if (layout == "Kokkos::LayoutStride") {
    Shape strides;
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
      strides.push_back(offset.member("m_stride").member(fmt::format("S{}", axis)).integer());
    return strides;
  }
  const bool is_left = layout == "Kokkos::LayoutLeft";
  if (!is_left && layout != "Kokkos::LayoutRight")
    throw needs_copy("we do not know the layout " + template_name(layout));
  Shape strides = packed_strides(shape, is_left ? Order::F : Order::C);
  const std::optional<Value> padded = offset.find_member("m_stride");
  if (!padded || shape.size() < 2 || element_count(view, shape) == 0) return strides;
  const std::size_t axis = is_left ? 1 : 0;
  if (padded->integer() < strides[axis]) throw invalid_object(view, "its stride is less than its length");
  strides[axis] = padded->integer();
  for (std::size_t next = 2; is_left && next < shape.size(); ++next)
    strides[next] = checked_multiply(strides[next - 1], shape[next - 1]);
  return strides;
}

Reading read_view(const Value& object) {
  const Value view = object.defined();
  const Value map = view.member("m_map").defined();
  const Value offset = map.member("m_impl_offset").defined();
  // LLDB loses the template argument that tells a specialised mapping.
  if (map.type()->members().size() != 2) throw needs_copy("its elements are stored in a way of their own");
  Shape shape = lengths_in(offset.member("m_dim").defined());
  Shape strides = strides_in(view, offset, shape);
  if (const auto rank = view.find_member("m_rank")) {
    if (rank->integer() < 0 || rank->integer() > std::ssize(shape))
      throw invalid_object(view, fmt::format("its rank would be {}", rank->integer()));
    shape.resize(rank->integer());
    strides.resize(shape.size());
  }
  const Value handle = map.member("m_impl_handle");
  const Value data = handle.find_member("ptr").value_or(handle);  // An atomic view wraps it.
  const Address first = data.pointer();
  return checked_tensor(view, view.program(), first, required_element_type(data.type()->target()), shape,
                        strides);
}

constexpr auto kAdapters = std::to_array<Adapter>({
    {"Kokkos::View", read_view},
    {"Kokkos::DynRankView", read_view},
});

}  // namespace

std::span<const Adapter> kokkos_adapters() { return kAdapters; }

}  // namespace tensorloupe
