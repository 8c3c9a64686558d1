// Thrust's vectors and device_ptr. docs/types.md lists the versions checked.
//
//   vector      m_size; m_storage.{m_begin, m_size}, where that size is the capacity
//   iterators   m_iterator, which is another iterator or the pointer
//
// No name tells where a device_vector keeps its data: with a CPU backend, that is the host's heap.
#include "core/adapters/kit/arrays.h"
#include "core/format/resolved_tensor.h"
#include "core/libraries/thrust/library.h"

namespace tensorloupe {
namespace {

Value raw_pointer(Value iterator) {
  while (iterator.info().kind != TypeKind::Pointer) iterator = iterator.member("m_iterator");
  return iterator;
}

Reading read_vector(const Value& vector) {
  const Value storage = vector.member("m_storage");
  const std::int64_t length = vector.member("m_size").integer();
  if (length > storage.member("m_size").integer())
    throw invalid_object(vector, "it is longer than its capacity");
  Reading reading = read_from_pointer(vector, raw_pointer(storage.member("m_begin")), length);
  const auto* sequence = std::get_if<Sequence>(&reading);
  const std::optional<Tensor> tensor =
      sequence != nullptr && length != 0 ? as_tensor(*sequence) : std::nullopt;
  const std::optional<Fault> fault =
      tensor ? vector.program()->probe_ends({tensor->view.address(), 1}) : std::nullopt;
  try {
    if (fault && fault->reason == Fault::Reason::Protected) require_gpu_access(vector, "cuda", "");
  } catch (const Error& error) {
    throw tensor ? error.knowing(signature(tensor->view) + " cuda") : error;
  }
  return reading;
}

Reading read_pointer(const Value& pointer) { return Pointer{raw_pointer(pointer).pointee()}; }

constexpr auto kAdapters = std::to_array<Adapter>({
    {"thrust::device_vector", read_vector},
    {"thrust::host_vector", read_vector},
    {"thrust::detail::vector_base", read_vector},
    {"thrust::device_ptr", read_pointer, Adapter::Role::Wrapper},
});

}  // namespace

std::span<const Adapter> thrust_adapters() { return kAdapters; }

}  // namespace tensorloupe
