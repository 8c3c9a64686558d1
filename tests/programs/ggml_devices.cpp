// Usage: ggml_devices DEVICE CASE. It computes small graphs there, and prints their results in full.
#include <ggml-alloc.h>
#include <ggml-backend.h>

#include <array>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace {

constexpr int kWidth = 64;
constexpr int kRows = 4;
constexpr int kCount = kWidth * kRows;

std::vector<float> wave(int count, int phase = 0) {
  std::vector<float> values(count);
  for (int i = 0; i < count; ++i) values[i] = 1.5F + std::sin(static_cast<float>((7 * i) + phase));
  return values;
}

// Its nodes reuse each other's memory, and that of its inputs. It frees no buffer, since Mesa 22 may still
// write to one that was last used.
class Graph {
 public:
  explicit Graph(ggml_backend_t backend)
      : backend_(backend), allocator_(ggml_gallocr_new(ggml_backend_get_default_buffer_type(backend))) {}

  template <class T>
  ggml_tensor* input(ggml_type type, const std::vector<T>& values, std::int64_t width = kWidth) {
    ggml_tensor* const tensor = ggml_new_tensor_2d(context, type, width, std::ssize(values) / width);
    ggml_set_input(tensor);
    inputs_.emplace_back([=] { ggml_backend_tensor_set(tensor, values.data(), 0, ggml_nbytes(tensor)); });
    return tensor;
  }
  ggml_tensor* floats(const std::vector<float>& values) { return input(GGML_TYPE_F32, values); }

  // Zeros at first. It lasts from run to run.
  ggml_tensor* state(ggml_type type, std::int64_t width, std::int64_t rows) {
    ggml_tensor* const tensor = ggml_new_tensor_2d(states_, type, width, rows);
    ggml_backend_buffer_clear(ggml_backend_alloc_ctx_tensors(states_, backend_), 0);
    return tensor;
  }

  // It has `numerator` / 0 at [2, 5].
  ggml_tensor* quotient(float numerator, const std::string& name) {
    std::vector<float> above = wave(kCount);
    std::vector<float> below = wave(kCount, 1);
    above[(2 * kWidth) + 5] = numerator;
    below[(2 * kWidth) + 5] = 0;
    return ggml_set_name(ggml_div(context, floats(above), floats(below)), name.c_str());
  }

  void add(ggml_tensor* node) { ggml_build_forward_expand(graph_, node); }

  std::string run(ggml_tensor* result, int rounds = 1) {
    ggml_set_output(result);
    add(result);
    ggml_gallocr_alloc_graph(allocator_, graph_);
    std::string text;
    for (int round = 0; round < rounds; ++round) {
      for (const auto& set : inputs_) set();
      errno = EDOM;
      const ggml_status status = ggml_backend_graph_compute(backend_, graph_);
      text += "status " + std::to_string(status);
      // Compiling a shader changes it.
      if (round != 0) text += " errno " + std::to_string(errno);
      std::vector<unsigned> bits(ggml_nbytes(result) / sizeof(unsigned));
      ggml_backend_tensor_get(result, bits.data(), 0, ggml_nbytes(result));
      for (const unsigned word : bits) text += " " + std::to_string(word);
      text += "\n";
    }
    return text;
  }

  ggml_context* const context = ggml_init({1 << 20, nullptr, true});

 private:
  ggml_backend_t backend_;
  ggml_gallocr_t allocator_;
  ggml_cgraph* graph_ = ggml_new_graph(context);
  ggml_context* states_ = ggml_init({1 << 12, nullptr, true});
  std::vector<std::function<void()>> inputs_;
};

// Each graph makes a bad value, passes it through one op, and ends with healthy values in the same memory.
std::string hidden(ggml_backend_t backend) {
  using Link = std::function<ggml_tensor*(Graph&, ggml_tensor*)>;
  const auto unary = [](auto op) -> Link {
    return [op](Graph& g, ggml_tensor* x) { return op(g.context, x); };
  };
  const auto binary = [](auto op, bool is_first) -> Link {
    return [=](Graph& g, ggml_tensor* x) {
      ggml_tensor* const other = g.floats(wave(kCount, 2));
      return is_first ? op(g.context, x, other) : op(g.context, other, x);
    };
  };
  const auto indices = [](Graph& g, const std::vector<int>& rows) {
    return g.input(GGML_TYPE_I32, rows, std::ssize(rows));
  };
  const auto set_rows = [&](const std::vector<int>& rows) -> Link {
    return [=](Graph& g, ggml_tensor* x) {
      g.add(ggml_set_rows(g.context, g.state(GGML_TYPE_F16, kWidth, 8), x, indices(g, rows)));
      return g.floats(wave(kCount));
    };
  };
  const auto concat = [](ggml_context* c, ggml_tensor* a, ggml_tensor* b) { return ggml_concat(c, a, b, 1); };
  const std::map<std::string, Link> links{
      {"add", binary(ggml_add, true)},
      {"added", binary(ggml_add, false)},
      {"sub", binary(ggml_sub, false)},
      {"mul", binary(ggml_mul, false)},
      {"div", binary(ggml_div, true)},
      {"divisor", binary(ggml_div, false)},
      {"gate", binary(ggml_swiglu_split, true)},
      {"up", binary(ggml_swiglu_split, false)},
      {"concat", binary(concat, false)},
      {"sqr", unary(ggml_sqr)},
      {"silu", unary(ggml_silu)},
      {"relu", unary(ggml_relu)},
      {"sum_rows", unary(ggml_sum_rows)},
      {"scale", [](Graph& g, ggml_tensor* x) { return ggml_scale(g.context, x, 0); }},
      {"norm", [](Graph& g, ggml_tensor* x) { return ggml_norm(g.context, x, 1e-5F); }},
      {"rms_norm", [](Graph& g, ggml_tensor* x) { return ggml_rms_norm(g.context, x, 1e-5F); }},
      {"cont", [](Graph& g, ggml_tensor* x) { return ggml_cont(g.context, x); }},
      {"half",
       [](Graph& g, ggml_tensor* x) {
         return ggml_cast(g.context, ggml_cast(g.context, x, GGML_TYPE_F16), GGML_TYPE_F32);
       }},
      {"slice",
       [](Graph& g, ggml_tensor* x) { return ggml_sqr(g.context, ggml_view_1d(g.context, x, kWidth, 0)); }},
      {"rope",
       [&](Graph& g, ggml_tensor* x) {
         return ggml_rope(g.context, ggml_reshape_3d(g.context, x, kWidth, 1, kRows),
                          indices(g, {0, 1, 2, 3}), kWidth, 0);
       }},
      {"get_rows", [&](Graph& g, ggml_tensor* x) { return ggml_get_rows(g.context, x, indices(g, {0, 3})); }},
      {"set_rows", set_rows({7, 1, 4, 2})},
  };
  std::string text;
  for (const auto& [name, link] : links) {
    for (const auto& [kind, numerator] : {std::pair{" nan", 0.F}, {" inf", 1.F}, {" -inf", -1.F}}) {
      Graph graph(backend);
      text += graph.run(ggml_step(graph.context, link(graph, graph.quotient(numerator, name + kind))));
    }
  }
  return text;
}

// A state that each run reads and then replaces. It overflows in the third.
std::string recurrent(ggml_backend_t backend) {
  Graph graph(backend);
  ggml_context* const c = graph.context;
  ggml_tensor* const state = graph.state(GGML_TYPE_F32, kWidth, kRows);
  ggml_tensor* const next = ggml_add(c, state, graph.floats(std::vector(kCount, 1.F)));
  graph.add(ggml_cpy(c, next, state));
  ggml_tensor* const large = ggml_set_name(ggml_scale(c, next, 1.5e38F), "large");
  return graph.run(ggml_add(c, ggml_step(c, large), next), 4);
}

// Only the conversion for a cache overflows, and nothing reads that. The second cache is transposed.
std::string caches(ggml_backend_t backend) {
  std::string text;
  for (const int width : {kWidth, 1}) {
    Graph graph(backend);
    ggml_context* const c = graph.context;
    std::vector<float> values = wave(kCount);
    values[kWidth + 9] = 1e6F;
    std::vector<std::int64_t> rows(kCount / width);
    for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = static_cast<std::int64_t>((3 * i) + 1);
    ggml_tensor* const made = ggml_scale(c, graph.input(GGML_TYPE_F32, values, width), 2);
    ggml_tensor* const cache = graph.state(GGML_TYPE_F16, width, 4 * std::ssize(rows));
    graph.add(ggml_set_rows(c, cache, made, graph.input(GGML_TYPE_I64, rows, std::ssize(rows))));
    text += graph.run(ggml_sqr(c, made));
  }
  return text;
}

// Healthy. A backend fuses such a choice of experts, and a probe gets in the way of that.
std::string experts(ggml_backend_t backend) {
  Graph graph(backend);
  ggml_context* const c = graph.context;
  ggml_tensor* const scores = ggml_scale(c, graph.floats(wave(kCount)), 3);
  ggml_set_output(scores);
  ggml_tensor* const shares = ggml_soft_max(c, scores);
  ggml_tensor* chosen =
      ggml_get_rows(c, ggml_reshape_3d(c, shares, 1, kWidth, kRows), ggml_argsort_top_k(c, shares, 8));
  chosen = ggml_reshape_2d(c, chosen, 8, kRows);
  chosen = ggml_div(c, chosen, ggml_clamp(c, ggml_sum_rows(c, chosen), 1e-4F, INFINITY));
  return graph.run(ggml_scale(c, ggml_reshape_3d(c, chosen, 1, 8, kRows), 1), 3);
}

// Healthy, but the sum of a row is not finite.
std::string large(ggml_backend_t backend) {
  Graph graph(backend);
  return graph.run(ggml_scale(graph.context, graph.floats(wave(kCount)), 1e38F), 2);
}

// Healthy, with a mask that is converted, and one that is made.
std::string masks(ggml_backend_t backend) {
  Graph graph(backend);
  ggml_context* const c = graph.context;
  std::vector<float> mask(kCount);
  mask[1] = -INFINITY;
  ggml_tensor* const scores = ggml_diag_mask_inf(c, ggml_sqr(c, graph.floats(wave(kCount))), 2);
  return graph.run(ggml_soft_max_ext(c, scores, ggml_cast(c, graph.floats(mask), GGML_TYPE_F16), 1, 0), 2);
}

// A backend has its identifier, and then a table of functions.
using Compute = ggml_status (*)(ggml_backend_t, ggml_cgraph*);
Compute real_compute;
std::string with_backend_that(ggml_backend_t backend, Compute compute, bool can_hide = false) {
  constexpr int kGraphCompute = 13;
  real_compute = std::exchange(reinterpret_cast<Compute*>(backend)[kGraphCompute], compute);
  Graph graph(backend);
  ggml_context* const c = graph.context;
  ggml_tensor* const first = ggml_set_name(ggml_sqr(c, graph.floats(wave(kCount))), "first");
  ggml_tensor* const second = can_hide ? ggml_relu(c, first) : ggml_scale(c, first, 2);
  return graph.run(ggml_set_name(second, "second"), can_hide ? 3 : 1);
}

// As if the two nodes were fused where they are neighbours, in a kernel that takes `value` for one element.
ggml_status fuse(ggml_backend_t backend, ggml_cgraph* graph, float value) {
  if (ggml_graph_n_nodes(graph) > 1 && std::string(ggml_graph_node(graph, 1)->name) == "second")
    ggml_backend_tensor_set(ggml_graph_node(graph, 0)->src[0], &value, 3 * sizeof value, sizeof value);
  return real_compute(backend, graph);
}

std::string bad_fusion(ggml_backend_t backend) {
  return with_backend_that(backend,
                           [](ggml_backend_t own, ggml_cgraph* graph) { return fuse(own, graph, NAN); });
}

// A probe between its nodes changes its result.
std::string odd_fusion(ggml_backend_t backend) {
  return with_backend_that(
      backend, [](ggml_backend_t own, ggml_cgraph* graph) { return fuse(own, graph, 7); }, true);
}

std::string failing(ggml_backend_t backend) {
  return with_backend_that(backend, [](ggml_backend_t own, ggml_cgraph* graph) {
    real_compute(own, graph);
    return GGML_STATUS_FAILED;
  });
}

std::string throwing(ggml_backend_t backend) {
  try {
    return with_backend_that(backend, [](ggml_backend_t own, ggml_cgraph* graph) {
      static bool has_thrown = false;
      if (!std::exchange(has_thrown, true)) throw std::runtime_error("the device is lost\n");
      return real_compute(own, graph);
    });
  } catch (const std::runtime_error& error) {
    return error.what() + recurrent(backend);
  }
}

std::string threads(ggml_backend_t backend) {
  std::string others = recurrent(backend);
  ggml_backend_t second = ggml_backend_dev_init(ggml_backend_get_device(backend), nullptr);
  std::thread other([&] { others += recurrent(second); });
  const std::string mine = recurrent(backend);
  other.join();
  return mine + others;
}

}  // namespace

int main(int /*count*/, char** words) {
  const std::map<std::string, std::string (*)(ggml_backend_t)> cases{
      {"hidden", hidden},     {"recurrent", recurrent}, {"caches", caches},         {"experts", experts},
      {"large", large},       {"masks", masks},         {"bad_fusion", bad_fusion}, {"failing", failing},
      {"throwing", throwing}, {"threads", threads},     {"odd_fusion", odd_fusion},
  };
  ggml_backend_load_all();
  ggml_backend_t backend = ggml_backend_init_by_name(words[1], nullptr);
  if (backend == nullptr) return 3;
  std::fputs(cases.at(words[2])(backend).c_str(), stdout);
  ggml_backend_free(backend);
}
