// Highway's vectors and masks, which each target defines in a namespace of its own, such as hwy::N_AVX2.
// docs/libraries.md lists the versions checked.
//
//   Vec128<T, N>                  raw: a register, of which only the first N lanes count
//   Vec1, Vec256 and Vec512<T>    raw, which T fills
//   Mask128, Mask256, Mask512     raw, or if emulated bits: such a register, or for AVX-512 an integer
//   Mask1<T>                      bits: as wide as T
#include "core/libraries/highway_simd/library.h"

#include "core/adapters/kit/fields.h"
#include "core/adapters/kit/lanes.h"

namespace tensorloupe {
namespace {

Reading read_partial_vector(const Value& vector) {
  return read_lanes(vector, vector.member("raw"), required_integer_argument(vector, 1));
}

Reading read_full_vector(const Value& vector) { return read_lanes(vector, vector.member("raw")); }

Reading read_partial_mask(const Value& mask) {
  return read_mask(mask, mask.member({"raw", "bits"}), required_integer_argument(mask, 1));
}

template <std::int64_t bits>
Reading read_full_mask(const Value& mask) {
  return read_mask(mask, mask.member("raw"), lanes_in(mask, bits / 8));
}

Reading read_scalar_mask(const Value& mask) { return read_mask(mask, mask.member("bits"), 1); }

constexpr auto kHighwayAdapters = std::to_array<Adapter>({
    {"hwy::Vec1", read_full_vector},
    {"hwy::Vec128", read_partial_vector},
    {"hwy::Vec256", read_full_vector},
    {"hwy::Vec512", read_full_vector},
    {"hwy::Mask1", read_scalar_mask},
    {"hwy::Mask128", read_partial_mask},
    {"hwy::Mask256", read_full_mask<256>},
    {"hwy::Mask512", read_full_mask<512>},
});

}  // namespace

std::span<const Adapter> highway_adapters() { return kHighwayAdapters; }

Library highway_simd_library() {
  return {.adapters = {highway_adapters()},
          .element_classes = {{"hwy::float16_t", "float16"}, {"hwy::bfloat16_t", "bfloat16"}},
          .inline_namespaces = {"hwy::N_"}};
}

}  // namespace tensorloupe
