// Objects that cannot be read as they are first named.
#include <Eigen/Core>
#include <cstring>

#include "oracle.h"

struct OwnHalf {
  unsigned short bits;
};
struct Point {
  float x, y;
};
struct Sample {
  int id;
  float score;
};
struct Holder {
  std::string name;
  std::vector<float> values;
};
struct Picture {
  int w, h;
  float pixels[1];
};
struct Sized {
  int size;
  float data[1];
};
struct Grid {
  int rows, cols;
  float* data;
  float T;
};

template <class T>
T* with_six_numbers(std::size_t offset, const float* numbers) {
  auto* const bytes = static_cast<char*>(std::calloc(1, offset + (6 * sizeof(float))));
  std::memcpy(bytes + offset, numbers, 6 * sizeof(float));
  return reinterpret_cast<T*>(bytes);
}

int main() {
  float x[6] = {1, 2, 3, 4, 5, 6};
  float y[6] = {6, 1, 5, 2, 4, 3};
  float* const A = x;
  float* const B = y;
  const void* const opaque = x;
  const Point* const points = reinterpret_cast<Point*>(x);
  const std::vector<float> values(x, x + 6);
  const std::vector<OwnHalf> halves{{0x3c00}, {0x4000}};
  const std::vector<Sample> scored{{7, 1}, {8, 2}};
  const std::vector<std::vector<float>> ragged{{1}, {2, 3}};
  const std::vector<float>* const first_row = ragged.data();
  const Holder holder{"", values};
  const Picture* const picture = with_six_numbers<Picture>(offsetof(Picture, pixels), x);
  auto* const sized = with_six_numbers<Sized>(offsetof(Sized, data), x);
  sized->size = 4;
  const Grid grid{2, 3, x, 9};
  const Eigen::Matrix2f left = Eigen::Map<Eigen::Matrix2f>(x).transpose();
  const Eigen::Matrix2f right = Eigen::Map<Eigen::Matrix2f>(y).transpose();
  const std::vector<Eigen::VectorXf> several{Eigen::Vector2f(1, 2), Eigen::Vector3f(3, 4, 5)};
  stop_here("main");
}
