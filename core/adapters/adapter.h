#pragma once

#include <variant>

#include "core/adapters/element.h"
#include "core/host/value.h"
#include "core/tensor/tensor_view.h"

namespace tensorloupe {

struct Tensor {
  TensorView view;
  std::optional<Error> dtype_doubt;  // See ElementType.
  std::string device = "cpu";
};

// Evenly spaced objects, such as the elements of a vector. `recognize` turns one of numbers into a Tensor.
struct Sequence {
  Value first;
  std::int64_t length = 0;
  std::int64_t byte_stride = 0;
};

// Data with a start but no shape.
struct Pointer {
  Value first;
};

// What an adapter finds in an object. A Value is a member or pointee that it hands to the other adapters.
using Reading = std::variant<Tensor, Sequence, Pointer, Value>;

// An adapter has three answers. "Not mine" is given by `name`, a view is what `read` returns, and "mine, but
// unreadable" is the Error that it throws.
struct Adapter {
  std::string_view name;  // As `template_name` gives it.
  Reading (*read)(const Value& object);

  enum class Role : std::uint8_t {
    Library,    // Always gets a summary.
    Container,  // Gets one only if the debugger cannot show its elements.
    Wrapper,    // Seen through, also by `->` and `*`.
    Quiet,      // Gets no summary.
  };
  Role role = Role::Library;

  // The object's size in pointers, for when the debug info only declares the type.
  std::int64_t words = 0;
};

// One function for each library. registry.cpp lists them.
std::span<const Adapter> std_container_adapters();
std::span<const Adapter> std_wrapper_adapters();
std::span<const Adapter> eigen_dense_adapters();
std::span<const Adapter> eigen_tensor_adapters();
std::span<const Adapter> torch_adapters();

// For an object whose members contradict each other: "not a valid std::vector: it ends before it starts".
Error invalid_object(const Value& object, const std::string& contradiction);

// Throws unless an optional's flag says that it holds a value.
void require_engaged(const Value& optional, std::int64_t flag);

// The tensor that `object` describes, whose element [0, ...] is at `data`. A shape that no real object can
// have is reported as an invalid object.
Tensor checked_tensor(const Value& object, const std::shared_ptr<Memory>& memory, Address data,
                      const ElementType& element, const Shape& shape, const Shape& element_strides);

}  // namespace tensorloupe
