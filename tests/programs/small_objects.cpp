// Everyday objects that hold their numbers in an unusual way.
#include <Eigen/Core>
#include <map>
#include <opencv2/core.hpp>
#include <optional>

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

struct Grid {
  int rows, cols;
  float* data;
  float T;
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
  const Eigen::Map<Eigen::VectorXf> mapped(data, 6);
  Grid grids[2] = {{2, 2, data, 2}, {2, 2, data + 2, 3}};
  const Grid* const first_grid = grids;
  const std::optional<std::vector<float>> optional = std::vector<float>{1, 2, 3};
  std::map<int, std::vector<float>> by_key{{5, {4, 5, 6}}};
  stop_here("main");

  cv::Mat image = (cv::Mat_<float>(2, 2) << 1, 2, 3, 4);
  take(image, image, cv::Matx23d(1, 2, 3, 4, 5, 6), std::vector<int>{7, 8}, std::vector<cv::Point2f>(2),
       cv::noArray());
}
