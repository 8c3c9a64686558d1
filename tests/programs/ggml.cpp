// ggml, as llama.cpp ships it. Quantized values are expected as its own dequantiser gives them.
#include <ggml-alloc.h>
#include <ggml-backend.h>
#include <ggml-cpu.h>

#include <cmath>

#include "oracle.h"

ggml_backend_buffer_type_t ggml_backend_cpu_repack_buffer_type();

void expect_floats(const std::string& name, const ggml_tensor* tensor) {
  const Index shape(std::make_reverse_iterator(tensor->ne + ggml_n_dims(tensor)),
                    std::make_reverse_iterator(tensor->ne));
  expect(name.c_str(), "float32", shape, [&](const Index& at) {
    Index i(at.rbegin(), at.rend());
    i.resize(4);
    return ggml_get_f32_nd(tensor, i[0], i[1], i[2], i[3]);
  });
}

ggml_tensor* quantized(ggml_context* context, ggml_type type, std::vector<float>& values) {
  ggml_tensor* const tensor = ggml_new_tensor_2d(context, type, 512, 3);
  values.resize(ggml_nelements(tensor));
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = sample(i) * std::sin(static_cast<float>(i) / 50);
  ggml_quantize_chunk(type, values.data(), tensor->data, 0, 3, 512, nullptr);
  ggml_get_type_traits(type)->to_float(tensor->data, values.data(), ggml_nelements(tensor));
  return tensor;
}

int main() {
  ggml_context* const context = ggml_init({1 << 22, nullptr, false});
  ggml_tensor* cube = ggml_set_name(ggml_new_tensor_3d(context, GGML_TYPE_F32, 4, 3, 2), "cube");
  for (int i = 0; i < 24; ++i) ggml_set_f32_1d(cube, i, sample(i));
  ggml_tensor* permuted = ggml_permute(context, cube, 2, 0, 1, 3);
  ggml_tensor* view = ggml_view_2d(context, cube, 2, 2, cube->nb[2], 5 * sizeof(float));
  expect_floats("cube", cube);
  expect_floats("permuted", permuted);
  expect_floats("view", view);

  std::vector<ggml_tensor*> blocks;
  std::vector<float> values;
  for (const ggml_type type :
       {GGML_TYPE_Q4_0, GGML_TYPE_Q4_1, GGML_TYPE_Q5_0, GGML_TYPE_Q5_1, GGML_TYPE_Q8_0, GGML_TYPE_Q2_K,
        GGML_TYPE_Q3_K, GGML_TYPE_Q5_K, GGML_TYPE_Q6_K, GGML_TYPE_IQ4_NL, GGML_TYPE_MXFP4, GGML_TYPE_Q4_K}) {
    const std::string name = "blocks[" + std::to_string(blocks.size()) + "]";
    blocks.push_back(quantized(context, type, values));
    expect_items(name.c_str(), ggml_type_name(type), {3, 512}, values.data());
  }
  ggml_tensor* turned = ggml_transpose(context, blocks.back());
  const void* bytes = blocks.back()->data;
  expect("turned", "q4_K", {512, 3}, [&](const Index& at) { return values[(at[1] * 512) + at[0]]; });
  expect_items("bytes[1, 7:] --shape 3,512 --dtype q4_K", "q4_K", {505}, &values[519]);

  // With one block to a row, two axes have the stride of a block.
  ggml_tensor* narrow = ggml_reshape_3d(context, quantized(context, GGML_TYPE_Q8_0, values), 32, 1, 48);
  ggml_tensor* square = ggml_transpose(context, ggml_view_2d(context, narrow, 32, 32, narrow->nb[1], 0));
  expect("square", "q8_0", {32, 32}, [&](const Index& at) { return values[(at[1] * 32) + at[0]]; });
  ggml_tensor* undecoded = quantized(context, GGML_TYPE_IQ4_XS, values);
  expect_items("undecoded --dtype u8", "uint8", {3, static_cast<long>(undecoded->nb[1])},
               static_cast<const std::uint8_t*>(undecoded->data));

  ggml_context* const weights = ggml_init({1 << 20, nullptr, true});
  ggml_tensor* repacked = ggml_new_tensor_2d(weights, GGML_TYPE_Q4_0, 64, 16);
  ggml_backend_alloc_ctx_tensors_from_buft(weights, ggml_backend_cpu_repack_buffer_type());
  // This is how that buffer marks what it repacks. The package is built without AVX2, and so marks nothing.
  if (repacked->extra == nullptr) repacked->extra = weights;

  // The allocator lets `scaled` overwrite `sum`, and `again` overwrite that.
  ggml_context* const lazy = ggml_init({1 << 20, nullptr, true});
  ggml_tensor* sum = ggml_set_name(ggml_add(lazy, cube, cube), "sum");
  ggml_tensor* scaled = ggml_set_name(ggml_scale(lazy, sum, 0.5), "scaled");
  ggml_tensor* again = ggml_set_name(ggml_scale(lazy, scaled, 3), "again");
  ggml_tensor* flat = ggml_set_name(ggml_reshape_1d(lazy, again, 24), "flat");
  ggml_tensor* unallocated = ggml_sqr(lazy, cube);
  ggml_cgraph* graph = ggml_new_graph(lazy);
  ggml_build_forward_expand(graph, flat);
  ggml_gallocr_alloc_graph(ggml_gallocr_new(ggml_backend_cpu_buffer_type()), graph);
  ggml_graph_compute_with_ctx(context, graph, 1);
  expect_floats("graph[-1]", flat);

  keep(square, undecoded, cube, permuted, view, blocks, turned, bytes, repacked, scaled, unallocated, graph);
  stop_here("main");
  keep(square, undecoded, cube, permuted, view, blocks, turned, bytes, repacked, scaled, unallocated, graph);
}
