// A graph with ggml's own ways to make a mask. With an argument, its bias has -inf among negative numbers.
#include <ggml-alloc.h>
#include <ggml-backend.h>
#include <ggml-cpu.h>

#include <array>
#include <cmath>

int main(int argc, char** /*argv*/) {
  ggml_backend_t backend = ggml_backend_cpu_init();
  ggml_context* weights = ggml_init({1 << 16, nullptr, true});
  ggml_tensor* decay = ggml_set_name(ggml_new_tensor_2d(weights, GGML_TYPE_F32, 2, 2), "decay");
  ggml_backend_buffer_set_usage(ggml_backend_alloc_ctx_tensors(weights, backend),
                                GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
  const std::array<float, 4> values{-1, -2, -3, argc > 1 ? -INFINITY : -4};
  ggml_backend_tensor_set(decay, values.data(), 0, sizeof values);

  ggml_context* work = ggml_init({1 << 20, nullptr, true});
  ggml_tensor* given = ggml_new_tensor_2d(work, GGML_TYPE_F32, 2, 2);
  ggml_tensor* scores = ggml_diag_mask_inf(work, ggml_add(work, given, decay), 0);
  ggml_cgraph* graph = ggml_new_graph(work);
  ggml_build_forward_expand(graph, ggml_silu(work, ggml_soft_max(work, scores)));
  ggml_build_forward_expand(graph, ggml_fill(work, given, -INFINITY));
  ggml_backend_alloc_ctx_tensors(work, backend);
  const std::array<float, 4> mask{0, -INFINITY, 0, 0};
  ggml_backend_tensor_set(given, mask.data(), 0, sizeof mask);
  return ggml_backend_graph_compute(backend, graph);
}
