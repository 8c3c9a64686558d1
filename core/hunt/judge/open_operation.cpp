#include "core/hunt/judge/open_operation.h"

#include <fmt/core.h>

#include <map>

#include "core/adapters/open_tensor.h"
#include "core/operations/meaning.h"
#include "core/scan/statistics/passes.h"

namespace tensorloupe::hunt {

bool OpenedTensor::has_floats() const {
  return tensor && !tensor->view.dtype().is_integer() && !tensor->view.dtype().is_string();
}

std::optional<Range> OpenedTensor::stored_range() const {
  if (source.overwritten) return source.overwritten;
  return tensor ? tensor->view.stored_range() : std::nullopt;
}

bool is_parameter(const OpenedTensor& opened, const Scope& scope) {
  bool is = false;
  if (opened.source.is_parameter) attempt([&] { is = opened.source.is_parameter(scope); });
  return is;
}

OpenOperation::OpenOperation(const Operation& operation, const CallSite& site)
    : operation_(operation),
      site_(site),
      meaning_(plain_meaning(operation.meaning)),
      outputs_(open_all(operation.outputs, "out")) {}

const std::vector<OpenedTensor>& OpenOperation::inputs() {
  if (!inputs_) inputs_ = open_all(operation_.inputs, "in");
  return *inputs_;
}

std::vector<std::size_t> OpenOperation::inputs_of(std::size_t output) {
  std::vector<std::size_t> positions;
  const std::optional<std::int64_t>& member = outputs_[output].source.member;
  for (std::size_t i = 0; i < inputs().size(); ++i) {
    if (const auto& other = inputs()[i].source.member; !member || !other || member == other)
      positions.push_back(i);
  }
  return positions;
}

const std::vector<StackFrame>& OpenOperation::callers() {
  if (!callers_) callers_ = operation_.callers.empty() ? site_.backtrace() : operation_.callers;
  return *callers_;
}

std::string OpenOperation::node_name() {
  return operation_.name.empty() ? site_.node_name(callers()) : operation_.name;
}

const std::vector<SourceFrame>& OpenOperation::python() {
  if (!python_) python_ = site_.python_frames();
  return *python_;
}

const ModelLocation& OpenOperation::location() {
  if (location_) return *location_;
  ModelLocation& found = location_.emplace();
  attempt([&] { found = operation_.locate ? operation_.locate() : site_.location(); });
  return found;
}

OperationId OpenOperation::id() {
  const std::vector<SourceFrame>& frames = python();
  return {operation_.op, operation_.name, frames.empty() ? "" : users_frame(frames)->place()};
}

std::vector<OpenedTensor> OpenOperation::open_all(const std::vector<OperationTensor>& tensors,
                                                  std::string_view prefix) const {
  std::vector<OpenedTensor> opened;
  for (const OperationTensor& source : tensors) {
    try {
      const Tensor tensor = source.open(site_.scope);
      opened.push_back({source,
                        open_tensor("@" + tensor_name(prefix, opened.size()), operation_.type_name, tensor),
                        std::nullopt, tensor.is_on_gpu && tensor.view.element_count() != 0});
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Undefined) opened.push_back({source, std::nullopt, error});
    }
  }
  return opened;
}

std::string tensor_name(std::string_view prefix, std::size_t position) {
  return prefix == "out" && position == 0 ? "out" : fmt::format("{}{}", prefix, position);
}

std::optional<TensorView> broadcast_to(const TensorView& view, const Shape& shape) {
  if (view.rank() > std::ssize(shape)) return std::nullopt;
  Axes axes(shape.size() - view.rank(), Axis{1, 0});
  axes.insert(axes.end(), view.axes().begin(), view.axes().end());
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (axes[i].length == 1) axes[i] = {shape[i], 0};
    if (axes[i].length != shape[i]) return std::nullopt;
  }
  return view.with(view.address(), axes);
}

void save_overwritten_inputs(Operation& operation, const Scope& scope, std::int64_t budget, Job& job,
                             const std::shared_ptr<Memory>& earlier) {
  std::map<Address, Range> written;
  for (const OperationTensor& output : operation.outputs) {
    attempt([&] {
      if (const auto range = output.open(scope).view.stored_range()) written.emplace(range->begin, *range);
    });
  }
  const auto is_written = [&](Range range) {
    const auto after = written.lower_bound(range.end());
    return after != written.begin() && std::prev(after)->second.overlaps(range);
  };
  for (OperationTensor& input : operation.inputs) {
    if (written.empty() && !input.may_be_freed) continue;
    attempt([&] {
      Tensor tensor = input.open(scope);
      const Range range = tensor.view.stored_range().value_or(Range{});
      if (!is_written(range) && !input.may_be_freed) return;
      input.lose(range);
      if (tensor.view.byte_count() > budget || tensor.is_on_gpu) return;
      if (earlier && tensor.view.encoding() != Encoding::Plain) return;
      if (earlier) tensor.view = {earlier, tensor.view.address(), tensor.view.dtype(), tensor.view.axes()};
      budget -= tensor.view.byte_count();
      tensor.view = local_copy(tensor.view.opened(), job);
      tensor.add_note("a copy from before the operation, which has overwritten or freed it");
      input.open = [tensor](const Scope&) { return tensor; };
    });
  }
}

}  // namespace tensorloupe::hunt
