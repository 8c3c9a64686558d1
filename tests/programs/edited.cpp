// Two frames with a variable of the same name.
#include <cmath>
#include <vector>

#include "oracle.h"

namespace {

void inner() {
  const std::vector<float> values{1, NAN, 3};
  stop_here("inner");
  keep(values);
}

}  // namespace

int main() {
  const std::vector<double> values{10, 20, 30, 40};
  const std::vector<int> outer_only{5, 6};
  inner();
  keep(values, outer_only);
}
