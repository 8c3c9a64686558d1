#include <algorithm>
#include <bit>
#include <cstring>

#include "core/base/large_vector.h"
#include "core/scan/engine/edge_items.h"
#include "core/scan/statistics/passes.h"

namespace tensorloupe {
namespace {

// The finaliser of SplitMix64: every bit of the input reaches every bit of the output.
std::uint64_t mix(std::uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

template <class T>
std::uint64_t hash_value(T value) {
  std::array<std::uint64_t, 2> words{};
  std::memcpy(words.data(), &value, sizeof value);
  return mix(sizeof value > 8 ? words[0] + mix(words[1]) : words[0]);
}

// Complex values of one magnitude go by their real part, and then their imaginary part.
template <class T>
bool is_smaller(T left, T right) {
  if constexpr (std::is_same_v<T, Complex>) {
    if (std::norm(left) > (2 * std::norm(right)) + 0x1p-1000) return false;  // A shortcut.
    return std::tuple(squared_magnitude(left), left.real(), left.imag()) <
           std::tuple(squared_magnitude(right), right.real(), right.imag());
  } else {
    return left < right;
  }
}

// Counts the values in a hash table of bounded size. If they do not fit, each further pass counts those
// whose hash starts with one prefix.
template <class T>
class ModeSearch {
 public:
  ModeSearch(const TensorView& view, Job& job, std::int64_t table_bytes)
      : view_(view), job_(job), walk_(Walk::in_memory_order(view)) {
    const std::int64_t bits = 8 * view.dtype().byte_size;
    const std::uint64_t distinct_limit =
        bits <= 32 ? std::min(walk_.element_count(), std::int64_t{1} << bits) : walk_.element_count();
    const std::uint64_t affordable = std::bit_floor(std::max<std::uint64_t>(table_bytes / sizeof(Slot), 4));
    table_ = large_vector<Slot>(std::bit_ceil(std::min<std::uint64_t>(2 * distinct_limit, affordable)));
  }

  Mode run() {
    search(0, 0);
    return {to_scalar(view_.dtype(), best_.value), best_.count * walk_.repeats()};
  }

 private:
  struct Slot {
    T value{};
    std::int64_t count = 0;
  };

  std::int64_t capacity() const { return std::ssize(table_) - (std::ssize(table_) / 4); }

  void search(std::uint64_t prefix, int prefix_bits) {
    const double covered = count_values(prefix, prefix_bits);
    if (covered < 1) {
      // The table filled after that share of the tensor, which tells how many parts the rest may need.
      const int more_bits = std::clamp(static_cast<int>(std::ceil(-std::log2(covered))), 1, 6);
      for (std::uint64_t part = 0; part >> more_bits == 0; ++part) {
        search(prefix << more_bits | part, prefix_bits + more_bits);
      }
      return;
    }
    for (const Slot& slot : table_) {
      if (slot.count > best_.count || (slot.count == best_.count && is_smaller(slot.value, best_.value)))
        best_ = slot;
    }
  }

  // Returns the share of the tensor that it got through before the table was full: 1 if it never was.
  double count_values(std::uint64_t prefix, int prefix_bits) {
    if (used_ != 0) std::ranges::fill(table_, Slot{});
    used_ = 0;
    std::int64_t seen = 0;
    job_.each_block(view_, walk_, [&](std::span<const std::byte> elements, BlockReader& reader) {
      reader.each_chunk(elements, [&]<class U>(std::span<const U> values, std::int64_t) {
        if constexpr (std::is_same_v<T, U>) {
          if (used_ <= capacity()) seen += count_chunk(values, prefix, prefix_bits);
        }
      });
      return used_ <= capacity();
    });
    if (used_ <= capacity()) return 1;
    return std::min(static_cast<double>(seen) / static_cast<double>(walk_.element_count()), 0.5);
  }

  // Hashes first and counts afterwards, so that the slots are on their way from memory meanwhile.
  std::int64_t count_chunk(std::span<const T> values, std::uint64_t prefix, int prefix_bits) {
    const std::uint64_t mask = table_.size() - 1;
    pending_.resize(values.size());
    std::size_t kept = 0;
    for (const T stored : values) {
      const T value = stored + T{};  // Turns -0 into 0.
      const std::uint64_t hash = hash_value(value);
      pending_[kept] = {value, hash & mask};
      kept += static_cast<std::size_t>(is_finite(value) & (hash >> 1 >> (63 - prefix_bits) == prefix));
    }
    for (std::size_t i = 0; i < kept && used_ <= capacity(); ++i) {
      __builtin_prefetch(&table_[pending_[std::min(i + 16, kept - 1)].second]);
      auto [value, at] = pending_[i];
      while (table_[at].count != 0 && table_[at].value != value) at = (at + 1) & mask;
      table_[at].value = value;
      if (table_[at].count++ == 0) ++used_;
    }
    return std::ssize(values);
  }

  const TensorView& view_;
  Job& job_;
  Walk walk_;
  std::vector<Slot> table_;
  std::int64_t used_ = 0;
  std::vector<std::pair<T, std::uint64_t>> pending_;
  Slot best_;
};

}  // namespace

std::optional<Mode> mode_of(const TensorView& view, const Tally& tally, Job& job, std::int64_t table_bytes) {
  if (tally.finite() == 0) return std::nullopt;
  if (const auto stored = StoredElements::of(view)) {
    const Mode zero{read_element(zero_of(view.dtype()), 0), tally.zeros};
    const Mode other = mode_of(stored->condensed(1).values, tally, job, table_bytes).value_or(zero);
    return other.count > zero.count || (other.count == zero.count && is_less(other.value, zero.value)) ? other
                                                                                                       : zero;
  }
  constexpr std::int64_t kFewElements = 1 << 15;
  if (view.dtype().byte_size == 4 && view.dtype().kind != NumberKind::Complex &&
      view.element_count() > kFewElements)
    return radix_mode(view, job, table_bytes);
  return std::visit([&]<class T>(std::span<const T>) { return ModeSearch<T>(view, job, table_bytes).run(); },
                    BlockReader::empty_chunk(view.dtype()));
}

}  // namespace tensorloupe
