#include "core/adapters/kit/rtti.h"
#include "core/cpython/object.h"
#include "core/libraries/torch/call.h"
#include "core/libraries/torch/header.h"
#include "core/operations/operations.h"

namespace tensorloupe::torch {
namespace {

// In an AutogradMeta.
constexpr std::int64_t kGradientFunction = 48;

// A DifferentiableViewMeta has its base, which is no view itself, soon after the members of an AutogradMeta.
Address base_of_view(const Scope& scope, Address impl, const Header& header) {
  Memory& memory = *scope.memory;
  if (!mangled_class_name(memory, header.autograd_meta).value_or("").ends_with("DifferentiableViewMetaE"))
    return impl;
  for (std::int64_t offset = 128; offset < 256; offset += 8) {
    const Address other = memory.read_pointer(header.autograd_meta + offset);
    if (mangled_class_name(memory, other) != "N3c1010TensorImplE") continue;
    if (const auto base = read_header(scope, other, nullptr); base && base->data == header.data) return other;
  }
  return impl;
}

// The pointer to its Python object has a flag in its lowest bit, and its place depends on the release.
bool is_python_parameter(const Scope& scope, Address impl) {
  bool is = false;
  for (std::int64_t offset = 48; offset <= 64 && !is; offset += 8) {
    const Address object{scope.memory->read_pointer(impl + offset).value & ~std::uint64_t{1}};
    attempt([&] { is = python::Object(scope, object).is_a("Parameter"); });
  }
  return is;
}

}  // namespace

bool is_parameter(const Scope& scope, Address impl) {
  const std::optional<Header> own = read_header(scope, impl, nullptr);
  const Address base = own ? base_of_view(scope, impl, *own) : impl;
  if (is_python_parameter(scope, base)) return true;
  const std::optional<Header> header = read_header(scope, base, nullptr);
  return header && tensor_at(scope, "c10::TensorImpl", base).annotations.requires_grad &&
         scope.memory->read_pointer(header->autograd_meta + kGradientFunction).is_null();
}

}  // namespace tensorloupe::torch
