// The result of to_mkldnn(). After its TensorImpl, which has no storage, comes a pointer to a counted wrapper
// of an ideep::tensor, and that starts with a dnnl::memory.
#include "core/adapters/kit/rtti.h"
#include "core/libraries/torch/values.h"
#include "core/operations/operations.h"

namespace tensorloupe::torch {

Tensor read_opaque(const Value& object, Address impl) {
  Memory& memory = *object.program();
  for (const std::int64_t size : impl_sizes()) {
    const Address wrapper = memory.read_pointer(impl + size);
    if (mangled_class_name(memory, wrapper).value_or("").find("IntrusivePtrTargetWrapper") ==
        std::string::npos)
      continue;
    // Up to 2.1, the counts of references take two words.
    for (const Address handle : {wrapper + (2 * kWord), wrapper + (3 * kWord)}) {
      if (mangled_class_name(memory, memory.read_pointer(handle)) != "11dnnl_memory") continue;
      Tensor tensor = tensor_at(object.scope(), "dnnl::memory", handle);
      if (tensor.view.shape() != sizes_at(object, impl, size)) tensor.add_note("in oneDNN's own shape");
      return tensor;
    }
  }
  throw Error(ErrorKind::Unsupported, "it is an opaque tensor that fits no known layout",
              "look at the result of to_dense() in the program");
}

}  // namespace tensorloupe::torch
