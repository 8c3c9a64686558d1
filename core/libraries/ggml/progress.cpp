// On a 64-bit target, a context's buffer is a chain of objects. Each has a header of four words: the offset
// of its body in the buffer, the size of that, the next header, and its kind.
#include "core/libraries/ggml/progress.h"

#include <fmt/core.h>

#include <utility>

#include "core/abi/calling_convention.h"
#include "core/adapters/kit/declared.h"
#include "core/base/cancellation.h"
#include "core/base/text.h"
#include "core/libraries/ggml/codes.h"
#include "core/target/program_memory.h"

namespace tensorloupe::ggml {
namespace {

constexpr std::int64_t kObjectHeader = 32;
constexpr std::int64_t kGraphObject = 1;

Range bytes_of(const Node& node) {
  const Shape lengths = node.lengths();
  const Shape steps = node.steps();
  const Dtype* const dtype = dtype_for(kGgmlCodes, node.type());
  const BlockFormat* const block = dtype != nullptr ? dtype->block : nullptr;
  std::int64_t size = block != nullptr   ? checked_multiply(lengths[0] / block->elements, steps[0])
                      : dtype != nullptr ? dtype->byte_size
                                         : 1;
  for (std::int64_t axis = block != nullptr ? 1 : 0; axis < kMaxDims; ++axis)
    size = checked_add(size, checked_multiply(checked_add(lengths[axis], -1), steps[axis]));
  return {node.data(), node.data().is_null() || is_empty(lengths) ? 0 : size};
}

std::vector<Local> arguments_of(const Frame& frame) {
  std::vector<Local> arguments = frame.locals;
  std::erase_if(arguments, [](const Local& local) { return local.role != Local::Role::Argument; });
  return arguments;
}

std::optional<std::uint64_t> word_in(const Local& local, Memory& memory) {
  std::optional<std::uint64_t> word;
  attempt([&] {
    const Variable found = local.find();
    const std::int64_t size = found.type->info().byte_size.value_or(0);
    if (size < 1 || size > 8) return;
    word = found.address ? memory.read_unsigned(*found.address, size)
                         : found.bytes->read_unsigned(BufferMemory::kStart, size);
  });
  return word;
}

// The graphs of the context that holds a tensor, newest first. `tensor` must be in fast memory.
std::vector<Address> graphs_beside(const Value& tensor) {
  Memory& memory = *tensor.home();
  std::vector<Address> graphs;
  const Address buffer = tensor.address() + -memory.read_signed(tensor.address() + -kObjectHeader, 8);
  for (Address object = buffer; !object.is_null();) {
    poll_cancellation();
    const Address body = object + kObjectHeader;
    const Address next = memory.read_pointer(object + 16);
    if (buffer + memory.read_signed(object, 8) != body || (!next.is_null() && next <= object)) return {};
    if (memory.read_signed(object + 24, 4) == kGraphObject) graphs.insert(graphs.begin(), body);
    object = next;
  }
  return graphs;
}

}  // namespace

Graph::Graph(const Value& object)
    : first_(object.part(declared_type("ggml_tensor"), 0).defined()),
      nodes_(nodes_of(object)),
      begun_(nodes_.count) {
  if (object.scope().debugger != nullptr) find_progress(*object.scope().debugger);
}

Value Graph::node(std::int64_t index) const {
  Memory& memory = *first_.program();
  return {first_.type(), first_.scope(),
          memory.read_pointer(nodes_.first + (index * memory.machine().pointer_size))};
}

std::optional<std::int64_t> Graph::index_of(Address tensor) const {
  for (std::int64_t i = 0; i < count(); ++i) {
    if (node(i).address() == tensor) return i;
  }
  return std::nullopt;
}

// The scheduler computes a graph in parts, each of which is a graph that points into the whole one's nodes.
void Graph::note_start_of(Address part) {
  const std::uint64_t offset =
      nodes_of({declared_type("ggml_cgraph"), first_.scope(), part}).first.value - nodes_.first.value;
  const std::uint64_t index = offset / first_.program()->machine().pointer_size;
  if (std::cmp_less(index, count())) done_ = begun_ = static_cast<std::int64_t>(index);
}

// Only the stack tells: at the start of a function that computes this graph, inside the kernel of a node, or
// in the scheduler's callback, which takes a node and whether it is only being asked about.
void Graph::find_progress(Debugger& debugger) {
  constexpr std::int64_t kMaxLevels = 8;
  constexpr std::uint64_t kLongestPrologue = 48;
  const auto index_in = [&](const Local& local) {
    return index_of({word_in(local, *first_.program()).value_or(0)});
  };
  std::vector<Local> callee_arguments;
  for (std::int64_t level = 0; level < kMaxLevels; ++level) {
    const std::optional<Frame> frame = debugger.frame(level);
    if (!frame) return;
    const std::string& name = frame->function;
    if (level == 0 && name.starts_with("ggml_") && name.find("graph_compute") != std::string::npos) {
      const std::uint64_t start = debugger.find_function(name).value_or(Address{}).value;
      const bool is_at_start = program_counter(debugger).value - start <= kLongestPrologue;
      if (const auto convention = is_at_start ? CallingConvention::of(debugger) : nullptr) {
        for (const int position : {0, 1})
          attempt([&] { note_start_of({convention->integer_argument(position)}); });
      }
    }
    if (name.starts_with("ggml_backend_sched_") && callee_arguments.size() >= 2) {
      const std::optional<std::int64_t> index = index_in(callee_arguments[0]);
      const std::optional<std::uint64_t> asks = word_in(callee_arguments[1], *first_.program());
      if (index) begun_ = *index + (asks == 1 ? 0 : 1);
      if (index && asks == 0) done_ = begun_;
    }
    callee_arguments = arguments_of(*frame);
    for (const Local& local : callee_arguments) {
      const bool is_output =
          name.starts_with("ggml_compute_forward") && (local.name == "dst" || local.name == "tensor");
      if (const std::optional<std::int64_t> index = is_output ? index_in(local) : std::nullopt) {
        done_ = *index;
        begun_ = *index + 1;
        is_busy_ = true;
      }
    }
    if (begun_ != count() || done_ != 0 || is_busy_) return;
  }
}

Doubt Graph::doubt(const Node& tensor, std::int64_t index) {
  if (has_not_begun(index)) return {"not computed yet", "not computed yet, so these are old bytes"};
  if (is_busy_ && index == done_) return {"being computed", "being computed now"};
  const Range own = bytes_of(tensor);
  for (std::int64_t later = begun_ - 1; later > index && own.size != 0; --later) {
    if (begun_ - 1 - later == std::ssize(spans_)) spans_.push_back(bytes_of(Node(node(later))));
    const Range bytes = spans_[begun_ - 1 - later];
    if (bytes.size == 0 || own.end() <= bytes.begin || bytes.end() <= own.begin) continue;
    const Node writer(node(later));
    if (is_view(writer.op())) continue;
    return {later < done_ ? "memory reused" : "memory may be reused",
            printable(fmt::format("memory reused by node {} '{}', whose values these are once it has run",
                                  later, writer.name()))};
  }
  return {};
}

Doubt doubt_of(const Node& tensor) {
  const bool is_computed = tensor.owner().op() != "NONE" || !is_view(tensor.op());
  Doubt slight{"", is_computed ? kNoRecordOfRuns : ""};
  const Value& value = tensor.value();
  if (value.home() != value.program() || value.program()->machine().pointer_size != 8) return slight;
  OpenRequest opening{.may_be_partial = true};
  Scope scope = value.scope();
  scope.memory = value.program()->open({value.address(), 1}, opening);
  if (!scope.memory->concurrent()) return slight;
  scope.memory = caching_memory(scope.memory, std::nullopt);
  const Value own(value.type(), scope, value.address());
  std::vector<Address> graphs;
  attempt([&] { graphs = graphs_beside(own); });
  for (const Address address : graphs) {
    Graph graph(Value(declared_type("ggml_cgraph"), scope, address));
    std::optional<std::int64_t> index = graph.index_of(value.address());
    if (!index) index = graph.index_of(tensor.owner().value().address());
    if (!index && is_computed) continue;
    Doubt doubt = graph.doubt(Node(own), is_computed ? *index : index.value_or(-1));
    if (!is_computed && graph.has_not_begun(index.value_or(-1))) doubt = {};
    return doubt.note.empty() && !graph.is_progress_known() ? slight : doubt;
  }
  return slight;
}

}  // namespace tensorloupe::ggml
