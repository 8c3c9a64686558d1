// The matrices and arrays of scipy.sparse. They are Python classes, whose attributes are NumPy's arrays.
#include "core/libraries/scipy/library.h"

#include "core/adapters/kit/fields.h"
#include "core/adapters/registry.h"
#include "core/cpython/names.h"
#include "core/libraries/scipy/layouts.h"

namespace tensorloupe {
namespace {

bool is_scipy_class(std::string_view name) {
  constexpr auto kFormats =
      std::to_array<std::string_view>({"csr", "csc", "bsr", "coo", "dia", "dok", "lil"});
  return std::ranges::count(kFormats, name.substr(0, 3)) != 0 &&
         (name.substr(3) == "_matrix" || name.substr(3) == "_array");
}

Reading read_scipy(const python::Object& matrix, std::string_view name, Part /*part*/) {
  const Scope& scope = matrix.scope();
  const auto unknown = [&] {
    return unknown_layout(python::value_at(scope, matrix.address()), "shape and arrays");
  };
  const auto attribute = [&](const std::string& key) {
    return python::attribute(scope, matrix.address(), key);
  };
  const auto items = [&](Address tuple) {
    const std::optional<python::Object::Items> found = python::Object(scope, tuple).items();
    if (!found || found->count < 0 || found->count > kMaxRank) throw unknown();
    std::vector<Address> all(found->count);
    for (std::int64_t i = 0; i < found->count; ++i)
      all[i] = matrix.memory().read_pointer(found->first + (8 * i));
    return all;
  };
  const auto view_of = [&](Address array) {
    const std::optional<Reading> reading = python::Object(scope, array).is_a("numpy.ndarray")
                                               ? recognize(python::value_at(scope, array))
                                               : std::nullopt;
    if (!reading) throw unknown();
    if (const auto* untyped = std::get_if<Untyped>(&*reading)) throw Error(untyped->reason);
    return std::get<Tensor>(*reading).view;
  };
  const auto array = [&](const std::string& key) { return view_of(attribute(key)); };
  Shape shape;
  for (const Address length : items(attribute("_shape")))
    shape.push_back(python::integer(scope, length).value_or(-1));
  return Tensor{scipy_tensor(name.substr(0, 3), shape, array, [&] {
    // SciPy has `coords` from 1.13 on.
    Address coordinates;
    attempt([&] { coordinates = attribute("coords"); });
    if (coordinates.is_null()) return std::vector{array("row"), array("col")};
    std::vector<TensorView> views;
    for (const Address along : items(coordinates)) views.push_back(view_of(along));
    return views;
  })};
}

}  // namespace

Library scipy_library() {
  return {.file_layouts = {recognize_scipy_file}, .python_classes = {{is_scipy_class, read_scipy}}};
}

}  // namespace tensorloupe
