#include "core/compute/recipe.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "core/base/cancellation.h"

namespace tensorloupe::compute {
namespace {

// A softmax takes its input three times, so nested ones multiply.
constexpr std::int64_t kMaxOperations = 4096;

std::int64_t count_of(std::span<const Axis> axes) {
  std::int64_t count = 1;
  for (const Axis& axis : axes) count *= axis.length;
  return count;
}

// Here and below, a stride counts elements.
Axes merged(const Axes& axes) {
  Axes fewer;
  for (const Axis& axis : axes) {
    if (!fewer.empty() && fewer.back().byte_stride == axis.length * axis.byte_stride) {
      fewer.back() = {fewer.back().length * axis.length, axis.byte_stride};
    } else {
      fewer.push_back(axis);
    }
  }
  return fewer;
}

// A view of a result may be sliced, transposed and reshaped at will. This cuts its boxes into regions.
class RegionReader final : public ComputedMemory::Reader {
 public:
  RegionReader(const Recipe& recipe, const Axes& layout)
      : recipe_(recipe),
        layout_(layout),
        size_(recipe.dtype->byte_size),
        kernel_(recipe.kernel(recipe.inputs)) {}

  void gather(Address address, const Axes& axes, std::span<std::byte> destination) override {
    std::vector<std::size_t> order;
    for (std::size_t i = 0; i < axes.size(); ++i) {
      if (axes[i].length != 1 && axes[i].byte_stride != 0) order.push_back(i);
    }
    std::ranges::stable_sort(order, std::greater{},
                             [&](std::size_t i) { return std::abs(axes[i].byte_stride); });
    Axes distinct;
    for (const std::size_t i : order) distinct.push_back({axes[i].length, axes[i].byte_stride / size_});
    const std::int64_t first =
        static_cast<std::int64_t>(address.value - ComputedMemory::kStart.value) / size_;
    const std::int64_t bytes = count_of(distinct) * size_;
    if (std::ranges::is_sorted(order) && bytes == std::ssize(destination))
      return compute(first, merged(distinct), destination.data());

    if (std::ssize(scratch_) < bytes) scratch_.resize(bytes);
    compute(first, merged(distinct), scratch_.data());
    Axes wanted = strided_axes(shape_of(axes), Shape(axes.size(), 0), 0);
    const Axes packed = packed_axes(shape_of(distinct), size_, Order::C);
    for (std::size_t i = 0; i < order.size(); ++i) wanted[order[i]] = packed[i];
    gather_from(scratch_.data(), wanted, size_, destination.data());
  }

 private:
  // The fastest axis of a box that runs over the end of the result's axis, and how much of it fits before.
  struct Overrun {
    std::size_t axis;
    std::int64_t fitting;
    bool is_whole_row;  // Then more such rows follow.
  };

  std::variant<Region, Overrun> region_of(std::int64_t first, const Axes& axes) const {
    Region region{.sweeps = std::vector<Region::Sweep>(axes.size()), .count = count_of(axes)};
    for (const Axis& own : layout_) region.start.push_back(first / own.byte_stride % own.length);
    Shape low = region.start;
    Shape high = region.start;
    for (std::size_t i = axes.size(); i-- > 0;) {
      const auto [length, stride] = axes[i];
      const std::size_t axis = *std::ranges::find_if(recipe_.order, [&, stride = stride](std::int64_t own) {
        return layout_[own].length != 1 && stride % layout_[own].byte_stride == 0;
      });
      const std::int64_t step = stride / layout_[axis].byte_stride;
      const std::int64_t room = step > 0 ? layout_[axis].length - 1 - high[axis] : low[axis];
      const std::int64_t fitting = (room / std::abs(step)) + 1;
      if (fitting < length)
        return Overrun{i, fitting, fitting > 1 && fitting * std::abs(step) == layout_[axis].length};
      (step > 0 ? high : low)[axis] += (length - 1) * step;
      region.sweeps[i] = {axis, length, step};
    }
    return region;
  }

  void compute(std::int64_t first, Axes axes, std::byte* values) {
    while (true) {
      poll_cancellation();
      std::erase_if(axes, [](const Axis& axis) { return axis.length == 1; });
      const std::variant<Region, Overrun> found = region_of(first, axes);
      if (const auto* region = std::get_if<Region>(&found)) return kernel_->compute(*region, values);

      const auto [axis, fitting, is_whole_row] = std::get<Overrun>(found);
      const Axis whole = axes[axis];
      if (is_whole_row && whole.length % fitting == 0) {
        axes[axis].length = fitting;
        axes.insert(axes.begin() + static_cast<std::ptrdiff_t>(axis),
                    {whole.length / fitting, fitting * whole.byte_stride});
        continue;
      }
      Axes part = axes;
      part.front().length = axis != 0 ? 1 : is_whole_row ? whole.length / fitting * fitting : fitting;
      compute(first, part, values);
      values += count_of(part) * size_;
      first += part.front().length * part.front().byte_stride;
      axes.front().length -= part.front().length;
    }
  }

  const Recipe& recipe_;
  const Axes& layout_;
  std::int64_t size_;
  std::unique_ptr<Kernel> kernel_;
  std::vector<std::byte> scratch_;
};

class RecipeMemory final : public ComputedMemory {
 public:
  explicit RecipeMemory(Recipe recipe)
      : ComputedMemory(recipe.encoding), recipe_(std::move(recipe)), layout_(recipe_.shape.size()) {
    for (const TensorView& input : recipe_.inputs) {
      is_concurrent_ = is_concurrent_ && input.memory()->concurrent();
      if (const auto* inner = dynamic_cast<const RecipeMemory*>(input.memory().get()))
        operations_ += inner->operations_;
    }
    if (operations_ > kMaxOperations) {
      throw Error(ErrorKind::Limit,
                  fmt::format("the expression takes more than {} operations", kMaxOperations),
                  "save a part of it with tensor-save");
    }
    std::int64_t stride = 1;
    for (std::size_t i = layout_.size(); i-- > 0;) {
      const std::int64_t length = recipe_.shape[recipe_.order[i]];
      layout_[recipe_.order[i]] = {length, stride};
      stride = checked_multiply(stride, std::max<std::int64_t>(length, 1));
    }
  }

  TensorView view() {
    Axes axes = layout_;
    for (Axis& axis : axes) axis.byte_stride = checked_multiply(axis.byte_stride, element_size());
    return {shared_from_this(), kStart, *recipe_.dtype, std::move(axes)};
  }

  std::shared_ptr<Memory> open(Range /*range*/, OpenRequest& opening) override {
    Recipe opened = recipe_;
    for (TensorView& input : opened.inputs) input = input.opened(opening);
    return std::make_shared<RecipeMemory>(std::move(opened));
  }

  bool concurrent() const override { return is_concurrent_; }
  std::unique_ptr<Reader> reader() const override { return std::make_unique<RegionReader>(recipe_, layout_); }
  std::int64_t element_size() const override { return recipe_.dtype->byte_size; }
  std::int64_t block_elements() const override { return recipe_.block_elements; }

  double steps(double count) const override {
    if (recipe_.steps) return recipe_.steps(recipe_.inputs, count);
    double total = count;
    for (const TensorView& input : recipe_.inputs) total += steps_to_read(input, count);
    return total;
  }

  std::optional<std::pair<double, double>> finite_range(const TensorView& view, Job& job) const override {
    if (!recipe_.finite_range || !view.is_dense() || view.element_count() != count_of(layout_))
      return std::nullopt;
    return recipe_.finite_range(recipe_.inputs, job);
  }

  void prepare(double element_count, Job& job) const override {
    if (2 * element_count < static_cast<double>(count_of(layout_))) return;
    if (recipe_.prepare) {
      Recipe plain = recipe_;
      plain.prepare = nullptr;
      return recipe_.prepare(computed(std::move(plain)), job);
    }
    for (const TensorView& input : recipe_.inputs) {
      double distinct = 1;
      for (const Axis& axis : input.axes())
        distinct *= axis.byte_stride == 0 ? 1 : static_cast<double>(axis.length);
      if (const ComputedMemory* const inner = computed_memory(input)) inner->prepare(distinct, job);
    }
  }

 private:
  std::optional<Fault> decode(std::int64_t offset, std::span<std::byte> destination) override {
    const std::int64_t size = element_size();
    const std::int64_t count = divide_up((offset % size) + std::ssize(destination), size);
    std::vector<std::byte> values(count * size);
    if (count != 0) reader()->gather(kStart + (offset / size * size), {{count, size}}, values);
    std::copy_n(values.begin() + (offset % size), destination.size(), destination.begin());
    return std::nullopt;
  }

  Recipe recipe_;
  Axes layout_;
  bool is_concurrent_ = true;
  std::int64_t operations_ = 1;
};

Shape c_order(std::size_t rank) {
  Shape order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

}  // namespace

Block Region::in(const TensorView& view) const {
  Block block{view.address(), {}, 0, count};
  const Axes& axes = view.axes();
  for (std::size_t axis = 0; axis < start.size(); ++axis)
    block.address = block.address + (start[axis] * axes[axis].byte_stride);
  for (const Sweep& sweep : sweeps)
    block.axes.push_back({sweep.length, sweep.step * axes[sweep.axis].byte_stride});
  return block;
}

TensorView computed(Recipe recipe) {
  if (recipe.order.empty()) recipe.order = c_order(recipe.shape.size());
  return std::make_shared<RecipeMemory>(std::move(recipe))->view();
}

void follow_inputs(Recipe& recipe) {
  std::int64_t smallest = kBlockElements;
  std::int64_t largest = kBlockElements;
  for (const TensorView& input : recipe.inputs) {
    const std::span axes = std::span(input.axes()).first(recipe.shape.size());
    if (std::ranges::any_of(axes, [](const Axis& axis) { return axis.length > 1 && axis.byte_stride == 0; }))
      continue;
    if (recipe.order.empty()) {
      recipe.order = c_order(axes.size());
      std::ranges::stable_sort(recipe.order, std::greater{},
                               [&](std::int64_t i) { return std::abs(axes[i].byte_stride); });
    }
    if (const ComputedMemory* const memory = computed_memory(input)) {
      smallest = std::min(smallest, memory->block_elements());
      largest = std::max(largest, memory->block_elements());
    }
  }
  recipe.block_elements = largest > kBlockElements ? largest : smallest;
}

}  // namespace tensorloupe::compute
