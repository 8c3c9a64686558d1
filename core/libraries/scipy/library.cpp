// The matrices and arrays of scipy.sparse. They are Python classes, whose attributes are NumPy's arrays.
// save_npz writes the same arrays under the same names.
#include "core/libraries/scipy/library.h"

#include <fmt/core.h>

#include "core/adapters/registry.h"
#include "core/cpython/names.h"
#include "core/io/npy.h"
#include "core/scan/engine/edge_items.h"
#include "core/scan/sparse/sparse_layouts.h"
#include "core/tensor/slice.h"

namespace tensorloupe {
namespace {

// `format` is "csr" or the like. `coordinates` gives those of the format "coo".
TensorView scipy_tensor(std::string_view format, const Shape& shape,
                        const std::function<TensorView(const std::string&)>& array,
                        const std::function<std::vector<TensorView>()>& coordinates) {
  if (format == "coo") return coordinate_tensor(shape, coordinates(), array("data"), Duplicates::Added);
  if (format == "dia") return diagonal_tensor(shape, array("offsets"), array("data"));
  if (format != "csr" && format != "csc" && format != "bsr") {
    throw Error(ErrorKind::Unsupported, fmt::format("SciPy's sparse format '{}' is not read", format),
                "look at its tocsr()");
  }
  const bool is_one_row = shape.size() == 1;
  const TensorView matrix =
      compressed_tensor({is_one_row ? Shape{1, shape.front()} : shape, array("indptr"), array("indices"),
                         array("data"), format == "csc", format == "bsr", Duplicates::Added});
  return is_one_row ? apply_indices(matrix, {std::int64_t{0}}) : matrix;
}

// The member `format` is three letters.
TensorView open_sparse(ZipArchive& archive, Job& job) {
  const auto position = [&](const std::string& name) {
    const std::optional<std::size_t> member = archive.find(name + ".npy");
    if (!member) throw damaged(fmt::format("as a matrix of SciPy, it lacks '{}'", name));
    return *member;
  };
  const auto array = [&](const std::string& name) {
    return npy::open_member(archive, position(name), nullptr, job);
  };
  const std::string format = archive.head(position("format"), npy::kMaxHeaderBytes).text();
  const TensorView lengths = array("shape");
  if (!lengths.dtype().is_integer()) throw damaged("its shape is not made of integers");
  at_most(kMaxRank, lengths.element_count(), "axes");
  Shape shape;
  for (const Scalar& length : read_all_items(lengths).values)
    shape.push_back(static_cast<std::int64_t>(std::min(to_integer(length), Int128{1} << 62)));
  return scipy_tensor(format.substr(format.rfind('\n') + 1, 8), shape, array, [&] {
    return archive.find("coords.npy") ? coordinates_in(array("coords"))
                                      : std::vector{array("row"), array("col")};
  });
}

void recognize_scipy_file(const Format& format, const Bytes& file, FileContents& contents, Job& job) {
  if (&format != &kNpzFormat || std::ranges::count(contents.entries, "format", &Entry::name) == 0) return;
  const auto archive = std::make_shared<ZipArchive>(ZipArchive::split(file, job).back(), job);
  if (archive->find("format.npy") && archive->find("shape.npy") && archive->find("data.npy"))
    contents.whole = Entry{.open = [archive, &job](const Dtype*) { return open_sparse(*archive, job); }};
}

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
  const Shape shape = mapped(items(attribute("_shape")),
                             [&](Address length) { return python::integer(scope, length).value_or(-1); });
  return Tensor{scipy_tensor(name.substr(0, 3), shape, array, [&] {
    // SciPy has `coords` from 1.13 on.
    Address coordinates;
    attempt([&] { coordinates = attribute("coords"); });
    if (coordinates.is_null()) return std::vector{array("row"), array("col")};
    return mapped(items(coordinates), view_of);
  })};
}

}  // namespace

Library scipy_library() {
  return {.file_layouts = {recognize_scipy_file}, .python_classes = {{is_scipy_class, read_scipy}}};
}

}  // namespace tensorloupe
