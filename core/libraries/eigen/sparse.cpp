// Eigen's sparse matrices. docs/types.md lists the versions checked.
//
//   SparseMatrix  m_outerSize, m_innerSize, m_outerIndex, m_data; m_innerNonZeros, null once it is compressed
//   SparseVector  m_size, m_data
//   m_data        m_values, m_indices, m_size, m_allocatedSize
//   Map, Ref      as SparseMatrix, with m_values and m_innerIndices of their own
#include "core/adapters/kit/fields.h"
#include "core/adapters/kit/type_name.h"
#include "core/base/text.h"
#include "core/libraries/eigen/library.h"
#include "core/scan/engine/edge_items.h"
#include "core/scan/sparse/sparse_layouts.h"

namespace tensorloupe {
namespace {

Tensor array_at(const Value& owner, const Value& pointer, std::int64_t length) {
  return pointed_tensor(owner, pointer, {length}, {1});
}

Tensor as_matrix(TensorView view, const Tensor& values) {
  Tensor tensor{std::move(view), values.dtype_doubt};
  tensor.annotations.is_matrix = true;
  return tensor;
}

// `plain` is the name of the SparseMatrix, whose options say whether it is row-major.
Tensor compressed(const Value& matrix, std::string_view plain, const Value& values, const Value& indices,
                  std::optional<std::int64_t> room) {
  const std::vector<std::string> arguments = template_arguments(plain);
  const std::optional<std::int64_t> options =
      arguments.size() == 3 ? parse_integer(arguments[1]) : std::nullopt;
  if (!options) throw unknown_layout(matrix, "storage order");
  const bool is_by_columns = *options % 2 == 0;
  const std::int64_t outer = matrix.member("m_outerSize").integer();
  const std::int64_t inner = matrix.member("m_innerSize").integer();
  if (outer < 0 || inner < 0) throw invalid_object(matrix, "it has a negative size");
  const TensorView starts = array_at(matrix, matrix.member("m_outerIndex"), checked_add(outer, 1)).view;
  std::optional<TensorView> counts;
  if (const Value pointer = matrix.member("m_innerNonZeros"); !pointer.pointer().is_null())
    counts = array_at(matrix, pointer, outer).view;
  if (!room)
    room = static_cast<std::int64_t>(std::min(to_double(read_element(starts.opened(), outer)), 0x1p62));
  const Tensor stored = array_at(matrix, values, *room);
  return as_matrix(compressed_tensor({is_by_columns ? Shape{inner, outer} : Shape{outer, inner}, starts,
                                      array_at(matrix, indices, *room).view, stored.view, is_by_columns,
                                      false, Duplicates::Broken, counts}),
                   stored);
}

Reading read_matrix(const Value& matrix) {
  const Value data = matrix.member("m_data");
  const bool is_compressed = matrix.member("m_innerNonZeros").pointer().is_null();
  if (data.member("m_size").integer() > data.member("m_allocatedSize").integer())
    throw invalid_object(matrix, "it has more entries than room for them");
  return compressed(matrix, matrix.info().name, data.member("m_values"), data.member("m_indices"),
                    data.member(is_compressed ? "m_size" : "m_allocatedSize").integer());
}

Reading read_vector(const Value& vector) {
  const Value data = vector.member("m_data");
  const std::int64_t count = data.member("m_size").integer();
  const Tensor stored = array_at(vector, data.member("m_values"), count);
  return as_matrix(coordinate_tensor({vector.member("m_size").integer()},
                                     {array_at(vector, data.member("m_indices"), count).view}, stored.view,
                                     Duplicates::Broken),
                   stored);
}

constexpr auto kSparseAdapters = std::to_array<Adapter>({
    {"Eigen::SparseMatrix", read_matrix},
    {"Eigen::SparseVector", read_vector},
});

}  // namespace

Reading read_eigen_sparse_view(const Value& view, std::string_view plain) {
  return compressed(view, plain, view.member("m_values"), view.member("m_innerIndices"), std::nullopt);
}

std::span<const Adapter> eigen_sparse_adapters() { return kSparseAdapters; }

}  // namespace tensorloupe
