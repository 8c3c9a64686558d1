// libstdc++'s std::experimental::simd. docs/libraries.md lists the versions checked.
//
//   simd<T, Abi>        _M_data: one T, a _SimdWrapper, or for a fixed size a _SimdTuple
//   _SimdWrapper<T, N>  _M_data: a register, of which only the first N lanes count
//   _SimdTuple          first: one T or a _SimdWrapper; and second, a _SimdTuple, unless nothing is left
//   simd_mask<T, Abi>   _M_data: a bool, a _SimdWrapper, or for a fixed size a _BitMask<N> with _M_bits
#include "core/libraries/std_simd/library.h"

#include "core/adapters/kit/fields.h"
#include "core/adapters/kit/lanes.h"

namespace tensorloupe {
namespace {

std::int64_t count_lanes(const Value& simd, const Value& storage) {
  if (storage.info().kind != TypeKind::Record) return 1;
  const std::optional<Value> first = storage.find_member("first");
  if (!first) return required_integer_argument(storage, 1);
  const std::int64_t count = count_lanes(simd, *first);
  const std::optional<Value> rest = storage.find_member("second");
  if (!rest) return count;
  if (lanes_in(simd, static_cast<std::int64_t>(rest->address().value - storage.address().value)) != count)
    throw unknown_layout(simd, "lanes without gaps");
  return count + count_lanes(simd, *rest);
}

Reading read_simd(const Value& simd) {
  const Value storage = simd.member("_M_data");
  return read_lanes(simd, storage, count_lanes(simd, storage));
}

Reading read_simd_mask(const Value& mask) {
  const Value storage = mask.member("_M_data");
  if (const auto words = storage.find_member("_M_bits"))
    return read_bit_mask(mask, *words, required_integer_argument(storage, 0));
  return read_mask(mask, storage.find_member("_M_data").value_or(storage), count_lanes(mask, storage));
}

constexpr auto kStdSimdAdapters = std::to_array<Adapter>({
    {"std::experimental::parallelism_v2::simd", read_simd},
    {"std::experimental::parallelism_v2::simd_mask", read_simd_mask},
});

}  // namespace

std::span<const Adapter> std_simd_adapters() { return kStdSimdAdapters; }

Library std_simd_library() { return {.adapters = {std_simd_adapters()}}; }

}  // namespace tensorloupe
