// Only the debugger can read the descriptor of a Fortran array. It gives the array as a record at the first
// element, with the element's type for a template argument, and one of these names:
//
//   fortran::array<L, N, S, ...>   the lower bound, the length and the stride in bytes of each axis
//   fortran::array<WORD>           why there are none
//   fortran::array                 a component, whose descriptor has not been read
#include "core/libraries/fortran/library.h"

#include <fmt/core.h>

#include "core/adapters/kit/fields.h"
#include "core/adapters/kit/type_name.h"
#include "core/base/text.h"

namespace tensorloupe {
namespace {

Error without_bounds(const std::vector<std::string>& words) {
  if (words.empty())
    return {ErrorKind::Unsupported, "it is a component of a Fortran type",
            "name it with %, as in layer%weights"};
  if (words.front() == "unallocated")
    return {ErrorKind::Undefined, "the array is not allocated or associated", "stop after it is"};
  if (words.front() == "assumed_size")
    return {ErrorKind::Unsupported, "an array of assumed size does not know its last extent",
            "look at it in the caller"};
  if (words.front() == "language")
    return {ErrorKind::Unsupported, "it is a Fortran array, and GDB is in another language",
            "set language fortran"};
  if (words.front() == "section")
    return {ErrorKind::Unsupported, "GDB gets some sections of arrays wrong",
            "slice it with brackets, which count from 0: a[1:3, 0]"};
  return {ErrorKind::Unsupported, "the debugger has only a copy of the array",
          "name the array itself, and slice it with [ ]"};
}

Reading read_fortran_array(const Value& array) {
  const std::vector<std::string> words = template_arguments(array.info().name);
  if (words.size() < 3) throw without_bounds(words);
  const TypePtr type = array.type()->first_template_argument();
  const std::int64_t size = type->info().byte_size.value_or(0);
  const bool is_logical = type->info().kind == TypeKind::Bool && size > 1;
  const std::optional<ElementType> element =
      is_logical ? ElementType{&dtype_named(fmt::format("int{}", 8 * size))} : element_type_of(type);
  if (!element) {
    throw Error(ErrorKind::NotATensor,
                fmt::format("it is an array of {}, which is no number that we know", type->info().name),
                "of a derived type, name a component, as in layers(1)%weights");
  }
  Axes axes;
  std::vector<std::string> bounds;
  for (std::size_t at = 0; at + 3 <= words.size(); at += 3) {
    bounds.push_back(words[at]);
    axes.push_back({required_integer_argument(array, at + 1), required_integer_argument(array, at + 2)});
  }
  element_count(array, shape_of(axes));
  Tensor tensor{{array.program(), array.address(), *element->dtype, axes}, element->doubt};
  if (std::ranges::count(bounds, "0") != std::ssize(bounds))
    tensor.note = fmt::format("indices count from 0 here, and from ({}) in the program", join(bounds, ", "));
  return tensor;
}

constexpr auto kFortranAdapters =
    std::to_array<Adapter>({{"fortran::array", read_fortran_array, Adapter::Role::Quiet}});

}  // namespace

Library fortran_library() { return {.adapters = {kFortranAdapters}}; }

}  // namespace tensorloupe
