#pragma once

#include "core/libraries/ggml/cpu_calls.h"
#include "core/libraries/ggml/node_operation.h"
#include "core/libraries/ggml/operand.h"
#include "core/verify/ledger.h"

// What a node should have computed, for --verify. Each function throws an Error if it cannot tell.
namespace tensorloupe::ggml {

struct Backend {
  std::string name = "CPU";
  BackendKind kind = BackendKind::Cpu;
  const BackendCalls* calls = nullptr;  // Null for the CPU's.

  bool is_device() const { return kind == BackendKind::Other; }
};

// A node that has run, with its sources as they were before. It serves within one LiveCall::locked.
struct ComputedNode {
  const std::string& op;
  const Backend& backend;
  const Operand& output;
  std::span<const std::optional<Operand>> sources;

  const OpNames& names;
  const CpuCalls& cpu;
  LiveCall& call;
  Memory& memory;

  bool may_sample = true;

  const Operand* optional_source(std::size_t position) const {
    const std::optional<Operand>& given = sources[position];
    return given ? &*given : nullptr;
  }
  const Operand& source(std::size_t position) const {
    const Operand* const given = optional_source(position);
    return given != nullptr ? *given : throw no_reference("it lacks a source that we expect");
  }
  std::int32_t parameter(std::size_t position) const { return output.node().parameters[position]; }
  double real_parameter(std::size_t position) const { return std::bit_cast<float>(parameter(position)); }

  // All of an axis, unless the node has many multiplications.
  std::vector<std::int64_t> indices_to_verify(std::int64_t length, double multiplications) const;
};

struct Reference {
  std::string method;
  verify::Precision precision;
  verify::Basis basis = verify::Basis::Whole;

  // In C order. The second may be empty.
  std::vector<double> values;
  std::vector<double> allowance;

  // Of a sample: the output's rows that it has, and the elements of each.
  std::vector<std::int64_t> rows;
  std::vector<std::int64_t> elements;

  // The values for operands that are nudged. It may be null.
  std::function<std::vector<double>(verify::Nudge&)> again;
};

// `norm` is null, or the RMS_NORM that one kernel has computed with this MUL. Its input is then the first
// source, and the other factor the second.
Reference reference_for(const ComputedNode& node, const LiveNode* norm);

// In float64.
Reference product_reference(const ComputedNode& node);
Reference attention_reference(const ComputedNode& node);
Reference softmax_reference(const ComputedNode& node);
Reference norm_reference(const ComputedNode& node);
Reference weighted_norm_reference(const ComputedNode& node, const LiveNode& norm);

// By ggml's CPU backend, from contiguous copies in float32. The second is for a node that only stores its
// first source in a quantized or an integer type.
Reference kernel_reference(const ComputedNode& node);
Reference conversion_reference(const ComputedNode& node);

}  // namespace tensorloupe::ggml
