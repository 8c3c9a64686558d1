// Classes that one compilation unit only declares, and that a debugger could not lay out by their members'
// types. It is compiled twice, and DEFINITIONS picks the unit.
#include <stdexcept>

struct Aligned {
  Aligned();
  virtual ~Aligned();
  int count = 4;
  alignas(64) float weights[4] = {1, 2, 3, 4};
};

// Its base has no debug info.
struct Derived : std::runtime_error {
  Derived();
  ~Derived() override;
  double values[2] = {5, 6};
};

namespace nested {
template <class T, unsigned long N>
struct __attribute__((packed)) Packed {
  Packed();
  virtual ~Packed();
  char tag = 'x';
  T values[N] = {7, 8};
};
extern template struct Packed<unsigned long, 2>;
}  // namespace nested

#ifdef DEFINITIONS
Aligned::Aligned() = default;
Aligned::~Aligned() = default;
Derived::Derived() : std::runtime_error("") {}
Derived::~Derived() = default;
template <class T, unsigned long N>
nested::Packed<T, N>::Packed() = default;
template <class T, unsigned long N>
nested::Packed<T, N>::~Packed() = default;
template struct nested::Packed<unsigned long, 2>;
#else
#include "oracle.h"

int main() {
  Aligned aligned[2];
  aligned[1].weights[0] = -1;
  const Derived derived;
  const nested::Packed<unsigned long, 2> packed;
  expect_items("aligned[0].weights", "float32", {4}, aligned[0].weights);
  expect_items("aligned[1].weights", "float32", {4}, aligned[1].weights);
  expect_items("derived.values", "float64", {2}, derived.values);
  expect("packed.values", "uint64", {2},
         [&](const Index& i) -> unsigned long { return packed.values[i[0]]; });
  stop_here("main");
}
#endif
