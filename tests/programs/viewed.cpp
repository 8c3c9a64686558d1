// For the viewer. Its tensors start as the files in the folder DATA, which a test writes with NumPy.
#include <unistd.h>

#include <Eigen/Core>
#include <array>
#include <cstdint>
#include <fstream>
#include <map>

#include "oracle.h"

#define NEXT calls++

namespace {

int calls = 0;

float* touch(float* pointer) {
  ++calls;
  return pointer;
}

struct Handle {
  float* pointer;
  float* operator[](int offset) const { return touch(pointer + offset); }
};

std::string path_of(const char* name) {
  const char* const folder = std::getenv("DATA");
  return std::string(folder != nullptr ? folder : ".") + "/" + name;
}

void fill(const char* name, void* data, std::size_t size) {
  std::ifstream(path_of(name), std::ios::binary).read(static_cast<char*>(data), static_cast<long>(size));
}

void layer(const std::vector<float>& input) {
  stop_here("layer");
  keep(input);
}

}  // namespace

int main() {
  std::vector<float> logits(5000);
  std::array<std::array<std::array<Eigen::half, 8>, 6>, 4> scores{};
  Eigen::MatrixXf weights(1100, 1000);
  std::map<std::string, std::vector<float>> named{{"<img src=x onerror=alert(1)>\x1b[2J", {1, 2}}};
  fill("logits", logits.data(), logits.size() * sizeof(float));
  fill("scores", scores.data(), sizeof scores);
  fill("weights", weights.data(), weights.size() * sizeof(float));
  const Handle handle{logits.data()};
  float* const pointer = handle[0];
  calls = 0;
  for (int step = 0; step < 2; ++step) {
    stop_here("loop");
    scores[1][2][3] += Eigen::half(1);
    weights(5, 7) += 2;
  }
  layer(logits);
  while (access(path_of("go").c_str(), F_OK) != 0) usleep(10'000);
  keep(named, pointer);
}
