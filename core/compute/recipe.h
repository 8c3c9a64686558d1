#pragma once

#include <functional>

#include "core/scan/engine/job.h"

// How an operation becomes a view whose elements are computed when they are read.
namespace tensorloupe::compute {

// Evenly spaced elements of a result, which are wanted in the C order of the sweeps. Those go from the
// result's slowest axis to its fastest, and an axis may have several.
struct Region {
  struct Sweep {
    std::size_t axis;
    std::int64_t length;
    std::int64_t step;
  };
  Shape start;
  std::vector<Sweep> sweeps;
  std::int64_t count = 1;

  // The same places in a view whose first axes are the result's. The block has an axis for each sweep.
  Block in(const TensorView& view) const;
};

// One thread's state for computing regions.
class Kernel {
 public:
  virtual ~Kernel() = default;
  virtual void compute(const Region& region, std::byte* values) = 0;
};

using Inputs = std::vector<TensorView>;

inline constexpr std::int64_t kBlockElements = kBlockBytes / sizeof(double);

struct Recipe {
  Inputs inputs;
  const Dtype* dtype;
  Shape shape;
  std::function<std::unique_ptr<Kernel>(const Inputs&)> kernel;

  // See ComputedMemory. By default, each element takes one element of each input.
  std::function<double(const Inputs&, double count)> steps;
  std::int64_t block_elements = kBlockElements;

  Shape order;  // The axes from the slowest to the fastest. Empty for C order.
  Encoding encoding = Encoding::Computed;

  // See ComputedMemory. It is of the whole result, and may be null.
  std::function<std::optional<std::pair<double, double>>(const Inputs&, Job&)> finite_range;

  // If set, it is called before a pass over most of the result, in the place of preparing the inputs.
  std::function<void(const TensorView& result, Job&)> prepare;
};

TensorView computed(Recipe recipe);

// For a recipe whose inputs have its shape at their first axes: takes over the order of the first that is no
// broadcast, so that a scan follows the memory.
void follow_inputs(Recipe& recipe);

}  // namespace tensorloupe::compute
