#include "core/base/copy_all.h"
#include "core/compute/lanes.h"
#include "core/compute/matrix_kernel.h"
#include "core/compute/operations.h"
#include "core/scan/engine/lines.h"
#include "core/scan/kernels/math_kernels.h"

namespace tensorloupe::compute {
namespace {

constexpr std::int64_t kLongestRow = 1 << 20;

// Reads each row once, and takes each power once.
class SoftmaxOfRows final : public MatrixKernel {
 public:
  explicit SoftmaxOfRows(const TensorView& rows)
      : MatrixKernel(sizeof(double)), rows_(rows), length_(rows.axes()[1].length), reader_(reader_of(rows)) {}

  void compute_box(Span rows, Span columns, std::byte* values) override {
    auto* out = reinterpret_cast<double*>(values);
    if (columns.count == length_) return compute_rows(rows, out);
    row_.resize(length_);
    for (std::int64_t row = rows.first; row < rows.end(); ++row, out += columns.count) {
      if (row != held_) compute_rows({row, 1}, row_.data());
      held_ = row;
      std::copy_n(&row_[columns.first], columns.count, out);
    }
  }

 private:
  void compute_rows(Span rows, double* out) {
    reader_.each_chunk(reader_.read(box_of(rows_, rows, {0, length_})), [&](auto chunk, std::int64_t offset) {
      if constexpr (std::is_same_v<decltype(chunk), std::span<const float>>) {
        kernels::widen_float32(chunk.data(), std::span(out + offset, chunk.size()));
      } else {
        copy_all(as_lane(chunk, scratch_), out + offset);
      }
    });
    for (std::int64_t row = 0; row < rows.count; ++row)
      kernels::softmax(std::span(out + (row * length_), length_));
  }

  const TensorView& rows_;
  std::int64_t length_;
  BlockReader reader_;
  std::vector<double> scratch_;
  std::vector<double> row_;
  std::int64_t held_ = -1;
};

TensorView softmax_of_rows(const TensorView& view) {
  const std::int64_t length = view.axes().back().length;
  const TensorView rows = reshape(view, {-1, length});
  const auto steps = [length](const Inputs& inputs, double count) {
    count = std::max(count, static_cast<double>(length));
    return (3 * count) + steps_to_read(inputs.front(), count);
  };
  Recipe recipe{{rows},
                &dtype_named("float64"),
                rows.shape(),
                [](const Inputs& inputs) { return std::make_unique<SoftmaxOfRows>(inputs.front()); },
                steps};
  follow_inputs(recipe);
  recipe.order.clear();
  recipe.block_elements = std::max(recipe.block_elements, length);
  return reshape(computed(std::move(recipe)), view.shape());
}

}  // namespace

TensorView softmax(const TensorView& view, std::int64_t axis) {
  axis = checked_axis(axis, view.shape());
  require_order({view}, "softmax");
  TensorView real = view.dtype().kind == NumberKind::Real ? view : astype(view, dtype_named("float64"));
  if (view.element_count() == 0) return astype(real, dtype_named("float64"));
  if (axis == view.rank() - 1 && real.axes().back().length <= kLongestRow && is_last_axis_fastest(real))
    return softmax_of_rows(real);
  const auto of_lines = [&](Reduction operation, const TensorView& input) {
    const TensorView result = reduce(operation, input, axis);
    Axes axes = result.axes();
    axes.insert(axes.begin() + axis, {1, 0});
    return result.with(result.address(), axes);
  };
  const TensorView powers = apply(Unary::Exp, apply(Binary::Subtract, real, of_lines(Reduction::Max, real)));
  return apply(Binary::Divide, powers, of_lines(Reduction::Sum, powers));
}

}  // namespace tensorloupe::compute
