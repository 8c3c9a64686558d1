#pragma once

#include "core/libraries/torch/call.h"
#include "core/verify/precision.h"

// What --verify must know of an operator besides its schema.
namespace tensorloupe::torch {

struct ReferenceRule {
  explicit ReferenceRule(const Operator& called);

  // Why it is never computed again, or null.
  const char* refusal = nullptr;
  bool is_random = false;
  bool has_randomness_option = false;  // Then `is_random_call` tells.

  bool keeps_dtypes = false;  // What it computes depends on them.
  bool orders = false;        // It gives indices, which a tie leaves open.
  bool is_product = false;    // Of two matrices, which are its last tensors, or of batches of them.
  bool multiplies = false;    // Those, or vectors.
  bool may_use_tf32 = false;
  bool adds_in_place = false;        // In its output's dtype.
  bool has_several_results = false;  // They differ in their signs or their order, and all are right.
  bool interpolates = false;
  bool has_grid = false;  // Its coordinates are computed in that one's dtype, and not in float32.
  bool is_convolution = false;
  std::optional<std::int64_t> terms;  // Absent if the shapes tell.
};

// Those that a device computes with operators of its own, which the CPU lacks. So they are verified whole.
bool is_verified_whole(const Schema& schema);

bool is_random_call(const Operator& called, CallArguments& arguments);

// Whether that result is only for the backward pass, and means something else in each backend.
bool is_workspace(const Operator& called, std::size_t result);

// Whether that argument is a float32 whatever the others are.
bool keeps_its_dtype(const Schema::Item& item);

// Whether a call's floats are in no particular order along their last axis. Throws if it is another axis.
bool is_unordered_call(const Operator& called, CallArguments& arguments, std::size_t rank);

// `inputs` are those that have floats.
verify::Precision precision_of(const ReferenceRule& rule, bool accumulates,
                               const std::vector<LiveTensor>& inputs, const std::vector<LiveTensor>& outputs);

// For Trial::Output::size_of_terms, of an operator that interpolates.
double interpolated_size(const ReferenceRule& rule, const std::vector<LiveTensor>& inputs,
                         std::size_t result);

}  // namespace tensorloupe::torch
