#include "core/compute/lanes.h"

#include <fmt/core.h>

#include <algorithm>

namespace tensorloupe::compute {
namespace {

bool is_any(const Inputs& inputs, NumberKind kind) {
  return std::ranges::any_of(inputs, [&](const TensorView& input) { return input.dtype().kind == kind; });
}

template <class T, class From>
T converted(From value) {
  if constexpr (std::is_same_v<From, Complex> && !std::is_same_v<T, Complex>) {
    return converted<T>(value.real());
  } else if constexpr (std::is_same_v<T, Int128> && std::is_floating_point_v<From>) {
    return static_cast<std::int64_t>(value);
  } else if constexpr (std::is_same_v<T, Complex> && !std::is_same_v<From, Complex>) {
    return static_cast<double>(value);
  } else {
    return static_cast<T>(value);
  }
}

template <class Element, class T>
void store_as(std::span<const T> values, std::byte* elements) {
  auto* const out = reinterpret_cast<Element*>(elements);
  for (std::size_t i = 0; i < values.size(); ++i) {
    out[i] = converted<Element>(values[i]);
    if constexpr (std::is_same_v<T, Int128> && std::is_integral_v<Element> && sizeof(Element) == 8) {
      if (out[i] != values[i]) throw integer_overflow();
    }
  }
}

}  // namespace

int magnitude_bits(const Dtype& dtype) {
  if (dtype.kind == NumberKind::Bool) return 1;
  return dtype.bits != 0 ? dtype.bits : static_cast<int>(8 * dtype.byte_size);
}

Lane lane_for(const Inputs& inputs, int bits) {
  if (is_any(inputs, NumberKind::Complex)) return Lane::Complex;
  return is_any(inputs, NumberKind::Real) || bits <= std::numeric_limits<double>::digits ? Lane::Double
                                                                                         : Lane::Int128;
}

const Dtype& real_dtype(const Inputs& inputs) {
  return dtype_named(is_any(inputs, NumberKind::Complex) ? "complex128" : "float64");
}

const Dtype& result_dtype(const Inputs& inputs, bool subtracts) {
  if (is_any(inputs, NumberKind::Complex) || is_any(inputs, NumberKind::Real)) return real_dtype(inputs);
  const bool is_wide =
      std::ranges::any_of(inputs, [](const TensorView& input) { return input.dtype().byte_size == 8; });
  return dtype_named(is_wide && !subtracts && !is_any(inputs, NumberKind::Signed) ? "uint64" : "int64");
}

bool are_all(const Inputs& inputs, NumberKind kind) {
  return std::ranges::all_of(inputs, [&](const TensorView& input) { return input.dtype().kind == kind; });
}

void require_order(const Inputs& inputs, std::string_view what) {
  if (is_any(inputs, NumberKind::Complex))
    throw Error(ErrorKind::Usage, fmt::format("complex values have no order, which {} needs", what),
                "take abs() first");
}

Error integer_overflow() {
  return {ErrorKind::Limit, "an integer in the result does not fit in 64 bits",
          "convert first, with astype(t, float64)"};
}

template <class T>
std::span<const T> as_lane(const Chunk& chunk, std::vector<T>& scratch) {
  return std::visit(
      [&]<class From>(std::span<const From> values) -> std::span<const T> {
        if constexpr (std::is_same_v<From, T>) {
          return values;
        } else {
          if (scratch.size() < values.size()) scratch.resize(values.size());
          const std::span<T> out = std::span(scratch).first(values.size());
          if constexpr (std::is_same_v<From, float> && std::is_same_v<T, double>) {
            kernels::widen_float32(values.data(), out);
          } else {
            std::ranges::transform(values, out.begin(), [](From value) { return converted<T>(value); });
          }
          return out;
        }
      },
      chunk);
}

template <class T>
void store(std::span<const T> values, const Dtype& dtype, std::byte* elements) {
  switch (dtype.kind) {
    case NumberKind::Bool:
      return store_as<bool>(values, elements);
    case NumberKind::Signed:
      return store_as<std::int64_t>(values, elements);
    case NumberKind::Unsigned:
      return store_as<std::uint64_t>(values, elements);
    case NumberKind::Complex:
      return store_as<Complex>(values, elements);
    default:
      return store_as<double>(values, elements);
  }
}

template std::span<const double> as_lane(const Chunk&, std::vector<double>&);
template std::span<const Int128> as_lane(const Chunk&, std::vector<Int128>&);
template std::span<const Complex> as_lane(const Chunk&, std::vector<Complex>&);
template void store(std::span<const double>, const Dtype&, std::byte*);
template void store(std::span<const Int128>, const Dtype&, std::byte*);
template void store(std::span<const Complex>, const Dtype&, std::byte*);

}  // namespace tensorloupe::compute
