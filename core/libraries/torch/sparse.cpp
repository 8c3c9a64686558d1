// After its TensorImpl, which has no storage, a SparseTensorImpl has two counts of axes, the indices and the
// values. A SparseCsrTensorImpl has three tensors, and a byte for its layout.

#include "core/adapters/kit/declared.h"
#include "core/adapters/kit/fields.h"
#include "core/adapters/kit/rtti.h"
#include "core/libraries/torch/header.h"
#include "core/libraries/torch/values.h"
#include "core/scan/sparse/sparse_layouts.h"

namespace tensorloupe::torch {

TensorView sparse_tensor(std::string_view layout, const Shape& shape, const std::vector<TensorView>& parts) {
  if (layout == "sparse_coo" && parts.size() == 2)
    return coordinate_tensor(shape, coordinates_in(parts[0]), parts[1], Duplicates::Added);
  constexpr auto kCompressed =
      std::to_array<std::string_view>({"sparse_csr", "sparse_csc", "sparse_bsr", "sparse_bsc"});
  if (parts.size() != 3 || std::ranges::count(kCompressed, layout) == 0)
    throw Error(ErrorKind::Unsupported, "its sparse layout is not one that we know",
                "look at the result of to_dense()");
  return compressed_tensor(
      {shape, parts[0], parts[1], parts[2], layout.ends_with('c'), layout.starts_with("sparse_b")});
}

Tensor read_sparse(const Value& object, Address impl, bool is_compressed) {
  // By the value of c10::Layout.
  constexpr auto kLayouts =
      std::to_array<std::string_view>({"", "", "sparse_csr", "", "sparse_csc", "sparse_bsr", "sparse_bsc"});
  Memory& memory = *object.program();
  const std::int64_t count = is_compressed ? 3 : 2;
  // The tensors inside it tell which release this is, and so where they are.
  for (const std::int64_t size : impl_sizes()) {
    const Address first = impl + (size + (is_compressed ? 0 : 16));
    std::vector<TensorView> parts;
    std::optional<Tensor> values;
    for (Address field = first; std::ssize(parts) < count; field = field + 8) {
      const Address inner = memory.read_pointer(field);
      const auto header = mangled_class_name(memory, inner) == "N3c1010TensorImplE"
                              ? read_header(object.scope(), inner, nullptr)
                              : std::nullopt;
      if (!header || header->impl_size != size) break;
      const Reading reading = read_held(Value(declared_type("at::Tensor"), object.scope(), field));
      if (const auto* untyped = std::get_if<Untyped>(&reading)) throw Error(untyped->reason);
      parts.push_back(values.emplace(std::get<Tensor>(reading)).view);
    }
    if (std::ssize(parts) != count || !values) continue;
    const std::uint64_t code = is_compressed ? memory.read_unsigned(first + 24, 1) : 0;
    const std::string_view layout = !is_compressed           ? "sparse_coo"
                                    : code < kLayouts.size() ? kLayouts.at(code)
                                                             : "";
    return {.view = sparse_tensor(layout, sizes_at(object, impl, size), parts),
            .device = values->device,
            .is_on_gpu = values->is_on_gpu};
  }
  throw Error(ErrorKind::Unsupported, "it is a sparse tensor that fits no known layout",
              "look at the result of to_dense() in the program");
}

}  // namespace tensorloupe::torch
