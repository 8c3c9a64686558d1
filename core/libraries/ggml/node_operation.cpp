#include "core/libraries/ggml/node_operation.h"

#include <fmt/core.h>

#include <map>

#include "core/adapters/kit/declared.h"
#include "core/base/text.h"
#include "core/scan/statistics/passes.h"
#include "core/tensor/layout.h"

namespace tensorloupe::ggml {
namespace {

constexpr const char* kTensor = "ggml_tensor";

// Where the names differ from those of core/hunt/meaning.cpp.
const std::map<std::string_view, std::string_view> kMeanings{
    {"CPY", "copy"},           {"DUP", "copy"}, {"CONT", "move"}, {"SET_ROWS", "move"}, {"SET", "move"},
    {"DIAG_MASK_INF", "move"}, {"TRI", "move"}, {"SCALE", "mul"}, {"ADD1", "add"},      {"SQR", "square"},
};

std::vector<std::string> read_table(Range table, Memory& memory) {
  std::vector<std::string> names;
  for (Address entry = table.begin; entry < table.end(); entry = entry + 8)
    names.push_back(memory.read_text(memory.read_pointer(entry), kNameBytes));
  return names;
}

OperationTensor tensor_of(Address node, std::string label, std::string op) {
  return {std::move(label), [node, op = std::move(op)](const Scope& scope) {
            Tensor tensor = tensor_at(scope, kTensor, node);
            if (tensor.annotations.origin) tensor.annotations.origin->op = op;
            return tensor;
          }};
}

// The node of SET_ROWS is a whole KV cache, most of which is old or unused.
OperationTensor rows_written(OperationTensor whole, Address indices) {
  whole.open = [open = whole.open, indices](const Scope& scope) {
    Tensor tensor = open(scope);
    Job job(nullptr, 1);
    const Tally rows = tally_of(tensor_at(scope, kTensor, indices).view.opened(), job);
    if (tensor.view.rank() < 2 || !rows.min || !rows.max) return tensor;
    const std::int64_t axis = tensor.view.rank() - 2;
    const auto first = static_cast<std::int64_t>(to_double(rows.min->value));
    const auto last = static_cast<std::int64_t>(to_double(rows.max->value));
    if (first < 0 || last >= tensor.view.shape()[axis]) return tensor;
    tensor.view = narrowed(tensor.view, axis, first, last - first + 1);
    tensor.add_note(fmt::format("only rows {}:{} of the node, which hold those written", first, last + 1));
    return tensor;
  };
  return whole;
}

}  // namespace

Node node_at(const Scope& scope, Address address) {
  return Node(Value(declared_type(kTensor), scope, address));
}

OpNames::Tables OpNames::tables_in(const LoadedCode& code) {
  const auto table = [&](std::string_view name) {
    const std::optional<LoadedCode::Symbol> symbol = code.symbol(name);
    return symbol ? code.place_of(*symbol) : Range{};
  };
  return {table("GGML_OP_NAME"), table("GGML_UNARY_OP_NAME"), table("GGML_GLU_OP_NAME")};
}

OpNames::OpNames(const Tables& tables, Memory& memory)
    : ops_(read_table(tables[0], memory)),
      unary_ops_(read_table(tables[1], memory)),
      gated_ops_(read_table(tables[2], memory)) {}

std::string OpNames::of(const Node& node) const {
  const auto code = static_cast<std::size_t>(node.value().member("op").integer());
  if (code >= ops_.size()) return node.op();
  if (ops_[code] != "UNARY" && ops_[code] != "GLU") return ops_[code];
  const std::vector<std::string>& kinds = ops_[code] == "UNARY" ? unary_ops_ : gated_ops_;
  const std::uint64_t kind =
      node.value().home()->read_unsigned(node.value().member("op_params").address(), 4);
  return kind < kinds.size() ? kinds[kind] : ops_[code];
}

Operation operation_of(const Scope& scope, const OpNames& names, Address node, Address fused) {
  const Node result = node_at(scope, node);
  Operation operation{.op = names.of(result), .name = result.name(), .type_name = kTensor};
  const auto meaning = kMeanings.find(operation.op);
  operation.meaning = meaning == kMeanings.end() ? operation.op : meaning->second;
  operation.outputs.push_back(tensor_of(node, "", operation.op));

  std::vector<Address> sources = result.source_addresses();
  if (operation.op == "SET_ROWS")
    operation.outputs.front() = rows_written(operation.outputs.front(), sources[1]);
  // The last source of these is the destination.
  if (operation.op == "CPY" || operation.op == "SET_ROWS") sources.resize(operation.op == "CPY" ? 1 : 2);
  if (!fused.is_null()) {
    const Node first = node_at(scope, fused);
    std::ranges::replace(sources, fused, first.source_addresses().front());
    operation.meaning = names.of(first);
    operation.note = fmt::format("one kernel computes this and {} '{}', whose input is shown in its place",
                                 names.of(first), first.name());
  }
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (!sources[i].is_null())
      operation.inputs.push_back(
          tensor_of(sources[i], fmt::format("src{}", i), names.of(node_at(scope, sources[i]))));
  }
  return operation;
}

}  // namespace tensorloupe::ggml
