// xsimd, Highway and std::experimental::simd, in memory and in registers. Each library's own store or
// subscript says what the lanes are.
#include <hwy/highway.h>

#include <cmath>
#include <complex>
#include <cstdint>
#include <experimental/simd>
#include <xsimd/xsimd.hpp>

#include "../oracle.h"

namespace hn = hwy::HWY_NAMESPACE;
namespace stdx = std::experimental;

namespace {

// Enough for the widest vector. Both signs occur, and so does a NaN among reals.
template <class T>
std::vector<T> numbers() {
  std::vector<T> values;
  for (const float value : samples(64, 3)) values.push_back(static_cast<T>(static_cast<int>(value * 4)));
  if constexpr (std::is_floating_point_v<T>) values[1] = NAN;
  return values;
}

template <class T>
xsimd::batch<T> batch_of() {
  return xsimd::batch<T>::load_unaligned(numbers<T>().data());
}

template <class Batch>
void expect_batch(const char* name, const char* dtype, const Batch& batch) {
  typename Batch::value_type lanes[Batch::size];
  batch.store_unaligned(lanes);
  expect_items(name, dtype, {Batch::size}, lanes);
}

template <class D>
auto vector_of(D tag) {
  return hn::LoadU(tag, numbers<hn::TFromD<D>>().data());
}

template <class V>
void expect_vector(const char* name, const char* dtype, V vector) {
  const hn::DFromV<V> tag;
  std::vector<hn::TFromV<V>> lanes(hn::Lanes(tag));
  hn::StoreU(vector, tag, lanes.data());
  expect_items(name, dtype, {std::ssize(lanes)}, lanes.data());
}

template <class D, class M>
void expect_mask(const char* name, D tag, M mask) {
  std::uint8_t bits[8] = {};
  hn::StoreMaskBits(tag, mask, bits);
  expect(name, "bool", {static_cast<long>(hn::Lanes(tag))},
         [&](const Index& at) { return ((bits[at[0] / 8] >> (at[0] % 8)) & 1) != 0; });
}

template <class Simd>
Simd simd_of() {
  return Simd(numbers<typename Simd::value_type>().data(), stdx::element_aligned);
}

template <class Simd>
void expect_simd(const char* name, const char* dtype, const Simd& simd) {
  expect(name, dtype, {Simd::size()}, [&](const Index& at) -> Simd::value_type { return simd[at[0]]; });
}

using Batch = xsimd::batch<std::int32_t>;
using Vector = hn::Vec<hn::ScalableTag<std::int16_t>>;
using Partial = hn::Vec<hn::CappedTag<float, 2>>;
using Simd = stdx::native_simd<float>;

}  // namespace

struct Pointers {
  const Batch* batch;
  const Vector* vector;
  const Simd* simd;
};

// It calls nothing, and so leaves every register as it is.
#define stop_here(label) asm volatile("nop" ::: "memory")

Batch last_batch;
Vector last_vector;
Partial last_partial;
Simd last_simd;

[[gnu::noinline]] void in_registers(Batch passed_batch, Vector passed_vector, Partial passed_partial,
                                    Simd passed_simd) {
  stop_here("registers");
  last_batch = passed_batch;
  last_vector = passed_vector;
  last_partial = passed_partial;
  last_simd = passed_simd;
}

int main() {
  const Batch ints = batch_of<std::int32_t>();
  const auto bytes = batch_of<std::uint8_t>();
  const auto longs = batch_of<std::int64_t>();
  const auto floats = batch_of<float>();
  const xsimd::batch<std::complex<float>> waves(floats, floats * 2 + 1);
  const auto positive = floats > xsimd::batch<float>(0);
  expect_batch("ints", "int32", ints);
  expect_batch("bytes", "uint8", bytes);
  expect_batch("longs", "int64", longs);
  expect_batch("floats", "float32", floats);
  expect_batch("waves", "complex64", waves);
  expect_batch("positive", "bool", positive);

  const hn::ScalableTag<float> reals;
  const hn::CappedTag<float, 2> two;
  const Vector shorts = vector_of(hn::ScalableTag<std::int16_t>());
  const auto doubles = vector_of(hn::ScalableTag<double>());
  const auto quad = vector_of(hn::CappedTag<std::uint32_t, 4>());
  Partial pair;
  keep(pair);  // Or g++ would not say where it is.
  pair = vector_of(two);
  const auto halves = hn::DemoteTo(hn::Rebind<hwy::float16_t, decltype(reals)>(), hn::Iota(reals, 2));
  const auto brains = hn::DemoteTo(hn::Rebind<hwy::bfloat16_t, decltype(reals)>(), hn::Iota(reals, 3));
  const auto negative = hn::Lt(vector_of(reals), hn::Zero(reals));
  const auto missing = hn::IsNaN(pair);
  expect_vector("shorts", "int16", shorts);
  expect_vector("doubles", "float64", doubles);
  expect_vector("quad", "uint32", quad);
  expect_vector("pair", "float32", pair);
  expect_vector("halves", "float16", halves);
  expect_vector("brains", "bfloat16", brains);
  expect_mask("negative", reals, negative);
  expect_mask("missing", two, missing);

  const auto native = simd_of<Simd>();
  const auto chars = simd_of<stdx::native_simd<std::int8_t>>();
  const auto wide = simd_of<stdx::native_simd<long long>>();
  const auto three = simd_of<stdx::fixed_size_simd<float, 3>>();
  const auto thirteen = simd_of<stdx::fixed_size_simd<int, 13>>();
  const auto nine = simd_of<stdx::fixed_size_simd<double, 9>>();
  const auto one = simd_of<stdx::simd<short, stdx::simd_abi::scalar>>();
  const auto large = native > 10;
  const auto odd = (thirteen & 1) == 1;
  const auto lone = one != 0;
  expect_simd("native", "float32", native);
  expect_simd("chars", "int8", chars);
  expect_simd("wide", "int64", wide);
  expect_simd("three", "float32", three);
  expect_simd("thirteen", "int32", thirteen);
  expect_simd("nine", "float64", nine);
  expect_simd("one", "int16", one);
  expect_simd("large", "bool", large);
  expect_simd("odd", "bool", odd);
  expect_simd("lone", "bool", lone);

  const Batch batches[2] = {ints, ints * 3};
  const std::vector<Partial> pairs = {pair, hn::Iota(two, 7), hn::Set(two, 4)};
  expect("batches", "int32", {2, Batch::size}, [&](const Index& at) { return batches[at[0]].get(at[1]); });
  expect("pairs", "float32", {3, static_cast<long>(hn::Lanes(two))},
         [&](const Index& at) { return hn::ExtractLane(pairs[at[0]], at[1]); });

  const Pointers to{&ints, &shorts, &native};
  keep(ints, bytes, longs, floats, waves, positive, shorts, doubles, quad, pair, halves, brains, negative,
       missing, native, chars, wide, three, thirteen, nine, one, large, odd, lone, batches, pairs, to);
  stop_here("main");
  in_registers(*to.batch, *to.vector, vector_of(two), *to.simd);
}
