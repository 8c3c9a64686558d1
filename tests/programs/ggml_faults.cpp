// Usage: ggml_faults DEVICE CASE... It computes small graphs there, and prints a hash of each result.
//
// A fault's graph has a twin, which computes what a faulty kernel would. The backend is made to give that.
#include <ggml-alloc.h>
#include <ggml-backend.h>
#include <ggml-cpu.h>
#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <functional>
#include <map>
#include <numeric>
#include <random>
#include <string>
#include <utility>
#include <vector>

namespace {

using Floats = std::vector<float>;
using Lengths = std::vector<std::int64_t>;

ggml_backend_t backend;

// Its nodes reuse each other's memory. It frees no buffer, since Mesa 22 may still write to one.
class Graph {
 public:
  // Normal numbers, the same for a graph and its twin.
  Floats random(std::int64_t count) {
    Floats values(count);
    std::ranges::generate(values, [&] { return normal_(generator_); });
    return values;
  }

  ggml_tensor* bytes(ggml_type type, const Lengths& lengths, const void* data) {
    ggml_tensor* const tensor = ggml_new_tensor(c, type, static_cast<int>(lengths.size()), lengths.data());
    ggml_set_input(tensor);
    inputs_.emplace_back(tensor, std::string(static_cast<const char*>(data), ggml_nbytes(tensor)));
    return tensor;
  }
  std::string& last_bytes() { return inputs_.back().second; }

  ggml_tensor* input(const Lengths& lengths, ggml_type type = GGML_TYPE_F32,
                     const std::function<void(Floats&)>& change = nullptr) {
    Floats values = random(std::reduce(lengths.begin(), lengths.end(), std::int64_t{1}, std::multiplies()));
    if (change) change(values);
    Floats stored(values.size());
    ggml_quantize_chunk(type, values.data(), stored.data(), 0, std::ssize(values) / lengths[0], lengths[0],
                        Floats(lengths[0], 1).data());
    return bytes(type, lengths, stored.data());
  }

  ggml_tensor* indices(const std::vector<int>& values, std::int64_t rows = 1) {
    return bytes(GGML_TYPE_I32, {std::ssize(values) / rows, rows}, values.data());
  }

  std::string run(ggml_tensor* result) {
    ggml_cgraph* const graph = ggml_new_graph(c);
    ggml_set_output(result);
    ggml_build_forward_expand(graph, result);
    ggml_gallocr_alloc_graph(ggml_gallocr_new(ggml_backend_get_default_buffer_type(backend)), graph);
    for (const auto& [tensor, data] : inputs_) {
      if (tensor->buffer != nullptr) ggml_backend_tensor_set(tensor, data.data(), 0, data.size());
    }
    ggml_backend_graph_compute(backend, graph);
    std::string data(ggml_nbytes(result), '\0');
    ggml_backend_tensor_get(result, data.data(), 0, data.size());
    return data;
  }

  ggml_context* const c = ggml_init({1 << 20, nullptr, true});

 private:
  std::mt19937 generator_;
  std::normal_distribution<float> normal_;
  std::vector<std::pair<ggml_tensor*, std::string>> inputs_;
};

// Zeros for those elements of each row.
std::function<void(Floats&)> without(bool is_faulty, std::size_t first, std::size_t width) {
  return [=](Floats& values) {
    for (std::size_t i = 0; is_faulty && i < values.size(); ++i)
      values[i] = i % width < first ? values[i] : 0;
  };
}

float to_half(float value) { return ggml_fp16_to_fp32(ggml_fp32_to_fp16(value)); }

Floats decoded(const std::string& data, ggml_type type, std::int64_t count) {
  Floats values(count);
  ggml_get_type_traits(type)->to_float(data.data(), values.data(), count);
  return values;
}

// The activations are such that rounding them changes nothing.
ggml_tensor* half_accumulator(Graph& g, bool is_faulty, ggml_type type) {
  constexpr std::int64_t kTerms = 1024;
  constexpr std::int64_t kRows = 32;
  ggml_tensor* const weights = g.input({kTerms, kRows}, type);
  const Floats left = decoded(g.last_bytes(), type, kTerms * kRows);
  g.input({kTerms, kRows}, type == GGML_TYPE_F16 ? type : GGML_TYPE_Q8_0);
  const Floats right = decoded(g.last_bytes(), type == GGML_TYPE_F16 ? type : GGML_TYPE_Q8_0, kTerms * kRows);
  ggml_tensor* const product =
      ggml_mul_mat(g.c, weights, g.bytes(GGML_TYPE_F32, {kTerms, kRows}, right.data()));
  ggml_mul_mat_set_prec(product, GGML_PREC_F32);
  if (!is_faulty) return product;
  Floats sums(kRows * kRows);
  for (std::int64_t i = 0; i < std::ssize(sums); ++i) {
    for (std::int64_t k = 0; k < kTerms; ++k)
      sums[i] = to_half(sums[i] + (left[(i % kRows * kTerms) + k] * right[(i / kRows * kTerms) + k]));
  }
  return g.bytes(GGML_TYPE_F32, {kRows, kRows}, sums.data());
}

// The twin has zeros in that part of its output.
ggml_tensor* with_hole(Graph& g, bool is_faulty, ggml_tensor* right,
                       const std::function<bool(int, int)>& is_in) {
  if (!is_faulty) return right;
  const auto width = static_cast<int>(right->ne[0]);
  return ggml_mul(g.c, right, g.input({width, right->ne[1]}, GGML_TYPE_F32, [&](Floats& values) {
    for (int i = 0; i < std::ssize(values); ++i) values[i] = is_in(i / width, i % width) ? 0 : 1;
  }));
}

// The left part of a wider matrix. A faulty kernel takes its rows to follow each other.
ggml_tensor* narrow_view(Graph& g, bool is_faulty) {
  return ggml_view_2d(g.c, g.input({48, 6}), 40, 6, (is_faulty ? 40 : 48) * sizeof(float), 0);
}

ggml_tensor* causal_mask(Graph& g, int keys, int queries, int hidden) {
  return g.input({keys, queries}, GGML_TYPE_F16, [=](Floats& values) {
    for (int i = 0; i < std::ssize(values); ++i)
      values[i] = i % keys > keys - queries + (i / keys) - hidden ? -INFINITY : 0;
  });
}

ggml_tensor* attention(Graph& g, ggml_type type, int hidden) {
  ggml_tensor* const queries = g.input({64, 3, 6});
  ggml_tensor* const keys = g.input({64, 32, 2}, type);
  ggml_tensor* const values = g.input({64, 32, 2}, type);
  ggml_tensor* const node =
      ggml_flash_attn_ext(g.c, queries, keys, values, causal_mask(g, 32, 3, hidden), 0.125F, 0, 0);
  ggml_flash_attn_ext_set_prec(node, GGML_PREC_F32);
  return node;
}

ggml_tensor* product(Graph& g, ggml_type type, std::int64_t terms, std::int64_t rows, std::int64_t columns) {
  ggml_tensor* const weights = g.input({terms, rows}, type);
  return ggml_mul_mat(g.c, weights, g.input({terms, columns}));
}

using Fault = std::function<ggml_tensor*(Graph&, bool is_faulty)>;
std::map<std::string, Fault> faults() {
  return {
      {"dropped_tail",
       [](Graph& g, bool f) {
         ggml_tensor* const weights = g.input({259, 24});
         return ggml_mul_mat(g.c, weights, g.input({259, 2}, GGML_TYPE_F32, without(f, 256, 259)));
       }},
      {"half_accumulator", [](Graph& g, bool f) { return half_accumulator(g, f, GGML_TYPE_F16); }},
      {"quantized_half_accumulator", [](Graph& g, bool f) { return half_accumulator(g, f, GGML_TYPE_Q5_0); }},
      {"block_scale",
       [](Graph& g, bool f) {
         constexpr std::size_t kBlock = 18;
         ggml_tensor* const weights = g.input({512, 24}, GGML_TYPE_Q4_0);
         // One block of row 5 has twice its scale.
         if (f) g.last_bytes()[(((5 * 16) + 3) * kBlock) + 1] += 4;
         return ggml_mul_mat(g.c, weights, g.input({512, 4}));
       }},
      {"stale_tile",
       [](Graph& g, bool f) {
         return with_hole(g, f, product(g, GGML_TYPE_Q8_0, 64, 48, 32),
                          [](int row, int column) { return row >= 16 && column >= 16 && column < 32; });
       }},
      {"large_last_column",
       [](Graph& g, bool f) {
         return with_hole(g, f, product(g, GGML_TYPE_BF16, 256, 301, 220),
                          [](int /*row*/, int column) { return column == 300; });
       }},
      {"wrong_expert",
       [](Graph& g, bool f) {
         ggml_tensor* const experts = g.input({64, 16, 4}, GGML_TYPE_F16);
         return ggml_mul_mat_id(g.c, experts, g.input({64, 1, 1}), g.indices({3, f ? 0 : 1}));
       }},
      {"view_stride", [](Graph& g, bool f) { return ggml_cont(g.c, narrow_view(g, f)); }},
      {"added_view_stride",
       [](Graph& g, bool f) {
         ggml_tensor* const view = narrow_view(g, f);
         return ggml_add_inplace(g.c, g.input({40, 6}), view);
       }},
      {"norm_epsilon", [](Graph& g, bool f) { return ggml_rms_norm(g.c, g.input({64, 4}), f ? 0 : 1e-3F); }},
      {"softmax_mask",
       [](Graph& g, bool f) {
         ggml_tensor* const scores = g.input({32, 4});
         return ggml_soft_max_ext(g.c, scores, causal_mask(g, 32, 4, f ? 1 : 0), 1, 0);
       }},
      {"attention_tail", [](Graph& g, bool f) { return attention(g, GGML_TYPE_F16, f ? 1 : 0); }},
      {"rope_position",
       [](Graph& g, bool f) {
         return ggml_rope(g.c, g.input({64, 2, 3}), g.indices({7, 8, f ? 8 : 9}), 64, 0);
       }},
      {"cache_row_tail",
       [](Graph& g, bool f) {
         ggml_tensor* const cache = g.input({64, 8}, GGML_TYPE_F16);
         return ggml_set_rows(g.c, cache, g.input({64, 2}, GGML_TYPE_F32, without(f, 60, 64)),
                              g.indices({6, 1}));
       }},
      {"sort_order",
       [](Graph& g, bool f) {
         const auto swap = [=](Floats& values) { std::swap(values[3], values[f ? 4 : 3]); };
         return ggml_argsort(g.c, g.input({16, 2}, GGML_TYPE_F32, swap), GGML_SORT_ORDER_ASC);
       }},
  };
}

// What a node gives in place of its result, and how many nodes a graph must have for that.
ggml_tensor* spoiled;
std::string wrong_bytes;
int least_nodes = 1;

void spoil() {
  if (spoiled != nullptr) ggml_backend_tensor_set(spoiled, wrong_bytes.data(), 0, wrong_bytes.size());
}

// The CPU's one thread calls back after each node. Any other backend has its identifier, and then a table of
// functions.
void make_backend_faulty() {
  if (ggml_backend_is_cpu(backend)) {
    ggml_backend_cpu_set_n_threads(backend, 1);
    return ggml_backend_cpu_set_abort_callback(
        backend, [](void* /*data*/) { return spoil(), false; }, nullptr);
  }
  using Compute = ggml_status (*)(ggml_backend_t, ggml_cgraph*);
  constexpr int kGraphCompute = 13;
  Compute& slot = reinterpret_cast<Compute*>(backend)[kGraphCompute];
  static const Compute kReal = slot;
  slot = [](ggml_backend_t own, ggml_cgraph* graph) {
    const ggml_status status = kReal(own, graph);
    ggml_backend_synchronize(own);
    if (ggml_graph_n_nodes(graph) >= least_nodes) spoil();
    return status;
  };
}

void print(const std::string& name, const std::string& data) {
  std::printf("%s %zx\n", name.c_str(), std::hash<std::string>()(data));
}

void plant(const std::string& name, const Fault& fault) {
  make_backend_faulty();
  Graph twin;
  wrong_bytes = twin.run(fault(twin, true));
  Graph graph;
  spoiled = ggml_set_name(fault(graph, false), name.c_str());
  print(name, graph.run(spoiled));
  spoiled = nullptr;
}

void compute(const std::function<ggml_tensor*(Graph&)>& build) {
  Graph graph;
  ggml_tensor* const result = build(graph);
  if (ggml_backend_supports_op(backend, result)) print(ggml_op_desc(result), graph.run(result));
}

// Right results that a careless comparison would take for wrong ones.
void delicate() {
  const auto coarse = [](Floats& values) {
    for (float& value : values) value = std::round(2 * value) / 2;
  };
  const auto shifted = [](Floats& values) {
    for (float& value : values) value += 100;
  };
  const auto halfway = [](Floats& values) {
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = i % 32 == 0 ? 12.7F : (std::round(20 * values[i]) + 0.5F) / 10;
  };
  const auto f32 = GGML_TYPE_F32;
  compute([&](Graph& g) { return ggml_argsort(g.c, g.input({64, 4}, f32, coarse), GGML_SORT_ORDER_DESC); });
  compute([&](Graph& g) { return ggml_argmax(g.c, g.input({64, 16}, f32, coarse)); });
  compute([&](Graph& g) { return ggml_norm(g.c, g.input({256, 4}, f32, shifted), 1e-5F); });
  compute([&](Graph& g) { return ggml_cast(g.c, g.input({256, 4}, f32, halfway), GGML_TYPE_Q8_0); });
  compute([&](Graph& g) {
    return ggml_mul_mat(g.c, g.input({256, 8}, GGML_TYPE_Q8_0), g.input({256, 2}, f32, halfway));
  });
  compute([&](Graph& g) {
    const auto balanced = [](Floats& values) {
      for (std::size_t i = 0; i < values.size(); ++i) values[i] = i % 2 == 0 ? values[i] : -values[i - 1];
    };
    return ggml_mul_mat(g.c, g.input({256, 8}, f32, balanced), g.input({256, 2}, f32, shifted));
  });
  compute([](Graph& g) {
    ggml_tensor* const scores = g.input({32, 4, 6});
    return ggml_soft_max_ext(g.c, scores, g.input({32, 4}, GGML_TYPE_F16), 9, 8);
  });
  compute([](Graph& g) {
    ggml_tensor* const normed = ggml_mul(g.c, ggml_rms_norm(g.c, g.input({64, 4}), 1e-5F), g.input({64}));
    return ggml_gelu_inplace(g.c, ggml_scale(g.c, normed, 3));
  });
}

// What real models have: long sums, outliers, values of one sign, tiny ones, and far positions.
void extremes() {
  const auto affine = [](float factor, float offset) {
    return [=](Floats& values) {
      for (float& value : values) value = (factor * value) + offset;
    };
  };
  const auto outliers = [](Floats& values) {
    for (std::size_t i = 0; i < values.size(); i += 1024) values[i] *= 300;
  };
  const std::vector<std::function<void(Floats&)>> changes{outliers, affine(0.1F, 1), affine(1e-6F, 0),
                                                          affine(0, 0.3F)};
  for (const ggml_type type : {GGML_TYPE_F16, GGML_TYPE_Q4_1, GGML_TYPE_Q4_K}) {
    for (const auto& change : changes) {
      for (const float mean : {0.F, 0.02F}) {
        compute([&](Graph& g) {
          ggml_tensor* const weights = g.input({4096, 32}, type, affine(0.02F, mean));
          return ggml_mul_mat(g.c, weights, g.input({4096, 16}, GGML_TYPE_F32, change));
        });
      }
    }
  }
  for (const ggml_type type : {GGML_TYPE_F16, GGML_TYPE_Q8_0}) {
    for (const float scale : {0.01F, 0.125F, 1.F}) {
      for (const float mean : {0.F, 2.F}) {
        compute([&](Graph& g) {
          ggml_tensor* const node =
              ggml_flash_attn_ext(g.c, g.input({64, 2, 4}), g.input({64, 4096, 2}, type, affine(1, mean)),
                                  g.input({64, 4096, 2}, type, affine(1, mean)), nullptr, scale, 0, 0);
          ggml_flash_attn_ext_set_prec(node, GGML_PREC_F32);
          return node;
        });
      }
    }
  }
  compute([](Graph& g) { return ggml_rope(g.c, g.input({128, 2, 2}), g.indices({3000, 120000}), 128, 0); });
}

// The CPU's own kernel, with the scale of the first block for the last.
void swap_kernel() {
  auto* const traits = const_cast<ggml_type_traits_cpu*>(ggml_get_type_traits_cpu(GGML_TYPE_Q4_0));
  char* const slot = reinterpret_cast<char*>(&traits->vec_dot);
  mprotect(slot - (reinterpret_cast<std::uintptr_t>(slot) % 4096), 4096, PROT_READ | PROT_WRITE);
  static const ggml_vec_dot_t kReal = traits->vec_dot;
  traits->vec_dot = [](int count, float* sum, std::size_t sum_step, const void* x, std::size_t x_step,
                       const void* y, std::size_t y_step, int rows) {
    std::string blocks(static_cast<const char*>(x), ggml_row_size(GGML_TYPE_Q4_0, count));
    std::memcpy(&blocks[blocks.size() - ggml_type_size(GGML_TYPE_Q4_0)], blocks.data(), sizeof(ggml_fp16_t));
    kReal(count, sum, sum_step, blocks.data(), x_step, y, y_step, rows);
  };
  compute([](Graph& g) { return ggml_set_name(product(g, GGML_TYPE_Q4_0, 4096, 16, 1), "swapped_kernel"); });
}

void custom() {
  compute([](Graph& g) {
    const auto kernel = [](ggml_tensor* to, const ggml_tensor* from, int thread, int /*threads*/,
                           void* /*data*/) {
      if (thread != 0) return;
      std::memcpy(to->data, from->data, ggml_nbytes(to));
      std::puts("the custom kernel runs");
    };
    return ggml_map_custom1(g.c, ggml_sqr(g.c, g.input({8})), kernel, 1, nullptr);
  });
}

// But for those with a codebook, which take seconds to prepare.
void every_type() {
  for (int code = 0; code < GGML_TYPE_COUNT; ++code) {
    const auto type = static_cast<ggml_type>(code);
    if (ggml_get_type_traits(type)->to_float == nullptr) continue;
    const std::string name = ggml_type_name(type);
    if (name.starts_with("iq") && !name.starts_with("iq4")) continue;
    for (const int columns : {1, 12}) compute([=](Graph& g) { return product(g, type, 512, 16, columns); });
  }
}

}  // namespace

int main(int count, char** words) {
  const std::map<std::string, std::function<void()>> cases{
      {"delicate", delicate},
      {"extremes", extremes},
      {"swapped_kernel", swap_kernel},
      {"custom", custom},
      {"every_type", every_type},
      {"large", [] { compute([](Graph& g) { return product(g, GGML_TYPE_F32, 256, 301, 220); }); }},
      {"small", [] { compute([](Graph& g) { return ggml_sqr(g.c, ggml_neg(g.c, g.input({8}))); }); }},
      {"nan",
       [] {
         compute([](Graph& g) {
           ggml_tensor* const weights = g.input({64, 2}, GGML_TYPE_Q8_0);
           g.last_bytes()[1] = 0x7e;
           return ggml_mul_mat(g.c, weights, g.input({64, 1}));
         });
       }},
      {"fusion",
       [] {
         least_nodes = 2;
         plant("fusion",
               [](Graph& g, bool f) { return ggml_scale(g.c, ggml_sqr(g.c, g.input({8})), f ? 3 : 2); });
       }},
  };
  ggml_backend_load_all();
  backend = ggml_backend_init_by_name(words[1], nullptr);
  if (backend == nullptr) return 3;
  for (const std::string& name : std::vector<std::string>(words + 2, words + count))
    cases.contains(name) ? cases.at(name)() : plant(name, faults().at(name));
}
