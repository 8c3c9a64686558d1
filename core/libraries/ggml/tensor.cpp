// The adapters for ggml_tensor and ggml_cgraph, whose layouts are in node.h.
#include <fmt/core.h>

#include <algorithm>

#include "core/adapters/kit/declared.h"
#include "core/adapters/kit/fields.h"
#include "core/base/text.h"
#include "core/host/debugger.h"
#include "core/libraries/ggml/codes.h"
#include "core/libraries/ggml/library.h"
#include "core/libraries/ggml/node.h"
#include "core/libraries/ggml/repack.h"
#include "core/tensor/quantized.h"

namespace tensorloupe {
namespace {

using ggml::kMaxDims;
using ggml::Node;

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
  const bool is_repacked = !node.owner().value().member("extra").pointer().is_null();
  const std::shared_ptr<Memory> memory =
      is_repacked ? ggml::before_repacking(node.owner(), dtype) : node.value().program();
  Tensor tensor{dtype.block != nullptr
                    ? quantized_view(memory, node.data(), dtype, block_axes(node, *dtype.block, axes))
                    : TensorView(memory, node.data(), dtype, axes)};
  if (is_repacked) tensor.note = "its backend has repacked it; these are its values in their own order";
  tensor.annotations.name = node.name();
  if (const std::string op = node.op(); op != "NONE") tensor.annotations.origin = {op, node.sources()};
  return tensor;
}

// The first stride is the size of an element, or of a block. Of blocks, only the bytes can be shown.
Axes undecoded_axes(const Node& node, const Dtype& dtype, Axes axes) {
  const Node owner = node.owner();
  const std::int64_t unit = owner.steps()[0];
  const std::int64_t row_bytes = owner.steps()[1];
  const bool is_plain =
      unit == dtype.byte_size && dtype.bits == 0 && row_bytes == checked_multiply(unit, owner.lengths()[0]);
  if (is_plain) return axes;
  const bool has_whole_rows = axes.back().byte_stride == unit && axes.back().length == owner.lengths()[0];
  if (dtype.name == "uint8" && has_whole_rows) {
    axes.back() = {row_bytes, 1};
    return axes;
  }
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
  const Dtype* const known = dtype_for(ggml_codes(), node.type());
  return typed(known, unknown_dtype(fmt::format("ggml type {}", node.type())), shape_of(axes),
               is_on_host ? "cpu" : printable(backend), [=](const Dtype& dtype) {
                 if (!is_on_host)
                   require_gpu_access(object, backend, "copy it out with ggml_backend_tensor_get()");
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
    const bool has_bytes = !node.data().is_null() && !is_empty(lengths);
    return {{node.data(), has_bytes ? size : 0}, has_bytes && !ggml::is_view(node.op())};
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
  const std::int64_t word = graph.home()->machine().pointer_size;
  const ggml::NodeList listed = ggml::nodes_of(graph);
  const Address nodes = listed.first;
  const TypePtr type = graph.part(declared_type("ggml_tensor"), 0).defined().type();
  const auto node = [=, scope = graph.scope()](std::int64_t index) {
    return Value(type, scope, scope.memory->read_pointer(nodes + (index * word)));
  };
  const std::optional<std::int64_t> begun = nodes_begun(graph, listed.count, node);
  return List{
      .description = fmt::format("a graph of {} nodes", listed.count),
      .length = listed.count,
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
          [=, reuse = std::make_shared<Reuse>(node, begun.value_or(listed.count))](std::int64_t index) {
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
