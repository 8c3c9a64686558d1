#include <algorithm>
#include <deque>
#include <numeric>

#include "core/base/copy_all.h"
#include "core/libraries/ggml/dot_design.h"
#include "core/libraries/ggml/kernel_ops.h"

namespace tensorloupe::ggml {
namespace {

// Contiguous tensors of ours.
class OwnTensors {
 public:
  // It is filled with zeros.
  LiveNode& add(std::int32_t type, std::array<std::int64_t, kMaxDims> lengths) {
    LiveNode& node = nodes_.emplace_back(contiguous_node(type, lengths));
    node.data = reinterpret_cast<std::uintptr_t>(bytes_.emplace_back(node.steps[3] * lengths[3]).data());
    return node;
  }

  // Floats become float32. `nudge` may be null.
  LiveNode& add_copy(const Operand& operand, verify::Nudge* nudge) {
    const Dtype& dtype = operand.dtype();
    LiveNode& node = add(dtype.is_integer() ? operand.node().type : kFloat32Type, operand.node().lengths);
    if (node.count() == 0) return node;
    if (dtype.is_integer() || (operand.node().type == kFloat32Type && nudge == nullptr)) {
      const LiveTensor elements = operand.elements();
      gather_from(elements.bytes(), axes_of(elements), dtype.byte_size, live<std::byte>(node.data));
      return node;
    }
    std::vector<double> values = operand.values();
    if (nudge != nullptr) nudge->apply(values);
    std::ranges::transform(values, live<float>(node.data),
                           [](double value) { return static_cast<float>(value); });
    return node;
  }

 private:
  std::deque<LiveNode> nodes_;
  std::deque<std::vector<std::byte>> bytes_;
};

std::vector<double> computed_values(const ComputedNode& node, LiveNode& own, std::int32_t op) {
  own.op = op;
  own.flags = node.output.node().flags & kComputeFlag;
  node.cpu.compute(own, node.call, node.memory);
  return Operand(own).values();
}

std::vector<double> run_kernel(const ComputedNode& node, verify::Nudge* nudge) {
  const LiveNode& given = node.output.node();
  OwnTensors tensors;
  // In place, the first two write only a part of their source. The third leaves unused states as they were.
  LiveNode& own =
      node.op == "SET" || node.op == "ACC" || node.op == "ADD_REL_POS"
          ? tensors.add_copy(node.source(0), nudge)
      : node.op == "GATED_DELTA_NET"
          ? tensors.add_copy(node.output, nullptr)
          : tensors.add(node.output.dtype().is_integer() ? given.type : kFloat32Type, given.lengths);
  own.parameters = given.parameters;
  for (std::size_t i = 0; i < node.sources.size(); ++i) {
    if (const Operand* const source = node.optional_source(i))
      own.sources[i] = &tensors.add_copy(*source, nudge);
  }
  if (node.op.starts_with("OPT_STEP")) own.data = own.sources[0]->data;
  return computed_values(node, own, given.op);
}

// What would make the CPU's backend abort, or would mean something else in float32.
void require_safe(const ComputedNode& node, const KernelOp& op) {
  using enum KernelOp::Kind;
  if (node.output.dtype().block != nullptr) throw no_reference("it computes a quantized result");
  if ((node.op == "SET" || node.op == "ACC") && node.output.dtype().byte_size != sizeof(float))
    throw no_reference("its offsets are not those of float32");
  if (!node.backend.is_device()) return;
  if (node.op == "ADD_ID") {
    const auto [least, greatest] = std::ranges::minmax(node.source(2).values());
    if (least < 0 || greatest >= static_cast<double>(node.source(1).length(1)))
      throw no_reference("one of its indices is out of range");
  }
  if ((op.kind == Activation || op.kind == HalfTable) &&
      !std::isfinite(node.output.largest_magnitude() + node.source(0).largest_magnitude()))
    throw no_reference("it has values that are not finite, for which the CPU's kernel may abort");
}

// Indices that pick the same values are as right as the reference's. A NaN has no place in an order.
void accept_ties(const ComputedNode& node, std::span<double> expected) {
  const Operand& source = node.source(0);
  const std::vector<double> actual = node.output.values();
  const std::size_t count = actual.size() / source.row_count();
  std::vector<double> values(source.width());
  const auto picked_by = [&](std::span<const double> indices) {
    std::vector<double> picked;
    std::vector<bool> is_taken(values.size());
    for (const double index : indices) {
      const auto place = static_cast<std::size_t>(std::max(index, 0.0));
      if (index < 0 || place >= values.size() || is_taken[place]) break;
      is_taken[place] = true;
      picked.push_back(values[place]);
    }
    if (node.op == "TOP_K") std::ranges::sort(picked);
    return picked;
  };
  for (std::int64_t row = 0; row < source.row_count(); ++row) {
    source.read_row(row, values);
    const std::span<const double> theirs = std::span(actual).subspan(row * count, count);
    const std::span<double> ours = expected.subspan(row * count, count);
    if (std::ranges::any_of(values, [](double value) { return std::isnan(value); }) ||
        picked_by(theirs) == picked_by(ours))
      copy_all(theirs, ours.begin());
  }
}

// Vulkan promises no more of a sine, and the CPU's angle is a float32 too. A rotation mixes a row's elements.
void allow_for_angles(const ComputedNode& node, Reference& reference) {
  const double angle = node.source(node.op.starts_with("ROPE") ? 1 : 0).largest_magnitude();
  const double error = kHalfRoundoff + (32 * kSingleRoundoff * (std::isfinite(angle) ? angle : 0));
  const std::int64_t width = node.output.width();
  for (auto row = reference.values.begin(); row != reference.values.end(); row += width) {
    double largest = 0;
    for (const double value : std::span(row, width)) largest = std::max(largest, std::abs(value));
    reference.allowance.insert(reference.allowance.end(), width, error * largest);
  }
  reference.precision.design = "a device's sines of float32 angles";
}

void allow_for_design(const ComputedNode& node, const KernelOp& op, Reference& reference) {
  using enum KernelOp::Kind;
  verify::Precision& precision = reference.precision;
  const bool is_device = node.backend.is_device();
  if (op.kind == Convolution && (is_device || node.source(0).node().type != kFloat32Type)) {
    precision.rounding = 8 * kHalfRoundoff;
    precision.design = "operands rounded to float16";
  }
  if (!is_device) return;
  if (op.kind == Angles) allow_for_angles(node, reference);
  if (node.op == "UPSCALE") {
    precision.rounding =
        8 * kSingleRoundoff * static_cast<double>(node.output.width() + node.output.length(1));
    precision.design = "coordinates in float32";
  }
  // A device's formulas subtract from 1.
  if (op.kind == Activation) reference.allowance.assign(reference.values.size(), 8 * kSingleRoundoff);
  if (op.kind == HalfTable) precision = {&dtype_named("float16"), 1, kHalfRoundoff, "the reference's table"};
}

Reference by_cpu_backend(const ComputedNode& node, verify::Precision precision,
                         std::vector<double> (*run)(const ComputedNode&, verify::Nudge*)) {
  const bool is_same = node.backend.kind == BackendKind::Cpu;
  Reference reference{
      .method = is_same ? "the same kernel on contiguous copies" : "ggml's CPU backend in float32",
      .precision = precision,
      .basis = is_same ? verify::Basis::ByItself : verify::Basis::Whole,
      .values = run(node, nullptr)};
  if (precision.terms != 0)
    reference.again = [&node, run](verify::Nudge& nudge) { return run(node, &nudge); };
  return reference;
}

std::vector<double> run_conversion(const ComputedNode& node, verify::Nudge* nudge) {
  const std::optional<std::int32_t> copy = node.names.code_of("CPY", node.memory);
  if (!copy || node.source(0).dtype().is_integer())
    throw no_reference("it is a conversion that we do not know");
  const std::int64_t count = node.source(0).node().count();
  OwnTensors tensors;
  LiveNode& own = tensors.add(node.output.node().type, {count, 1, 1, 1});
  LiveNode flat = contiguous_node(kFloat32Type, own.lengths);
  flat.data = tensors.add_copy(node.source(0), nudge).data;
  own.sources = {&flat, &own};
  return computed_values(node, own, *copy);
}

}  // namespace

Reference kernel_reference(const ComputedNode& node) {
  using enum KernelOp::Kind;
  const KernelOp* const op = find_kernel_op(node.op);
  if (op == nullptr) {
    throw no_reference(node.op.find("CUSTOM") != std::string::npos
                           ? "its kernel is the program's own, which must not run twice"
                           : "there is no reference for this kind of operation");
  }
  require_safe(node, *op);
  std::int64_t terms = op->kind == Moves || op->kind == Orders ? 0 : 1;
  for (int axis = 0; axis < op->summed_axes; ++axis) terms *= node.source(0).length(axis);
  Reference reference = by_cpu_backend(node, {&node.output.dtype(), terms}, run_kernel);
  if (op->kind == Orders) accept_ties(node, reference.values);
  allow_for_design(node, *op, reference);
  return reference;
}

Reference conversion_reference(const ComputedNode& node) {
  if (node.output.dtype().is_integer())
    return by_cpu_backend(node, {&node.output.dtype(), 0}, run_conversion);
  verify::Precision precision{&dtype_named("float32")};
  if (node.backend.is_device()) precision = {precision.stored, 1, 2 * kHalfRoundoff, "scales in float16"};
  return by_cpu_backend(node, precision, run_conversion);
}

}  // namespace tensorloupe::ggml
