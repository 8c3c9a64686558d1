// Crashes with memory of each kind that a core file treats in its own way. DATA names a file of weights.
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { kCount = 1 << 18, kBytes = kCount * sizeof(float) };

const float constants[4096] = {1, 2, 3, [4095] = 4};
float changed[4] = {1, 1, 1, 1};
_Alignas(4096) float hidden[1024] = {1};
float* weights;
float* activations;
float* secret;
float* guarded;

static float* counting(void) {
  float* values = mmap(NULL, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (int i = 0; i < kCount; ++i) values[i] = (float)(i + 1000000);
  return values;
}

int main(void) {
  changed[1] = 7;
  hidden[0] = 7;
  madvise(hidden, sizeof hidden, MADV_DONTDUMP);
  weights = mmap(NULL, kBytes, PROT_READ, MAP_SHARED, open(getenv("DATA"), O_RDONLY), 0);
  guarded = mmap(NULL, kBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  secret = counting();
  madvise(secret, kBytes, MADV_DONTDUMP);
  activations = counting();
  activations[0] = -12345;
  abort();
}
