// Boost.uBLAS. docs/libraries.md lists the versions checked.
//
//   vector, matrix<T, Order>  data_, a standard container or one with size_ and data_; size1_, size2_
//   c_vector, c_matrix        data_, a C array, of which size_, or size1_ and size2_, are in use
//   proxies                   data_, another proxy or a reference in e_; ranges with start_ and size_, and
//                             slices that also have stride_; or the index i_ or j_
#include "core/adapters/kit/arrays.h"
#include "core/adapters/kit/fields.h"
#include "core/adapters/kit/structs.h"
#include "core/adapters/kit/type_name.h"
#include "core/adapters/registry.h"
#include "core/libraries/boost/library.h"

namespace tensorloupe {
namespace {

Error no_data(const Value& object) {
  return holds_no_data(object.info().name, "assign it to a vector or a matrix in the program");
}

// The elements of the container, in `shape` or else on one axis.
Tensor stored(const Value& object, std::optional<Shape> shape, Order order) {
  const Value storage = object.member("data_").defined();
  const bool is_own = template_name(storage.info().name).starts_with("boost::numeric::ublas::");
  const Value data = is_own ? storage.member("data_") : storage;
  std::optional<Row> row;
  if (data.info().kind == TypeKind::Pointer)
    row = Row{Value(data.type()->target(), data.scope(), data.pointer()), std::nullopt};
  else
    row = row_of(data);
  if (!row || (!is_own && !row->length)) throw unknown_layout(storage, "elements");
  const std::int64_t count = is_own ? storage.member("size_").integer() : row->length.value_or(0);
  if (!shape) shape = Shape{count};
  if (count > row->length.value_or(count) || element_count(object, *shape) != count)
    throw invalid_object(object, "its lengths do not give its size");
  return tensor_of_items(object, row->first, *shape, packed_strides(*shape, order));
}

Order order_of(const Value& object, std::size_t position) {
  const std::vector<std::string> arguments = template_arguments(object.info().name);
  const std::string name = position < arguments.size() ? template_name(arguments[position]) : "";
  if (name == "boost::numeric::ublas::basic_row_major") return Order::C;
  if (name == "boost::numeric::ublas::basic_column_major") return Order::F;
  throw unknown_layout(object, "order that we know");
}

Tensor vector(const Value& object) { return stored(object, std::nullopt, Order::C); }

Tensor matrix(const Value& object) {
  return stored(object, Shape{object.member("size1_").integer(), object.member("size2_").integer()},
                order_of(object, 1));
}

Tensor fixed_matrix(const Value& object) {
  return stored(object, Shape{required_integer_argument(object, 1), required_integer_argument(object, 2)},
                order_of(object, 3));
}

Tensor held(const Value& object, std::int64_t rank) {
  const Value data = object.member("data_");
  Reading reading = read_held(data.find_member("e_").value_or(data));
  auto* tensor = std::get_if<Tensor>(&reading);
  if (tensor == nullptr || tensor->view.rank() != rank) throw no_data(object);
  return std::move(*tensor);
}

void narrow(const Value& object, Tensor& tensor, std::int64_t axis, std::int64_t start, std::int64_t count,
            std::int64_t step = 1) {
  Axes axes = tensor.view.axes();
  const auto is_inside = [&](std::int64_t index) { return index >= 0 && index < axes[axis].length; };
  if (count < 0 ||
      (count > 0 && !(is_inside(start) && is_inside(checked_add(start, checked_multiply(count - 1, step))))))
    throw invalid_object(object, "it reaches out of its data");
  const Address first =
      tensor.view.address() + (count == 0 ? 0 : checked_multiply(start, axes[axis].byte_stride));
  axes[axis] = {count, checked_multiply(axes[axis].byte_stride, step)};
  tensor.view = tensor.view.with(first, std::move(axes));
}

Tensor c_array(const Value& object) {
  const bool is_vector = object.find_member("size_").has_value();
  Tensor tensor = held(object, is_vector ? 1 : 2);
  narrow(object, tensor, 0, 0, object.member({"size_", "size1_"}).integer());
  if (!is_vector) narrow(object, tensor, 1, 0, object.member("size2_").integer());
  return tensor;
}

Tensor window(const Value& object) {
  std::vector<Value> ranges{object.member({"r_", "s_", "r1_", "s1_"})};
  if (object.find_member("r1_") || object.find_member("s1_")) ranges.push_back(object.member({"r2_", "s2_"}));
  Tensor tensor = held(object, std::ssize(ranges));
  for (std::int64_t axis = 0; const Value& range : ranges) {
    const std::optional<Value> step = range.find_member("stride_");
    narrow(object, tensor, axis++, range.member("start_").integer(), range.member("size_").integer(),
           step ? step->integer() : 1);
  }
  return tensor;
}

template <std::int64_t axis>
Tensor line(const Value& object) {
  Tensor tensor = held(object, 2);
  narrow(object, tensor, axis, object.member(axis == 0 ? "i_" : "j_").integer(), 1);
  tensor.view = tensor.view.with(tensor.view.address(), {tensor.view.axes()[1 - axis]});
  return tensor;
}

template <Tensor (*read)(const Value&)>
Reading defined(const Value& object) {
  return read(object.defined());
}

// Only a class that is named here gets a summary.
Reading as_base(const Value& declared) {
  const Value object = declared.defined();
  const std::vector<Member>& members = object.type()->members();
  if (members.size() != 1 || !members.front().is_base) throw unknown_layout(object, "base");
  return object.part(members.front());
}

Reading refuse(const Value& object) { throw no_data(object); }

constexpr auto kUblasAdapters = std::to_array<Adapter>({
    {"boost::numeric::ublas::vector", defined<vector>},
    {"boost::numeric::ublas::fixed_vector", defined<vector>},
    {"boost::numeric::ublas::matrix", defined<matrix>},
    {"boost::numeric::ublas::fixed_matrix", defined<fixed_matrix>},
    {"boost::numeric::ublas::bounded_vector", as_base},
    {"boost::numeric::ublas::bounded_matrix", as_base},
    {"boost::numeric::ublas::c_vector", defined<c_array>},
    {"boost::numeric::ublas::c_matrix", defined<c_array>},
    {"boost::numeric::ublas::vector_range", defined<window>},
    {"boost::numeric::ublas::vector_slice", defined<window>},
    {"boost::numeric::ublas::matrix_range", defined<window>},
    {"boost::numeric::ublas::matrix_slice", defined<window>},
    {"boost::numeric::ublas::matrix_row", defined<line<0>>},
    {"boost::numeric::ublas::matrix_column", defined<line<1>>},
    {"boost::numeric::ublas::ublas_expression", refuse, Adapter::Role::Quiet},
});

}  // namespace

std::span<const Adapter> ublas_adapters() { return kUblasAdapters; }

}  // namespace tensorloupe
