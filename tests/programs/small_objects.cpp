// Everyday objects that hold their numbers in an unusual way.
#include <Eigen/Core>
#include <opencv2/core.hpp>

#include "oracle.h"

// As Ceres's Jet: the vector's alignment leaves a gap after the value.
struct Dual {
  double value;
  Eigen::Vector2d slopes;
};

struct alignas(16) Point {
  float x, y, z;
};

struct OpenEnded {
  int rows, cols;
  float data[1];
};

struct TooSmall {
  int rows, cols;
  float data[4];
};

void take(cv::InputArray image, cv::OutputArray result, cv::InputArray fixed, cv::InputArray list,
          cv::InputArray points, cv::InputArray nothing) {
  stop_here("arrays");
}

int main() {
  Eigen::Matrix<Dual, 2, 2> duals;
  for (int i = 0; i < 4; ++i) duals(i / 2, i % 2) = {1.0 * i, {10.0 + i, 20.0 + i}};
  const std::vector<Point> padded{{1, 2, 3}, {4, 5, 6}};
  std::vector<Eigen::Vector3d> points{{1, 2, 3}, {4, 5, 6}, {7, 8, 9}};
  const Eigen::Vector3d* const first_point = points.data();
  auto* const open_ended = static_cast<OpenEnded*>(std::malloc(sizeof(OpenEnded) + (5 * sizeof(float))));
  *open_ended = {2, 3};
  float* const data = open_ended->data;
  for (int i = 0; i < 6; ++i) data[i] = static_cast<float>(i);
  const TooSmall too_small{3, 3};
  stop_here("main");

  cv::Mat image = (cv::Mat_<float>(2, 2) << 1, 2, 3, 4);
  take(image, image, cv::Matx23d(1, 2, 3, 4, 5, 6), std::vector<int>{7, 8}, std::vector<cv::Point2f>(2),
       cv::noArray());
}
