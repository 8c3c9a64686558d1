// cv::Mat, linked against OpenCV as it is shipped.
#include <opencv2/core.hpp>

#include "oracle.h"

template <class T>
void expect_mat(const char* name, const char* dtype, const cv::Mat& mat) {
  Index shape;
  for (int axis = 0; axis < mat.dims; ++axis) shape.push_back(mat.size[axis]);
  if (mat.channels() > 1) shape.push_back(mat.channels());
  expect(name, dtype, shape, [&](const Index& at) {
    const std::vector<int> place(at.begin(), at.end());
    return reinterpret_cast<const T*>(mat.ptr(place.data()))[mat.channels() > 1 ? at.back() : 0];
  });
}

int main() {
  std::vector<float> data = samples(120);
  const cv::Mat plain(10, 12, CV_32F, data.data());
  const cv::Mat region = plain(cv::Rect(3, 2, 4, 5));
  const cv::Mat_<float> typed = region;
  const cv::Mat list(data);
  const int sizes[] = {2, 3, 4, 5};
  const cv::Mat blob(4, sizes, CV_32F, data.data());
  const cv::Mat part = blob({cv::Range::all(), cv::Range(1, 3), cv::Range(0, 2), cv::Range(2, 5)});
  cv::Mat image;
  plain.reshape(3).convertTo(image, CV_8U, 5, 50);
  cv::Mat halves;
  plain.reshape(2).convertTo(halves, CV_16F);
  const cv::Matx23f fixed(data.data());
  const cv::Vec3f pixel(data.data());
  const cv::Mat empty;
  const cv::MatExpr sum = plain + plain;
  expect_mat<float>("plain", "float32", plain);
  expect_mat<float>("region", "float32", region);
  expect_mat<float>("typed", "float32", typed);
  expect_mat<float>("list", "float32", list);
  expect_mat<float>("blob", "float32", blob);
  expect_mat<float>("part", "float32", part);
  expect_mat<std::uint8_t>("image", "uint8", image);
  expect_mat<std::uint16_t>("halves", "float16", halves);
  expect("fixed", "float32", {2, 3}, [&](const Index& at) { return fixed(at[0], at[1]); });
  expect("pixel", "float32", {3}, [&](const Index& at) { return pixel[at[0]]; });
  // What a function's InputArray may stand for. The codes of these types differ between the versions.
  const std::vector<cv::Point3f> points{{1, 2, 3}, {4, 5, 6}};
  const std::vector<cv::Mat> pyramid{plain, image};
  const std::vector<std::vector<cv::Point>> contours{{{1, 2}}, {{3, 4}, {5, 6}}};
  const cv::_InputArray of_points(points), of_mats(pyramid), of_vectors(contours), of_region(region);
  expect_mat<float>("of_points", "float32", of_points.getMat().reshape(1, 2));
  expect_mat<std::uint8_t>("of_mats[1]", "uint8", of_mats.getMat(1));
  expect_mat<int>("of_vectors[1]", "int32", of_vectors.getMat(1).reshape(1, 2));
  expect_mat<float>("of_region", "float32", of_region.getMat());
#if CV_VERSION_MAJOR >= 5
  cv::Mat brains;
  plain.reshape(2).convertTo(brains, CV_16BF);
  expect_mat<std::uint16_t>("brains", "bfloat16", brains);
#endif
  keep(data, plain, region, typed, list, blob, part, image, halves, fixed, pixel, empty, sum, of_points,
       of_mats, of_vectors, of_region);
  stop_here("main");
  keep(data, plain, region, typed, list, blob, part, image, halves, fixed, pixel, empty, sum, of_points,
       of_mats, of_vectors, of_region);
}
