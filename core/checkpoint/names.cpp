#include "core/checkpoint/names.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "core/base/cancellation.h"

namespace tensorloupe::checkpoint {
namespace {

constexpr std::string_view kDigits = "0123456789";

// Each row has the usual names of one part. Any other part has the place of "*".
const std::vector<std::vector<std::string_view>> kParts{
    {"input", "inputs", "input_ids", "wte", "wpe"},
    {"input_layernorm", "ln_1", "ln1", "attn_norm", "attention_norm", "norm1"},
    {"q_proj", "wq", "attn_q", "Qcur", "query", "c_attn", "qkv_proj", "attn_qkv"},
    {"k_proj", "wk", "attn_k", "Kcur", "key"},
    {"v_proj", "wv", "attn_v", "Vcur", "value"},
    {"o_proj", "wo", "attn_output", "out_proj", "attn_out", "kqv_out"},
    {"self_attn", "attn", "attention"},
    {"ffn_inp"},
    {"post_attention_layernorm", "ln_2", "ln2", "ffn_norm", "norm2"},
    {"gate_proj", "ffn_gate", "c_fc"},
    {"act_fn"},
    {"up_proj", "ffn_up"},
    {"down_proj", "ffn_down", "ffn_out"},
    {"mlp", "feed_forward", "ffn"},
    {"weight"},
    {"bias"},
    {"*"},
    {"norm", "ln_f", "final_norm", "final_layernorm", "final_layer_norm", "output_norm", "result_norm",
     "l_out"},
    {"lm_head", "output", "head", "classifier", "fc"},
    {"logits", "result_output", "loss"},
};

char place_of(std::string_view part) {
  static const auto places = [] {
    std::map<std::string_view, char> all;
    for (std::size_t row = 0; row < kParts.size(); ++row) {
      for (const std::string_view name : kParts[row]) all[name] = static_cast<char>('A' + row);
    }
    return all;
  }();
  const auto found = places.find(part);
  if (found != places.end()) return found->second;
  const bool is_embedding =
      part.find("emb") != std::string_view::npos && part.find_first_of(kDigits) == std::string_view::npos;
  return is_embedding ? 'A' : places.at("*");
}

// A number gets its length in front, so that 2 comes before 10.
void add_part(std::string& key, std::string_view part) {
  key += place_of(part);
  while (!part.empty()) {
    const std::size_t digits = std::min(part.find_first_not_of(kDigits), part.size());
    const std::size_t zeros = std::min(part.find_first_not_of('0'), digits);
    if (digits != 0)
      key.append(1, '0').append(1, static_cast<char>(std::min<std::size_t>(digits - zeros + 1, 127)));
    key += part.substr(zeros, digits == 0 ? 1 : digits - zeros);
    part.remove_prefix(std::max<std::size_t>(digits, 1));
  }
  key += '\0';
}

// The 3 of "ffn_out-3", as llama.cpp names its nodes. A "#2" may follow.
std::string_view layer_suffix(std::string_view name) {
  name = name.substr(0, name.find('#'));
  const std::size_t dash = name.rfind('-');
  const bool has_one = dash != std::string_view::npos && name.find('.') == std::string_view::npos &&
                       name.find_first_of(kDigits) != 0 && is_number(name.substr(dash + 1));
  return has_one ? name.substr(dash + 1) : "";
}

// A module's output comes after those of its parts.
std::string key_of(std::string_view name) {
  std::string key;
  if (const std::string_view layer = layer_suffix(name); !layer.empty()) {
    add_part(key, layer);
    name = name.substr(0, name.rfind('-'));
  }
  for (std::size_t at = 0; at <= name.size();) {
    const std::size_t end = std::min(name.find('.', at), name.size());
    add_part(key, name.substr(at, end - at));
    at = end + 1;
  }
  return key + '~';
}

}  // namespace

bool is_number(std::string_view text) {
  return !text.empty() && text.find_first_not_of(kDigits) == std::string_view::npos;
}

std::vector<std::size_t> model_order(std::size_t count,
                                     const std::function<std::string_view(std::size_t)>& name_at) {
  std::vector<std::string> keys;
  keys.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    poll_cancellation();
    keys.push_back(key_of(name_at(i)));
  }
  std::vector<std::size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) -> const std::string& { return keys[i]; });
  return order;
}

std::string layer_of(std::string_view name) {
  if (const std::string_view layer = layer_suffix(name); !layer.empty()) return "layer " + std::string(layer);
  for (std::size_t at = 0; at < name.size();) {
    const std::size_t end = std::min(name.find('.', at), name.size());
    if (is_number(name.substr(at, end - at))) return std::string(name.substr(0, end));
    at = end + 1;
  }
  return "";
}

}  // namespace tensorloupe::checkpoint
