#include "core/compute/factor_pages.h"

#include <fmt/core.h>

namespace tensorloupe::compute {

FactorPages::FactorPages(const ScaledCodes& scaled, bool is_read_once)
    : scaled_(scaled),
      height_(scaled.scales.axes()[0].length),
      width_(scaled.scales.axes()[1].length),
      page_rows_(divide_up(BlockReader::kChunkElements, width_)) {
  // Where groups run down the columns, the matrix is stored transposed, and is often read across all pages.
  constexpr std::int64_t kMostKept = 1 << 22;
  const bool is_revisited = !is_read_once && scaled.columns.size == 1 && scaled.rows.size > 1;
  pages_.resize(is_revisited ? std::min(page_count(), divide_up(kMostKept, page_rows_ * width_)) : 1);
}

kernels::Factors FactorPages::from(std::int64_t row) {
  const std::int64_t number = row / page_rows_;
  Page& page = pages_[number % pages_.size()];
  if (page.number != number) load(page, number);
  const auto start = [&](const std::vector<float>& values) {
    return values.empty() ? nullptr : &values[row % page_rows_ * width_];
  };
  return {start(page.values[0]), start(page.values[1]), start(page.values[2]), 1};
}

void FactorPages::load(Page& page, std::int64_t number) {
  page.number = -1;
  const Span rows = rows_of(number);
  const auto read = [&](std::size_t which, const TensorView& view, float shift, float factor) {
    std::optional<BlockReader>& kept = readers_.at(which);
    BlockReader& reader = kept ? *kept : kept.emplace(reader_of(view));
    std::vector<float>& values = page.values.at(which);
    values.resize(rows.count * width_);
    const float zero = 0 - shift;
    const auto add = [&]<class T>(std::span<const T> chunk, std::int64_t offset) {
      const std::span part(&values[offset], chunk.size());
      const float* floats = part.data();
      if constexpr (std::is_same_v<T, float>) {
        floats = chunk.data();
      } else {
        std::ranges::transform(chunk, part.begin(),
                               [](T value) { return static_cast<float>(std::real(value)); });
      }
      kernels::rescale(floats, {&factor, &zero, nullptr, BlockReader::kChunkElements}, 0, part);
    };
    reader.each_chunk(reader.read(box_of(view, rows, {0, width_})), add);
  };
  read(0, scaled_.scales, 0, scaled_.of_scales);
  if (scaled_.zeros) {
    read(1, *scaled_.zeros, scaled_.to_zeros, 1);
  } else if (scaled_.to_zeros != 0) {
    page.values[1].resize(rows.count * width_, scaled_.to_zeros);
  }
  if (scaled_.offsets) read(2, *scaled_.offsets, 0, 1);
  page.number = number;
}

GroupFinder::GroupFinder(const Sharing& sharing, std::int64_t group_count)
    : size_(sharing.size), period_(sharing.period), per_period_(divide_up(period_, size_)) {
  if (!sharing.table) return;
  table_.reserve(period_);
  each_chunk_of(*sharing.table, [&](auto chunk, std::int64_t) {
    for (const auto group : chunk) table_.push_back(static_cast<std::int64_t>(std::real(group)));
  });
  const auto [least, most] = std::ranges::minmax(table_);
  if (least == -1 && most == -1) {
    table_.clear();  // A table that was never filled in.
  } else if (least < 0 || most >= group_count) {
    throw Error(ErrorKind::BadFile,
                fmt::format("its g_idx names group {}, and it has scales for {}", least < 0 ? least : most,
                            group_count),
                "--raw gives what is stored");
  }
}

std::vector<Span> GroupFinder::members_of(std::int64_t group) const {
  const std::int64_t first = group % per_period_ * size_;
  if (is_ordered()) return {{(group / per_period_ * period_) + first, std::min(size_, period_ - first)}};
  std::vector<Span> spans;
  for (std::int64_t index = 0; index < period_; ++index) {
    if (table_[index] != group) continue;
    if (spans.empty() || spans.back().end() != index) spans.push_back({index, 0});
    ++spans.back().count;
  }
  return spans;
}

}  // namespace tensorloupe::compute
