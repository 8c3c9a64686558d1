// The crate tch, which binds libtorch. docs/libraries.md lists the versions checked.
//
//   Tensor  c_tensor: a pointer to an at::Tensor, under a type that does not say so
#include "core/adapters/kit/declared.h"
#include "core/libraries/rust/library.h"

namespace tensorloupe {
namespace {

Reading read_tch_tensor(const Value& tensor) {
  return tensor.member("c_tensor").pointee().part(declared_type("at::Tensor"), 0);
}

constexpr auto kTchAdapters = std::to_array<Adapter>({{"tch::wrappers::tensor::Tensor", read_tch_tensor}});

}  // namespace

std::span<const Adapter> tch_adapters() { return kTchAdapters; }

}  // namespace tensorloupe
