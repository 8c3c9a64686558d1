// Highway compiles this file once for each instruction set.
#include <functional>

#include "core/scan/kernels/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/scan/kernels/arithmetic_kernels.cpp"
#include <hwy/foreach_target.h>

#include "core/scan/kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorloupe::kernels::HWY_NAMESPACE {
namespace {

// The compiler vectorises these loops by itself, for the instruction set at hand.
template <class Operation, class T>
void each_pair(const T* HWY_RESTRICT left, const T* HWY_RESTRICT right, std::span<double> out) {
  double* HWY_RESTRICT results = out.data();
  for (std::size_t i = 0; i < out.size(); ++i) results[i] = Operation()(left[i], right[i]);
}

template <class T>
void apply(Arithmetic operation, const T* left, const T* right, std::span<double> out) {
  switch (operation) {
    case Arithmetic::Add:
      return each_pair<std::plus<double>>(left, right, out);
    case Arithmetic::Subtract:
      return each_pair<std::minus<double>>(left, right, out);
    case Arithmetic::Multiply:
      return each_pair<std::multiplies<double>>(left, right, out);
    case Arithmetic::Divide:
      return each_pair<std::divides<double>>(left, right, out);
  }
}

// Highway dispatches by a plain name.
constexpr auto& on_floats = apply<float>;
constexpr auto& on_doubles = apply<double>;

void from_float32(const float* HWY_RESTRICT in, std::span<double> out) {
  double* HWY_RESTRICT wide = out.data();
  for (std::size_t i = 0; i < out.size(); ++i) wide[i] = in[i];
}

}  // namespace
}  // namespace tensorloupe::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorloupe::kernels {

HWY_EXPORT(on_floats);
HWY_EXPORT(on_doubles);
HWY_EXPORT(from_float32);

void combine(Arithmetic operation, const float* left, const float* right, std::span<double> out) {
  HWY_DYNAMIC_DISPATCH(on_floats)(operation, left, right, out);
}
void combine(Arithmetic operation, const double* left, const double* right, std::span<double> out) {
  HWY_DYNAMIC_DISPATCH(on_doubles)(operation, left, right, out);
}
void widen_float32(const float* in, std::span<double> out) { HWY_DYNAMIC_DISPATCH(from_float32)(in, out); }

}  // namespace tensorloupe::kernels
#endif
