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

// Makes Kind<T>, where T is the lane's type.
template <template <class> class Kind, class... Arguments>
std::unique_ptr<Kernel> kernel_in(Lane lane, const Arguments&... arguments) {
  if (lane == Lane::Double) return std::make_unique<Kind<double>>(arguments...);
  if (lane == Lane::Int128) return std::make_unique<Kind<Int128>>(arguments...);
  return std::make_unique<Kind<Complex>>(arguments...);
}

// A chunk's values in a lane's type. They may be in `scratch`.
template <class T>
std::span<const T> as_lane(const Chunk& chunk, std::vector<T>& scratch);

// Writes them as elements of bool, int64, uint64, float64 or complex128. Throws if an integer does not fit.
template <class T>
void store(std::span<const T> values, const Dtype& dtype, std::byte* elements);

}  // namespace tensorloupe::compute
