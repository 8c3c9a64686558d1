// Eigen's Tensor module. Checked on 3.3.9, 3.4.0 and 5.0.1.
//
//   Tensor           <Scalar, Rank, Options, Index>; m_storage.{m_data, m_dimensions}, an array of Index
//   TensorFixedSize  <Scalar, Sizes<...>, Options, Index>; m_storage.m_data
//   TensorMap        <one of those two, ...>; m_data, m_dimensions
#include "core/adapters/kit/arrays.h"
#include "core/adapters/kit/structs.h"
#include "core/adapters/kit/type_name.h"
#include "core/libraries/eigen/library.h"
#include "core/libraries/eigen/storage.h"

namespace tensorloupe {
namespace {

Shape shape_in(const Value& holder, const std::string& plain_name) {
  Shape shape;
  if (template_name(plain_name) == "Eigen::TensorFixedSize") {
    const std::string sizes = template_arguments(plain_name).at(1);
    for (std::size_t i = 0; i < template_arguments(sizes).size(); ++i)
      shape.push_back(eigen::constant(holder, sizes, i));
    return shape;
  }
  const std::int64_t rank = eigen::constant(holder, plain_name, 1);
  if (rank == 0) return shape;
  const Value lengths = holder.member("m_dimensions");
  const std::optional<std::int64_t> size = lengths.info().byte_size;
  if (!size) throw unknown_layout(lengths, "size");
  for (std::int64_t i = 0; i < rank; ++i) {
    shape.push_back(lengths.home()->read_signed(lengths.address() + (i * (*size / rank)), *size / rank));
  }
  return shape;
}

Reading read_tensor(const Value& object, const Value& holder, const std::string& plain_name) {
  const Value first = eigen::first_element(holder);
  const Order order = eigen::storage_order(object, plain_name, 2);
  const Shape shape = shape_in(holder, plain_name);
  return tensor_of_items(object, first, shape, packed_strides(shape, order));
}

Reading read_plain(const Value& tensor) {
  return read_tensor(tensor, tensor.member("m_storage"), tensor.info().name);
}

Reading read_map(const Value& map) {
  return read_tensor(map, map, template_arguments(map.info().name).at(0));
}

constexpr auto kTensorAdapters = std::to_array<Adapter>({
    {"Eigen::Tensor", read_plain},
    {"Eigen::TensorFixedSize", read_plain},
    {"Eigen::TensorMap", read_map},
    {"Eigen::TensorBase", eigen::refuse_expression, Adapter::Role::Quiet},
});

}  // namespace

std::span<const Adapter> eigen_tensor_adapters() { return kTensorAdapters; }

}  // namespace tensorloupe
