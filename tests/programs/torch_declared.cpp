// No constructor of at::Tensor is compiled here, so clang's debug info only declares the type.
#include <ATen/ops/arange.h>
#include <ATen/ops/reshape.h>
#include <ATen/ops/unbind.h>

#include <optional>

#include "oracle.h"

void inspect(const at::Tensor& argument, const at::Tensor* pointer, const std::optional<at::Tensor>& maybe,
             const std::shared_ptr<at::Tensor>& shared, const std::vector<short>& shorts) {
  stop_here("callee");
}

// Stands for an object that a library constructed.
template <class T>
const T& made_elsewhere(const void* words) {
  return *static_cast<const T*>(words);
}

int main() {
  const at::Tensor t = at::reshape(at::arange(12), {2, 2, 3});
  const std::vector<at::Tensor> v = at::unbind(t);
  const at::Tensor pair[2] = {at::arange(2), at::arange(3)};
  const int i = 1;
  stop_here("main");

  const short numbers[3] = {4, -5, 6};
  const struct {
    const void* impl;
    bool engaged;
  } maybe{t.unsafeGetTensorImpl(), true};
  const void* const shared[2] = {&t, nullptr};
  const void* const shorts[3] = {numbers, numbers + 3, numbers + 3};
  inspect(t, &pair[1], made_elsewhere<std::optional<at::Tensor>>(&maybe),
          made_elsewhere<std::shared_ptr<at::Tensor>>(&shared), made_elsewhere<std::vector<short>>(&shorts));
}
