#include "core/compute/sparse_results.h"

#include <numeric>

#include "core/scan/sparse/condensed.h"
#include "core/scan/sparse/sparse_layouts.h"
#include "core/scan/statistics/passes.h"

namespace tensorloupe::compute {
namespace {

bool repeats_along(const Axis& axis) { return axis.length > 1 && axis.byte_stride == 0; }

bool is_sparse_input(const TensorView& view) {
  return sparse_memory(view) != nullptr && std::ranges::none_of(view.axes(), repeats_along);
}

bool is_constant_input(const TensorView& view) {
  return dynamic_cast<const BufferMemory*>(view.memory().get()) != nullptr &&
         view.extent().size == view.dtype().byte_size;
}

// With `others`, which have one shape, in the places of the sparse inputs.
std::vector<std::byte> computed_from(Inputs inputs, const Inputs& others,
                                     const ElementwiseOperation& operation) {
  auto next = others.begin();
  const Shape shape = others.front().shape();
  for (TensorView& input : inputs)
    input = is_sparse_input(input) ? *next++
                                   : input.with(input.address(), strided_axes(shape, Shape(shape.size()), 0));
  return bytes_in_c_order(operation(std::move(inputs)).opened());
}

SparseEntries entries_of(const Inputs& inputs, const Inputs& sparse, const ElementwiseOperation& operation) {
  if (auto both = StoredElements::of_both(sparse.front(), sparse.back()))
    return {std::move(both->first.indices),
            computed_from(inputs, {both->first.values, both->second.values}, operation)};
  // Nearly all elements are stored, or the strides are the user's own.
  if (sparse.front().element_count() > kMostSparseEntries)
    throw Error(ErrorKind::Limit, "the elements of a sparse operand overlap", "leave out --strides");
  SparseEntries all{std::vector<std::int64_t>(sparse.front().element_count()),
                    computed_from(inputs, sparse, operation)};
  std::iota(all.indices.begin(), all.indices.end(), 0);
  return all;
}

}  // namespace

bool is_large_and_sparse(const TensorView& view) {
  return view.element_count() > kMaxSmallElements && StoredElements::suits(view);
}

std::optional<TensorView> sparse_result(const Inputs& inputs, const ElementwiseOperation& operation) {
  Inputs sparse;
  Inputs zeros;
  for (const TensorView& input : inputs) {
    if (is_constant_input(input)) continue;
    if (!is_sparse_input(input) || input.element_count() <= kMaxSmallElements) return std::nullopt;
    sparse.push_back(input);
    zeros.push_back(zero_of(input.dtype()));
  }
  if (sparse.empty()) return std::nullopt;
  const std::vector<std::byte> of_zeros = computed_from(inputs, zeros, operation);
  if (std::ranges::any_of(of_zeros, [](std::byte byte) { return byte != std::byte{}; })) return std::nullopt;

  const Dtype& dtype = operation(inputs).dtype();
  const auto load = [=](const SparseMemory::Parts& opened) { return entries_of(inputs, opened, operation); };
  return decoded_view(std::make_shared<SparseMemory>(dtype.byte_size, sparse, load), dtype,
                      sparse.front().shape());
}

}  // namespace tensorloupe::compute
