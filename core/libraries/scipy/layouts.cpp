#include "core/libraries/scipy/layouts.h"

#include <fmt/core.h>

#include "core/io/npy.h"
#include "core/scan/engine/edge_items.h"
#include "core/scan/sparse/sparse_layouts.h"
#include "core/tensor/slice.h"

namespace tensorloupe {
namespace {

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

}  // namespace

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

void recognize_scipy_file(const Format& format, const Bytes& file, FileContents& contents, Job& job) {
  if (&format != &kNpzFormat || std::ranges::count(contents.entries, "format", &Entry::name) == 0) return;
  const auto archive = std::make_shared<ZipArchive>(ZipArchive::split(file, job).back(), job);
  if (archive->find("format.npy") && archive->find("shape.npy") && archive->find("data.npy"))
    contents.whole = Entry{.open = [archive, &job](const Dtype*) { return open_sparse(*archive, job); }};
}

}  // namespace tensorloupe
