#pragma once

#include <ranges>

#include <algorithm>

#include "core/tensor/tensor_view.h"

namespace tensorloupe {

// Small enough to stay in the L2 cache between its copy and its kernels, and large enough that the system
// call behind the copy does not show.
inline constexpr std::int64_t kBlockBytes = std::int64_t{256} << 10;

// A box of elements that follow each other in a walk.
struct Block {
  Address address;
  Axes axes;
  std::int64_t first_position = 0;
  std::int64_t element_count = 0;
};

// An order in which to visit a tensor's elements, cut into blocks. A position counts elements in the walk's
// order; an index counts them in the tensor's C order. The blocks depend on the view alone, so results
// that are merged block by block do not depend on the number of threads.
class Walk {
 public:
  static Walk in_c_order(const TensorView& view);
  static Walk in_c_order(const TensorView& view, std::int64_t block_bytes);

  // The size of a block that suits the order in memory, and of one that suits C order.
  static std::int64_t usual_block_bytes(const TensorView& view);
  static std::int64_t c_order_block_bytes(const TensorView& view);

  // The order that is cheapest to read. It visits only index 0 of a broadcast axis.
  static Walk in_memory_order(const TensorView& view) {
    return in_memory_order(view, usual_block_bytes(view));
  }
  static Walk in_memory_order(const TensorView& view, std::int64_t block_bytes);

  std::int64_t element_count() const { return element_count_; }

  // How many of the tensor's elements each visited one stands for.
  std::int64_t repeats() const { return repeats_; }

  std::int64_t block_count() const { return block_count_; }
  Block block(std::int64_t number) const;

  // Threads take whole segments of blocks, which are then merged in order. So the rounding is the same
  // however many threads there are.
  std::int64_t segment_count() const { return divide_up(block_count_, blocks_per_segment()); }
  auto blocks_of(std::int64_t segment) const {
    const std::int64_t first = segment * blocks_per_segment();
    return std::views::iota(first, std::min(first + blocks_per_segment(), block_count_));
  }

  // A block's first position has the lowest index in that block.
  std::int64_t index_at(std::int64_t position) const;

  // The first position after `position` whose index may be lower than the one before it.
  std::int64_t end_of_run(std::int64_t position) const {
    return ((position / run_length_) + 1) * run_length_;
  }

  // The axes under which the visited elements, packed in the walk's order, are `view` again.
  Axes axes_when_packed(const TensorView& view) const;

 private:
  struct Step {
    Axis axis;
    std::int64_t index_stride = 0;
    std::size_t number = 0;  // Of the view's axis.
  };

  std::int64_t blocks_per_segment() const {
    return std::max(divide_up(block_count_, 1024), least_in_segment_);
  }

  static std::vector<Step> steps_of(const TensorView& view);
  Walk(const TensorView& view, std::vector<Step> steps, std::int64_t block_bytes);

  Address address_;
  std::vector<Step> steps_;
  std::int64_t element_count_ = 1;
  std::int64_t repeats_ = 1;
  std::int64_t run_length_ = 1;

  // A block takes one index of each step before `split_`, `chunk_` indices of that one, and all of the rest.
  std::size_t split_ = 0;
  std::int64_t chunk_ = 1;
  std::int64_t chunks_ = 1;
  std::int64_t inner_count_ = 1;
  std::int64_t block_count_ = 0;
  std::int64_t least_in_segment_;
};

// For two views of one shape: both in C order, in blocks of the same elements.
std::pair<Walk, Walk> paired_walks(const TensorView& left, const TensorView& right);

}  // namespace tensorloupe
