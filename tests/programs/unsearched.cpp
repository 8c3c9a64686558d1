// What a search for bad tensors could pass over. Given an argument, it aborts with nothing bad in reach,
// and given two, with bad globals.
#include <array>
#include <cmath>
#include <cstdlib>
#include <memory>
#include <optional>
#include <vector>

#include "oracle.h"

struct Point {
  float x, y;
};
struct Sample {
  int id;
  double score;
};
struct Transform {
  Point columns[2];
};
struct Counters {
  int hits, misses;
  float rate;
};
struct Joint {
  float angles[2];
  const Joint* parent;
};
struct Options {
  int steps;
  float rate, decay;
};

double history[2] = {1, 2};
namespace {
std::vector<float> cache;
}
namespace model {
float scales[2] = {1, 2};
}

void structs() {
  const std::vector<Point> cloud(5, {1, NAN});
  const Sample samples[2] = {{1, 2}, {3, NAN}};
  const Transform pose = {{{NAN, 0}, {0, 1}}};
  const Point origin = {NAN, 0};
  const auto boxed = std::make_unique<Point>(origin);
  const Options options = {1, NAN, 0};
  const Point* const first = cloud.data();
  const std::vector<std::optional<float>> maybe{NAN};
  const std::vector<Point> none;
  const Counters counters = {};
  const float twice[1] = {NAN};
  {
    const float twice[1] = {0};
    stop_here("structs");
  }
}

void large() {
  std::vector<Joint> joints(17000);
  joints[16900].angles[1] = NAN;
  const float healthy[2] = {1, 2};
  const float last[2] = {1, INFINITY};
  stop_here("large");
}

int main(int count, char** /*words*/) {
  if (count > 1) {
    const Options options = {1, NAN, 0};
    static float totals[1];
    if (count > 2) cache = {NAN}, history[1] = model::scales[0] = totals[0] = INFINITY;
    std::abort();
  }
  structs();
  large();
}
