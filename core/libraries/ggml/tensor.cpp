// ggml. docs/types.md lists the versions checked.
//
//   ggml_tensor  type; buffer; ne[4] and nb[4], fastest first and in bytes; op; src[]; view_src; data; name;
//                extra
//   ggml_cgraph  three ints (size, n_nodes, n_leafs), then a pointer to the nodes. No public header has it.
#include <fmt/core.h>

#include <algorithm>

#include "core/adapters/kit/declared.h"
#include "core/adapters/kit/fields.h"
#include "core/base/text.h"
#include "core/host/debugger.h"
#include "core/libraries/ggml/codes.h"
#include "core/libraries/ggml/library.h"
#include "core/tensor/quantized.h"

namespace tensorloupe {
namespace {

constexpr std::int64_t kMaxDims = 4;
constexpr std::int64_t kNameBytes = 64;
constexpr std::int64_t kMaxNodes = 1 << 20;

// For a 64-bit target without debug info, as it has been since late 2024.
TypePtr known_layout(const Machine& machine) {
  const TypePtr pointer = pointer_type(declared_type("ggml_tensor"), machine);
  const TypePtr bytes = declared_type("array");
  return record_type("ggml_tensor", 336,
                     {{"type", 0, integer_type(4)},
                      {"buffer", 8, pointer},
                      {"ne", 16, bytes},
                      {"nb", 48, bytes},
                      {"op", 80, integer_type(4)},
                      {"op_params", 84, bytes},
                      {"src", 152, bytes},
                      {"view_src", 232, pointer},
                      {"view_offs", 240, integer_type(8)},
                      {"data", 248, pointer},
                      {"name", 256, bytes},
                      {"extra", 320, pointer}});
}

class Node {
 public:
  explicit Node(const Value& object) : value_(object.defined()) {
    if (!is_only_declared(value_)) return;
    if (word() == 8) value_ = object.part(known_layout(object.program()->machine()), 0);
    const Address source = value_.member("view_src").pointer();
    const std::int64_t offset = value_.member("view_offs").integer();
    const bool agrees =
        source.is_null() ? offset == 0 : data().is_null() || at(source).data() + offset == data();
    if (!agrees || printable(name()) != name()) {
      throw Error(ErrorKind::Unsupported,
                  "it fits no known layout: it is damaged, or from a ggml that we do not know",
                  "build one file that uses ggml.h with -g");
    }
  }

  const Value& value() const { return value_; }
  Address data() const { return value_.member("data").pointer(); }
  std::string name() const { return value_.home()->read_text(value_.member("name").address(), kNameBytes); }
  std::int64_t type() const { return value_.member("type").integer(); }
  Shape lengths() const { return read_shape(*value_.home(), value_.member("ne").address(), kMaxDims, 8); }
  Shape steps() const { return read_shape(*value_.home(), value_.member("nb").address(), kMaxDims, word()); }

  // The tensor that owns the memory. A view's source is never a view itself.
  Node owner() const {
    const Address source = value_.member("view_src").pointer();
    return source.is_null() ? *this : at(source);
  }

  // The numbers change with nearly every release, so only the program can name them.
  std::string op() const {
    const Value op = value_.member("op");
    const std::int64_t code = op.integer();
    if (code == 0) return "NONE";
    if (const auto name = op.type()->enumerator_name(code))
      return name->substr(name->starts_with("GGML_OP_") ? 8 : 0);
    const std::optional<Address> table =
        code > 0 && code < 80 ? value_.scope().symbols->find_symbol("GGML_OP_NAME") : std::nullopt;
    Memory& memory = *value_.program();
    return table ? memory.read_text(memory.read_pointer(*table + (code * word())), kNameBytes)
                 : fmt::format("op {}", code);
  }

  std::vector<std::string> sources() const {
    const Value list = value_.member("src");
    std::vector<std::string> names;
    for (std::int64_t i = 0; i < list.info().length.value_or(10); ++i) {
      const Address source = value_.home()->read_pointer(list.address() + (i * word()));
      if (!source.is_null()) names.push_back(at(source).name());
    }
    return names;
  }

  // The axis, counted from the fastest, that a permutation has moved the first one to. Absent if the program
  // does not name its operations.
  std::optional<std::int64_t> axis_of_blocks() const {
    constexpr int kMaxSteps = 64;
    std::array<std::int64_t, kMaxDims> moved{0, 1, 2, 3};
    Node node = *this;
    for (int step = 0; step < kMaxSteps && !node.op().starts_with("op "); ++step) {
      if (node.op() != "PERMUTE" && node.op() != "TRANSPOSE") return moved[0];
      const Shape axes =
          node.op() == "PERMUTE"
              ? read_shape(*node.value_.home(), node.value_.member("op_params").address(), kMaxDims, 4)
              : Shape{1, 0, 2, 3};
      if (!std::ranges::is_permutation(axes, Shape{0, 1, 2, 3})) break;
      moved = {moved.at(axes[0]), moved.at(axes[1]), moved.at(axes[2]), moved.at(axes[3])};
      node = at(node.value_.home()->read_pointer(node.value_.member("src").address()));
    }
    return std::nullopt;
  }

  // From the name of its buffer's get_base function: "cpu", "cuda", "vk". Empty if that has no symbol.
  std::string backend() const {
    const std::optional<Value> member = owner().value_.find_member("buffer");
    const Address buffer = member ? member->pointer() : Address{};
    if (buffer.is_null()) return "cpu";
    constexpr std::string_view kPrefix = "ggml_backend_";
    const std::string function =
        value_.scope().symbols->symbol_at(value_.program()->read_pointer(buffer + word())).value_or("");
    const std::size_t start = function.find(kPrefix);
    if (start == std::string::npos) return "";
    return function.substr(start + kPrefix.size(),
                           function.find('_', start + kPrefix.size()) - start - kPrefix.size());
  }

 private:
  struct Trusted {};
  Node(Value value, Trusted /*layout*/) : value_(std::move(value)) {}

  std::int64_t word() const { return value_.program()->machine().pointer_size; }
  Node at(Address address) const { return {Value(value_.type(), value_.scope(), address), Trusted{}}; }

  Value value_;
};

// A block's values follow each other along one axis, which a permutation may have moved.
Axes block_axes(const Node& node, const BlockFormat& format, Axes axes) {
  const auto holds_blocks = [&](const Axis& axis) {
    return axis.byte_stride == format.bytes && axis.length % format.elements == 0;
  };
  const auto candidates = std::ranges::count_if(axes, holds_blocks);
  const Axis* blocked =
      candidates == 0 ? nullptr : &*std::ranges::find_if(axes.rbegin(), axes.rend(), holds_blocks);
  if (candidates > 1 && node.owner().value().address() != node.value().address()) {
    const std::int64_t place = std::ssize(axes) - 1 - node.axis_of_blocks().value_or(kMaxDims);
    blocked = place >= 0 && holds_blocks(axes[place]) ? &axes[place] : nullptr;
  }
  if (blocked == nullptr)
    throw Error(ErrorKind::Unsupported, "it is not clear along which axis its blocks lie",
                "look at its view_src");
  for (Axis& axis : axes) {
    if (axis.byte_stride % format.bytes != 0)
      throw invalid_object(node.value(), "a stride is no whole number of blocks");
    axis.byte_stride =
        &axis == blocked ? 4 : checked_multiply(axis.byte_stride / format.bytes, 4 * format.elements);
  }
  return axes;
}

Tensor tensor_of(const Node& node, const Dtype& dtype, const Axes& axes) {
  if (node.data().is_null() && !is_empty(shape_of(axes)))
    throw Error(ErrorKind::Undefined, "the tensor has no data yet",
                "stop after its graph or its context is allocated");
  if (!node.owner().value().member("extra").pointer().is_null()) {
    throw Error(ErrorKind::Unsupported,
                "its backend has repacked it, so its bytes are not in the order of its type",
                "read it from the model file, or run without repacking");
  }
  const std::shared_ptr<Memory>& memory = node.value().program();
  Tensor tensor{dtype.block != nullptr
                    ? quantized_view(memory, node.data(), dtype, block_axes(node, *dtype.block, axes))
                    : TensorView(memory, node.data(), dtype, axes)};
  tensor.annotations.name = node.name();
  if (const std::string op = node.op(); op != "NONE") tensor.annotations.origin = {op, node.sources()};
  return tensor;
}

// The first stride is the size of an element, or of a block. Of blocks, only the bytes can be shown.
Axes undecoded_axes(const Node& node, const Dtype& dtype, Axes axes) {
  const OpaqueBlocks* const blocks = ggml_opaque_blocks(node.type());
  const Node owner = node.owner();
  const std::int64_t unit = owner.steps()[0];
  const std::int64_t row_bytes = owner.steps()[1];
  const bool is_plain = blocks == nullptr && unit == dtype.byte_size && dtype.bits == 0 &&
                        row_bytes == checked_multiply(unit, owner.lengths()[0]);
  if (is_plain) return axes;
  const bool has_whole_rows = axes.back().byte_stride == unit && axes.back().length == owner.lengths()[0];
  if (dtype.name == "uint8" && has_whole_rows) {
    axes.back() = {row_bytes, 1};
    return axes;
  }
  if (blocks != nullptr && dtype.name != "uint8") throw blocks->refusal();
  throw Error(ErrorKind::Usage, fmt::format("its strides do not fit {}", dtype.name),
              has_whole_rows ? "--dtype u8 shows its bytes" : "look at its view_src with --dtype u8");
}

Reading read_tensor(const Value& object) {
  const Node node(object);
  const Shape lengths = node.lengths();
  const Shape steps = node.steps();
  element_count(object, lengths);
  if (node.type() < 0 || node.type() > UINT8_MAX || std::ranges::min(steps) < 0 ||
      std::ranges::max(steps) == 0)
    throw invalid_object(object, "its type or its strides make no sense");
  Axes axes;
  for (std::int64_t axis = kMaxDims; axis-- > 0;) {
    if (!axes.empty() || lengths[axis] != 1 || axis == 0) axes.push_back({lengths[axis], steps[axis]});
  }
  const std::string backend = node.backend();
  const bool is_on_host =
      backend.empty() || backend == "cpu" || backend == "amx" || backend == "metal" || backend == "multi";
  const OpaqueBlocks* const blocks = ggml_opaque_blocks(node.type());
  const Dtype* const known = dtype_for(ggml_codes(), node.type());
  return typed(
      known, blocks != nullptr ? blocks->refusal() : unknown_dtype(fmt::format("ggml type {}", node.type())),
      shape_of(axes), is_on_host ? "cpu" : printable(backend), [=](const Dtype& dtype) {
        if (!is_on_host) require_gpu_access(object, backend, "copy it out with ggml_backend_tensor_get()");
        return tensor_of(node, dtype, known != nullptr ? axes : undecoded_axes(node, dtype, axes));
      });
}

// ggml's allocator gives a node's memory to later ones, once nothing needs it.
class Reuse {
 public:
  // Only the first `count` nodes can have run.
  Reuse(std::function<Value(std::int64_t)> node, std::int64_t count)
      : node_(std::move(node)), count_(count) {}

  std::string note(std::int64_t index) {
    while (std::ssize(spans_) < count_) spans_.push_back(span_of(Node(node_(std::ssize(spans_)))));
    if (index >= count_) return "";
    const Range own = spans_[index].bytes;
    for (std::int64_t later = count_ - 1; later > index && own.size != 0; --later) {
      const auto& [bytes, writes] = spans_[later];
      if (writes && bytes.begin < own.end() && own.begin < bytes.end())
        return printable(fmt::format("memory reused by node {} '{}', whose values these are once it has run",
                                     later, Node(node_(later)).name()));
    }
    return "";
  }

 private:
  struct Span {
    Range bytes;
    bool writes;
  };

  static Span span_of(const Node& node) {
    const Shape lengths = node.lengths();
    const Shape steps = node.steps();
    const Dtype* const dtype = dtype_for(ggml_codes(), node.type());
    const BlockFormat* const block = dtype != nullptr ? dtype->block : nullptr;
    std::int64_t size = block != nullptr   ? checked_multiply(lengths[0] / block->elements, steps[0])
                        : dtype != nullptr ? dtype->byte_size
                                           : 1;
    for (std::int64_t axis = block != nullptr ? 1 : 0; axis < kMaxDims; ++axis)
      size = checked_add(size, checked_multiply(checked_add(lengths[axis], -1), steps[axis]));
    constexpr auto kOnlyViews =
        std::to_array<std::string_view>({"NONE", "RESHAPE", "VIEW", "PERMUTE", "TRANSPOSE"});
    const bool has_bytes = !node.data().is_null() && !is_empty(lengths);
    return {{node.data(), has_bytes ? size : 0}, has_bytes && std::ranges::count(kOnlyViews, node.op()) == 0};
  }

  std::function<Value(std::int64_t)> node_;
  std::int64_t count_;
  std::vector<Span> spans_;
};

// Only the stack tells: at the start of a function that computes this graph, or inside the kernel of a node.
std::optional<std::int64_t> nodes_begun(const Value& graph, std::int64_t count,
                                        const std::function<Value(std::int64_t)>& node) {
  constexpr std::int64_t kMaxLevels = 8;
  constexpr std::uint64_t kLongestPrologue = 48;
  Debugger* const debugger = graph.scope().debugger;
  for (std::int64_t level = 0; debugger != nullptr && level < kMaxLevels; ++level) {
    const std::optional<Frame> frame = debugger->frame(level);
    if (!frame) break;
    const std::string& name = frame->function;
    if (level == 0 && name.starts_with("ggml_") && name.find("graph_compute") != std::string::npos) {
      const std::uint64_t start = debugger->find_function(name).value_or(Address{}).value;
      const bool is_at_start = debugger->read_register("pc").value_or(0) - start <= kLongestPrologue;
      for (const char* argument : {"rdi", "rsi", "x0", "x1"}) {
        if (is_at_start && debugger->read_register(argument) == graph.address().value) return 0;
      }
    }
    if (!name.starts_with("ggml_compute_forward")) continue;
    for (const Local& local : frame->locals) {
      if (local.role != Local::Role::Argument || (local.name != "dst" && local.name != "tensor")) continue;
      std::shared_ptr<BufferMemory> pointer;
      attempt([&] { pointer = local.find().bytes; });
      for (std::int64_t i = 0; pointer && i < count; ++i) {
        if (node(i).address() == pointer->read_pointer(BufferMemory::kStart)) return i + 1;
      }
    }
  }
  return std::nullopt;
}

Reading read_graph(const Value& graph) {
  Memory& header = *graph.home();
  const std::int64_t word = header.machine().pointer_size;
  const Shape counts = read_shape(header, graph.address(), 3, 4);
  // A view of a part of a graph has a size of 0.
  if (counts[1] < 0 || counts[1] > kMaxNodes || counts[2] < 0 || (counts[0] != 0 && counts[0] < counts[1]))
    throw invalid_object(graph, "it has more nodes than room for them");
  const Address nodes = header.read_pointer(graph.address() + (divide_up(12, word) * word));
  const TypePtr type = graph.part(declared_type("ggml_tensor"), 0).defined().type();
  const auto node = [=, scope = graph.scope()](std::int64_t index) {
    return Value(type, scope, scope.memory->read_pointer(nodes + (index * word)));
  };
  const std::optional<std::int64_t> begun = nodes_begun(graph, counts[1], node);
  return List{
      .description = fmt::format("a graph of {} nodes", counts[1]),
      .length = counts[1],
      .item =
          [=](std::int64_t index) {
            if (begun && index >= *begun) {
              const Node later(node(index));
              throw Error(ErrorKind::Unsupported,
                          printable(fmt::format("not computed yet: '{}' = {}({})", later.name(), later.op(),
                                                join(later.sources(), ", "))),
                          "stop after it has run, or name the node itself to see its old bytes");
            }
            return node(index);
          },
      .gets_summary = true,
      .note =
          [=, reuse = std::make_shared<Reuse>(node, begun.value_or(counts[1]))](std::int64_t index) {
            return begun == index + 1 ? "being computed now" : reuse->note(index);
          },
      .remark =
          begun ? "" : "a graph does not record which nodes have run; one that has not holds old bytes"};
}

constexpr auto kAdapters = std::to_array<Adapter>({
    {"ggml_tensor", read_tensor},
    {"ggml_cgraph", read_graph},
});

}  // namespace

std::span<const Adapter> ggml_adapters() { return kAdapters; }

}  // namespace tensorloupe
