// The scheduler's callback, in which llama.cpp's users look at each node.
#include <ggml-backend.h>
#include <ggml-cpu.h>

#include "oracle.h"

namespace {

ggml_tensor* sum;
ggml_tensor* again;

bool observe(ggml_tensor* node, bool asks, void* /*data*/) {
  if (!asks && node == sum) {
    stop_here("sum");
  }
  if (!asks && node == again) {
    stop_here("again");
  }
  return true;
}

}  // namespace

// As in llama.cpp, the graph comes before its tensors in their context.
int main() {
  ggml_context* const context = ggml_init({1 << 20, nullptr, true});
  ggml_cgraph* const graph = ggml_new_graph(context);
  ggml_tensor* const input = ggml_new_tensor_1d(context, GGML_TYPE_F32, 2);
  ggml_set_input(input);
  sum = ggml_set_name(ggml_add(context, input, input), "sum");
  again = ggml_set_name(ggml_scale(context, sum, 3), "again");
  ggml_build_forward_expand(graph, again);

  ggml_backend_t backend = ggml_backend_cpu_init();
  ggml_backend_sched_t scheduler = ggml_backend_sched_new(&backend, nullptr, 1, 64, false, false);
  ggml_backend_sched_set_eval_callback(scheduler, observe, nullptr);
  ggml_backend_sched_alloc_graph(scheduler, graph);
  const float values[] = {1, 2};
  ggml_backend_tensor_set(input, values, 0, sizeof(values));
  ggml_backend_sched_graph_compute(scheduler, graph);
}
