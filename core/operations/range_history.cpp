#include "core/operations/range_history.h"

#include <bit>

namespace tensorloupe {
namespace {

constexpr std::uint64_t kKindBits = 3;
constexpr std::uint64_t kIsUsed = std::uint64_t{1} << 63;

}  // namespace

// Null once there is no room.
RangeHistory::Slot* RangeHistory::slot_of(Subject subject) {
  const std::uint64_t key = kIsUsed | subject.address | static_cast<std::uint64_t>(subject.kind);
  for (std::size_t at = key * 0x9e3779b97f4a7c15 >> 40;; ++at) {
    Slot& slot = slots_[at % slots_.size()];
    std::uint64_t found = slot.key.load(std::memory_order_relaxed);
    if (found == 0 && count_.load(std::memory_order_relaxed) >= kMostSubjects) return nullptr;
    if (found == 0 && slot.key.compare_exchange_strong(found, key)) {
      if (const std::size_t place = count_++; place < kMostSubjects) order_[place] = at % slots_.size();
      return &slot;
    }
    if (found == key) return &slot;
  }
}

void RangeHistory::raise(Subject subject, Magnitude largest) {
  Slot* const slot = slot_of(subject);
  if (slot == nullptr) return;
  for (std::uint64_t value = slot->value.load(std::memory_order_relaxed);
       value <= largest &&
       !slot->value.compare_exchange_weak(value, largest + 1, std::memory_order_relaxed);) {
  }
}

void RangeHistory::set(Subject subject, Magnitude largest) {
  if (Slot* const slot = slot_of(subject)) slot->value.store(largest + 1, std::memory_order_relaxed);
}

bool RangeHistory::has_value(Subject subject) {
  const Slot* const slot = slot_of(subject);
  return slot == nullptr || slot->value.load(std::memory_order_relaxed) != 0;
}

void RangeHistory::end_step(std::int64_t step) {
  constexpr std::size_t kMostColumns = 128;
  constexpr std::size_t kLatest = 48;
  Column& column = columns_.emplace_back(Column{step, std::vector<std::uint64_t>(count())});
  for (std::size_t i = 0; i < column.values.size(); ++i)
    column.values[i] = slots_[order_[i]].value.exchange(0, std::memory_order_relaxed);
  if (columns_.size() <= kMostColumns) return;
  // The one goes whose loss leaves the smallest gap for its age.
  const auto gap = [&](std::size_t i) {
    return static_cast<double>(columns_[i + 1].step - columns_[i - 1].step) /
           static_cast<double>(step - columns_[i].step);
  };
  std::size_t least = 1;
  for (std::size_t i = 2; i < kMostColumns - kLatest; ++i) least = gap(i) < gap(least) ? i : least;
  columns_.erase(columns_.begin() + static_cast<std::ptrdiff_t>(least));
}

void RangeHistory::clear() {
  for (std::size_t i = 0; i < count(); ++i) slots_[order_[i]].key = slots_[order_[i]].value = 0;
  count_ = 0;
  columns_.clear();
}

History RangeHistory::named(std::int64_t step,
                            const std::function<std::optional<std::string>(Subject)>& name_of) const {
  History history;
  for (const Column& column : columns_) history.steps.push_back(column.step);
  history.steps.push_back(step);
  for (std::size_t i = 0; i < count(); ++i) {
    const Slot& slot = slots_[order_[i]];
    const std::uint64_t key = slot.key;
    const auto kind = static_cast<History::Kind>(key & kKindBits);
    const std::optional<std::string> name = name_of({kind, key & ~kIsUsed & ~kKindBits});
    if (!name) continue;
    History::Series& series = history.series.emplace_back(History::Series{kind, *name});
    const auto add = [&](std::uint64_t value) {
      series.largest.push_back(value == 0 ? std::nullopt : std::optional(std::bit_cast<double>(value - 1)));
    };
    for (const Column& column : columns_) add(i < column.values.size() ? column.values[i] : 0);
    add(slot.value);
  }
  return history;
}

}  // namespace tensorloupe
