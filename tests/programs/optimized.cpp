// Built with -O2: variables live in registers, in pieces, or nowhere.
#include <Eigen/Core>
#include <array>
#include <span>

#include "oracle.h"

// The compiler cannot see what this does, nor which registers it spares.
void (*volatile opaque)(const float*, long) = [](const float*, long) {};

const float* volatile source = nullptr;

[[gnu::noinline]] float kernel(std::span<const float> span, const Eigen::MatrixXf& matrix, long rows) {
  // Each volatile is read once, and then the compiler has no reason to keep the value.
  const float* gone = source;
  const volatile float* values = span.data();
  const std::array<float, 3> partly{values[1], values[2], values[3]};
  opaque(gone, 0);
  opaque(span.data(), static_cast<long>(span.size()));  // stop_here("kernel")
  opaque(span.data(), static_cast<long>(span.size()));
  opaque(matrix.data(), rows);
  return partly[0] + partly[2];
}

int main(int count, char** /*words*/) {
  Eigen::MatrixXf matrix(2 + count, 4);
  for (long i = 0; i < matrix.size(); ++i) matrix(i) = sample(i);
  const std::span<const float> span(matrix.data() + 1, 4 + count);
  expect("matrix", "float32", {matrix.rows(), 4}, [&](const Index& i) { return matrix(i[0], i[1]); });
  expect("span", "float32", {4 + count}, [&](const Index& i) { return span[i[0]]; });
  return kernel(span, matrix, matrix.rows()) > 100 ? 1 : 0;
}
