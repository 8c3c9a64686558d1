// Two threads compute a graph each, with helpers, many times. With an argument, one takes the log of a
// negative number at the end. It serves as a library too.
#include <ggml-cpu.h>

#include <cstdio>
#include <thread>

namespace {

void compute(float last, float* sum) {
  ggml_context* const context = ggml_init({1 << 24, nullptr, false});
  ggml_tensor* const given = ggml_new_tensor_2d(context, GGML_TYPE_F32, 16, 16);
  ggml_tensor* const scores = ggml_diag_mask_inf(context, ggml_log(context, given), 0);
  ggml_tensor* const total =
      ggml_sum(context, ggml_scale_inplace(context, ggml_soft_max(context, scores), 2));
  ggml_cgraph* const graph = ggml_new_graph(context);
  ggml_build_forward_expand(graph, total);
  for (int round = 50; round-- > 0;) {
    ggml_set_f32(given, round == 0 ? last : 2);
    ggml_graph_compute_with_ctx(context, graph, 2);  // FAULT
  }
  *sum = ggml_get_f32_1d(total, 0);
  ggml_free(context);
}

}  // namespace

extern "C" void run(bool fails) {
  float mine = 0;
  float others = 0;
  ggml_cpu_init();
  std::thread other(compute, 3, &others);
  compute(fails ? -1 : 3, &mine);
  other.join();
  std::printf("%g %g\n", mine, others);
}

int main(int argc, char** /*argv*/) { run(argc > 1); }
