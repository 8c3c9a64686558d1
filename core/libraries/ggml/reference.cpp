#include "core/libraries/ggml/reference.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace tensorloupe::ggml {
namespace {

// A decoder may fuse its multiplication and its addition.
Reference moved_values(const ComputedNode& node, std::vector<double> values) {
  const bool is_decoded = node.source(0).dtype().block != nullptr;
  return {.method = is_decoded ? "the values that its blocks stand for" : "the values of its source",
          .precision = {&node.output.dtype(), is_decoded ? 1 : 0},
          .values = std::move(values)};
}

Reference copy_reference(const ComputedNode& node) {
  const Operand& source = node.source(0);
  const Dtype& dtype = node.output.dtype();
  if (&dtype != &source.dtype() && (dtype.block != nullptr || dtype.is_integer()))
    return conversion_reference(node);
  Reference reference = moved_values(node, source.values());
  if (dtype.block != nullptr) reference.precision = {&dtype_named("float32"), 0};
  return reference;
}

Reference rows_reference(const ComputedNode& node) {
  const Operand& table = node.source(0);
  const Operand& list = node.source(1);
  const std::vector<double> indices = list.values();
  std::vector<double> values(node.output.node().count());
  for (std::int64_t i = 0; i < std::ssize(indices); ++i) {
    const auto index = static_cast<std::int64_t>(indices[i]);
    if (index < 0 || index >= table.length(1)) throw no_reference("one of its indices is out of range");
    const std::int64_t matrix = i / list.width();
    table.read_row(table.row_at(index, matrix % list.length(1) % table.length(2),
                                matrix / list.length(1) % table.length(3)),
                   std::span(values).subspan(i * table.width()));
  }
  return moved_values(node, std::move(values));
}

}  // namespace

std::vector<std::int64_t> ComputedNode::indices_to_verify(std::int64_t length, double multiplications) const {
  constexpr double kLarge = 1 << 24;
  if (may_sample && multiplications >= kLarge) return verify::sampled_indices(length);
  std::vector<std::int64_t> all(length);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

Reference reference_for(const ComputedNode& node, const LiveNode* norm) {
  struct Own {
    Reference (*compute)(const ComputedNode&);
    std::size_t most_sources;
  };
  static const std::map<std::string_view, Own> kOwn{
      {"MUL_MAT", {product_reference, 2}},
      {"MUL_MAT_ID", {product_reference, 3}},
      {"FLASH_ATTN_EXT", {attention_reference, 5}},
      {"SOFT_MAX", {softmax_reference, 3}},
      {"NORM", {norm_reference, 1}},
      {"RMS_NORM", {norm_reference, 1}},
      {"L2_NORM", {norm_reference, 1}},
      {"GET_ROWS", {rows_reference, 2}},
      {"SET_ROWS", {copy_reference, 2}},
      {"CPY", {copy_reference, 1}},
      {"CONT", {copy_reference, 1}},
      {"DUP", {copy_reference, 1}},
  };
  if (norm != nullptr) return weighted_norm_reference(node, *norm);
  const auto own = kOwn.find(node.op);
  if (own == kOwn.end()) return kernel_reference(node);
  if (std::ranges::any_of(node.sources.subspan(own->second.most_sources),
                          [](const auto& source) { return source.has_value(); }))
    throw no_reference("it has a source that we do not know");
  if (std::ranges::any_of(node.sources,
                          [](const auto& source) { return source && source->node().count() == 0; }))
    throw no_reference("one of its sources is empty");
  return own->second.compute(node);
}

}  // namespace tensorloupe::ggml
