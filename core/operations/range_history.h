#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace tensorloupe {

// How large the parts of a model have been, at some of its steps.
struct History {
  enum class Kind : std::uint8_t { Loss, Module, Parameter, Gradient };
  struct Series {
    Kind kind;
    std::string name;
    std::vector<std::optional<double>> largest;  // Finite magnitudes, one for each of `steps`.
  };

  std::vector<std::int64_t> steps;  // They rise. The last is not complete.
  std::vector<Series> series;       // In the order in which they first ran.
};

// Collects one, in bounded memory: the older a step, the fewer of its neighbours are kept.
class RangeHistory {
 public:
  // A number that is 0 or more, as the bits of a double. They have the same order, and need no arithmetic
  // that would set the program's flags.
  using Magnitude = std::uint64_t;

  // What has a series. The address is that of the library's object, and a multiple of 4.
  struct Subject {
    History::Kind kind;
    std::uint64_t address = 0;
  };

  // Any thread may call these three, which take no lock and allocate nothing.
  void raise(Subject subject, Magnitude largest);
  void set(Subject subject, Magnitude largest);
  bool has_value(Subject subject);

  void end_step(std::int64_t step);
  void clear();

  // Without the subjects that have no name.
  History named(std::int64_t step, const std::function<std::optional<std::string>(Subject)>& name_of) const;

 private:
  static constexpr std::size_t kMostSubjects = 1 << 13;

  struct Slot {
    std::atomic<std::uint64_t> key;
    std::atomic<std::uint64_t> value;  // One more than the magnitude in this step, or 0.
  };
  struct Column {
    std::int64_t step;
    std::vector<std::uint64_t> values;
  };

  Slot* slot_of(Subject subject);
  std::size_t count() const { return std::min(count_.load(), kMostSubjects); }

  std::array<Slot, 2 * kMostSubjects> slots_{};
  std::array<std::atomic<std::uint16_t>, kMostSubjects> order_{};
  std::atomic<std::size_t> count_ = 0;
  std::deque<Column> columns_;
};

}  // namespace tensorloupe
