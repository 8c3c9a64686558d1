#pragma once

#include <deque>

#include "core/hunt/judge/error_table.h"
#include "core/trace/reader.h"

namespace tensorloupe::hunt {

// The latest outputs that a hunt has checked, for the viewer. It needs the program no more.
struct Timeline {
  static constexpr std::size_t kMostSteps = 10'000;

  struct Step {
    std::int64_t index;  // Of the operation.
    std::int64_t output;
    std::string op;
    std::string name;
    std::string_view dtype;
    Shape shape;

    // Not under --when, nor for integers.
    struct Measures {
      std::int64_t nan;
      std::int64_t inf;
      std::optional<std::pair<double, double>> range;
    };
    std::optional<Measures> measures;

    bool is_finding = false;
    std::optional<Path> values;
    std::optional<ErrorRow> error;
  };

  std::deque<Step> steps;
  std::int64_t dropped = 0;
  std::optional<std::int64_t> named;  // The operation whose outputs were last named @out and so on.
  std::shared_ptr<const Trace> reference;

  void add(Step step) {
    steps.push_back(std::move(step));
    if (steps.size() <= kMostSteps) return;
    steps.pop_front();
    ++dropped;
  }

  // Null if it is not among the steps.
  Step* find(std::int64_t index, std::int64_t output) {
    for (std::size_t at = steps.size(); at > 0 && steps[at - 1].index >= index; --at) {
      if (Step& step = steps[at - 1]; step.index == index && step.output == output) return &step;
    }
    return nullptr;
  }
};

}  // namespace tensorloupe::hunt
