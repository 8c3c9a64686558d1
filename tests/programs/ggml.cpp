// ggml, as llama.cpp ships it. Quantized values are expected as its own dequantiser gives them.
#include <ggml-alloc.h>
#include <ggml-backend.h>
#include <ggml-cpu.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>
#include <set>

#include "oracle.h"

ggml_backend_buffer_type_t ggml_backend_cpu_repack_buffer_type();

// The package is built for any x86-64, and so repacks nothing. These make it do as on other CPUs.
std::set<std::string> features;
extern "C" {
int ggml_cpu_has_avx2() { return features.contains("avx2"); }
int ggml_cpu_has_avx512() { return features.contains("avx512"); }
int ggml_cpu_has_neon() { return features.contains("neon"); }
int ggml_cpu_has_dotprod() { return features.contains("dotprod"); }
int ggml_cpu_has_matmul_int8() { return features.contains("int8"); }
void dequantize_row_q8_K(const void* blocks, float* values, std::int64_t count);
}

// Random bytes, but for those that give huge values.
std::vector<std::uint8_t> random_blocks(ggml_type type, long count, std::vector<float>& values) {
  static std::mt19937 bits(1);
  const long size = ggml_type_size(type);
  const long elements = ggml_blck_size(type);
  const auto to_float = type == GGML_TYPE_Q8_K ? dequantize_row_q8_K : ggml_get_type_traits(type)->to_float;
  std::vector<std::uint8_t> bytes(count / elements * size);
  values.resize(count);
  for (long block = 0; block < count / elements;) {
    for (long i = 0; i < size; ++i) bytes[(block * size) + i] = bits();
    float* const own = &values[block * elements];
    to_float(&bytes[block * size], own, elements);
    block += std::all_of(own, own + elements, [](float value) { return std::abs(value) < 1e15; }) ? 1 : 0;
  }
  return bytes;
}

ggml_tensor* repacked_as(ggml_type type, const std::set<std::string>& cpu, std::vector<float>& values) {
  ggml_context* const weights = ggml_init({1 << 12, nullptr, true});
  ggml_tensor* const tensor = ggml_new_tensor_3d(weights, type, 2 * ggml_blck_size(type), 8, 2);
  const std::vector<std::uint8_t> bytes = random_blocks(type, ggml_nelements(tensor), values);
  features = cpu;
  ggml_backend_alloc_ctx_tensors_from_buft(weights, ggml_backend_cpu_repack_buffer_type());
  features.clear();
  if (tensor->extra == nullptr) return nullptr;
  ggml_backend_tensor_set(tensor, bytes.data(), 0, bytes.size());
  return tensor;
}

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
  std::vector<ggml_tensor*> repacked;
  for (int code = 0; code < GGML_TYPE_COUNT; ++code) {
    const auto type = static_cast<ggml_type>(code);
    if (ggml_blck_size(type) <= 1 || type == GGML_TYPE_Q8_1) continue;
    const long rows = 2;
    ggml_tensor* const tensor = ggml_new_tensor_2d(context, type, 512, rows);
    const std::vector<std::uint8_t> stored = random_blocks(type, 512 * rows, values);
    std::memcpy(tensor->data, stored.data(), stored.size());
    expect_items(("blocks[" + std::to_string(blocks.size()) + "]").c_str(), ggml_type_name(type), {rows, 512},
                 values.data());
    blocks.push_back(tensor);
    for (const std::set<std::string>& cpu :
         {std::set<std::string>{"avx2", "avx512"}, {"neon", "int8"}, {"neon", "dotprod"}}) {
      ggml_tensor* const packed = repacked_as(type, cpu, values);
      if (packed == nullptr) continue;
      expect_items(("repacked[" + std::to_string(repacked.size()) + "]").c_str(), ggml_type_name(type),
                   {2, 8, packed->ne[0]}, values.data());
      repacked.push_back(packed);
    }
  }
  ggml_tensor* const whole = repacked_as(GGML_TYPE_Q4_0, {"avx2"}, values);
  ggml_tensor* part = ggml_view_2d(context, whole, 32, 5, whole->nb[1], (6 * whole->nb[1]) + whole->nb[0]);
  expect("part", "q4_0", {5, 32}, [&](const Index& at) { return values[((at[0] + 6) * 64) + 32 + at[1]]; });

  // ggml only multiplies with q8_1. With the sum left out, a block is one of q8_0.
  ggml_tensor* summed = ggml_new_tensor_1d(context, GGML_TYPE_Q8_1, 32);
  const std::vector<std::uint8_t> plain = random_blocks(GGML_TYPE_Q8_0, 32, values);
  std::memcpy(summed->data, plain.data(), 4);
  std::memcpy(static_cast<char*>(summed->data) + 4, &plain[2], 32);
  expect_items("summed", "q8_1", {32}, values.data());

  blocks.push_back(quantized(context, GGML_TYPE_Q4_K, values));
  ggml_tensor* turned = ggml_transpose(context, blocks.back());
  const void* bytes = blocks.back()->data;
  expect("turned", "q4_K", {512, 3}, [&](const Index& at) { return values[(at[1] * 512) + at[0]]; });
  expect_items("bytes[1, 7:] --shape 3,512 --dtype q4_K", "q4_K", {505}, &values[519]);

  // With one block to a row, two axes have the stride of a block.
  ggml_tensor* narrow = ggml_reshape_3d(context, quantized(context, GGML_TYPE_Q8_0, values), 32, 1, 48);
  ggml_tensor* square = ggml_transpose(context, ggml_view_2d(context, narrow, 32, 32, narrow->nb[1], 0));
  expect("square", "q8_0", {32, 32}, [&](const Index& at) { return values[(at[1] * 32) + at[0]]; });
  ggml_tensor* undecoded = quantized(context, GGML_TYPE_IQ4_XS, values);
  undecoded->type = static_cast<ggml_type>(63);
  expect_items("undecoded --dtype u8", "uint8", {3, static_cast<long>(undecoded->nb[1])},
               static_cast<const std::uint8_t*>(undecoded->data));
  ggml_tensor* foreign = quantized(context, GGML_TYPE_Q4_0, values);
  foreign->extra = context;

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

  keep(square, undecoded, cube, permuted, view, blocks, turned, bytes, repacked, scaled, unallocated, graph,
       part, summed, foreign);
  stop_here("main");
  keep(square, undecoded, cube, permuted, view, blocks, turned, bytes, repacked, scaled, unallocated, graph,
       part, summed, foreign);
}
