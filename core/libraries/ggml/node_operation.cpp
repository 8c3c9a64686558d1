#include "core/libraries/ggml/node_operation.h"

#include <fmt/core.h>

#include <map>

#include "core/adapters/kit/declared.h"
#include "core/base/text.h"
#include "core/libraries/ggml/codes.h"
#include "core/scan/statistics/passes.h"
#include "core/tensor/layout.h"
#include "core/tensor/quantized.h"

namespace tensorloupe::ggml {
namespace {

constexpr const char* kTensor = "ggml_tensor";

// Where the names differ from those of core/operations/meaning.cpp.
const std::map<std::string_view, std::string_view> kMeanings{
    {"CPY", "copy"},           {"DUP", "copy"}, {"CONT", "move"}, {"SET_ROWS", "move"}, {"SET", "move"},
    {"DIAG_MASK_INF", "move"}, {"TRI", "move"}, {"SCALE", "mul"}, {"ADD1", "add"},      {"SQR", "square"},
};

// A buffer starts with pointers to functions, as many as its release has. Then come its type, which starts
// with such a pointer too, its context, its size, and what it is used for.
bool holds_weights(Address buffer, Memory& memory) {
  constexpr std::int64_t kMostFunctions = 24;
  constexpr std::int64_t kWeights = 1;
  for (Address field = buffer; field < buffer + (8 * kMostFunctions); field = field + 8) {
    const Address target = memory.read_pointer(field);
    if (!target.is_null() && !memory.probe_ends({target, 8}) &&
        !memory.probe_ends({memory.read_pointer(target), 1}))
      return memory.read_signed(field + 24, 4) == kWeights;
  }
  return false;
}

OperationTensor tensor_of(Address node, std::string label, std::string op, const OpenNode& open) {
  return {
      .label = std::move(label),
      .open =
          [node, op = std::move(op), open](const Scope& scope) {
            Tensor tensor = open(scope, node);
            if (auto& name = tensor.annotations.name) name = std::string(original_name(*name));
            if (tensor.annotations.origin) tensor.annotations.origin->op = op;
            return tensor;
          },
      .is_parameter = [node](const Scope& scope) { return is_weight(node_at(scope, node), *scope.memory); }};
}

// The node of SET_ROWS is a whole KV cache, most of which is old or unused.
OperationTensor rows_written(OperationTensor whole, Address indices, const OpenNode& open) {
  whole.open = [open_whole = whole.open, indices, open](const Scope& scope) {
    Tensor tensor = open_whole(scope);
    Job job(nullptr, 1);
    const Tally rows = tally_of(open(scope, indices).view.opened(), job);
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

json::Json header_json(const Node& node) {
  const Dtype* const dtype = dtype_for(kGgmlCodes, node.type());
  return {{"name", printable(node.name())},
          {"type", node.type()},
          {"dtype", dtype != nullptr ? json::Json(dtype->name) : json::Json()},
          {"ne", node.lengths()},
          {"nb", node.steps()}};
}

json::Json node_json(const Node& node, const OpNames& names) {
  constexpr std::int64_t kParameters = 16;
  json::Json object{{"op", names.of(node)},
                    {"op_params", read_shape(*node.value().home(), node.value().member("op_params").address(),
                                             kParameters, 4)}};
  object.update(header_json(node));
  return object;
}

// `sources` are those of the inputs, with a null for each that is absent.
Operation::Recipe recipe_of(const Operation& operation, const Node& result, Address fused,
                            const std::vector<Address>& sources, const OpNames& names) {
  const Scope& scope = result.value().scope();
  Operation::Recipe recipe{node_json(result, names)};
  if (!fused.is_null()) recipe.arguments["fused"] = node_json(node_at(scope, fused), names);
  json::Json& listed = recipe.arguments["sources"] = json::Json::array();
  for (const Address address : sources) {
    if (address.is_null()) continue;
    const Node source = node_at(scope, address);
    const OperationTensor& input = operation.inputs[listed.size()];
    const std::string saved_as = fmt::format("in{}", listed.size());
    listed.push_back({{"argument", input.label}, {"tensor", saved_as}});
    listed.back().update(header_json(source));
    const Dtype* const dtype = dtype_for(kGgmlCodes, source.type());
    if (dtype == nullptr || dtype->block == nullptr) continue;
    recipe.others.push_back({saved_as + ".blocks", [open = input.open](const Scope& later) {
                               const std::optional<TensorView> bytes = block_bytes(open(later).view);
                               if (!bytes)
                                 throw Error(ErrorKind::Unsupported, "its rows are no whole blocks", "");
                               return Tensor{*bytes};
                             }});
  }
  return recipe;
}

Operation operation_of(const Scope& scope, const OpNames& names, Address node, Address fused,
                       const OpenNode& open, bool saves_cases) {
  const Node result = node_at(scope, node);
  Operation operation{.op = names.of(result), .name = result.name(), .type_name = kTensor};
  const auto meaning = kMeanings.find(operation.op);
  operation.meaning = meaning == kMeanings.end() ? operation.op : meaning->second;
  operation.outputs.push_back(tensor_of(node, "", operation.op, open));

  std::vector<Address> sources = result.source_addresses();
  if (operation.op == "SET_ROWS")
    operation.outputs.front() = rows_written(operation.outputs.front(), sources[1], open);
  sources.resize(inputs_among_sources(operation.op));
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
          tensor_of(sources[i], fmt::format("src{}", i), names.of(node_at(scope, sources[i])), open));
  }
  if (saves_cases) operation.recipe = recipe_of(operation, result, fused, sources, names);
  return operation;
}

}  // namespace

Node node_at(const Scope& scope, Address address) {
  return Node(Value(declared_type(kTensor), scope, address));
}

Tensor open_node(const Scope& scope, Address node) { return tensor_at(scope, kTensor, node); }

bool is_weight(const Node& node, Memory& memory) {
  constexpr std::int64_t kParameterFlag = 4;
  const Node owner = node.owner();
  if (owner.value().member("op").integer() != 0) return false;
  const Address buffer = owner.value().member("buffer").pointer();
  const std::string name(original_name(owner.name()));
  return (owner.value().member("flags").integer() & kParameterFlag) != 0 || name.ends_with(".weight") ||
         name.ends_with(".bias") || (!buffer.is_null() && holds_weights(buffer, memory));
}

std::string_view original_name(std::string_view name) {
  const std::size_t first = name.find('#');
  const std::size_t last = name.rfind('#');
  return first == last || !parse_integer(name.substr(last + 1)) ? name
                                                                : name.substr(first + 1, last - first - 1);
}

void OpNames::search(const LoadedCode& code) {
  const auto find = [&](Table& table, std::string_view names, std::string_view function) {
    if (const auto symbol = code.symbol(names)) table.names = code.place_of(*symbol).begin;
    if (const auto symbol = code.symbol(function)) table.function = code.place_of(*symbol).begin;
  };
  find(ops_, "GGML_OP_NAME", "ggml_op_name");
  find(unary_ops_, "GGML_UNARY_OP_NAME", "ggml_unary_op_name");
  find(gated_ops_, "GGML_GLU_OP_NAME", "ggml_glu_op_name");
}

std::string OpNames::Table::name(std::int64_t code, Memory& memory) const {
  const std::optional<Address> table = names || !function ? names : table_indexed_by(*function, memory);
  return table ? name_in_table(*table, code, memory) : "";
}

std::string OpNames::of(const Node& node) const {
  Memory& memory = *node.value().program();
  const std::string op = ops_.name(node.value().member("op").integer(), memory);
  if (op != "UNARY" && op != "GLU") return op.empty() ? node.op() : op;
  const std::int64_t code = memory.read_signed(node.value().member("op_params").address(), 4);
  const std::string kind = (op == "UNARY" ? unary_ops_ : gated_ops_).name(code, memory);
  return kind.empty() ? op : kind;
}

std::optional<std::int32_t> OpNames::code_of(std::string_view op, Memory& memory) const {
  for (std::int32_t code = 0;; ++code) {
    const std::string name = ops_.name(code, memory);
    if (name.empty()) return std::nullopt;
    if (name == op) return code;
  }
}

std::optional<Operation> read_operation(const OpNames& names, Address node, Address fused, Tracer& tracer,
                                        const OpenNode& open) {
  try {
    Operation operation = operation_of(tracer.scope(), names, node, fused, open, tracer.modes().saves_cases);
    if (!is_view(operation.op)) return operation;
  } catch (const Error& error) {
    tracer.skip("a node", error.what());
  }
  return std::nullopt;
}

Operation copy_operation(Address original, Address copy, const OpenNode& open) {
  const std::string op = "a copy between backends";
  return {.op = op,
          .meaning = "move",
          .type_name = kTensor,
          .inputs = {tensor_of(original, "src0", op, open)},
          .outputs = {tensor_of(copy, "", op, open)},
          .is_verifiable = true};
}

void remove_idle(std::vector<Address>& nodes, const Scope& scope) {
  const auto is_idle = [&](Address node) {
    return (node_at(scope, node).value().member("flags").integer() & kComputeFlag) == 0;
  };
  if (!std::ranges::all_of(nodes, is_idle)) std::erase_if(nodes, is_idle);
}

void count_passed_over(const OpNames& names, std::vector<Address> nodes, Address ran, Tracer& tracer) {
  if (!ran.is_null()) nodes.push_back(ran);
  remove_idle(nodes, tracer.scope());
  for (const Address node : nodes) {
    const Node passed = node_at(tracer.scope(), node);
    const std::string op = names.of(passed);
    if (node != ran && !is_view(op) && !is_empty(passed.lengths()))
      tracer.skip(op, "it was not seen to run; this ggml may fuse nodes in a way that we do not know");
  }
}

}  // namespace tensorloupe::ggml
