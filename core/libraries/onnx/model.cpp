// The fields of onnx.proto that lead from a model to its tensors.
#include "core/libraries/onnx/model.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.h"

namespace tensorloupe {
namespace {

using wire::Field;
using Kind = OnnxValues::Kind;

constexpr std::uint64_t kModelVersion = 1;
constexpr std::uint64_t kModelGraph = 7;
constexpr std::uint64_t kModelOperatorSet = 8;
constexpr std::uint64_t kModelTraining = 20;
constexpr std::uint64_t kModelFunction = 25;
constexpr std::uint64_t kTrainingInitialization = 1;
constexpr std::uint64_t kTrainingAlgorithm = 2;
constexpr std::uint64_t kFunctionName = 1;
constexpr std::uint64_t kFunctionNode = 7;
constexpr std::uint64_t kFunctionAttribute = 11;
constexpr std::uint64_t kGraphNode = 1;
constexpr std::uint64_t kGraphInitializer = 5;
constexpr std::uint64_t kGraphSparseInitializer = 15;
constexpr std::uint64_t kSparseValues = 1;
constexpr std::uint64_t kNodeOutput = 2;
constexpr std::uint64_t kNodeAttribute = 5;
constexpr std::uint64_t kAttributeName = 1;
constexpr std::uint64_t kAttributeTensor = 5;
constexpr std::uint64_t kAttributeGraph = 6;
constexpr std::uint64_t kAttributeTensors = 10;
constexpr std::uint64_t kAttributeGraphs = 11;
constexpr std::uint64_t kAttributeSparse = 22;
constexpr std::uint64_t kAttributeSparseTensors = 23;
constexpr std::uint64_t kTensorDataType = 2;
constexpr std::uint64_t kTensorName = 8;
constexpr std::uint64_t kTensorExternalData = 13;

std::string text_in(const Bytes& message, std::uint64_t number, Job& job) {
  const std::optional<Field> field = wire::find(message, number, wire::Type::Sized, job);
  if (!field) return "";
  at_most(kMaxNameLength, field->payload.size(), "bytes in a name");
  return field->payload.text();
}

void each_part(const Bytes& message, std::uint64_t number, Job& job,
               const std::function<void(const Bytes&)>& visit) {
  wire::each_field(message, job, [&](const Field& field) {
    if (field.number == number && field.type == wire::Type::Sized) visit(field.payload);
  });
}

// Protobuf rejects a model in which any message is broken, and not only one with numbers.
void require_well_formed(const Bytes& message, std::string_view type, std::uint64_t depth, Job& job) {
  struct Nesting {
    std::string_view outer;
    std::string_view inner;  // Empty if it holds no message in turn.
    std::array<std::uint64_t, 4> fields;
  };
  static constexpr auto kNestings = std::to_array<Nesting>({
      {"model", "", {8, 14, 26}},
      {"model", "graph", {7}},
      {"model", "training", {20}},
      {"model", "function", {25}},
      {"training", "graph", {1, 2}},
      {"function", "node", {7}},
      {"function", "attribute", {11}},
      {"function", "value", {12}},
      {"graph", "", {14, 15, 16}},
      {"graph", "node", {1}},
      {"graph", "tensor", {5}},
      {"graph", "value", {11, 12, 13}},
      {"node", "", {9, 10}},
      {"node", "attribute", {5}},
      {"attribute", "tensor", {5, 10}},
      {"attribute", "graph", {6, 11}},
      {"tensor", "", {3, 13, 16}},
      {"value", "type", {2}},
      {"type", "", {4, 5, 7, 9}},
      {"type", "tensor type", {1, 8}},
      {"tensor type", "shape", {2}},
      {"shape", "", {1}},
  });
  constexpr std::uint64_t kMaxDepth = 100;
  at_most(kMaxDepth, depth, "levels of nesting");
  wire::each_field(message, job, [&](const Field& field) {
    for (const Nesting& nesting : kNestings) {
      if (field.type == wire::Type::Sized && nesting.outer == type &&
          std::ranges::count(nesting.fields, field.number) != 0)
        require_well_formed(field.payload, nesting.inner, depth + 1, job);
    }
  });
}

void visit_graph(const Bytes& graph, std::uint64_t depth, Job& job, const OnnxVisitor& visit);

// An attribute's one tensor has the name of its owner. What else it has is named by the attribute too.
void visit_attribute(const Bytes& attribute, const std::string& owner, std::uint64_t depth, Job& job,
                     const OnnxVisitor& visit) {
  const std::string own_name = text_in(attribute, kAttributeName, job);
  const std::string name = owner + "." + own_name;
  std::int64_t count = 0;
  bool has_floats = false;
  wire::each_field(attribute, job, [&](const Field& field) {
    has_floats = has_floats || field.number == OnnxValues::kFloatsField;
    if (field.number == OnnxValues::kFloatField && own_name == "value_float")
      visit({name, Kind::Float, attribute});
    if (field.type != wire::Type::Sized) return;
    const Kind kind = field.number < kAttributeSparse ? Kind::Tensor : Kind::Sparse;
    if (field.number == kAttributeTensor || field.number == kAttributeSparse)
      visit({owner, kind, field.payload});
    if (field.number == kAttributeTensors || field.number == kAttributeSparseTensors)
      visit({fmt::format("{}.{}", name, count++), kind, field.payload});
    if (field.number == kAttributeGraph || field.number == kAttributeGraphs)
      visit_graph(field.payload, depth + 1, job, visit);
  });
  if (has_floats) visit({name, Kind::Floats, attribute});
}

// A node is known by its output.
void visit_node(const Bytes& node, std::uint64_t depth, Job& job, const OnnxVisitor& visit) {
  std::optional<std::string> output;
  each_part(node, kNodeAttribute, job, [&](const Bytes& attribute) {
    if (!output) output = text_in(node, kNodeOutput, job);
    visit_attribute(attribute, *output, depth, job, visit);
  });
}

void visit_graph(const Bytes& graph, std::uint64_t depth, Job& job, const OnnxVisitor& visit) {
  constexpr std::uint64_t kMaxDepth = 16;
  at_most(kMaxDepth, depth, "levels of nesting");
  std::set<std::string> names;
  wire::each_field(graph, job, [&](const Field& field) {
    if (field.type != wire::Type::Sized) return;
    if (field.number == kGraphInitializer) {
      const auto [name, is_new] = names.insert(text_in(field.payload, kTensorName, job));
      if (!is_new) throw damaged(fmt::format("it has two initialisers named '{}'", *name));
      visit({*name, Kind::Tensor, field.payload});
    }
    if (field.number == kGraphSparseInitializer) {
      each_part(field.payload, kSparseValues, job, [&](const Bytes& values) {
        visit({text_in(values, kTensorName, job), Kind::Sparse, values});
      });
    }
    if (field.number == kGraphNode) visit_node(field.payload, depth, job, visit);
  });
}

}  // namespace

// A tensor or a container has a number in field 2, where a model has its producer's name. TensorFlow's tensor
// has integers in the graph's field, or strings in the next, and never both.
bool is_onnx_model(const Bytes& message, Job& job) {
  bool has_version = false;
  bool has_graph = false;
  bool has_operator_set = false;
  bool has_data_type = false;
  wire::each_field(message, job, [&](const Field& field) {
    has_version = has_version || (field.number == kModelVersion && field.type == wire::Type::Varint);
    has_graph = has_graph || (field.number == kModelGraph && field.type == wire::Type::Sized);
    has_operator_set =
        has_operator_set || (field.number == kModelOperatorSet && field.type == wire::Type::Sized);
    has_data_type = has_data_type || (field.number == kTensorDataType && field.type == wire::Type::Varint);
  });
  return has_version && has_graph && has_operator_set && !has_data_type;
}

void each_onnx_tensor(const Bytes& model, Job& job, const OnnxVisitor& visit) {
  require_well_formed(model, "model", 0, job);
  const auto on_graph = [&](const Bytes& graph) { visit_graph(graph, 0, job, visit); };
  each_part(model, kModelGraph, job, on_graph);
  each_part(model, kModelFunction, job, [&](const Bytes& function) {
    each_part(function, kFunctionNode, job, [&](const Bytes& node) { visit_node(node, 0, job, visit); });
    each_part(function, kFunctionAttribute, job, [&](const Bytes& attribute) {
      visit_attribute(attribute, text_in(function, kFunctionName, job), 0, job, visit);
    });
  });
  each_part(model, kModelTraining, job, [&](const Bytes& training) {
    each_part(training, kTrainingInitialization, job, on_graph);
    each_part(training, kTrainingAlgorithm, job, on_graph);
  });
}

std::string onnx_external_file(const Bytes& tensor, Job& job) {
  std::string location;
  each_part(tensor, kTensorExternalData, job, [&](const Bytes& pair) {
    if (text_in(pair, 1, job) == "location") location = text_in(pair, 2, job);
  });
  return location;
}

Bytes onnx_external_data(const Bytes& tensor, std::map<Path, Bytes>& files, Job& job) {
  constexpr std::size_t kMostOpenFiles = 64;
  std::map<std::string, std::string> keys;
  each_part(tensor, kTensorExternalData, job, [&](const Bytes& pair) {
    const std::string key = text_in(pair, 1, job);
    if (key != "location" && key != "offset" && key != "length" && key != "checksum" && key != "basepath")
      throw Error(ErrorKind::Unsupported, fmt::format("its external data has the unknown key '{}'", key),
                  "save it whole");
    keys[key] = text_in(pair, 2, job);
  });
  const auto number = [&](const std::string& key) -> std::optional<std::int64_t> {
    const std::optional<std::int64_t> value = parse_integer(keys[key]);
    if (!keys[key].empty() && value.value_or(-1) < 0)
      throw damaged(fmt::format("its data's {} is '{}'", key, keys[key]));
    return value;
  };
  if (keys["location"].empty()) throw damaged("its values are in another file, which it does not name");
  const Path path = path_beside(tensor, keys["location"]);
  if (files.size() == kMostOpenFiles) files.clear();
  if (!files.contains(path)) files.emplace(path, open_file(path));
  const Bytes rest = files.at(path).from(number("offset").value_or(0));
  return rest.part(0, number("length").value_or(rest.size()));
}

}  // namespace tensorloupe
