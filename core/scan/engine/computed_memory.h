#pragma once

#include "core/tensor/tensor_view.h"

namespace tensorloupe {

class Job;

// Elements that are worked out from other tensors as they are read. A scan asks it for whole boxes, so that
// nothing in the gaps between them is computed.
class ComputedMemory : public DecodedMemory {
 public:
  // One thread's buffers. `gather` is as Gatherer's.
  class Reader {
   public:
    virtual ~Reader() = default;
    virtual void gather(Address address, const Axes& axes, std::span<std::byte> destination) = 0;
  };

  explicit ComputedMemory(Encoding encoding) : DecodedMemory(Machine{}, encoding) {}

  virtual std::unique_ptr<Reader> reader() const = 0;
  virtual std::int64_t element_size() const = 0;

  // About how many numbers are read, added or multiplied for that many elements.
  virtual double steps(double element_count) const = 0;

  // How many elements are best asked for at once.
  virtual std::int64_t block_elements() const = 0;

  // The least and the greatest of a view's elements, where it has a quicker way to those than a scan, and all
  // are finite.
  virtual std::optional<std::pair<double, double>> finite_range(const TensorView& view, Job& job) const = 0;

  // Before a pass over that many elements: computes on all threads what they would each need.
  virtual void prepare(double element_count, Job& job) const = 0;
};

// Null unless the view's elements are those of such a memory.
const ComputedMemory* computed_memory(const TensorView& view);

double steps_to_read(const TensorView& view, double element_count);

// Throws if that many of the view's elements would take too long to compute.
void require_affordable(const TensorView& view, std::int64_t element_count);

}  // namespace tensorloupe
