#include "core/scan/statistics/ranking.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>

#include "core/scan/engine/lines.h"
#include "core/scan/sparse/condensed.h"
#include "core/tensor/layout.h"

namespace tensorloupe {
namespace {

// The best elements so far, in a heap with the worst of them on top.
template <class T>
class Leaders {
 public:
  explicit Leaders(const RankingRequest& request) : count_(request.count), is_top_(request.is_top) {}

  // An empty one that takes only what this would.
  Leaders challengers() const {
    Leaders fresh({count_, is_top_});
    fresh.bar_ = bar_;
    return fresh;
  }

  template <class Locate>
  void add(T value, const Locate& index) {
    if (has_nan(value)) {
      ++nan_;
    } else if (!bar_ || !is_beyond(bar_->value, value)) {
      offer({value, index()});
    }
  }

  // No element has an index below `lowest`. Most are turned away by one kernel.
  template <class Locate>
  void add_all(std::span<const T> values, std::int64_t lowest, bool is_backwards, const Locate& index_of) {
    constexpr std::int64_t kStretch = 128;
    if (!bar_) guess_bar(values);
    const std::int64_t count = std::ssize(values);
    const std::int64_t step = is_backwards && first_news(values, lowest) != values.size() ? kStretch : count;
    for (std::int64_t end = count; end > 0; end -= step) {
      for (std::int64_t at = std::max<std::int64_t>(end - step, 0);
           (at += first_news(values.subspan(at, end - at), lowest)) < end; ++at)
        add(values[at], [&] { return index_of(at); });
    }
  }

  void merge(const Leaders& other) {
    for (const Entry& entry : other.heap_) offer(entry);
    nan_ += other.nan_;
  }

  // In sorted data each element would lead for a moment, unless the better end comes first.
  bool is_beyond(T value, T other) const { return is_top_ ? value > other : value < other; }

  std::int64_t nan() const { return nan_; }

  std::vector<Element> in_order(const Dtype& dtype) {
    std::ranges::sort_heap(heap_, order());
    return mapped(heap_,
                  [&](const Entry& entry) { return Element{to_scalar(dtype, entry.value), entry.index}; });
  }

 private:
  struct Entry {
    T value;
    std::int64_t index;
  };

  auto order() const {
    return [this](const Entry& one, const Entry& other) {
      return one.value == other.value ? one.index < other.index : is_beyond(one.value, other.value);
    };
  }

  void offer(const Entry& entry) {
    if (bar_ && !order()(entry, *bar_)) return;
    if (std::ssize(heap_) == count_) {
      std::ranges::pop_heap(heap_, order());
      heap_.pop_back();
    }
    heap_.push_back(entry);
    std::ranges::push_heap(heap_, order());
    if (std::ssize(heap_) == count_) bar_ = heap_.front();
  }

  // The offset of the first that is a NaN or may beat the bar, or their count.
  std::size_t first_news(std::span<const T> values, std::int64_t lowest) const {
    if (!bar_) return 0;
    const T bar = bar_->value;
    const bool ties_lose = lowest > bar_->index;
    if constexpr (std::is_floating_point_v<T>) {
      const T worst = is_top_ ? -std::numeric_limits<T>::infinity() : std::numeric_limits<T>::infinity();
      if (!ties_lose && bar == worst) return 0;
      const T best = ties_lose ? bar : std::nextafter(bar, worst);
      return kernels::find_outside(values, {std::min(worst, best), std::max(worst, best), false});
    } else {
      const auto is_news = [&](T value) { return is_beyond(value, bar) || (!ties_lose && value == bar); };
      return std::ranges::find_if(values, is_news) - values.begin();
    }
  }

  // Each leader at first leads only for a moment. But of the best in each of many parts, enough reach this
  // bar.
  void guess_bar(std::span<const T> values) {
    if constexpr (std::is_floating_point_v<T>) {
      constexpr std::int64_t kParts = 64;
      if (std::ssize(values) < 8 * kParts || count_ > kParts / 2) return;
      std::array<T, kParts> bests{};
      const T sign = is_top_ ? 1 : -1;
      bests.fill(-std::numeric_limits<T>::infinity());
      for (std::size_t at = 0; at + kParts <= values.size(); at += kParts) {
        for (std::size_t i = 0; i < kParts; ++i) bests[i] = std::max(bests[i], sign * values[at + i]);
      }
      std::ranges::nth_element(bests, bests.begin() + count_ - 1, std::greater());
      bar_ = {sign * bests[count_ - 1], INT64_MAX};
    }
  }

  std::int64_t count_;
  bool is_top_;
  std::optional<Entry> bar_;  // What an element must beat.
  std::vector<Entry> heap_;
  std::int64_t nan_ = 0;
};

template <class T>
void add_block(Leaders<T>& leaders, const Walk& walk, const Block& block, std::int64_t size,
               BlockReader& reader) {
  const std::byte* const elements = reader.read(block).data();
  const auto chunk = [&](std::int64_t first, std::int64_t count) {
    return std::get<std::span<const T>>(reader.decode(elements + (first * size), count));
  };
  const std::int64_t total = block.element_count;
  const T first_value = chunk(0, 1).front();
  const bool is_backwards = leaders.is_beyond(chunk(total - 1, 1).front(), first_value);
  const std::int64_t lowest = walk.index_at(block.first_position);
  const std::int64_t chunks = divide_up(total, BlockReader::kChunkElements);
  for (std::int64_t i = 0; i < chunks; ++i) {
    const std::int64_t first = (is_backwards ? chunks - 1 - i : i) * BlockReader::kChunkElements;
    leaders.add_all(chunk(first, std::min(BlockReader::kChunkElements, total - first)), lowest, is_backwards,
                    [&](std::int64_t at) { return walk.index_at(block.first_position + first + at); });
  }
}

template <class T>
void rank_all(const TensorView& whole, Ranking& ranking, Job& job) {
  // The copies of an element are ranked too, and no more than the first few of them can lead.
  const TensorView view = with_short_broadcasts(whole, ranking.request.count);
  Walk walk = Walk::in_memory_order(view);
  if (walk.repeats() != 1) walk = Walk::in_c_order(view);
  Leaders<T> leaders(ranking.request);
  std::mutex mutex;
  job.run(view, walk.segment_count(), walk.element_count(), [&](std::int64_t segment, BlockReader& reader) {
    std::unique_lock lock(mutex);
    Leaders<T> own = leaders.challengers();
    lock.unlock();
    for (const std::int64_t number : walk.blocks_of(segment))
      add_block(own, walk, walk.block(number), view.dtype().byte_size, reader);
    lock.lock();
    leaders.merge(own);
  });
  ranking.nan = leaders.nan() * (whole.element_count() / view.element_count());
  ranking.lines.front() = leaders.in_order(view.dtype());
  for (Element& element : ranking.lines.front())
    element.index = ravel(unravel(element.index, view.shape()), whole.shape());
}

template <class T>
void rank_lines(const TensorView& view, std::int64_t axis, Ranking& ranking, Job& job) {
  const Axis along = view.axes()[axis];
  const std::int64_t inner = packed_axes(view.shape(), 1, Order::C)[axis].byte_stride;
  Axes others = view.axes();
  others.erase(others.begin() + axis);
  const Walk starts = Walk::in_c_order(view.with(view.address(), others),
                                       lines_per_block(others, along) * view.dtype().byte_size);
  std::atomic<std::int64_t> nan = 0;
  job.run(view, starts.block_count(), view.element_count(), [&](std::int64_t number, BlockReader& reader) {
    const Block block = starts.block(number);
    std::vector<Leaders<T>> lines(block.element_count, Leaders<T>(ranking.request));
    read_lines(view, block, along, reader, [&](const LineRun& run) {
      const auto values = std::get<std::span<const T>>(run.values);
      for (std::int64_t i = 0; run.is_across && i < std::ssize(values); ++i)
        lines[run.line + i].add(values[i], [&] { return run.position; });
      if (run.is_across) return;
      Leaders<T>& leaders = lines[run.line];
      leaders.add_all(values, run.position, leaders.is_beyond(values.back(), values.front()),
                      [&](std::int64_t at) { return run.position + at; });
    });
    for (std::int64_t i = 0; i < block.element_count; ++i) {
      const std::int64_t line = block.first_position + i;
      nan += lines[i].nan();
      ranking.lines[line] = lines[i].in_order(view.dtype());
      for (Element& element : ranking.lines[line])
        element.index = (((line / inner * along.length) + element.index) * inner) + (line % inner);
    }
  });
  ranking.nan = nan;
}

// False unless the view is of a sparse tensor.
bool rank_stored(const TensorView& view, Ranking& ranking, Job& job) {
  const std::int64_t lines = std::ssize(ranking.lines);
  const std::int64_t length = view.element_count() / lines;
  Axes axes = view.axes();
  std::int64_t inner = 1;
  if (const std::optional<std::int64_t> axis = ranking.request.axis) {
    inner = packed_axes(view.shape(), 1, Order::C)[*axis].byte_stride;
    std::rotate(axes.begin() + *axis, axes.begin() + *axis + 1, axes.end());
  }
  const auto stored = StoredElements::of(view.with(view.address(), axes));
  for (std::int64_t line = 0; stored && line < lines; ++line) {
    const Condensed part = stored->condensed(ranking.request.count, line * length, length);
    const Ranking own = ranking_of(part.values, {ranking.request.count, ranking.request.is_top}, job);
    ranking.nan += own.nan;
    for (Element& element : ranking.lines[line] = own.lines.front())
      element.index = (((line / inner * length) + part.indices[element.index]) * inner) + (line % inner);
  }
  return stored.has_value();
}

}  // namespace

Ranking ranking_of(const TensorView& view, RankingRequest request, Job& job) {
  require_numbers(view);
  if (view.dtype().kind == NumberKind::Complex)
    throw Error(ErrorKind::Usage, "complex values have no order", "rank abs(t) instead");
  std::int64_t length = view.element_count();
  std::int64_t lines = 1;
  std::int64_t listed = 1;  // An empty tensor still has lists, up to its first 0.
  if (request.axis) {
    const std::int64_t axis = *(request.axis = checked_axis(*request.axis, view.shape(), "--axis"));
    length = view.axes()[axis].length;
    for (std::int64_t other = 0; other < view.rank(); ++other) {
      lines *= other == axis ? 1 : view.axes()[other].length;
      listed = std::max(listed, lines);
    }
  }
  listed *= std::max<std::int64_t>(std::min(request.count, length), 1);
  if (listed > kMostRanked) {
    throw Error(ErrorKind::Limit,
                fmt::format("that would list {} elements, over the limit of {}", listed, kMostRanked),
                "slice the tensor, or ask for fewer");
  }
  Ranking ranking{request, std::vector<std::vector<Element>>(lines)};
  if (view.element_count() == 0 || rank_stored(view, ranking, job)) return ranking;
  std::visit(
      [&]<class T>(std::span<const T> /*none*/) {
        if constexpr (!std::is_same_v<T, Complex>)
          lines == 1 ? rank_all<T>(view, ranking, job)
                     : rank_lines<T>(view, request.axis.value_or(0), ranking, job);
      },
      BlockReader::empty_chunk(view.dtype()));
  return ranking;
}

}  // namespace tensorloupe
