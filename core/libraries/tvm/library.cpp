// TVM, by the stable ABI of its FFI. docs/libraries.md lists the versions checked. In 64-bit words:
//
//   Tensor      0 a pointer to an object
//   object      0 its counts; 1 an i32 type index; 3 a DLTensor
//   TensorView  0 a DLTensor
#include "core/libraries/tvm/library.h"

#include "core/adapters/kit/declared.h"
#include "core/adapters/kit/words.h"

namespace tensorloupe {
namespace {

constexpr std::int64_t kTensorTypeIndex = 70;

Reading read_tvm_tensor(const Value& tensor) {
  const Words object = Words(tensor).held(0);
  if (object.integer(1, 4) != kTensorTypeIndex) throw object.misfit();
  return Value(declared_type("DLTensor"), tensor.scope(), object.address(3));
}

Reading read_tvm_view(const Value& view) { return view.part(declared_type("DLTensor"), 0); }

constexpr auto kTvmAdapters = std::to_array<Adapter>({
    {"tvm::ffi::Tensor", read_tvm_tensor, Adapter::Role::Library, 1},
    {"tvm::ffi::TensorView", read_tvm_view},
});

}  // namespace

std::span<const Adapter> tvm_adapters() { return kTvmAdapters; }

Library tvm_library() { return {.adapters = {tvm_adapters()}}; }

}  // namespace tensorloupe
