// An element of a product is a NaN if its row and its column have values that are not finite, and one of
// those meets no stored value. So each sum counts those that it has met.
#include <fmt/core.h>

#include <mutex>

#include "core/compute/matrix_kernel.h"
#include "core/compute/sparse_results.h"
#include "core/scan/sparse/condensed.h"
#include "core/scan/sparse/sparse_layouts.h"
#include "core/tensor/layout.h"

namespace tensorloupe::compute {
namespace {

template <class T>
std::int64_t badness(T value) {
  if constexpr (std::is_same_v<T, Int128>) {
    return 0;
  } else {
    return is_finite(value) ? 0 : 1;
  }
}

template <class T>
T not_a_number() {
  if constexpr (std::is_same_v<T, Int128>) {
    return 0;
  } else {
    return T(std::nan("")) * T(1);
  }
}

// A matrix's entries, row by row.
template <class T>
struct StoredRows {
  explicit StoredRows(const TensorView& matrix)
      : width(matrix.axes()[1].length),
        stored(StoredElements::of_suited(matrix)),
        indices(stored.entries().indices),
        values(all_in_lane<T>(stored.values())) {
    const std::int64_t height = matrix.axes()[0].length;
    if (height > 16 * std::ssize(indices)) return;
    starts.resize(height + 1);
    for (std::int64_t row = 0, at = 0; row < height; starts[++row] = at) {
      while (at < std::ssize(indices) && indices[at] < (row + 1) * width) ++at;
    }
  }

  // The positions of that row's entries.
  auto of(std::int64_t row) const { return std::views::iota(start_of(row), start_of(row + 1)); }

  std::int64_t start_of(std::int64_t row) const {
    return starts.empty() ? std::ranges::lower_bound(indices, row * width) - indices.begin() : starts[row];
  }

  std::int64_t width;
  StoredElements stored;
  std::span<const std::int64_t> indices;
  std::vector<T> values;
  Shape starts;  // Empty if most rows are.
};

// How many values that are not finite each column has, of those that have any.
template <class T, class ColumnOf>
std::map<std::int64_t, std::int64_t> bad_columns(const std::vector<T>& values, const ColumnOf& column_of) {
  std::map<std::int64_t, std::int64_t> counts;
  for (std::int64_t i = 0; i < std::ssize(values); ++i) {
    if (badness(values[i]) != 0) ++counts[column_of(i)];
  }
  return counts;
}

// What the threads share. The first to need it reads it.
template <class T>
struct SparseAndDense {
  SparseAndDense(const TensorView& sparse, const TensorView& dense)
      : left(sparse),
        width(dense.axes()[1].length),
        right(all_in_lane<T>(dense)),
        bad(bad_columns(right, [&](std::int64_t i) { return i % width; })) {}

  StoredRows<T> left;
  std::int64_t width;
  std::vector<T> right;
  std::map<std::int64_t, std::int64_t> bad;
};

template <class T>
class SparseTimesDense final : public MatrixKernel {
 public:
  SparseTimesDense(const SparseAndDense<T>& factors, const Dtype& dtype)
      : MatrixKernel(dtype.byte_size), factors_(factors), dtype_(dtype) {}

  void compute_box(Span rows, Span columns, std::byte* values) override {
    const StoredRows<T>& left = factors_.left;
    const auto right_of = [&](std::int64_t row, std::int64_t at) {
      return &factors_.right[(left.indices[at] - (row * left.width)) * factors_.width];
    };
    sums_.assign(rows.count * columns.count, T{});
    T* sums = sums_.data();
    for (std::int64_t row = rows.first; row < rows.end(); ++row, sums += columns.count) {
      for (const std::int64_t at : left.of(row)) {
        const T* const right = right_of(row, at) + columns.first;
        for (std::int64_t i = 0; i < columns.count; ++i) add_product_to(sums[i], left.values[at], right[i]);
      }
      for (auto bad = factors_.bad.lower_bound(columns.first);
           bad != factors_.bad.end() && bad->first < columns.end(); ++bad) {
        std::int64_t met = 0;
        for (const std::int64_t at : left.of(row)) met += badness(right_of(row, at)[bad->first]);
        if (met < bad->second) sums[bad->first - columns.first] = not_a_number<T>();
      }
    }
    store<T>(sums_, dtype_, values);
  }

 private:
  const SparseAndDense<T>& factors_;
  const Dtype& dtype_;
  std::vector<T> sums_;
};

template <class T>
TensorView sparse_times_dense(const TensorView& sparse, const TensorView& dense, const Dtype& dtype) {
  struct Shared {
    std::mutex mutex;
    std::optional<SparseAndDense<T>> factors;
  };
  const auto kernel = [shared = std::make_shared<Shared>(), &dtype](const Inputs& inputs) {
    const std::scoped_lock lock(shared->mutex);
    return std::make_unique<SparseTimesDense<T>>(
        shared->factors ? *shared->factors : shared->factors.emplace(inputs[0], inputs[1]), dtype);
  };
  const auto steps = [](const Inputs& inputs, double count) {
    const double entries = static_cast<double>(sparse_memory(inputs[0])->stored_bytes()) / 8;
    return count * (1 + (entries / static_cast<double>(inputs[0].axes()[0].length)));
  };
  return computed(
      {{sparse, dense}, &dtype, {sparse.axes()[0].length, dense.axes()[1].length}, kernel, steps});
}

template <class T>
class SparseTimesSparse {
 public:
  SparseTimesSparse(const TensorView& left, const TensorView& right, const Dtype& dtype)
      : dtype_(dtype),
        left_(left),
        right_(right),
        bad_(bad_columns(right_.values, [&](std::int64_t i) { return right_.indices[i] % right_.width; })) {
    const std::int64_t height = left.axes()[0].length;
    std::int64_t products = 0;
    firsts_ = with_room<std::int64_t>(left_.indices.size());
    for (const std::int64_t index : left_.indices) {
      const std::int64_t inner = index % left_.width;
      products += right_.start_of(inner + 1) - firsts_.emplace_back(right_.start_of(inner));
    }
    require_room(bad_.empty() ? 0 : height);
    indices_ = with_room<std::int64_t>(std::min(products, kMostSparseEntries / 4));
    values_ = with_room<std::byte>(indices_.capacity() * dtype.byte_size);
    for (std::int64_t row = 0; row < height; ++row) {
      const std::int64_t next = left_.start_of(row);
      if (bad_.empty() && next == std::ssize(left_.indices)) break;
      if (bad_.empty()) row = left_.indices[next] / left_.width;
      add_row(row);
      if (std::ssize(sums_) > BlockReader::kChunkElements) store_sums();
    }
  }

  SparseEntries finish() && {
    store_sums();
    return {std::move(indices_), std::move(values_)};
  }

 private:
  struct Term {
    std::int64_t column;
    std::int64_t left;  // The positions of its factors; -1 if it only marks a column.
    std::int64_t right;
  };

  void store_sums() {
    const std::vector<std::byte> more = stored_as(sums_, dtype_);
    values_.insert(values_.end(), more.begin(), more.end());
    sums_.clear();
  }

  void require_room(std::int64_t more) const {
    if (more > kMostSparseEntries - std::ssize(indices_))
      throw Error(ErrorKind::Limit, fmt::format("the product has over {} entries", kMostSparseEntries),
                  "slice a factor");
  }

  void add_row(std::int64_t row) {
    terms_.clear();
    std::int64_t bad_in_row = 0;
    for (const std::int64_t at : left_.of(row)) {
      const std::int64_t inner = left_.indices[at] - (row * left_.width);
      // The right factor's rows are met in no order, so those of later entries are fetched ahead.
      if (at + 8 < std::ssize(firsts_)) {
        __builtin_prefetch(right_.indices.data() + firsts_[at + 8]);
        __builtin_prefetch(right_.values.data() + firsts_[at + 8]);
      }
      bad_in_row += badness(left_.values[at]);
      const std::int64_t end = (inner + 1) * right_.width;
      for (std::int64_t other = firsts_[at];
           other < std::ssize(right_.indices) && right_.indices[other] < end; ++other)
        terms_.push_back({right_.indices[other] - (inner * right_.width), at, other});
    }
    require_room(bad_in_row != 0 ? right_.width : 0);
    for (std::int64_t column = 0; bad_in_row != 0 && column < right_.width; ++column)
      terms_.push_back({column, -1});
    for (const auto& bad : bad_) terms_.push_back({bad.first, -1});
    if (row % 256 == 0 || terms_.size() > 256) poll_cancellation();
    std::ranges::sort(terms_, {}, [](const Term& term) { return std::pair(term.column, term.left); });
    for (auto term = terms_.begin(); term != terms_.end();) {
      const std::int64_t column = term->column;
      const auto bad = bad_.find(column);
      std::int64_t unmet = bad_in_row + (bad == bad_.end() ? 0 : bad->second);
      T sum{};
      for (; term != terms_.end() && term->column == column; ++term) {
        if (term->left < 0) continue;
        add_product_to(sum, left_.values[term->left], right_.values[term->right]);
        unmet -= badness(left_.values[term->left]) + badness(right_.values[term->right]);
      }
      require_room(1);
      indices_.push_back((row * right_.width) + column);
      sums_.push_back(unmet == 0 ? sum : not_a_number<T>());
    }
  }

  const Dtype& dtype_;
  StoredRows<T> left_;
  StoredRows<T> right_;
  std::map<std::int64_t, std::int64_t> bad_;
  Shape firsts_;  // For each entry on the left, where the row starts that it meets.
  std::vector<Term> terms_;
  std::vector<std::int64_t> indices_;
  std::vector<std::byte> values_;
  std::vector<T> sums_;  // Those that are not among the values yet.
};

}  // namespace

std::optional<TensorView> sparse_product(const TensorView& left, const TensorView& right, const Dtype& dtype,
                                         Lane lane) {
  if (left.rank() != 2 || right.rank() != 2) return std::nullopt;
  const auto with_dense = [&](const TensorView& sparse, const TensorView& dense) {
    return in_lane(lane, [&]<class T>(T) { return sparse_times_dense<T>(sparse, dense, dtype); });
  };
  if (StoredElements::suits(left) && StoredElements::suits(right) &&
      (is_large_and_sparse(left) || is_large_and_sparse(right))) {
    const auto load = [=, &dtype](const SparseMemory::Parts& opened) {
      return in_lane(lane,
                     [&]<class T>(T) { return SparseTimesSparse<T>(opened[0], opened[1], dtype).finish(); });
    };
    return decoded_view(std::make_shared<SparseMemory>(dtype.byte_size, Inputs{left, right}, load), dtype,
                        {left.axes()[0].length, right.axes()[1].length});
  }
  if (is_large_and_sparse(left) && right.element_count() <= kMostRemembered) return with_dense(left, right);
  if (is_large_and_sparse(right) && left.element_count() <= kMostRemembered)
    return transpose_of(with_dense(transpose_of(right), transpose_of(left)));
  return std::nullopt;
}

}  // namespace tensorloupe::compute
