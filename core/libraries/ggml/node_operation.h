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

// `fused` is null, or the node before, which the same kernel computes without storing it. Absent for a view,
// and for a node that cannot be read, which is counted.
std::optional<Operation> read_operation(const OpNames& names, Address node, Address fused, Tracer& tracer);

// The rest is the program's, or another backend's.
inline void end_graph(Tracer& tracer) { tracer.hand_over({.op = "the graph's end"}, Receiver::Caller); }

// Newer releases compute only the nodes that have a flag.
void remove_idle(std::vector<Address>& nodes, const Scope& scope);

// For nodes that were not seen to run. A kernel that we do not know may have fused them with others. `ran` is
// null, or one that was seen, which tells whether this release has that flag.
void count_passed_over(const OpNames& names, std::vector<Address> nodes, Address ran, Tracer& tracer);

}  // namespace tensorloupe::ggml
