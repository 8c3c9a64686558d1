#pragma once

#include "core/adapters/operations.h"
#include "core/libraries/ggml/node.h"

namespace tensorloupe::ggml {

Node node_at(const Scope& scope, Address address);

// The names of the ops, from the library's own tables.
class OpNames {
 public:
  // Those of the ops, of the unary ones, and of the gated ones.
  using Tables = std::array<Range, 3>;
  static Tables tables_in(const LoadedCode& code);

  OpNames() = default;
  OpNames(const Tables& tables, Memory& memory);

  // As ggml_op_desc gives it: "SILU" and not "UNARY".
  std::string of(const Node& node) const;

 private:
  std::vector<std::string> ops_;
  std::vector<std::string> unary_ops_;
  std::vector<std::string> gated_ops_;
};

// `fused` is null, or the node before, which the same kernel computes without storing it.
Operation operation_of(const Scope& scope, const OpNames& names, Address node, Address fused = {});

}  // namespace tensorloupe::ggml
