// Rust's slices and vectors. docs/libraries.md lists the versions checked.
//
//   a slice    data_ptr, length
//   Vec        len; and the pointer, inside wrappers that change between releases
#include "core/libraries/rust/library.h"

#include "core/adapters/kit/arrays.h"

namespace tensorloupe {
namespace {

Reading read_rust_slice(const Value& slice) {
  return read_from_pointer(slice, slice.member("data_ptr"), slice.member("length").integer());
}

Reading read_rust_vector(const Value& vector) {
  const TypePtr element = vector.type()->first_template_argument();
  if (!element) throw unknown_layout(vector, "element type");
  const Address data = rust_pointer(vector, vector.member("buf")).pointer();
  return read_elements(vector, Value(element, vector.scope(), data), vector.member("len").integer());
}

constexpr auto kRustAdapters = std::to_array<Adapter>({
    {"&[", read_rust_slice, Adapter::Role::Container},
    {"&mut [", read_rust_slice, Adapter::Role::Container},
    {"alloc::boxed::Box<[", read_rust_slice, Adapter::Role::Container},
    {"alloc::vec::Vec", read_rust_vector, Adapter::Role::Container},
});

}  // namespace

Value rust_pointer(const Value& owner, Value wrapper) {
  constexpr int kMostWrappers = 6;
  for (int depth = 0; depth < kMostWrappers; ++depth) {
    if (wrapper.info().kind == TypeKind::Pointer) return wrapper;
    wrapper = wrapper.member({"inner", "ptr", "pointer", "__0"});
  }
  throw unknown_layout(owner, "pointer");
}

Library rust_library() {
  return {
      .adapters = {kRustAdapters, ndarray_adapters(), nalgebra_adapters(), candle_adapters(), tch_adapters()},
      .complex_classes = {"num_complex::Complex"},
      .type_prefixes = {"&[", "&mut [", "alloc::boxed::Box<["}};
}

}  // namespace tensorloupe
