#pragma once

#include <algorithm>

#include "core/operations/shortcut.h"
#include "core/target/loaded_code.h"

namespace tensorloupe {

// The OpenMP threads of a library. Each has its part of a large output in its own cache, so it is much the
// cheapest to check that there.
class Team {
 public:
  // Absent unless the module calls OpenMP as GCC's code does.
  static std::optional<Team> of(const LoadedCode& code) {
    const auto slots = code.import_slots({"GOMP_parallel", "omp_get_thread_num", "omp_get_num_threads"});
    if (std::ranges::any_of(slots, &Address::is_null)) return std::nullopt;
    return Team(slots[0].value, slots[1].value, slots[2].value);
  }

  // Whether this thread is at the head of a team just now, or another of it. Only in the agent, as is
  // `share`.
  bool is_led_by_caller() const { return load<int (*)()>(count_)() > 1 && load<int (*)()>(number_)() == 0; }

  bool is_served_by_caller() const { return load<int (*)()>(number_)() != 0; }

  // Splits `size` bytes as a static schedule does, but at cache lines.
  void share(std::size_t size, FunctionRef<void(std::size_t offset, std::size_t size)> work) const {
    constexpr std::size_t kLine = 64;
    const auto run = [&] {
      const std::size_t count = load<int (*)()>(count_)();
      const std::size_t each = (size + (count * kLine) - 1) / (count * kLine) * kLine;
      const std::size_t offset = each * load<int (*)()>(number_)();
      if (offset < size) work(offset, std::min(each, size - offset));
    };
    using Parallel = void (*)(void (*)(const void*), const void*, unsigned threads, unsigned flags);
    load<Parallel>(parallel_)([](const void* task) { (*static_cast<decltype(&run)>(task))(); }, &run, 0, 0);
  }

 private:
  Team(std::uint64_t parallel, std::uint64_t number, std::uint64_t count)
      : parallel_(parallel), number_(number), count_(count) {}

  // Where the loader puts the address of each function.
  std::uint64_t parallel_;
  std::uint64_t number_;
  std::uint64_t count_;
};

// A library has shared the work on so many bytes itself.
inline constexpr std::size_t kLeastSharedBytes = (128 << 10) + 1;

}  // namespace tensorloupe
