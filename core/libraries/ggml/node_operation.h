#pragma once

#include "core/libraries/ggml/node.h"
#include "core/operations/operations.h"

namespace tensorloupe::ggml {

Node node_at(const Scope& scope, Address address);

// The names of the ops, from the library's own tables.
class OpNames {
 public:
  // Each serves once the loader has relocated its module.
  void search(const LoadedCode& code);

  // As ggml_op_desc gives it: "SILU" and not "UNARY".
  std::string of(const Node& node) const;

 private:
  // A stripped library has only the function that indexes a table.
  struct Table {
    std::optional<Address> names;
    std::optional<Address> function;

    // Empty if it has none.
    std::string name(std::int64_t code, Memory& memory) const;
  };

  Table ops_;
  Table unary_ops_;
  Table gated_ops_;
};

// `fused` is null, or the node before, which the same kernel computes without storing it.
Operation operation_of(const Scope& scope, const OpNames& names, Address node, Address fused = {});

}  // namespace tensorloupe::ggml
