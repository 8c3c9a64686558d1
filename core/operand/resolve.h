#pragma once

#include "core/adapters/open_tensor.h"
#include "core/operand/open_context.h"

namespace tensorloupe {

// Finds the tensor that `operand` names, with its slices and view options applied. The view is opened.
ResolvedTensor resolve(const Operand& operand, const OpenContext& context);

// The same, but a tensor that cannot all be read is no error.
ResolvedTensor resolve_partly(const Operand& operand, const OpenContext& context);

// An operand's place in a command that takes two.
struct Pairing {
  // Set for the second, which takes the view options only if it has no shape.
  const TensorView* first = nullptr;

  // For the first: options that only repeat its own shape are meant for the second.
  bool may_spare_options = false;
};

struct Paired {
  ResolvedTensor resolved;
  bool is_bare;  // The data had no shape of its own.
  bool has_spared_options;
};
Paired resolve_paired(const Operand& operand, const OpenContext& context, Pairing pairing);

// As `resolve`, where `operand` may also be a list of tensors, or be or hold an empty optional or the like.
// Each item goes to one of the two functions, in order. Returns whether it is a list.
bool resolve_each(const Operand& operand, const OpenContext& context,
                  const std::function<void(const ResolvedTensor&)>& on_tensor,
                  const std::function<void(const Error&)>& on_empty);

// Two tensors that are compared or copied. The second may be a path without "file:". It has no options of its
// own, and takes those of the first only if it has no shape.
struct OperandPair {
  Operand first;
  std::string second;
};

std::pair<ResolvedTensor, ResolvedTensor> resolve_pair(const OperandPair& pair, const OpenContext& context);

}  // namespace tensorloupe
