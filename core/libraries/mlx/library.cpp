// MLX, built for the CPU. docs/libraries.md lists the versions checked. In 64-bit words:
//
//   array      0 a pointer to an ArrayDesc
//   ArrayDesc  1 the i32 lengths and 10 the strides, each three pointers; 23 the size; 24 the dtype's code
//              and width; 27 the status; 30 an event's counter and 32 its goal; 34 a pointer to a pointer
//              to the buffer; 36 the byte offset
//   buffer     0 its size; 1 the data
#include "core/libraries/mlx/library.h"

#include <fmt/core.h>

#include "core/adapters/kit/declared.h"
#include "core/adapters/kit/words.h"
#include "core/cpython/object.h"
#include "core/operations/operations.h"

namespace tensorloupe {
namespace {

constexpr auto kTypes = std::to_array<DtypeCode>({
    {0, "bool"},
    {1, "uint8"},
    {2, "uint16"},
    {3, "uint32"},
    {4, "uint64"},
    {5, "int8"},
    {6, "int16"},
    {7, "int32"},
    {8, "int64"},
    {9, "float16"},
    {10, "float32"},
    {11, "float64"},
    {12, "bfloat16"},
    {13, "complex64"},
});

constexpr std::int64_t kUnscheduled = 0;
constexpr std::int64_t kScheduled = 1;
constexpr std::int64_t kAvailable = 2;

void require_computed(const Words& array) {
  const std::int64_t status = array.integer(27, 4);
  if (status == kUnscheduled)
    throw Error(ErrorKind::Unsupported, "it is lazy, and not evaluated yet",
                "call eval() on it in the program");
  if (status != kScheduled && status != kAvailable) throw array.misfit();
  if (status == kScheduled && !array.pointer(30).is_null() && array.behind(30).integer(0) < array.integer(32))
    throw Error(ErrorKind::Unsupported, "its evaluation has not finished", "stop after its eval() or wait()");
}

// A build for a GPU starts the buffer with a pointer, which as a size leads to no memory.
Range storage_of(const Words& array) {
  if (array.pointer(34).is_null() || array.behind(34).pointer(0).is_null())
    throw Error(ErrorKind::Freed, "it has no buffer", "stop while the program still needs its values");
  const Words buffer = array.behind(34).behind(0);
  const Range storage{buffer.address(1), buffer.integer(0)};
  const auto fault = storage.size > 0 ? array.owner().program()->probe_ends(storage) : std::nullopt;
  if (storage.size <= 0 || (fault && fault->error().kind() == ErrorKind::Unreadable))
    throw Error(ErrorKind::Unsupported, "its buffer is damaged, or belongs to an MLX that is built for a GPU",
                "give the result of data<T>() with --shape and --dtype");
  return storage;
}

Reading read_array(const Value& object) {
  const Words array = Words(object).held(0);
  const Shape shape = array.vector_shape(1, 4);
  const Shape strides = array.vector_shape(10);
  const std::int64_t code = array.integer(24, 4);
  const std::int64_t width = array.integer(24, 1, 4);
  const Dtype* const known = dtype_for(kTypes, code);
  if (strides.size() != shape.size() || element_count(object, shape) != array.integer(23) ||
      (known != nullptr && known->byte_size != width))
    throw array.misfit();

  return typed(known, unknown_dtype(fmt::format("dtype {}", code)), shape, "cpu", [=](const Dtype& dtype) {
    require_computed(array);
    if (dtype.byte_size != width)
      throw Error(ErrorKind::Usage, fmt::format("an element has {} bytes", width),
                  "give a --dtype that fits");
    const Range storage = is_empty(shape) ? Range{} : storage_of(array);
    const std::int64_t offset = is_empty(shape) ? 0 : array.integer(36);
    if (offset < 0 || offset > storage.size) throw array.misfit();
    Tensor tensor = checked_tensor(object, object.program(), storage.begin + offset, {&dtype, std::nullopt},
                                   shape, strides);
    require_within(storage, tensor.view);
    return tensor;
  });
}

constexpr auto kAdapters =
    std::to_array<Adapter>({{"mlx::core::array", read_array, Adapter::Role::Library, 2}});

Reading read_python(const python::Object& object, std::string_view /*name*/, Part /*part*/) {
  const std::optional<Address> array = python::nanobind_object(object);
  if (!array) throw holds_nothing();
  return read_array({declared_type("mlx::core::array"), object.scope(), *array});
}

std::unique_ptr<OperationFinder> mlx_finder() {
  return unseen_library("MLX", {"_ZN3mlx4core4evalE", "_ZN3mlx4core10async_evalE"});
}

}  // namespace

std::span<const Adapter> mlx_adapters() { return kAdapters; }

Library mlx_library() {
  return {.adapters = {mlx_adapters()},
          .weight_layouts = {&kMlxWeights},
          .python_classes = {{[](std::string_view name) { return name == "mlx.core.array"; }, read_python}},
          .operation_finders = {mlx_finder}};
}

}  // namespace tensorloupe
