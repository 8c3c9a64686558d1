// A model whose tensors are bare pointers, with their shapes in a config.
#include <array>
#include <cstdint>

#include "oracle.h"

enum class Precision : std::uint8_t { Full, Half };

struct Config {
  int layers, width, heads, words;
};
struct Weights {
  float* embedding;
  float* qkv;
  void* norm;
  float* absent;
};
struct Packed {
  const std::int8_t* values;
  const float* scales;
};
struct Compressed {
  Packed* layers;
  Packed head;
  std::vector<std::uint8_t> zero_points;
  float scale;
};
struct Model {
  Precision precision;
  Config config;
  Weights weights;
  Compressed compressed;
  std::array<Weights, 2> history;
};

const volatile int group_size = 4;

[[gnu::noinline]] void attend(const Weights* w, Weights copy) {
  keep(w, copy);
  stop_here("attend");
  keep(w, copy);
}

int main() {
  std::vector<float> pool = samples(512);
  std::vector<std::int8_t> codes(256);
  for (std::size_t i = 0; i < codes.size(); ++i) codes[i] = static_cast<std::int8_t>(i * 37);
  std::array<Packed, 2> layers{{{codes.data(), &pool[7]}, {&codes[64], &pool[30]}}};
  const Weights weights{pool.data(), &pool[40], &pool[430], nullptr};
  const Weights older{&pool[1], &pool[41], &pool[431], nullptr};
  Model model{Precision::Half,
              {2, 8, 2, 5},
              weights,
              {layers.data(), {&codes[128], &pool[60]}, {3, 1, 4, 1, 5}, 0.25F},
              {older, older}};
  Weights stray{&pool[2], &pool[42], &pool[432], nullptr};

  expect_items("model.weights.embedding", "float32", {5, 8}, weights.embedding);
  expect_items("model.weights.qkv", "float32", {2, 24, 8}, weights.qkv);
  expect_items("model.weights.keys", "float32", {2, 4, 8}, weights.qkv + 64);
  expect_items("model.weights.norm", "float16", {8}, static_cast<const std::uint16_t*>(weights.norm));
  expect_items("model.history[1].embedding", "float32", {5, 8}, older.embedding);
  const Packed& head = model.compressed.head;
  const auto code = [](const Packed& packed, const Index& at) {
    return static_cast<float>(packed.values[(at[0] * 8) + at[1]]);
  };
  expect("model.compressed.layers[1]", "float32", {8, 8}, [&](const Index& at) {
    return code(layers[1], at) * layers[1].scales[((at[0] * 8) + at[1]) / group_size];
  });
  expect("model.compressed.head", "float32", {5, 8}, [&](const Index& at) {
    return (code(head, at) - static_cast<float>(model.compressed.zero_points[at[0]])) * head.scales[at[0]];
  });
  expect("model.compressed.whole", "float32", {5, 8},
         [&](const Index& at) { return (code(head, at) + 2) * model.compressed.scale; });
  keep(model, stray);
  stop_here("main");
  attend(&model.weights, model.weights);
  keep(model, stray);
}
