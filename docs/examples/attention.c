// Sliding-window attention with an online softmax, as in FlashAttention. It has the bug that
// docs/tutorial.md finds.
#include <math.h>
#include <stdio.h>

enum { TOKENS = 12, WIDTH = 8, WINDOW = 6, TILE = 4 };

float q[TOKENS][WIDTH], k[TOKENS][WIDTH], v[TOKENS][WIDTH];
float scores[TOKENS][TOKENS], out[TOKENS][WIDTH];

// A token sees itself and those just before it. The others are masked with -inf.
void score(int i, int j) {
  float dot = 0;
  for (int d = 0; d < WIDTH; ++d) dot += q[i][d] * k[j][d];
  scores[i][j] = j <= i && i - j < WINDOW ? dot / sqrtf(WIDTH) : -INFINITY;
}

// result = softmax(row) @ v, in one pass: each tile rescales what was summed before it.
void attend(const float* row, float* result) {
  float old_max = -INFINITY, total = 0;
  for (int start = 0; start < TOKENS; start += TILE) {
    float new_max = old_max;
    for (int j = start; j < start + TILE; ++j) new_max = fmaxf(new_max, row[j]);
    const float rescale = expf(old_max - new_max);
    total *= rescale;
    for (int d = 0; d < WIDTH; ++d) result[d] *= rescale;
    for (int j = start; j < start + TILE; ++j) {
      const float weight = expf(row[j] - new_max);
      total += weight;
      for (int d = 0; d < WIDTH; ++d) result[d] += weight * v[j][d];
    }
    old_max = new_max;
  }
  for (int d = 0; d < WIDTH; ++d) result[d] /= total;
}

void report(void) {
  float sum = 0;
  for (int i = 0; i < TOKENS; ++i) {
    for (int d = 0; d < WIDTH; ++d) sum += out[i][d];
  }
  printf("checksum %.3f\n", sum);
}

void randomise(float matrix[TOKENS][WIDTH]) {
  static unsigned state = 1;
  for (int i = 0; i < TOKENS; ++i) {
    for (int d = 0; d < WIDTH; ++d) {
      state = state * 1664525 + 1013904223;
      matrix[i][d] = (float)(state >> 24) / 64 - 2;
    }
  }
}

int main(void) {
  randomise(q);
  randomise(k);
  randomise(v);
  for (int i = 0; i < TOKENS; ++i) {
    for (int j = 0; j < TOKENS; ++j) score(i, j);
    attend(scores[i], out[i]);
  }
  report();
}
