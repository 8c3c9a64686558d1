// The adapter for ggml_tensor, whose layout is in node.h.
#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/libraries/ggml/backend_copy.h"
#include "core/libraries/ggml/codes.h"
#include "core/libraries/ggml/library.h"
#include "core/libraries/ggml/progress.h"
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

// `backend` is empty for the host.
Tensor tensor_of(const Node& node, const Dtype& dtype, const Axes& axes, const std::string& backend) {
  if (node.data().is_null() && !is_empty(shape_of(axes)))
    throw Error(ErrorKind::Undefined, "the tensor has no data yet",
                "stop after its graph or its context is allocated");
  const bool is_repacked = backend.empty() && !node.owner().value().member("extra").pointer().is_null();
  const std::shared_ptr<Memory> memory = is_repacked       ? ggml::before_repacking(node.owner(), dtype)
                                         : backend.empty() ? node.value().program()
                                                           : ggml::backend_memory(node.owner(), backend);
  Tensor tensor{dtype.block != nullptr
                    ? quantized_view(memory, node.data(), dtype, block_axes(node, *dtype.block, axes))
                    : TensorView(memory, node.data(), dtype, axes)};
  if (is_repacked) tensor.note = "its backend has repacked it; these are its values in their own order";
  tensor.find_doubt = [node] { return ggml::doubt_of(node); };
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
  std::string backend = node.backend();
  if (backend.empty()) backend = ggml::stripped_backend(node.owner());
  const bool is_on_host =
      backend.empty() || backend == "cpu" || backend == "amx" || backend == "metal" || backend == "multi";
  const Dtype* const known = dtype_for(kGgmlCodes, node.type());
  return typed(known, unknown_dtype(fmt::format("ggml type {}", node.type())), shape_of(axes),
               is_on_host ? "cpu" : printable(backend), [=](const Dtype& dtype) {
                 return tensor_of(node, dtype, known != nullptr ? axes : undecoded_axes(node, dtype, axes),
                                  is_on_host ? "" : backend);
               });
}

constexpr auto kAdapters = std::to_array<Adapter>({
    {"ggml_tensor", read_tensor},
    {"ggml_cgraph", ggml::read_graph},
    {"llama_model", ggml::read_llama_model, Adapter::Role::Quiet},
    {"llama_context", ggml::read_llama_context, Adapter::Role::Quiet},
});

}  // namespace

std::span<const Adapter> ggml_adapters() { return kAdapters; }

}  // namespace tensorloupe
