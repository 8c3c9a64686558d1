#include "core/adapters/open_tensor.h"

#include "core/adapters/kit/checked_tensor.h"

namespace tensorloupe {

ResolvedTensor open_tensor(const std::string& expression, const std::string& type_name, const Tensor& tensor,
                           bool may_be_partial) {
  if (tensor.dtype_doubt) throw Error(*tensor.dtype_doubt);
  try {
    OpenRequest opening{.may_be_partial = may_be_partial};
    const Tensor ready = opened(tensor, opening);
    return {expression,        type_name,  ready.device, ready.view,
            ready.annotations, ready.note, true,         opening.gap};
  } catch (const Error& error) {
    throw error.knowing(signature(tensor.view));
  }
}

}  // namespace tensorloupe
