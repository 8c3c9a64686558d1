// ggml's tensors on Vulkan. What they hold is copied back by the program itself, after the stop, so that the
// graph is still under way there. An argument is the side of `large`, whose copies it then times.
#include <ggml-alloc.h>
#include <ggml-backend.h>
#include <ggml-vulkan.h>

#include <chrono>

#include "oracle.h"

double fresh_seconds;
double warm_seconds;

namespace {

std::vector<char> bytes_of(const ggml_tensor* tensor) {
  std::vector<char> bytes(ggml_nbytes(tensor));
  ggml_backend_tensor_get(tensor, bytes.data(), 0, bytes.size());
  return bytes;
}

void fill(ggml_tensor* tensor) {
  const std::vector<float> values = samples(ggml_nelements(tensor));
  std::vector<char> bytes(ggml_nbytes(tensor));
  ggml_quantize_chunk(tensor->type, values.data(), bytes.data(), 0, ggml_nrows(tensor), tensor->ne[0],
                      nullptr);
  ggml_backend_tensor_set(tensor, bytes.data(), 0, bytes.size());
}

void time_copies(const ggml_tensor* tensor) {
  const std::size_t size = ggml_nbytes(tensor);
  const auto room = std::make_unique_for_overwrite<char[]>(size);
  for (double* seconds : {&fresh_seconds, &warm_seconds}) {
    const auto start = std::chrono::steady_clock::now();
    ggml_backend_tensor_get(tensor, room.get(), 0, size);
    *seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
}

}  // namespace

int main(int count, char** words) {
  ggml_backend_t backend = ggml_backend_vk_init(0);
  ggml_context* const context = ggml_init({1 << 20, nullptr, true});
  const long side = count > 1 ? std::stol(words[1]) : 1024;
  ggml_tensor* const plain = ggml_set_name(ggml_new_tensor_3d(context, GGML_TYPE_F32, 4, 3, 2), "plain");
  ggml_tensor* const turned = ggml_transpose(context, ggml_view_2d(context, plain, 4, 3, 16, 48));
  ggml_tensor* const halves = ggml_new_tensor_1d(context, GGML_TYPE_F16, 7);
  ggml_tensor* const blocks = ggml_new_tensor_2d(context, GGML_TYPE_Q8_0, 64, 3);
  ggml_tensor* const large = ggml_new_tensor_2d(context, GGML_TYPE_F32, side, side);
  ggml_tensor* last = large;
  for (int i = 0; i < 6; ++i) last = ggml_scale_inplace(context, last, 2);
  ggml_tensor* const result = ggml_cont(context, ggml_view_2d(context, last, 5, 2, last->nb[1], 0));
  ggml_cgraph* const graph = ggml_new_graph(context);
  ggml_build_forward_expand(graph, result);
  ggml_backend_alloc_ctx_tensors(context, backend);
  for (ggml_tensor* tensor : {plain, halves, blocks, large}) fill(tensor);
  for (int round = 0; count > 1 && round < 100; ++round) {
    time_copies(large);
    stop_here("timed");
  }

  ggml_backend_graph_compute_async(backend, graph);
  stop_here("main");
  ggml_backend_synchronize(backend);
  const std::vector<char> values = bytes_of(plain);
  const auto* const floats = reinterpret_cast<const float*>(values.data());
  expect_bytes("result", "float32", {2, 5}, bytes_of(result).data(), 40);
  expect_items("plain", "float32", {2, 3, 4}, floats);
  expect("turned", "float32", {4, 3}, [&](const Index& at) { return floats[12 + (4 * at[1]) + at[0]]; });
  expect_bytes("halves", "float16", {7}, bytes_of(halves).data(), 14);
  std::vector<float> decoded(192);
  ggml_get_type_traits(GGML_TYPE_Q8_0)->to_float(bytes_of(blocks).data(), decoded.data(), 192);
  expect_items("blocks", "q8_0", {3, 64}, decoded.data());
  const std::vector<char> all = bytes_of(large);
  expect("large[::100, 7]", "float32", {11}, [&](const Index& at) {
    return reinterpret_cast<const float*>(all.data())[(at[0] * 100 * side) + 7];
  });
  keep(turned);
}
