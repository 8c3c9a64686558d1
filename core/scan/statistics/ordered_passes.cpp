// The passes whose result depends on C order.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>

#include "core/scan/engine/byte_stream.h"
#include "core/scan/statistics/passes.h"
#include "core/tensor/layout.h"

namespace tensorloupe {
namespace {

double position_of(Complex value) { return std::abs(value); }
double position_of(auto value) { return static_cast<double>(value); }

}  // namespace

std::vector<Scalar> first_values(const TensorView& view, const Tally& tally, Job& job) {
  const std::int64_t wanted = std::min(kEndValues, tally.count - tally.nan);
  std::vector<Scalar> values;
  if (wanted == 0) return values;

  const TensorView shortened = with_short_broadcasts(view, kEndValues);
  const Dtype& dtype = view.dtype();
  const auto wants_more_than = [&](std::span<const std::byte> elements, BlockReader& /*reader*/) {
    for (std::size_t at = 0; at < elements.size() && std::ssize(values) < wanted; at += dtype.byte_size) {
      if (const Scalar value = dtype.decode(&elements[at]); !is_nan(value)) values.push_back(value);
    }
    return std::ssize(values) < wanted;
  };
  // Nearly always, a few elements are enough.
  BlockReader reader = job.reader_for(shortened);
  const Block few = Walk::in_c_order(shortened, 4 * kEndValues * dtype.byte_size).block(0);
  if (!wants_more_than(reader.read(few), reader)) return values;
  if (const auto stored = StoredElements::of(view))
    return first_values(stored->condensed(kEndValues).values, tally, job);
  values.clear();
  job.each_block(shortened, Walk::in_c_order(shortened), wants_more_than);
  return values;
}

std::vector<Scalar> last_values(const TensorView& view, const Tally& tally, Job& job) {
  TensorView backwards = view;
  for (std::int64_t axis = 0; axis < view.rank(); ++axis) backwards = flipped(backwards, axis);
  std::vector<Scalar> values = first_values(backwards, tally, job);
  std::ranges::reverse(values);
  return values;
}

std::uint64_t hash_of(const TensorView& view, Job& job, std::int64_t most_as_dense) {
  XXH3_state_t state{};
  XXH3_64bits_reset(&state);
  const ByteStream::Encoding encoding{&view.dtype(), std::endian::little};
  if (view.element_count() <= most_as_dense || !StoredElements::suits(view)) {
    ByteStream(view, encoding, job).drain([&](std::int64_t, std::span<const std::byte> bytes) {
      XXH3_64bits_update(&state, bytes.data(), bytes.size());
    });
    return XXH3_64bits_digest(&state);
  }
  const StoredElements stored = StoredElements::of_suited(view);
  const std::size_t size = view.dtype().byte_size;
  auto index = stored.entries().indices.begin();
  std::vector<std::byte> records;
  ByteStream(stored.values(), encoding, job).drain([&](std::int64_t, std::span<const std::byte> bytes) {
    for (records.clear(); !bytes.empty(); bytes = bytes.subspan(size), ++index) {
      const std::span value = bytes.first(size);
      if (std::ranges::all_of(value, [](std::byte byte) { return byte == std::byte{}; })) continue;
      for (int shift = 0; shift < 64; shift += 8) records.push_back(static_cast<std::byte>(*index >> shift));
      records.insert(records.end(), value.begin(), value.end());
    }
    XXH3_64bits_update(&state, records.data(), records.size());
  });
  return XXH3_64bits_digest(&state);
}

std::uint64_t combined_hash(const TensorView& view, const Machine& machine, bool char_is_signed, Job& job) {
  const std::uint64_t size_max = UINT64_MAX >> (64 - 8 * machine.pointer_size);
  std::uint64_t seed = 0;
  ByteStream(view, {&view.dtype(), machine.byte_order}, job)
      .drain([&](std::int64_t, std::span<const std::byte> bytes) {
        for (const std::byte byte : bytes) {
          const std::int64_t character =
              char_is_signed ? std::to_integer<std::int8_t>(byte) : std::to_integer<int>(byte);
          seed = (seed ^ (character + 0x9e3779b9 + (seed << 6) + (seed >> 2))) & size_max;
        }
      });
  return seed;
}

RunningMeasures running_measures(const TensorView& view, Job& job) {
  double min = HUGE_VAL;
  double max = -HUGE_VAL;
  double squares = 0;
  std::optional<double> first_nan;  // Its sign shows in the result.
  job.each_chunk(view, [&](auto values) {
    for (const auto stored : values) {
      const double value = position_of(stored);
      if (std::isnan(value) && !first_nan) first_nan = value;
      min = std::min(min, value);
      max = std::max(max, value);
      squares += value * value;
    }
  });
  if (min > max) return {std::nan(""), std::nan(""), first_nan.value_or(0)};
  const bool overflowed = std::isinf(squares) && std::isfinite(min) && std::isfinite(max);
  return {min, max, first_nan.value_or(overflowed ? tally_of(view, job).l2() : std::sqrt(squares))};
}

void each_run(const TensorView& view, Job& job,
              const std::function<void(const Scalar& value, std::int64_t count)>& visit) {
  const std::size_t size = view.dtype().byte_size;
  job.each_block(view, Walk::in_c_order(view), [&](std::span<const std::byte> elements, BlockReader&) {
    while (!elements.empty()) {
      // A run lasts as long as each byte equals the one an element before.
      const auto differing = std::ranges::mismatch(elements, elements.subspan(size)).in2;
      const std::size_t count = (differing - elements.begin()) / size;
      visit(view.dtype().decode(elements.data()), static_cast<std::int64_t>(count));
      elements = elements.subspan(count * size);
    }
    return true;
  });
}

}  // namespace tensorloupe
