// What test_casts.py makes its operands of. Everything has four elements or more, and no two numbers are
// alike.
#include <array>
#include <cstring>
#include <span>
#include <string_view>

#include "oracle.h"

struct Holder {
  std::vector<float> values;
};

float pool[16][4];
float* middles[4][4];

float line[4], grid[4][4];
alignas(4) unsigned char arena[4][4];
float* starts[4];
float** tables[4];
float (*rows)[4] = grid;
float* plain = line;
void* opaque = grid;
std::vector<float> values(4);
std::vector<unsigned char> bytes(16);
std::vector<std::vector<float>> nested(4, values);
std::vector<float*> held(4);
std::vector<std::array<float, 4>> quads(4);
std::array<std::array<float, 4>, 4> square;
std::vector<int> lists[4];
std::vector<int>* first_list = lists;
std::string text(8, ' ');
std::vector<std::string> texts(4, std::string(40, ' '));
Holder holder{values};
std::unique_ptr<Holder> owner = std::make_unique<Holder>(holder);
std::vector<float>& alias = nested[2];
std::span<float> window(grid[2]);
std::unique_ptr<float[]> block(new float[4]);
std::unique_ptr<std::vector<float>[]> blocks(new std::vector<float>[ 4 ]{values, values, values, values});
std::string_view word;
int steps[] = {0, 1, 2, 3};
int two = 2;

void fill(void* first, std::size_t size) {
  static float next = 1.1F;
  for (std::size_t at = 0; at < size; at += sizeof next, next += 1.3F)
    std::memcpy(static_cast<char*>(first) + at, &next, sizeof next);
}

int main() {
  fill(pool, sizeof pool);
  word = texts[2];
  fill(block.get(), 16);
  fill(line, sizeof line);
  fill(grid, sizeof grid);
  fill(arena, sizeof arena);
  fill(&square, sizeof square);
  fill(quads.data(), 4 * sizeof quads[0]);
  fill(text.data(), text.size());
  fill(bytes.data(), bytes.size());
  for (std::vector<float>* one : {&values, &holder.values, &owner->values}) fill(one->data(), 16);
  for (int i = 0; i < 4; ++i) {
    for (int j = 0; j < 4; ++j) middles[i][j] = pool[15 - (4 * i) - j];
    starts[i] = pool[(3 * i) + 1];
    tables[i] = middles[3 - i];
    held[i] = pool[(4 * i) + 2];
    fill(blocks[i].data(), 16);
    lists[i].resize(4);
    fill(lists[i].data(), 16);
    fill(nested[i].data(), 16);
    fill(texts[i].data(), texts[i].size());
  }
  CASES
  stop_here("main");
}
