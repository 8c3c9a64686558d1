// The program on which tests/releases was recorded. Its variables and their values must stay as they are.
#include <array>
#include <cmath>
#include <cstdint>

#include "oracle.h"

struct Grid {
  const float* at;
  int tall, wide;
};
struct Inner {
  std::array<std::array<int, 3>, 2> values{{{1, 2, 3}, {4, 5, 6}}};
};
struct Holder {
  std::unique_ptr<Inner> inner = std::make_unique<Inner>();
  int k = 1;
};

[[gnu::noinline]] void step(float* out, int number) {
  for (int i = 0; i < 6; ++i) out[i] = sample(i + number);
}

// Names that expressions have too.
struct Pose {
  float T[3]{7, 8, 9};
  int sum = 2;
};
[[gnu::noinline]] float* mean(float* values) { return values + 1; }
[[gnu::noinline]] int max(int one, int other) { return one > other ? one : other; }

int main() {
  float cube[2][3][4];
  for (int i = 0; i < 24; ++i) cube[i / 12][i / 4 % 3][i % 4] = sample(i);
  auto* const whole = &cube;
  std::vector<float> flat = samples(24, 7);
  float* const p = flat.data();
  const std::vector<std::vector<float>> rows{samples(5), samples(5, 1)};
  const std::uint16_t bits[] = {0x3f80, 0xc000, 0x7fc0, 0x1234};
  double odd[] = {1, NAN, -INFINITY, 0, 2.5};
  const float counting[] = {0, 1, 2, 3, 4, 5};
  const Grid grid{counting, 2, 3};
  const Holder holder;
  int n = 2;
  float line[256];
  for (int i = 0; i < 256; ++i) line[i] = static_cast<float>(i);
  float* middle = mean(line) + max(99, n);
  float* starts[] = {line, middle};
  std::vector<int> picks{1, 0, 2};
  std::vector<std::vector<float>> many(64, flat);
  for (int i = 0; i < 64; ++i) many[i][0] = static_cast<float>(i);
  const std::vector<float>* first = many.data();
  Pose pose;
  const Pose* posed = &pose;
  stop_here("main");
  for (int number = 0; number < 3; ++number) step(p, number);
}
