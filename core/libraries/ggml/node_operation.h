#pragma once

#include "core/libraries/ggml/node.h"
#include "core/operations/operations.h"

namespace tensorloupe::ggml {

Node node_at(const Scope& scope, Address address);

// Throws for a tensor on a device. The agent has another way to open those.
Tensor open_node(const Scope& scope, Address node);
using OpenNode = std::function<Tensor(const Scope&, Address node)>;

bool is_weight(const Node& node, Memory& memory);

// The scheduler copies a tensor to each backend that needs it, and names the copy "Vulkan0#NAME#0". This
// gives NAME, and any other name as it is.
std::string_view original_name(std::string_view name);

// So many of a node's sources are read. One after them is its destination.
inline std::size_t inputs_among_sources(std::string_view op) {
  return op == "CPY" ? 1 : op == "SET_ROWS" ? 2 : kMaxSources;
}

// The names of the ops, from the library's own tables.
class OpNames {
 public:
  // Each serves once the loader has relocated its module.
  void search(const LoadedCode& code);

  // As ggml_op_desc gives it: "SILU" and not "UNARY".
  std::string of(const Node& node) const;

  std::optional<std::int32_t> code_of(std::string_view op, Memory& memory) const;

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
std::optional<Operation> read_operation(const OpNames& names, Address node, Address fused, Tracer& tracer,
                                        const OpenNode& open = open_node);

// The scheduler's copy from one backend to another, which is no node.
Operation copy_operation(Address original, Address copy, const OpenNode& open);

// The rest is the program's, or another backend's.
inline void end_graph(Tracer& tracer) { tracer.hand_over({.op = "the graph's end"}, Receiver::Caller); }

// Newer releases compute only the nodes that have a flag.
void remove_idle(std::vector<Address>& nodes, const Scope& scope);

// For nodes that were not seen to run. A kernel that we do not know may have fused them with others. `ran` is
// null, or one that was seen, which tells whether this release has that flag.
void count_passed_over(const OpNames& names, std::vector<Address> nodes, Address ran, Tracer& tracer);

}  // namespace tensorloupe::ggml
