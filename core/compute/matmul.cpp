#include <fmt/core.h>

#include <Eigen/Core>
#include <bit>

#include "core/base/cancellation.h"
#include "core/compute/lanes.h"
#include "core/compute/operations.h"
#include "core/compute/sparse_results.h"
#include "core/scan/kernels/math_kernels.h"
#include "core/tensor/layout.h"

namespace tensorloupe::compute {
namespace {

// Each factor is fetched in panels of up to this many lines.
constexpr std::int64_t kPanelRows = 512;
constexpr std::int64_t kPanelColumns = 1024;

constexpr std::int64_t kParts = 16;
constexpr std::int64_t kLeastPartDepth = 4096;

template <class T>
using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// A part of a factor, as a matrix in C order.
template <class T>
class Panel {
 public:
  Panel(const TensorView& factor, bool has_rows)
      : factor_(factor), has_rows_(has_rows), reader_(reader_of(factor)) {}

  // `lines` has the first elements of its rows, or of its columns.
  void fetch(Block lines, std::int64_t first, std::int64_t depth) {
    const std::int64_t stride = factor_.axes().back().byte_stride;
    count_ = lines.element_count;
    depth_ = depth;
    lines.address = lines.address + (first * stride);
    lines.axes.insert(has_rows_ ? lines.axes.end() : lines.axes.begin(), {depth, stride});
    lines.element_count *= depth;
    data_ = as_lane(reader_.decode(reader_.read(lines).data(), lines.element_count), values_).data();
  }

  std::int64_t count() const { return count_; }
  std::int64_t depth() const { return depth_; }
  const T* data() const { return data_; }

 private:
  const TensorView& factor_;
  bool has_rows_;
  BlockReader reader_;
  std::int64_t count_ = 0;
  std::int64_t depth_ = 0;
  const T* data_ = nullptr;
  std::vector<T> values_;
};

// Our kernel is as wide as the CPU allows, where Eigen is built for the oldest. But it wastes a vector's
// place.
bool suits_kernel(std::int64_t rows, std::int64_t columns) { return rows >= 3 && columns >= 4; }

template <class T>
void add_product(const Panel<T>& rows, const Panel<T>& columns, T* sums, std::int64_t row_stride) {
  if constexpr (std::is_same_v<T, double>) {
    if (rows.depth() <= kernels::kMostProductDepth && suits_kernel(rows.count(), columns.count()))
      return kernels::add_product(
          {rows.data(), columns.data(), sums, rows.count(), rows.depth(), columns.count(), row_stride});
  }
  if (rows.count() == 1 && columns.count() == 1) {
    using Line = Eigen::Map<const Eigen::Matrix<T, Eigen::Dynamic, 1>>;
    *sums += Line(rows.data(), rows.depth()).cwiseProduct(Line(columns.data(), rows.depth())).sum();
    return;
  }
  using Factor = Eigen::Map<const Matrix<T>>;
  Eigen::Map<Matrix<T>, 0, Eigen::OuterStride<>> result(sums, rows.count(), columns.count(),
                                                        Eigen::OuterStride<>(row_stride));
  result.noalias() +=
      Factor(rows.data(), rows.count(), rows.depth()) * Factor(columns.data(), rows.depth(), columns.count());
}

// A library would not notice an overflow.
void add_product(const Panel<Int128>& rows, const Panel<Int128>& columns, Int128* sums,
                 std::int64_t row_stride) {
  for (std::int64_t row = 0; row < rows.count(); ++row) {
    poll_cancellation();
    for (std::int64_t i = 0; i < rows.depth(); ++i) {
      for (std::int64_t column = 0; column < columns.count(); ++column) {
        add_product_to(sums[(row * row_stride) + column], rows.data()[(row * rows.depth()) + i],
                       columns.data()[(i * columns.count()) + column]);
      }
    }
  }
}

// Both inputs have the result's axes, and then the one that is summed over.
template <class T>
class Product final : public Kernel {
 public:
  Product(const Inputs& inputs, const Dtype& dtype)
      : left_(inputs[0]), right_(inputs[1]), dtype_(dtype), rows_(left_, true), columns_(right_, false) {}

  void compute(const Region& region, std::byte* values) override {
    const auto sweeps_before = [&](std::size_t axis) {
      return std::ranges::count_if(region.sweeps,
                                   [&](const Region::Sweep& sweep) { return sweep.axis < axis; });
    };
    const std::ptrdiff_t first_row = sweeps_before(region.start.size() - 2);
    const std::ptrdiff_t first_column = sweeps_before(region.start.size() - 1);
    const Block left = region.in(left_);
    const Block right = region.in(right_);
    const TensorView lefts = left_.with(left.address, {left.axes.begin(), left.axes.begin() + first_row});
    const TensorView rights =
        right_.with(right.address, {right.axes.begin(), right.axes.begin() + first_row});
    sums_.assign(region.count, T{});
    for (std::int64_t i = 0; i < lefts.element_count(); ++i) {
      multiply(
          left_.with(address_of(lefts, i), {left.axes.begin() + first_row, left.axes.begin() + first_column}),
          right_.with(address_of(rights, i), {right.axes.begin() + first_column, right.axes.end()}),
          &sums_[i * (region.count / lefts.element_count())]);
    }
    store<T>(sums_, dtype_, values);
  }

 private:
  // The views have the first element of each row and of each column.
  void multiply(const TensorView& rows, const TensorView& columns, T* sums) {
    const Walk row_walk = Walk::in_c_order(rows, kPanelRows * rows.dtype().byte_size);
    const Walk column_walk = Walk::in_c_order(columns, kPanelColumns * columns.dtype().byte_size);
    const std::int64_t length = left_.axes().back().length;
    const std::int64_t width = columns.element_count();
    const std::int64_t depth =
        suits_kernel(rows.element_count(), width)
            ? kernels::kMostProductDepth
            : std::max<std::int64_t>(kBlockElements / (rows.element_count() + width), 1000);
    for (std::int64_t i = 0; i < row_walk.block_count(); ++i) {
      const Block some_rows = row_walk.block(i);
      for (std::int64_t first = 0; first < length; first += depth) {
        rows_.fetch(some_rows, first, std::min(depth, length - first));
        for (std::int64_t j = 0; j < column_walk.block_count(); ++j) {
          const Block some_columns = column_walk.block(j);
          columns_.fetch(some_columns, first, rows_.depth());
          add_product(rows_, columns_,
                      sums + (some_rows.first_position * width) + some_columns.first_position, width);
        }
      }
    }
  }

  const TensorView& left_;
  const TensorView& right_;
  const Dtype& dtype_;
  Panel<T> rows_;
  Panel<T> columns_;
  std::vector<T> sums_;
};

TensorView product_in_parts(const TensorView& left, const TensorView& right);

// Of two stacks of matrices that fit, and whose stacks broadcast to `shape`.
TensorView product_of(const TensorView& left, const TensorView& right, Shape shape) {
  const std::int64_t rows = left.axes().end()[-2].length;
  const std::int64_t depth = left.axes().back().length;
  const std::int64_t columns = right.axes().back().length;
  shape.insert(shape.end(), {rows, columns});
  const Dtype& dtype = are_all({left, right}, NumberKind::Bool) ? left.dtype() : result_dtype({left, right});
  if (left.element_count() == 0 || right.element_count() == 0) return filled(0.0, dtype, shape);

  const Lane lane =
      lane_for({left, right}, magnitude_bits(left.dtype()) + magnitude_bits(right.dtype()) +
                                  static_cast<int>(std::bit_width(static_cast<std::uint64_t>(depth))));
  if (const std::optional<TensorView> sparse = sparse_product(left, right, dtype, lane)) return *sparse;

  const bool is_small = std::max(rows, columns) <= kBlockElements && rows * columns <= kBlockElements;
  const bool is_deep = is_small && depth >= kLeastPartDepth;
  if (is_deep && shape.size() == 2 && !dtype.is_integer() && depth >= kParts * kLeastPartDepth)
    return product_in_parts(left, right);

  // Every block fetches the right factor anew, so it has many rows. The left one is fetched again only for a
  // stack.
  const std::int64_t block = is_deep ? rows * columns
                                     : std::clamp(std::min(columns, 256 * kBlockElements) * 256,
                                                  kBlockElements, 16 * kBlockElements);
  Shape full = shape;
  full.push_back(depth);
  Inputs inputs{remembered(left, right.rank() > 2 || columns > block ? kMostRemembered : 0),
                remembered(right)};
  Axes axes = inputs[0].axes();
  axes.insert(axes.end() - 1, {1, 0});
  inputs[0] = broadcast(inputs[0].with(inputs[0].address(), axes), full);
  axes = transpose_of(inputs[1]).axes();
  axes.insert(axes.end() - 2, {1, 0});
  inputs[1] = broadcast(inputs[1].with(inputs[1].address(), axes), full);

  const auto steps = [=](const Inputs& factors, double count) {
    const double products = count * static_cast<double>(depth);
    const auto each_row = static_cast<double>(std::min(columns, block));
    const auto each_column =
        static_cast<double>(std::clamp<std::int64_t>(block / columns, 1, std::min(rows, kPanelRows)));
    return products + steps_to_read(factors[0], products / each_row) +
           steps_to_read(factors[1], products / each_column);
  };
  return computed({inputs, &dtype, shape,
                   [lane, &dtype](const Inputs& factors) { return kernel_in<Product>(lane, factors, dtype); },
                   steps, block});
}

// A small result is one block, and so the work of one thread. A stack of partial products is that of all.
TensorView product_in_parts(const TensorView& left, const TensorView& right) {
  const std::int64_t depth = right.axes().front().length;
  const std::int64_t part = depth / kParts;
  const auto stacked = [&](const TensorView& factor, std::int64_t axis) {
    Axes axes = narrowed(factor, axis, 0, part).axes();
    axes.insert(axes.begin(), {kParts, part * axes[axis].byte_stride});
    return factor.with(factor.address(), axes);
  };
  TensorView sum =
      reduce(Reduction::Sum, remembered(product_of(stacked(left, 1), stacked(right, 0), {kParts})), 0);
  const std::int64_t rest = depth % kParts;
  if (rest == 0) return sum;
  return apply(Binary::Add, sum,
               product_of(narrowed(left, 1, depth - rest, rest), narrowed(right, 0, depth - rest, rest), {}));
}

}  // namespace

TensorView matmul(const TensorView& left, const TensorView& right) {
  require_numbers(left);
  require_numbers(right);
  const auto mismatch = [&](const std::string& way_out) {
    return Error(ErrorKind::Usage,
                 fmt::format("the shapes {} and {} have no matrix product", list_text(left.shape()),
                             list_text(right.shape())),
                 way_out);
  };
  if (left.rank() == 0 || right.rank() == 0) throw mismatch("multiply by a number with *");

  // A vector is a row on the left and a column on the right, and that axis is dropped again.
  const TensorView rows = with_rank(left, std::max<std::int64_t>(left.rank(), 2));
  const TensorView columns = right.rank() == 1 ? transpose_of(with_rank(right, 2)) : right;
  Shape left_stack = rows.shape();
  Shape right_stack = columns.shape();
  if (left_stack.back() != right_stack.end()[-2]) {
    throw mismatch(fmt::format("{} must equal {}{}", left_stack.back(), right_stack.end()[-2],
                               left_stack.back() == right_stack.back() ? ", so transpose the second" : ""));
  }
  left_stack.resize(left_stack.size() - 2);
  right_stack.resize(right_stack.size() - 2);
  const std::optional<Shape> stack = common_shape(left_stack, right_stack);
  if (!stack) throw mismatch("the axes before the last two must broadcast");

  const TensorView result = product_of(rows, columns, *stack);
  Axes axes = result.axes();
  if (left.rank() == 1) axes.erase(axes.end() - 2);
  if (right.rank() == 1) axes.pop_back();
  return result.with(result.address(), axes);
}

}  // namespace tensorloupe::compute
