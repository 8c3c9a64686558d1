// The GNU Scientific Library, whose structs are its ABI. docs/libraries.md lists the versions checked. In
// 64-bit words:
//
//   gsl_vector  0 the length; 1 the stride; 2 the data; 3 a pointer to its block, or null; 4 whether it owns
//   that gsl_matrix  the same after 0 the number of rows; the stride is that of the rows gsl_block   0 the
//   length; 1 the data views       start with a vector or a matrix
#include "core/libraries/gsl/library.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/adapters/kit/type_name.h"
#include "core/adapters/kit/words.h"

namespace tensorloupe {
namespace {

// How a type's name ends. The sign of a char is left to the debug info.
constexpr auto kElements = std::to_array<ElementClass>({
    {"_complex_float", "complex64"},
    {"_complex", "complex128"},
    {"_float", "float32"},
    {"_long", "int64"},
    {"_ulong", "uint64"},
    {"_int", "int32"},
    {"_uint", "uint32"},
    {"_short", "int16"},
    {"_ushort", "uint16"},
    {"_uchar", "uint8"},
    {"_char", ""},
    {"", "float64"},
});

ElementType element_of(const Value& object) {
  const std::string name = template_name(object.info().name);
  const ElementClass& element = *std::ranges::find_if(
      kElements, [&](const ElementClass& one) { return name.find(one.name) != std::string::npos; });
  if (!element.dtype.empty()) return {&dtype_named(element.dtype), std::nullopt};
  const Value plain = name.ends_with("_view") ? object.member({"vector", "matrix"}) : object.defined();
  return required_element_type(plain.member("data").type()->target());
}

template <bool is_matrix>
Reading read(const Value& object) {
  const Words rest = Words(object).from(is_matrix ? 1 : 0);
  const std::int64_t length = rest.integer(0);
  const std::int64_t stride = rest.integer(1);
  const std::int64_t owns = rest.integer(4, 4);
  if (stride < (is_matrix ? length : 1) || owns < 0 || owns > 1)
    throw invalid_object(object, "its members contradict each other");
  const ElementType element = element_of(object);
  Tensor tensor = checked_tensor(object, object.program(), rest.pointer(2), element,
                                 is_matrix ? Shape{Words(object).integer(0), length} : Shape{length},
                                 is_matrix ? Shape{stride, 1} : Shape{stride});
  if (const Words block = rest.behind(3); !block.address().is_null())
    require_within({block.pointer(1), checked_multiply(block.integer(0), element.dtype->byte_size)},
                   tensor.view);
  return tensor;
}

}  // namespace

std::span<const Adapter> gsl_adapters() {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> all;
    for (const ElementClass& element : kElements) {
      for (const char* kind : {"vector", "matrix"}) {
        const std::string name = fmt::format("gsl_{}{}", kind, element.name);
        all.insert(all.end(), {name, "_" + name + "_view", "_" + name + "_const_view"});
      }
    }
    return all;
  }();
  static const std::vector<Adapter> adapters = mapped(names, [](const std::string& name) {
    return Adapter{name, name.find("matrix") != std::string::npos ? read<true> : read<false>};
  });
  return adapters;
}

Library gsl_library() { return {.adapters = {gsl_adapters()}}; }

}  // namespace tensorloupe
