#include <algorithm>
#include <cstring>
#include <mutex>
#include <utility>

#include "core/compute/operations.h"
#include "core/compute/recipe.h"

namespace tensorloupe::compute {
namespace {

constexpr std::int64_t kMostRemembered = 1 << 20;
constexpr double kStepsWorthKeeping = 16;  // For one element.

// What all threads have computed so far, in C order.
struct Store {
  std::mutex mutex;
  std::vector<std::byte> values;
  std::vector<std::uint8_t> is_known;
};

class Recaller final : public Kernel {
 public:
  Recaller(const TensorView& input, std::shared_ptr<Store> store)
      : input_(input),
        layout_(packed_axes(input.shape(), 1, Order::C)),
        store_(std::move(store)),
        gatherer_(input) {}

  void compute(const Region& region, std::byte* values) override {
    list_places(region);
    const std::int64_t size = input_.dtype().byte_size;
    std::unique_lock lock(store_->mutex);
    store_->values.resize(input_.byte_count());
    store_->is_known.resize(input_.element_count());
    if (std::ranges::any_of(places_, [&](std::int64_t place) { return store_->is_known[place] == 0; })) {
      lock.unlock();
      const Block block = region.in(input_);
      gatherer_.gather(block.address, block.axes, std::span(values, region.count * size));
      lock.lock();
    }
    for (const std::int64_t place : places_) {
      std::byte* const kept = &store_->values[place * size];
      const bool was_known = std::exchange(store_->is_known[place], 1) != 0;
      std::memcpy(was_known ? values : kept, was_known ? kept : values, size);
      values += size;
    }
  }

 private:
  void list_places(const Region& region) {
    places_.assign(1, 0);
    for (std::size_t axis = 0; axis < layout_.size(); ++axis)
      places_[0] += region.start[axis] * layout_[axis].byte_stride;
    for (std::size_t i = region.sweeps.size(); i-- > 0;) {
      const auto [axis, length, step] = region.sweeps[i];
      const std::size_t inner = places_.size();
      places_.resize(inner * length);
      for (std::size_t at = inner; at < places_.size(); ++at)
        places_[at] = places_[at - inner] + (step * layout_[axis].byte_stride);
    }
  }

  const TensorView& input_;
  Axes layout_;
  std::shared_ptr<Store> store_;
  Gatherer gatherer_;
  std::vector<std::int64_t> places_;
};

}  // namespace

TensorView remembered(const TensorView& view) {
  const auto whole = static_cast<double>(view.element_count());
  if (view.element_count() > kMostRemembered || steps_to_read(view, whole) <= kStepsWorthKeeping * whole)
    return view;
  Recipe recipe{{view},
                &view.dtype(),
                view.shape(),
                [store = std::make_shared<Store>()](const Inputs& inputs) {
                  return std::make_unique<Recaller>(inputs.front(), store);
                },
                [whole](const Inputs& inputs, double count) {
                  return count + steps_to_read(inputs.front(), std::min(count, whole));
                }};
  follow_inputs(recipe);
  return computed(std::move(recipe));
}

}  // namespace tensorloupe::compute
