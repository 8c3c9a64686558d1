// Kokkos. docs/libraries.md lists the versions checked.
//
//   View         m_map, a ViewMapping<Traits, void> with m_impl_handle and m_impl_offset
//   DynRankView  the same, with seven axes, of which m_rank count
//   ViewOffset<ViewDimension<lengths...>, Layout>
//                m_dim, with N0, N1... for each length that the type gives as 0; m_stride, which is S0, S1...
//                for LayoutStride, and else the one stride that may be padded
//
// From Kokkos 5 on, a View is built like an mdspan: m_ptr, with m_handle unless it is a plain pointer; m_acc;
// and m_map, with either exts and padded_stride, or a pair m_members of the extents and the strides.
#include "core/libraries/kokkos/library.h"

#include <fmt/core.h>

#include "core/adapters/kit/arrays.h"
#include "core/adapters/kit/fields.h"
#include "core/adapters/kit/type_name.h"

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

struct Mapping {
  Shape shape;
  Shape strides;
  Value data;
};

Error stored_its_own_way() { return needs_copy("its elements are stored in a way of their own"); }

Mapping legacy_mapping(const Value& view, const Value& map) {
  const Value offset = map.member("m_impl_offset").defined();
  // LLDB loses the template argument that tells a specialised mapping.
  if (map.type()->members().size() != 2) throw stored_its_own_way();
  const Shape shape = lengths_in(offset.member("m_dim").defined());
  const Value handle = map.member("m_impl_handle");
  // An atomic view wraps the pointer.
  return {shape, strides_in(view, offset, shape), handle.find_member("ptr").value_or(handle)};
}

Mapping mdspan_mapping(const Value& view, const Value& map) {
  const std::string accessor = view.member("m_acc").info().name;
  if (accessor.find("default_accessor<") == std::string::npos &&
      accessor.find("AtomicAccessorRelaxed<") == std::string::npos)
    throw stored_its_own_way();
  const Value handle = view.member("m_ptr");
  const Value data = handle.info().kind == TypeKind::Pointer ? handle : handle.defined().member("m_handle");
  const auto lengths = [&](const Value& extents) {
    return lengths_of_extents(view, extents.info().name, [&] { return extents; });
  };
  const std::string& layout = map.info().name;
  if (layout.starts_with("Kokkos::layout_stride::")) {
    const Value pair = map.member("m_members").defined();
    const Shape shape = lengths(pair.member("m_t1_val"));
    return {shape, integers_inside(view, pair.member("m_t2_val"), std::ssize(shape)), data};
  }
  const bool is_left = layout.starts_with("Kokkos::Experimental::layout_left_padded<");
  if (!is_left && !layout.starts_with("Kokkos::Experimental::layout_right_padded<"))
    throw needs_copy("we do not know the layout " + layout);
  const Shape shape = lengths(map.member("exts"));
  Shape padded = shape;
  if (shape.size() >= 2 && element_count(view, shape) != 0) {
    std::int64_t& fastest = is_left ? padded.front() : padded.back();
    const std::int64_t stride = integers_inside(view, map.member("padded_stride"), 1).front();
    if (stride < std::exchange(fastest, stride))
      throw invalid_object(view, "its stride is less than its length");
  }
  return {shape, packed_strides(padded, is_left ? Order::F : Order::C), data};
}

Reading read_view(const Value& object) {
  const Value view = object.defined();
  const Value map = view.member("m_map").defined();
  auto [shape, strides, data] =
      view.find_member("m_ptr") ? mdspan_mapping(view, map) : legacy_mapping(view, map);
  if (const auto rank = view.find_member("m_rank")) {
    if (rank->integer() < 0 || rank->integer() > std::ssize(shape))
      throw invalid_object(view, fmt::format("its rank would be {}", rank->integer()));
    shape.resize(rank->integer());
    strides.resize(shape.size());
  }
  return pointed_tensor(view, data, shape, strides);
}

constexpr auto kAdapters = std::to_array<Adapter>({
    {"Kokkos::View", read_view},
    {"Kokkos::DynRankView", read_view},
});

}  // namespace

std::span<const Adapter> kokkos_adapters() { return kAdapters; }

Library kokkos_library() { return {.adapters = {kokkos_adapters()}, .complex_classes = {"Kokkos::complex"}}; }

}  // namespace tensorloupe
