#include "core/adapters/adapter.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/adapters/type_name.h"

namespace tensorloupe {

Error invalid_object(const Value& object, const std::string& contradiction) {
  return {ErrorKind::Uninitialized,
          fmt::format("not a valid {}: {}", template_name(object.info().name), contradiction),
          "it is not constructed yet, or destroyed, or overwritten"};
}

void require_engaged(const Value& optional, std::int64_t flag) {
  if (flag == 0) throw Error(ErrorKind::Null, "the optional is empty", "stop after it has been set");
  if (flag != 1) throw invalid_object(optional, "it is neither empty nor set");
}

Tensor checked_tensor(const Value& object, const std::shared_ptr<Memory>& memory, Address data,
                      const ElementType& element, const Shape& shape, const Shape& element_strides) {
  const auto view = [&]() -> TensorView {
    try {
      return {memory, data, *element.dtype, strided_axes(shape, element_strides, element.dtype->byte_size)};
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::Null) throw;
      throw invalid_object(object, "its shape would be " + list_text(shape));
    }
  }();
  // A stray pointer read as a length passes every other check if another length happens to be 0.
  constexpr std::int64_t kLongestEmptyAxis = std::int64_t{1} << 40;
  if (view.element_count() == 0 && std::ranges::max(shape) > kLongestEmptyAxis) {
    throw invalid_object(object, "its shape would be " + list_text(shape));
  }
  return {view, element.doubt};
}

}  // namespace tensorloupe
