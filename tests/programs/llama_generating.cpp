// Usage: llama_generating MODEL TOKENS [callback]. It prints a token's seconds, and a hash of all logits. The
// callback is what a user has without us: it sees every node, and tests those of float32.
#include <llama.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <numeric>
#include <span>
#include <string>
#include <vector>

namespace {

bool test_node(ggml_tensor* node, bool asks, void* /*data*/) {
  if (asks || node->type != GGML_TYPE_F32 || !ggml_is_contiguous(node)) return true;
  const std::span values(static_cast<const float*>(node->data), ggml_nelements(node));
  return std::ranges::none_of(values, [](float value) { return std::isnan(value); });
}

}  // namespace

int main(int count, char** words) {
  ggml_backend_load_all();
  llama_model* const model = llama_model_load_from_file(words[1], llama_model_default_params());
  llama_context_params options = llama_context_default_params();
  options.n_threads = options.n_threads_batch = 2;
  options.cb_eval = count > 3 ? test_node : nullptr;
  llama_context* const context = llama_init_from_model(model, options);
  std::vector<std::chrono::duration<double>> taken(std::stoi(words[2]));
  llama_token token = 5;
  const int words_known = llama_vocab_n_tokens(llama_model_get_vocab(model));
  std::string logits;
  for (auto& seconds : taken) {
    const auto start = std::chrono::steady_clock::now();
    if (llama_decode(context, llama_batch_get_one(&token, 1)) != 0) return 1;
    llama_synchronize(context);
    seconds = std::chrono::steady_clock::now() - start;
    logits.append(reinterpret_cast<const char*>(llama_get_logits(context)), words_known * sizeof(float));
    token = 5 + static_cast<llama_token>(logits.size() % 251);
  }
  // The first has compiled the shaders, and read the weights.
  const std::chrono::duration<double> rest = std::reduce(taken.begin() + 1, taken.end());
  std::ranges::sort(taken);
  std::printf("seconds %g mean %g\n", taken[taken.size() / 2].count(),
              rest.count() / static_cast<double>(taken.size() - 1));
  std::printf("logits %zx\n", std::hash<std::string>()(logits));
}
