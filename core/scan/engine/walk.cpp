#include "core/scan/engine/walk.h"

#include "core/scan/engine/gather.h"

namespace tensorloupe {

std::vector<Walk::Step> Walk::steps_of(const TensorView& view) {
  const Axes indices = packed_axes(view.shape(), 1, Order::C);
  std::vector<Step> steps;
  for (std::size_t i = 0; i < indices.size(); ++i) {
    if (indices[i].length != 1) steps.push_back({view.axes()[i], indices[i].byte_stride, i});
  }
  return steps;
}

std::int64_t Walk::usual_block_bytes(const TensorView& view) {
  const ComputedMemory* const computed = computed_memory(view);
  return computed != nullptr ? computed->block_elements() * view.dtype().byte_size : kBlockBytes;
}

// Where C order runs across memory, a block takes a little from each of many distant runs. A larger block
// takes more from each, for the same number of reads.
std::int64_t Walk::c_order_block_bytes(const TensorView& view) {
  const std::vector<Step> steps = steps_of(view);
  const bool is_across = view.element_count() > 1 && std::abs(steps.back().axis.byte_stride) > kMaxGap;
  const std::int64_t usual = usual_block_bytes(view);
  return is_across && view.memory()->concurrent() ? 32 * std::min(usual, kBlockBytes) : usual;
}

Walk Walk::in_c_order(const TensorView& view) { return in_c_order(view, c_order_block_bytes(view)); }

Walk Walk::in_c_order(const TensorView& view, std::int64_t block_bytes) {
  return {view, steps_of(view), block_bytes};
}

Walk Walk::in_memory_order(const TensorView& view, std::int64_t block_bytes) {
  std::vector<Step> steps = steps_of(view);
  if (view.element_count() != 0) {
    std::erase_if(steps, [](const Step& step) { return step.axis.byte_stride == 0; });
    std::ranges::stable_sort(steps, std::greater{},
                             [](const Step& step) { return std::abs(step.axis.byte_stride); });
  }
  return {view, std::move(steps), block_bytes};
}

Walk::Walk(const TensorView& view, std::vector<Step> steps, std::int64_t block_bytes)
    : address_(view.address()),
      steps_(std::move(steps)),
      // A computed block may be much work, whatever its size.
      least_in_segment_(1024 * steps_to_read(view, 1) > kBlockBytes || block_bytes > 4 * kBlockBytes ? 1
                                                                                                     : 4) {
  if (steps_.empty()) steps_.push_back({{1, 0}, 0});
  for (const Step& step : steps_) element_count_ *= step.axis.length;
  if (element_count_ == 0) return;
  repeats_ = view.element_count() / element_count_;

  for (std::size_t i = steps_.size(); i-- > 0;) {
    run_length_ *= steps_[i].axis.length;
    if (i > 0 && steps_[i - 1].index_stride < steps_[i].index_stride) break;
  }

  const std::int64_t capacity = std::max<std::int64_t>(block_bytes / view.dtype().byte_size, 1);
  split_ = steps_.size() - 1;
  while (split_ > 0 && inner_count_ * steps_[split_].axis.length <= capacity) {
    inner_count_ *= steps_[split_--].axis.length;
  }
  const std::int64_t length = steps_[split_].axis.length;
  chunk_ = capacity / inner_count_;
  chunks_ = ((length - 1) / chunk_) + 1;
  block_count_ = element_count_ / inner_count_ / length * chunks_;
}

Block Walk::block(std::int64_t number) const {
  const Axis split = steps_[split_].axis;
  const std::int64_t first = number % chunks_ * chunk_;
  const std::int64_t length = std::min(chunk_, split.length - first);
  std::int64_t outer = number / chunks_;

  Block block{address_ + (first * split.byte_stride),
              {{length, split.byte_stride}},
              ((outer * split.length) + first) * inner_count_,
              length * inner_count_};
  for (std::size_t i = split_; i-- > 0;) {
    const Axis axis = steps_[i].axis;
    block.address = block.address + (outer % axis.length * axis.byte_stride);
    outer /= axis.length;
  }
  for (std::size_t i = split_ + 1; i < steps_.size(); ++i) block.axes.push_back(steps_[i].axis);
  return block;
}

Axes Walk::axes_when_packed(const TensorView& view) const {
  Axes axes = strided_axes(view.shape(), Shape(view.rank(), 0), 0);
  std::int64_t stride = view.dtype().byte_size;
  for (std::size_t i = steps_.size(); i-- > 0 && element_count_ > 1;) {
    axes[steps_[i].number].byte_stride = stride;
    stride *= steps_[i].axis.length;
  }
  return axes;
}

std::int64_t Walk::index_at(std::int64_t position) const {
  std::int64_t index = 0;
  for (std::size_t i = steps_.size(); i-- > 0;) {
    index += position % steps_[i].axis.length * steps_[i].index_stride;
    position /= steps_[i].axis.length;
  }
  return index;
}

std::pair<Walk, Walk> paired_walks(const TensorView& left, const TensorView& right) {
  const std::int64_t left_size = left.dtype().byte_size;
  const std::int64_t right_size = right.dtype().byte_size;
  const std::int64_t elements =
      std::max(Walk::c_order_block_bytes(left), Walk::c_order_block_bytes(right)) / (left_size + right_size);
  return {Walk::in_c_order(left, elements * left_size), Walk::in_c_order(right, elements * right_size)};
}

}  // namespace tensorloupe
