// The compiler's own 16-bit floats. FLOAT16 and BFLOAT16 choose which of them the module has.
#include "oracle.h"

int main() {
#ifdef FLOAT16
  const _Float16 ieee[3] = {1.5, -0.25, 300};
  expect("ieee", "float16", {3}, [&](const Index& i) { return ieee[i[0]]; });
#endif
#ifdef BFLOAT16
  const __bf16 brain[3] = {1.5, -0.25, 300};
  expect("brain", "bfloat16", {3},
         [&](const Index& i) { return reinterpret_cast<const unsigned short*>(brain)[i[0]]; });
#endif
  stop_here("main");
}
