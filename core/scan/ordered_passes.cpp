// The passes whose result depends on C order.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>

#include "core/scan/passes.h"

namespace tensorloupe {

std::vector<Scalar> first_values(const TensorView& view, const Tally& tally, Job& job) {
  const std::int64_t wanted = std::min(kEndValues, tally.count - tally.nan);
  std::vector<Scalar> values;
  if (wanted == 0) return values;

  // Later copies along a broadcast axis cannot reach the first ten.
  Axes axes = view.axes();
  for (Axis& axis : axes) {
    if (axis.byte_stride == 0) axis.length = std::min(axis.length, kEndValues);
  }
  const TensorView shortened = view.with(view.address(), axes);
  const Dtype& dtype = view.dtype();
  const auto search = [&](const Walk& walk, bool beyond_first_block) {
    values.clear();
    job.each_block(shortened, walk, [&](std::span<const std::byte> elements, BlockReader&) {
      for (std::size_t at = 0; at < elements.size() && std::ssize(values) < wanted; at += dtype.byte_size) {
        if (const Scalar value = dtype.decode(&elements[at]); !is_nan(value)) values.push_back(value);
      }
      return std::ssize(values) < wanted && beyond_first_block;
    });
  };
  // Nearly always, a few elements are enough.
  search(Walk::in_c_order(shortened, 4 * kEndValues * dtype.byte_size), false);
  if (std::ssize(values) < wanted) search(Walk::in_c_order(shortened), true);
  return values;
}

std::vector<Scalar> last_values(const TensorView& view, const Tally& tally, Job& job) {
  if (view.element_count() == 0) return {};
  Address address = view.address();
  Axes axes = view.axes();
  for (Axis& axis : axes) {
    if (axis.length == 1) continue;
    address = address + ((axis.length - 1) * axis.byte_stride);
    axis.byte_stride = -axis.byte_stride;
  }
  std::vector<Scalar> values = first_values(view.with(address, axes), tally, job);
  std::ranges::reverse(values);
  return values;
}

std::uint64_t hash_of(const TensorView& view, Job& job) {
  XXH3_state_t state{};
  XXH3_64bits_reset(&state);
  job.each_block(view, Walk::in_c_order(view), [&](std::span<const std::byte> elements, BlockReader&) {
    std::vector<std::byte> swapped;
    if constexpr (std::endian::native != std::endian::little) {
      swapped.assign(elements.begin(), elements.end());
      swap_byte_order(view.dtype(), swapped);
      elements = swapped;
    }
    XXH3_64bits_update(&state, elements.data(), elements.size());
    return true;
  });
  return XXH3_64bits_digest(&state);
}

}  // namespace tensorloupe
