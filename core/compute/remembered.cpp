#include <algorithm>
#include <mutex>
#include <shared_mutex>

#include "core/compute/operations.h"
#include "core/compute/recipe.h"

namespace tensorloupe::compute {
namespace {

constexpr double kStepsWorthKeeping = 16;  // For one element.

// What all threads have computed so far, in C order.
struct Store {
  std::shared_mutex mutex;
  std::unique_ptr<std::byte[]> values;
  std::vector<std::byte> is_known;
  std::atomic<bool> is_whole = false;
};

class Recaller final : public Kernel {
 public:
  Recaller(const TensorView& input, std::shared_ptr<Store> store)
      : input_(input),
        size_(input.dtype().byte_size),
        places_(input.with(DecodedMemory::kStart, packed_axes(input.shape(), size_, Order::C))),
        marks_(input.with(DecodedMemory::kStart, packed_axes(input.shape(), 1, Order::C))),
        store_(std::move(store)),
        gatherer_(input) {}

  void compute(const Region& region, std::byte* values) override {
    const Block place = region.in(places_);
    const Block mark = region.in(marks_);
    if (const std::shared_lock lock(store_->mutex); store_->is_whole || are_known(mark))
      return gather_from(&store_->values[offset_of(place)], place.axes, size_, values);
    const Block block = region.in(input_);
    gatherer_.gather(block.address, block.axes, std::span(values, region.count * size_));
    const std::scoped_lock lock(store_->mutex);
    if (!store_->values) store_->values = std::make_unique_for_overwrite<std::byte[]>(input_.byte_count());
    store_->is_known.resize(input_.element_count());
    scatter_into(&store_->values[offset_of(place)], place.axes, size_, values);
    flags_.assign(region.count, std::byte{1});
    scatter_into(&store_->is_known[offset_of(mark)], mark.axes, 1, flags_.data());
  }

 private:
  static std::uint64_t offset_of(const Block& block) {
    return block.address.value - DecodedMemory::kStart.value;
  }

  bool are_known(const Block& mark) {
    if (store_->is_known.empty()) return false;
    flags_.resize(mark.element_count);
    gather_from(&store_->is_known[offset_of(mark)], mark.axes, 1, flags_.data());
    return std::ranges::count(flags_, std::byte{}) == 0;
  }

  const TensorView& input_;
  std::int64_t size_;
  TensorView places_;  // These two have the layouts of the store.
  TensorView marks_;
  std::shared_ptr<Store> store_;
  Gatherer gatherer_;
  std::vector<std::byte> flags_;
};

}  // namespace

TensorView remembered(const TensorView& view, std::int64_t most) {
  const auto whole = static_cast<double>(view.element_count());
  if (view.element_count() > most || steps_to_read(view, whole) <= kStepsWorthKeeping * whole) return view;
  const auto store = std::make_shared<Store>();
  Recipe recipe{
      .inputs = {view},
      .dtype = &view.dtype(),
      .shape = view.shape(),
      .kernel = [store](const Inputs& inputs) { return std::make_unique<Recaller>(inputs.front(), store); },
      .steps =
          [whole, store](const Inputs& inputs, double count) {
            return count + (store->is_whole ? 0 : steps_to_read(inputs.front(), std::min(count, whole)));
          },
      .prepare =
          [store](const TensorView& result, Job& job) {
            if (store->is_whole) return;
            const Walk walk = Walk::in_memory_order(result);
            job.run(result, walk.block_count(), walk.element_count(),
                    [&](std::int64_t number, BlockReader& reader) { reader.read(walk.block(number)); });
            store->is_whole = true;
          }};
  follow_inputs(recipe);
  return computed(std::move(recipe));
}

}  // namespace tensorloupe::compute
