// Variables for which a debugger has bytes to offer that are not theirs. It is built with -O2 -mavx2.
#include <immintrin.h>
#include <string.h>

#define stop_here(label, ...) __asm__ volatile("nop" ::__VA_ARGS__ : "memory")
#define NOT_INLINED __attribute__((noinline))

float numbers[16] = {1, 2, 3, 4, 0, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16};
float others[16] = {-1, -2, -3, -4};
volatile float sink;
volatile int three = 3;

NOT_INLINED void overwrite_registers(void) {
  __asm__ volatile("vmovups others(%%rip), %%ymm0; lea others(%%rip), %%rdi" ::: "xmm0", "rdi");
  stop_here("callee");
}

NOT_INLINED void with_one_known_element(void) {
  float taps[3] = {5, 6, 7};
  sink = taps[1];
  stop_here("constant");
  sink = taps[1];
}

NOT_INLINED void in_registers(__m256 lanes, __m256 next, float* data) {
  float sparse[3] = {data[0], data[4], data[2]};
  stop_here("registers", "x"(lanes), "x"(next), "r"(data), "x"(sparse[0]), "x"(sparse[1]));
  overwrite_registers();
  sink = 0;
}

__attribute__((noinline, target("avx512f"))) void in_wide_registers(__m512 wide, __m512 next) {
  register __m512 high __asm__("zmm20") = wide;
  __asm__ volatile("" : "+v"(high));
  stop_here("wide", "v"(wide), "v"(next), "v"(high));
}

__attribute__((noinline, target("avx512f"))) void with_avx512(void) {
  in_wide_registers(_mm512_loadu_ps(numbers), _mm512_loadu_ps(others));
}

typedef struct {
  float both[2];
} Pair;

NOT_INLINED void in_one_register(__m128 quad, Pair pair, float scale) {
  stop_here("narrow", "x"(quad), "x"(pair.both[0]), "x"(pair.both[1]), "x"(scale));
}

NOT_INLINED void with_cleared_lanes(__m256 lanes) {
  __asm__ volatile("vzeroupper" ::"x"(lanes));
  stop_here("cleared", "x"(lanes));
}

NOT_INLINED void with_rows(int length, float (*rows)[length]) { stop_here("rows", "r"(rows), "r"(length)); }

const unsigned short kHalves[16] = {0x3f80, 0x4000, 0x4040, 0x7fc0};
typedef __m256bh Packet;
__m256bh brain;
Packet renamed;
__m128bh brains[2];

#ifdef __clang__
typedef float Triple __attribute__((ext_vector_type(3)));
Triple triple = {5, 6, 7};
Triple triples[2];
Triple* to_triples = triples;
#endif

int main(void) {
  memcpy(&brain, kHalves, sizeof brain);
  memcpy(&renamed, kHalves, sizeof renamed);
  memcpy(brains, kHalves, sizeof brains);
#ifdef __clang__
  memset(triples, 0xff, sizeof triples);
  memcpy(&triples[0], numbers, 12);
  memcpy(&triples[1], numbers + 8, 12);
#endif
  stop_here("main");
  with_one_known_element();
  with_rows(three, (float(*)[three])numbers);
  in_registers(_mm256_loadu_ps(numbers), _mm256_loadu_ps(numbers + 8), numbers + three - 3);
  in_one_register(_mm_loadu_ps(numbers), (Pair){{numbers[2], numbers[3]}}, numbers[1]);
  with_cleared_lanes(_mm256_loadu_ps(numbers));
  if (__builtin_cpu_supports("avx512f")) with_avx512();
}
