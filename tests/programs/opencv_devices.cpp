// cv::UMat on OpenCL, and a GpuMat in the memory of stand_in_driver.cpp. The program makes its own copies
// after the stop, where a kernel is still queued.
#include <opencv2/core.hpp>
#include <opencv2/core/cuda.hpp>
#include <opencv2/core/ocl.hpp>

#include "oracle.h"

namespace {

void expect_umat(const char* name, const char* dtype, const Index& shape, const cv::UMat& umat) {
  cv::Mat copy;
  umat.copyTo(copy);
  expect_bytes(name, dtype, shape, copy.data, copy.total() * copy.elemSize());
}

}  // namespace

int main() {
  std::vector<float> data = samples(120);
  const cv::Mat plain(10, 12, CV_32F, data.data());
  cv::UMat on_host;
  cv::ocl::setUseOpenCL(false);
  plain.copyTo(on_host);
  cv::ocl::setUseOpenCL(true);
  if (!cv::ocl::useOpenCL()) return 1;
  const cv::UMat shared = plain.getUMat(cv::ACCESS_READ);
  const int sizes[] = {2, 3, 4, 5};
  cv::UMat uploaded;
  cv::UMat blob;
  cv::UMat doubled;
  plain.copyTo(uploaded);
  cv::Mat(4, sizes, CV_32F, data.data()).copyTo(blob);
  cv::add(uploaded, uploaded, doubled);
  const cv::UMat region = doubled(cv::Rect(3, 2, 4, 5));
  const cv::UMat pixels = doubled.reshape(3);
  const cv::_InputArray proxy(doubled);
  const cv::UMat empty;
  const cv::cuda::GpuMat on_gpu(5, 2, CV_32FC2, &data[1], 96);
  stop_here("main");
  expect_umat("doubled", "float32", {10, 12}, doubled);
  expect_umat("proxy", "float32", {10, 12}, doubled);
  expect_umat("region", "float32", {5, 4}, region);
  expect_umat("pixels", "float32", {10, 4, 3}, pixels);
  expect_umat("blob", "float32", {2, 3, 4, 5}, blob);
  expect_items("on_host", "float32", {10, 12}, data.data());
  expect_items("shared", "float32", {10, 12}, data.data());
  expect("on_gpu", "float32", {5, 2, 2},
         [&](const Index& at) { return on_gpu.ptr<float>(at[0])[(2 * at[1]) + at[2]]; });
  keep(proxy, empty);
}
