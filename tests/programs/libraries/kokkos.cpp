// Kokkos's views, in each layout.
#include <Kokkos_Core.hpp>
#include <Kokkos_DynRankView.hpp>

#include "../oracle.h"

using Kokkos::ALL;
using Kokkos::LayoutLeft;
using Kokkos::View;

template <class V>
void expect_view(const char* name, const char* dtype, const V& view, std::size_t rank) {
  Index shape;
  for (std::size_t axis = 0; axis < rank; ++axis) shape.push_back(view.extent(axis));
  expect(name, dtype, shape, [&](Index at) -> typename V::non_const_value_type {
    at.resize(3);
    return view.access(at[0], at[1], at[2]);
  });
}

template <class V>
V filled(const char* name, const char* dtype, const V& view, std::size_t rank) {
  for (std::size_t i = 0; i < view.span(); ++i) view.data()[i] = sample(i);
  expect_view(name, dtype, view, rank);
  return view;
}

int main() {
  const Kokkos::ScopeGuard guard;
  const auto right = filled("right", "float32", View<float***>("right", 3, 4, 5), 3);
  const auto left = filled("left", "float64", View<double***, LayoutLeft>("left", 3, 4, 5), 3);
  const auto mixed = filled("mixed", "int32", View<int* [2][3], LayoutLeft>("mixed", 4), 3);
  const auto fixed = filled("fixed", "float32", View<float[2][3]>("fixed"), 2);
  const auto scalar = filled("scalar", "float32", View<float>("scalar"), 0);
  const auto complex = filled("complex", "complex128", View<Kokkos::complex<double>*>("complex", 3), 1);
  const auto ranked = filled("ranked", "float32", Kokkos::DynRankView<float>("ranked", 2, 3), 2);
  const auto padding = Kokkos::view_alloc("padded", Kokkos::AllowPadding);
  const auto padded = filled("padded", "float64", View<double***, LayoutLeft>(padding, 35, 2, 3), 3);
  const auto rows = Kokkos::subview(right, ALL, 2, std::pair(1, 4));
  const auto strided = Kokkos::subview(left, 1, std::pair(1, 4), ALL);
  const View<float***, Kokkos::MemoryTraits<Kokkos::Atomic>> atomic = right;
  const View<float**> empty;
  const View<float[2]> unset;
  expect_view("rows", "float32", rows, 2);
  expect_view("strided", "float64", strided, 2);
  expect_view("atomic", "float32", right, 3);
  expect_view("empty", "float32", empty, 2);
  keep(right, left, mixed, fixed, scalar, complex, ranked, padded, rows, strided, atomic, empty, unset);
  stop_here("main");
  keep(right, left, mixed, fixed, scalar, complex, ranked, padded, rows, strided, atomic, empty, unset);
}
