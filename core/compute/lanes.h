#pragma once

#include "core/compute/recipe.h"
#include "core/scan/statistics/moments.h"

// The three types in which all arithmetic is done, and the dtypes of its results.
namespace tensorloupe::compute {

enum class Lane : std::uint8_t { Double, Int128, Complex };

// Of the largest magnitude in an integer dtype.
int magnitude_bits(const Dtype& dtype);

// For a result that, if the inputs are integers, has up to `bits` bits. Doubles are faster, and exact up
// to 53.
Lane lane_for(const Inputs& inputs, int bits);

// float64 or complex128, unless all are integers. Then int64; or uint64 if one is, and nothing can be
// negative.
const Dtype& result_dtype(const Inputs& inputs, bool subtracts = false);

// float64 or complex128.
const Dtype& real_dtype(const Inputs& inputs);

bool are_all(const Inputs& inputs, NumberKind kind);

// Throws for complex values. `what` is the operator or the function.
void require_order(const Inputs& inputs, std::string_view what);

Error integer_overflow();

template <class T>
void add_product_to(T& sum, T left, T right) {
  if constexpr (std::is_same_v<T, Int128>) {
    if (__builtin_mul_overflow(left, right, &left) || __builtin_add_overflow(sum, left, &sum))
      throw integer_overflow();
  } else {
    sum += left * right;
  }
}

// Calls `work` with a value of the lane's type.
template <class Work>
auto in_lane(Lane lane, const Work& work) {
  if (lane == Lane::Double) return work(double{});
  return lane == Lane::Int128 ? work(Int128{}) : work(Complex{});
}

// Makes Kind<T>, where T is the lane's type.
template <template <class> class Kind, class... Arguments>
std::unique_ptr<Kernel> kernel_in(Lane lane, const Arguments&... arguments) {
  return in_lane(
      lane, [&]<class T>(T) -> std::unique_ptr<Kernel> { return std::make_unique<Kind<T>>(arguments...); });
}

// A chunk's values in a lane's type. They may be in `scratch`.
template <class T>
std::span<const T> as_lane(const Chunk& chunk, std::vector<T>& scratch);

// Writes them as elements of bool, int64, uint64, float64 or complex128. Throws if an integer does not fit.
template <class T>
void store(std::span<const T> values, const Dtype& dtype, std::byte* elements);

}  // namespace tensorloupe::compute
