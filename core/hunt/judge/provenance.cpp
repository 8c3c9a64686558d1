#include "core/hunt/judge/provenance.h"

#include <algorithm>

#include "core/tensor/layout.h"

namespace tensorloupe::hunt {
namespace {

// Past this, all is forgotten. A bad value may then be reported twice.
constexpr std::size_t kMostEntries = 1 << 18;

template <class Entries>
auto first_after(Entries& entries, Address address) {
  const auto next = entries.upper_bound(address);
  return next != entries.begin() && address < std::prev(next)->second.end ? std::prev(next) : next;
}

}  // namespace

// A buffer that is filled with a constant and then written in parts keeps its entry, with or without the
// witness.
void Provenance::cut_out(Range range, bool is_all_written) {
  // Returns whether it is worth keeping.
  const auto trim = [&](Entry& entry, Address begin, Address end) {
    const auto& witness = entry.witness;
    if (witness &&
        (witness->address < begin || witness->address >= end || range.contains({witness->address, 1})))
      entry.witness.reset();
    entry.end = end;
    const bool lasts =
        entry.origin.kind == Origin::Kind::Constant || entry.origin.clue == Origin::Clue::Collective;
    return begin < end && (entry.witness || lasts || !is_all_written);
  };
  for (auto at = first_after(entries_, range.begin); at != entries_.end() && at->first < range.end();) {
    Entry& entry = at->second;
    if (is_all_written && range.end() < entry.end) {
      if (Entry rest = entry; trim(rest, range.end(), entry.end))
        entries_.emplace(range.end(), std::move(rest));
    }
    at =
        trim(entry, at->first, is_all_written ? range.begin : entry.end) ? std::next(at) : entries_.erase(at);
  }
}

void Provenance::record(const TensorView& view, std::int64_t index, bool has_nan, Origin origin) {
  const std::optional<Range> range = view.stored_range();
  if (!range) return;
  if (entries_.size() >= kMostEntries) entries_.clear();
  cut_out(*range, true);
  Entry entry{range->end(), std::move(origin), has_nan};
  if (view.encoding() == Encoding::Plain) {
    const Address address = address_of(view, index);
    const std::int64_t size = std::min<std::int64_t>(view.dtype().byte_size, 8);
    entry.witness = {address, size, view.memory()->read_unsigned(address, size),
                     view.is_contiguous(Order::C)};
  }
  entries_.emplace(range->begin, std::move(entry));
}

void Provenance::expect(Range range, Origin origin) {
  if (entries_.size() >= kMostEntries) entries_.clear();
  cut_out(range, true);
  if (range.size != 0) entries_.emplace(range.begin, Entry{range.end(), std::move(origin), true});
}

void Provenance::clear(const TensorView& view) {
  if (const std::optional<Range> range = entries_.empty() ? std::nullopt : view.stored_range())
    cut_out(*range, view.is_dense());
}

std::vector<Range> Provenance::ranges(std::size_t most) const {
  const auto between = [](Address begin, Address end) {
    return Range{begin, static_cast<std::int64_t>(end.value - begin.value)};
  };
  if (entries_.size() > most) return {between(entries_.begin()->first, entries_.rbegin()->second.end)};
  return mapped(entries_, [&](const auto& entry) { return between(entry.first, entry.second.end); });
}

std::optional<Origin> Provenance::find(const TensorView& view, std::int64_t index, bool has_nan,
                                       Memory* program) const {
  Memory& memory = program != nullptr ? *program : *view.memory();
  const Address address = view.encoding() == Encoding::Plain ? address_of(view, index)
                                                             : view.stored_range().value_or(Range{}).begin;
  const auto found = first_after(entries_, address);
  if (found == entries_.end() || address < found->first || (has_nan && !found->second.has_nan))
    return std::nullopt;
  const std::optional<Witness>& witness = found->second.witness;
  // A smaller tensor in the same place leaves the witness as it was.
  if (witness && witness->is_lowest && address < witness->address) return std::nullopt;
  // The copy of a slice from a device may lack it.
  const bool is_intact =
      !witness || (memory.probe_ends({witness->address, witness->size})
                       ? program == nullptr
                       : memory.read_unsigned(witness->address, witness->size) == witness->bits);
  return is_intact ? std::optional(found->second.origin) : std::nullopt;
}

std::optional<Origin> Provenance::find_overlap(Range range) const {
  const auto found = first_after(entries_, range.begin);
  return found != entries_.end() && found->first < range.end() ? std::optional(found->second.origin)
                                                               : std::nullopt;
}

bool Provenance::has_nan_in(Range range) const {
  return std::any_of(first_after(entries_, range.begin), entries_.lower_bound(range.end()),
                     [](const auto& entry) { return entry.second.has_nan; });
}

}  // namespace tensorloupe::hunt
