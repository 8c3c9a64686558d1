#include "core/scan/sparse/sparse_layouts.h"

#include <fmt/core.h>

#include "core/base/large_vector.h"
#include "core/dtype/encode.h"
#include "core/scan/engine/job.h"
#include "core/tensor/slice.h"

namespace tensorloupe {
namespace {

Error broken_sparse(const std::string& cause) {
  return {ErrorKind::Unsupported, "the sparse tensor is broken: " + cause,
          "if it is still being built, stop after that; its arrays can be printed one by one"};
}

void require_fit(bool holds) {
  if (!holds) throw broken_sparse("the shapes of its indices and its values do not fit its own");
}

template <class Visit>
void each_integer(const TensorView& view, const Visit& visit) {
  each_chunk_of(view, [&]<class T>(std::span<const T> values, std::int64_t entry) {
    if constexpr (!std::is_same_v<T, Complex>) {
      for (const T value : values) visit(entry++, static_cast<std::int64_t>(value));
    }
  });
}

std::vector<std::int64_t> integers_in(const TensorView& view) {
  auto integers = large_vector<std::int64_t>(view.element_count());
  each_integer(view, [&](std::int64_t entry, std::int64_t integer) { integers[entry] = integer; });
  return integers;
}

// In the dtype, as the libraries add.
void add_to(std::byte* sum, const std::byte* more, const Dtype& dtype) {
  if (dtype.kind == NumberKind::Bool || !dtype.is_integer()) {
    const Complex total = to_complex(dtype.decode(sum)) + to_complex(dtype.decode(more));
    encode(dtype, dtype.kind == NumberKind::Complex ? Scalar(total) : Scalar(total.real()), sum);
    return;
  }
  unsigned carry = 0;
  for (std::int64_t i = 0; i < dtype.byte_size; ++i, carry >>= 8) {
    const std::int64_t at = std::endian::native == std::endian::little ? i : dtype.byte_size - 1 - i;
    carry += std::to_integer<unsigned>(sum[at]) + std::to_integer<unsigned>(more[at]);
    sum[at] = static_cast<std::byte>(carry);
  }
}

// For an entry that is only room.
constexpr std::int64_t kUnused = -1;

// Where each element of `values` belongs.
class Placement {
 public:
  // `inner` has the lengths, and the strides in the tensor, of the axes that one entry covers. `indices` has
  // that of each entry's first element.
  Placement(Shape shape, const Axes& inner, std::vector<std::int64_t> indices)
      : shape_(std::move(shape)), indices_(std::move(indices)) {
    for (const Axis& axis : inner) {
      std::vector<std::int64_t> offsets;
      for (const std::int64_t outer : offsets_) {
        for (std::int64_t i = 0; i < axis.length; ++i) offsets.push_back(outer + (i * axis.byte_stride));
      }
      offsets_ = std::move(offsets);
    }
  }

  SparseEntries finish(const TensorView& values, Duplicates duplicates) && {
    const std::int64_t size = values.dtype().byte_size;
    SparseEntries entries{of_elements(), bytes_in_c_order(values)};
    std::vector<std::int64_t>& all = entries.indices;
    if (std::ranges::adjacent_find(all, std::greater_equal()) == all.end() &&
        (all.empty() || all[0] != kUnused))
      return entries;
    const std::vector<std::int64_t> places = sort_entries(entries, size);
    std::int64_t kept = 0;
    for (std::int64_t i = std::ranges::upper_bound(all, kUnused) - all.begin(); i < std::ssize(all); ++i) {
      const std::byte* const value = &entries.values[i * size];
      if (kept == 0 || all[kept - 1] != all[i]) {
        if (kept != i) std::copy_n(value, size, &entries.values[kept * size]);
        all[kept++] = all[i];
      } else if (duplicates == Duplicates::Added) {
        add_to(&entries.values[(kept - 1) * size], value, values.dtype());
      } else {
        throw broken_sparse(fmt::format("entry {} is the second at {}",
                                        (places.empty() ? i : places[i]) / std::ssize(offsets_),
                                        list_text(unravel(all[i], shape_))));
      }
    }
    all.resize(kept);
    entries.values.resize(kept * size);
    return entries;
  }

 private:
  std::vector<std::int64_t> of_elements() {
    if (offsets_.size() == 1) return std::move(indices_);
    auto all = with_room<std::int64_t>(indices_.size() * offsets_.size());

    for (const std::int64_t index : indices_) {
      for (const std::int64_t offset : offsets_) all.push_back(index == kUnused ? kUnused : index + offset);
    }
    return all;
  }

  Shape shape_;
  std::vector<std::int64_t> indices_;
  std::vector<std::int64_t> offsets_{0};
};

std::int64_t checked_coordinate(std::int64_t entry, std::int64_t axis, std::int64_t index,
                                std::int64_t length) {
  if (index >= 0 && index < length) return index;
  throw broken_sparse(
      fmt::format("entry {} has the index {} on axis {}, which has {}", entry, index, axis, length));
}

// The values come last among the parts.
TensorView sparse_view(const Shape& shape, SparseMemory::Parts parts, SparseMemory::Loader load) {
  const Dtype& dtype = parts.back().dtype();
  require_numbers(parts.back());
  for (const TensorView& part : parts) {
    if (part.element_count() > kMostSparseEntries)
      throw Error(ErrorKind::Limit, fmt::format("it stores over {} elements", kMostSparseEntries),
                  "print its arrays one by one");
    require_fit(&part == &parts.back() ||
                (part.dtype().is_integer() && part.dtype().kind != NumberKind::Bool));
  }
  const std::array<std::byte, 16> zero{};
  if (dtype.block != nullptr || dtype.bits != 0 || to_double(dtype.decode(zero.data())) != 0)
    throw Error(ErrorKind::Unsupported, fmt::format("a sparse tensor of {} is not known", dtype.name),
                "print its values");
  return decoded_view(std::make_shared<SparseMemory>(dtype.byte_size, std::move(parts), std::move(load)),
                      dtype, shape);
}

Shape part_of_shape(const Shape& shape, std::size_t from, std::size_t to) {
  return {shape.begin() + from, shape.begin() + to};
}

// The batch's axes, then the rows and the columns in blocks.
struct Compression {
  std::int64_t batch_rank;
  std::array<std::int64_t, 2> block{1, 1};
  std::size_t major;  // 0 by rows, and 1 by columns.
  bool has_blocks;
  bool has_counts;
  Duplicates duplicates;
  Shape shape;

  std::int64_t length(std::size_t side) const { return shape[batch_rank + side] / block.at(side); }

  SparseEntries operator()(const SparseMemory::Parts& parts) const {
    const Axes axes = packed_axes(shape, 1, Order::C);
    const std::span<const Axis> matrix = std::span(axes).subspan(batch_rank);
    Axes inner(matrix.begin() + (has_blocks ? 0 : 2), matrix.end());
    for (std::size_t side = 0; has_blocks && side < 2; ++side) inner[side].length = block.at(side);
    if (parts.back().element_count() == 0) inner.assign(1, {});

    const std::vector<std::int64_t> starts = integers_in(parts[0]);
    std::vector<std::int64_t> indices = integers_in(parts[1]);
    std::int64_t placed = 0;
    const std::vector<std::int64_t> counts = has_counts ? integers_in(parts[2]) : std::vector<std::int64_t>();
    const std::int64_t room = parts[1].axes().back().length;
    const std::int64_t lines = length(major);
    const std::size_t minor = 1 - major;
    const std::int64_t places = length(minor);
    const std::int64_t step = block.at(minor) * matrix[minor].byte_stride;
    for (std::int64_t batch = 0; batch < std::ssize(starts) / (lines + 1); ++batch) {
      for (std::int64_t line = 0, taken = 0; line < lines; ++line) {
        const std::int64_t start = starts[(batch * (lines + 1)) + line];
        const std::int64_t end =
            has_counts ? checked_add(start, counts[line]) : starts[(batch * (lines + 1)) + line + 1];
        if (start < taken || end < start || end > room) {
          throw broken_sparse(fmt::format("{} {} has the entries {} to {}, of {}",
                                          major == 0 ? "row" : "column", line, start, end, room));
        }
        const std::int64_t origin = (batch * matrix[0].length * matrix[0].byte_stride) +
                                    (line * block.at(major) * matrix[major].byte_stride);
        if (line % 4096 == 0) poll_cancellation();
        while (placed < (batch * room) + start) indices[placed++] = kUnused;
        for (; placed < (batch * room) + end; ++placed) {
          indices[placed] =
              origin + (step * checked_coordinate(placed, batch_rank + static_cast<std::int64_t>(minor),
                                                  indices[placed], places));
        }
        taken = end;
      }
    }
    std::fill(indices.begin() + placed, indices.end(), kUnused);
    return Placement(shape, inner, std::move(indices)).finish(parts.back(), duplicates);
  }
};

void require_lengths(const Shape& shape) {
  require_fit(std::ssize(shape) <= kMaxRank &&
              std::ranges::all_of(shape, [](std::int64_t length) { return length >= 0; }));
}

}  // namespace

TensorView coordinate_tensor(const Shape& shape, const std::vector<TensorView>& coordinates,
                             const TensorView& values, Duplicates duplicates) {
  require_lengths(shape);
  const Shape stored = values.shape();
  const std::size_t sparse_rank = coordinates.size();
  require_fit(!stored.empty() && sparse_rank <= shape.size() &&
              part_of_shape(stored, 1, stored.size()) == part_of_shape(shape, sparse_rank, shape.size()));
  for (const TensorView& along : coordinates) require_fit(along.shape() == Shape{stored.front()});
  SparseMemory::Parts all = coordinates;
  all.push_back(values);
  return sparse_view(shape, std::move(all), [=](const SparseMemory::Parts& parts) {
    if (parts.back().element_count() == 0) return SparseEntries{};
    const Axes axes = packed_axes(shape, 1, Order::C);
    auto indices = large_vector<std::int64_t>(stored.front());
    for (std::int64_t axis = 0; axis + 1 < std::ssize(parts); ++axis) {
      each_integer(parts[axis], [&](std::int64_t entry, std::int64_t index) {
        indices[entry] += checked_coordinate(entry, axis, index, shape[axis]) * axes[axis].byte_stride;
      });
    }
    return Placement(shape, {axes.begin() + std::ssize(parts) - 1, axes.end()}, std::move(indices))
        .finish(parts.back(), duplicates);
  });
}

std::vector<TensorView> coordinates_in(const TensorView& matrix) {
  require_fit(matrix.rank() == 2 && matrix.axes()[0].length <= kMaxRank);
  auto rows = with_room<TensorView>(matrix.axes()[0].length);

  for (std::int64_t axis = 0; axis < matrix.axes()[0].length; ++axis)
    rows.push_back(apply_indices(matrix, {axis}));
  return rows;
}

TensorView diagonal_tensor(const Shape& shape, const TensorView& offsets, const TensorView& values) {
  require_lengths(shape);
  require_fit(shape.size() == 2 && values.rank() == 2 && offsets.shape() == Shape{values.axes()[0].length});
  return sparse_view(shape, {offsets, values}, [=](const SparseMemory::Parts& parts) {
    const std::int64_t width = parts[1].axes()[1].length;
    std::vector<std::int64_t> indices(parts[1].element_count(), kUnused);
    std::int64_t first = 0;
    for (const std::int64_t offset : integers_in(parts[0])) {
      const bool is_inside = offset > -shape[0] && offset < shape[1];
      for (std::int64_t column = std::max<std::int64_t>(offset, 0);
           is_inside && column < std::min(width, shape[1]) && column - offset < shape[0]; ++column)
        indices[first + column] = ((column - offset) * shape[1]) + column;
      first += width;
    }
    return Placement(shape, {}, std::move(indices)).finish(parts[1], Duplicates::Broken);
  });
}

TensorView compressed_tensor(const CompressedLayout& layout) {
  const Shape& shape = layout.shape;
  require_lengths(shape);
  const std::int64_t batch_rank = layout.starts.rank() - 1;
  const std::int64_t block_rank = layout.has_blocks ? 2 : 0;
  require_fit(batch_rank >= 0 && std::ssize(shape) >= batch_rank + 2 &&
              layout.indices.rank() == batch_rank + 1 &&
              layout.values.rank() == std::ssize(shape) - 1 + block_rank);
  Compression compression{
      batch_rank,        {1, 1}, layout.is_by_columns ? 1U : 0U, layout.has_blocks, layout.counts.has_value(),
      layout.duplicates, shape};
  Shape wanted = part_of_shape(shape, 0, batch_rank);
  wanted.push_back(layout.indices.axes().back().length);
  require_fit(layout.indices.shape() == wanted);
  for (std::int64_t side = 0; side < block_rank; ++side) {
    const std::int64_t block = compression.block.at(side) =
        layout.values.axes()[batch_rank + 1 + side].length;
    require_fit(block > 0 && shape[batch_rank + side] % block == 0);
    wanted.push_back(block);
  }
  wanted.insert(wanted.end(), shape.begin() + batch_rank + 2, shape.end());
  require_fit(layout.values.shape() == wanted);
  wanted.resize(batch_rank + 1);
  wanted.back() = compression.length(compression.major);
  require_fit(!layout.counts || (batch_rank == 0 && layout.counts->shape() == wanted));
  wanted.back() = checked_add(wanted.back(), 1);
  require_fit(layout.starts.shape() == wanted);

  SparseMemory::Parts parts{layout.starts, layout.indices};
  if (layout.counts) parts.push_back(*layout.counts);
  parts.push_back(layout.values);
  return sparse_view(shape, std::move(parts), compression);
}

}  // namespace tensorloupe
