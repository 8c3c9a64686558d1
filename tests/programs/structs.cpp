// Points, poses and other small things of vision and robotics, as their libraries ship them.
#include <ceres/jet.h>
#include <pcl/point_cloud.h>
#include <pcl/point_types.h>

#include <Eigen/Geometry>
#include <array>
#include <glm/glm.hpp>
#include <glm/gtc/quaternion.hpp>
#include <opencv2/core.hpp>
#include <tuple>

#include "oracle.h"

struct Point {
  float x, y, z;
};
struct Particle {
  int id;
  Point at;
  double mass;
  Eigen::Vector2f speed;
};
struct Wrapped {
  float cells[2][3];
};
struct OwnHalf {
  unsigned short bits;
};
struct Layer {
  float weights[2][2];
  float bias[2];
};
struct Counted {
  long n;
  double values[];
};
struct Sized {
  int size;
  float data[1];
};
struct Picture {
  int w, h;
  float pixels[1];
};
using Jet = ceres::Jet<double, 2>;

template <class T, class Number>
T* with_room_for(int count, std::size_t offset) {
  auto* const bytes = static_cast<char*>(std::calloc(1, offset + (count * sizeof(Number))));
  for (int i = 0; i < count; ++i) reinterpret_cast<Number*>(bytes + offset)[i] = sample(i);
  return reinterpret_cast<T*>(bytes);
}

int main() {
  long count = 0;
  const auto next = [&] { return sample(count++); };

  std::vector<Eigen::Vector3d> vectors(5);
  for (auto& vector : vectors) vector = {next(), next(), next()};
  vectors[3].y() = NAN;
  expect("vectors", "float64", {5, 3}, [&](const Index& i) { return vectors[i[0]][i[1]]; });
  std::vector<Eigen::Matrix<float, 2, 3>> matrices(4);
  for (auto& matrix : matrices)
    matrix = static_cast<decltype(matrix.eval())>(matrix.unaryExpr([&](float) { return next(); }));
  expect("matrices", "float32", {4, 2, 3}, [&](const Index& i) { return matrices[i[0]](i[1], i[2]); });
  std::vector<Eigen::Isometry3d> poses(2, Eigen::Isometry3d::Identity());
  poses[1].translation() << 7, 8, 9;
  expect("poses", "float64", {2, 4, 4}, [&](const Index& i) { return poses[i[0]](i[1], i[2]); });
  const Eigen::Isometry3d pose = poses[1];
  const Eigen::Quaterniond turn(0.5, 1, 2, 3);
  // Each has a length of its own.
  std::vector<Eigen::Matrix<float, Eigen::Dynamic, 1, 0, 4, 1>> bounded{Eigen::Vector2f(1, 2),
                                                                        Eigen::Vector3f(3, 4, 5)};

  std::vector<cv::Point2f> corners(4);
  for (auto& corner : corners) corner = {next(), next()};
  expect("corners", "float32", {4, 2},
         [&](const Index& i) { return i[1] == 0 ? corners[i[0]].x : corners[i[0]].y; });
  const std::vector<cv::Vec3b> colours{{1, 2, 3}, {250, 251, 252}};
  expect("colours", "uint8", {2, 3}, [&](const Index& i) { return colours[i[0]][i[1]]; });
  std::vector<cv::KeyPoint> features{{1, 2, 3}, {4, 5, 6, NAN}};
  expect("features.angle", "float32", {2}, [&](const Index& i) { return features[i[0]].angle; });
  expect("features.pt.y", "float32", {2}, [&](const Index& i) { return features[i[0]].pt.y; });

  Point grid[2][4];
  for (auto& row : grid)
    for (auto& point : row) point = {next(), next(), next()};
  const auto coordinate = [](const auto& point, long axis) {
    return std::array{point.x, point.y, point.z}[axis];
  };
  expect("grid", "float32", {2, 4, 3}, [&](const Index& i) { return coordinate(grid[i[0]][i[1]], i[2]); });
  expect("grid.z", "float32", {2, 4}, [&](const Index& i) { return grid[i[0]][i[1]].z; });
  const Point* const first = grid[0];
  expect("first[:4]", "float32", {4, 3}, [&](const Index& i) { return coordinate(first[i[0]], i[1]); });
  const Point origin{1, NAN, 3};
  expect("origin", "float32", {3}, [&](const Index& i) { return coordinate(origin, i[0]); });
  std::vector<Particle> particles(3);
  for (auto& one : particles)
    one = {static_cast<int>(count), {next(), next(), next()}, next(), {next(), next()}};
  particles[2].mass = INFINITY;
  expect("particles.id", "int32", {3}, [&](const Index& i) { return particles[i[0]].id; });
  expect("particles.at", "float32", {3, 3},
         [&](const Index& i) { return coordinate(particles[i[0]].at, i[1]); });
  expect("particles.mass", "float64", {3}, [&](const Index& i) { return particles[i[0]].mass; });
  expect("particles.speed", "float32", {3, 2}, [&](const Index& i) { return particles[i[0]].speed[i[1]]; });
  const Wrapped wrapped{{{1, 2, 3}, {4, 5, 6}}};
  expect_items("wrapped", "float32", {2, 3}, wrapped.cells[0]);

  glm::mat4 view(1);
  view[3] = {7, 8, 9, 1};
  expect("view", "float32", {4, 4}, [&](const Index& i) { return view[i[0]][i[1]]; });
  std::vector<glm::mat2x3> frames{{1, 2, 3, 4, 5, 6}, {7, 8, 9, 10, 11, 12}};
  expect("frames", "float32", {2, 2, 3}, [&](const Index& i) { return frames[i[0]][i[1]][i[2]]; });
  const std::array<glm::ivec3, 2> cells{{{1, -2, 3}, {4, 5, -6}}};
  expect("cells", "int32", {2, 3}, [&](const Index& i) { return cells[i[0]][i[1]]; });
  const glm::quat spin(0.5, 1, 2, 3);

  pcl::PointCloud<pcl::PointXYZ> plain;
  pcl::PointCloud<pcl::PointXYZINormal> rich;
  pcl::PointCloud<pcl::PointXYZRGB> coloured;
  for (int i = 0; i < 6; ++i) {
    plain.push_back({next(), next(), next()});
    rich.push_back({next(), next(), next(), next(), next(), next(), next(), next()});
    // As a float, this colour is a NaN.
    coloured.push_back({next(), next(), next(), 255, 255, static_cast<std::uint8_t>(i)});
    plain[i].data[3] = rich[i].data_n[3] = NAN;
  }
  expect("plain.points", "float32", {6, 3},
         [&](const Index& i) { return plain[i[0]].getVector3fMap()[i[1]]; });
  expect("rich.points", "float32", {6, 8}, [&](const Index& i) {
    const auto& p = rich[i[0]];
    return std::array{p.x, p.y, p.z, p.normal_x, p.normal_y, p.normal_z, p.intensity, p.curvature}[i[1]];
  });
  expect("coloured.points.b", "uint8", {6}, [&](const Index& i) { return coloured[i[0]].b; });
  expect("coloured.points.z", "float32", {6}, [&](const Index& i) { return coloured[i[0]].z; });

  const auto part = [](const Jet& jet, long i) { return i == 0 ? jet.a : jet.v[i - 1]; };
  const Jet jet = Jet(3, 0) * Jet(5, 1);
  expect("jet", "float64", {3}, [&](const Index& i) { return part(jet, i[0]); });
  Eigen::Matrix<Jet, Eigen::Dynamic, Eigen::Dynamic> jets(3, 4);
  for (int i = 0; i < 12; ++i) jets(i) = Jet(next(), Eigen::Vector2d(next(), next()));
  expect("jets", "float64", {3, 4, 3}, [&](const Index& i) { return part(jets(i[0], i[1]), i[2]); });
  expect("jets.v", "float64", {3, 4, 2}, [&](const Index& i) { return jets(i[0], i[1]).v[i[2]]; });
  const auto corner = jets.block(1, 1, 2, 2);
  expect("corner", "float64", {2, 2, 3}, [&](const Index& i) { return part(corner(i[0], i[1]), i[2]); });

  auto* const counted = with_room_for<Counted, double>(5, offsetof(Counted, values));
  counted->n = 5;
  expect_items("counted", "float64", {5}, counted->values);
  auto* const sized = with_room_for<Sized, float>(8, offsetof(Sized, data));
  sized->size = 8;
  auto* const picture = with_room_for<Picture, float>(6, offsetof(Picture, pixels));
  picture->w = 3, picture->h = 2;
  expect_items("picture->pixels --shape picture->h,picture->w", "float32", {2, 3}, picture->pixels);

  const std::vector<OwnHalf> halves{{0x3c00}, {0x4000}};
  const std::vector<std::tuple<float, float>> tuples{{1, 2}};
  Layer layer{{{1, 2}, {3, 4}}, {5, 6}};
  std::vector<float> numbers{1, NAN, 3};
  double array[12] = {1, 2, 3, 4, 5, INFINITY, 7, 8, 9, 10, 11, 12};
  const char text[] = "text";
  cv::Mat depth(480, 640, CV_32F, cv::Scalar(1));
  depth.at<float>(200, 300) = NAN;
  stop_here("main");

  numbers[1] = 2;
  numbers.push_back(4);
  keep(numbers);
}
