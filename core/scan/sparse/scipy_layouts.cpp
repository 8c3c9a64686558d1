#include "core/scan/sparse/scipy_layouts.h"

#include <fmt/core.h>

#include "core/scan/sparse/sparse_layouts.h"
#include "core/tensor/slice.h"

namespace tensorloupe {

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

}  // namespace tensorloupe
