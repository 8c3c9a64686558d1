// Plain C, where a struct often has only the name that a typedef gives it.
#include <dlpack/dlpack.h>

typedef struct {
  float* data;
  int rows, cols;
} Matrix;

static void stop_here(const char* label) { (void)label; }

int main(void) {
  float data[] = {1, 2, 3, 4, 5, 6};
  int64_t shape[] = {3, 2};
  DLTensor tensor = {data, {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape, 0, 0};
  Matrix matrix = {data, 2, 3};
  stop_here("main");
  return 0;
}
