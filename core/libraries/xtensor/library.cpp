// xtensor. docs/types.md lists the versions checked.
//
//   containers, adaptors   m_shape, m_strides (in elements), m_storage
//   xstrided_view          the same and m_offset, where m_storage is that of the container
//   xfixed_*               m_storage; its shape and its layout are template arguments
//   xview                  m_e and the tuple m_slices. Its own strides are worked out only on demand.
#include "core/libraries/xtensor/library.h"

#include "core/adapters/kit/arrays.h"
#include "core/adapters/kit/fields.h"
#include "core/adapters/kit/structs.h"
#include "core/adapters/kit/type_name.h"
#include "core/adapters/registry.h"
#include "core/tensor/slice.h"

namespace tensorloupe {
namespace {

[[noreturn]] Reading refuse(const Value& object) {
  throw holds_no_data(object.info().name, "look at the result of xt::eval() in the program");
}

// That of reshape_view is a pointer to what it reshapes, which it goes through in one order.
std::optional<Row> storage_of(const Value& object) {
  const Value storage = object.member("m_storage").without_reference();
  if (template_name(storage.info().name) != "xt::detail::flat_expression_adaptor") return row_of(storage);
  const Value whole = storage.member("m_e").pointee();
  const Reading reading = read_held(whole);
  const auto* const tensor = std::get_if<Tensor>(&reading);
  const std::string layout = template_arguments(storage.info().name).back();
  const Order order = layout.ends_with("row_major") || layout.ends_with('1') ? Order::C : Order::F;
  const std::optional<Value> held = whole.find_member("m_storage");
  const std::optional<Row> row = tensor != nullptr && held && tensor->view.is_contiguous(order)
                                     ? row_of(held->without_reference())
                                     : std::nullopt;
  if (!row) return std::nullopt;
  const auto offset = static_cast<std::int64_t>(tensor->view.address().value - row->first.address().value);
  return Row{row->first.part(row->first.type(), offset), tensor->view.element_count()};
}

Tensor in_storage(const Value& object, const Shape& shape, const Shape& strides, std::int64_t offset) {
  const std::optional<Row> storage = storage_of(object);
  if (!storage || !storage->length) refuse(object);
  const Value& first = storage->first;
  if (shape.size() != strides.size())
    throw invalid_object(object, "its shape and its strides differ in rank");
  const std::int64_t size = size_of(first.type(), object.program()->machine());
  Tensor tensor =
      tensor_of_items(object, first.part(first.type(), checked_multiply(offset, size)), shape, strides);
  require_within({first.address(), storage->length.value_or(0) * size}, tensor.view);
  return tensor;
}

Reading read_strided(const Value& object) {
  const std::optional<Value> offset = object.find_member("m_offset");
  return in_storage(object, read_shape(object, object.member("m_shape")),
                    read_shape(object, object.member("m_strides")), offset ? offset->integer() : 0);
}

Reading read_fixed(const Value& object) {
  const std::vector<std::string> arguments = template_arguments(object.info().name);
  if (arguments.size() < 3) throw unknown_layout(object, "shape in its name");
  Shape shape(template_arguments(arguments[1]).size());
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    shape[axis] = integer_argument(arguments[1], axis).value_or(-1);
  const bool is_row_major = arguments[2].ends_with("row_major") || arguments[2].ends_with('1');
  if (!is_row_major && !arguments[2].ends_with("column_major") && !arguments[2].ends_with('2'))
    throw unknown_layout(object, "known layout_type");
  return in_storage(object, shape, packed_strides(shape, is_row_major ? Order::C : Order::F), 0);
}

Index index_of(const Value& view, const std::string& type_name, std::int64_t position) {
  const std::string kind = template_name(type_name);
  if (kind == "xt::xall") return Slice{};
  if (kind == "xt::xnewaxis") return NewAxis{};
  const Value slice = tuple_element(view.member("m_slices"), position);
  if (slice.info().kind != TypeKind::Record) return slice.integer();
  if (kind != "xt::xrange" && kind != "xt::xstepped_range") refuse(view);
  const std::int64_t start = slice.member("m_start").integer();
  const std::int64_t step = kind == "xt::xrange" ? 1 : slice.member("m_step").integer();
  const std::int64_t length = slice.member("m_size").integer();
  if (length == 0) return Slice{0, 0};
  const std::int64_t stop = checked_add(start, checked_multiply(length, step));
  return Slice{start, stop < 0 ? std::nullopt : std::optional(stop), step};
}

Reading read_view(const Value& view) {
  Reading reading = read_held(view.member("m_e"));
  auto* const tensor = std::get_if<Tensor>(&reading);
  if (tensor == nullptr) return refuse(view);
  const std::vector<std::string> arguments = template_arguments(view.info().name);
  std::vector<Index> indices;
  for (std::int64_t i = 1; i < std::ssize(arguments); ++i)
    indices.push_back(index_of(view, arguments[i], i - 1));
  tensor->view = apply_indices(tensor->view, indices);
  if (tensor->view.shape() != read_shape(view, view.member("m_shape")))
    throw invalid_object(view, "its slices do not give its shape");
  return reading;
}

Reading read_bounds(const Value& vector) {
  const Value begin = vector.member({"p_begin", "m_begin"});
  return read_from_pointer(vector, begin, count_between(vector, begin, vector.member({"p_end", "m_end"})));
}

Reading read_buffer(const Value& buffer) {
  const Value data = buffer.member({"p_data", "m_data"}).without_reference();
  if (data.info().kind != TypeKind::Pointer) throw unknown_layout(buffer, "plain pointer");
  return read_from_pointer(buffer, data, buffer.member("m_size").integer());
}

constexpr auto kAdapters = std::to_array<Adapter>({
    {"xt::xarray_container", read_strided},
    {"xt::xtensor_container", read_strided},
    {"xt::xarray_adaptor", read_strided},
    {"xt::xtensor_adaptor", read_strided},
    {"xt::xstrided_view", read_strided},
    {"xt::xfixed_container", read_fixed},
    {"xt::xfixed_adaptor", read_fixed},
    {"xt::xview", read_view},
    {"xt::uvector", read_bounds, Adapter::Role::Quiet},
    {"xt::svector", read_bounds, Adapter::Role::Quiet},
    {"xt::xbuffer_adaptor", read_buffer, Adapter::Role::Quiet},
    {"xt::xexpression", refuse, Adapter::Role::Quiet},
});

}  // namespace

std::span<const Adapter> xtensor_adapters() { return kAdapters; }

Library xtensor_library() { return {.adapters = {xtensor_adapters()}}; }

}  // namespace tensorloupe
