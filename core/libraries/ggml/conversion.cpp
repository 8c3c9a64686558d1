// The converter renames each tensor. For some architectures it also changes values:
//
// - Hugging Face rotates row i of a head of Q or K with row i + d/2, and llama's kernel rotates neighbours.
// So
//   row i becomes row 2i, and row i + d/2 becomes row 2i + 1.
// - Gemma's norms multiply by 1 + weight, and the converter adds the 1.
// - GPT-2's matrices are transposed, and the experts of a layer are stacked.
#include "core/libraries/ggml/conversion.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "core/base/text.h"
#include "core/tensor/derived.h"
#include "core/tensor/layout.h"

namespace tensorloupe {
namespace {

using Names = std::initializer_list<std::pair<std::string_view, std::string_view>>;

const Names kOuterNames{
    {"embed_tokens", "token_embd"},     {"wte", "token_embd"},   {"tok_embeddings", "token_embd"},
    {"wpe", "position_embd"},           {"norm", "output_norm"}, {"ln_f", "output_norm"},
    {"final_layernorm", "output_norm"}, {"lm_head", "output"},
};

// Where a name has two rows, the first counts if the file has that tensor.
const Names kLayerNames{
    {"input_layernorm", "attn_norm"},
    {"self_attn.q_proj", "attn_q"},
    {"self_attn.k_proj", "attn_k"},
    {"self_attn.v_proj", "attn_v"},
    {"self_attn.qkv_proj", "attn_qkv"},
    {"self_attn.o_proj", "attn_output"},
    {"self_attn.dense", "attn_output"},
    {"self_attn.q_norm", "attn_q_norm"},
    {"self_attn.k_norm", "attn_k_norm"},
    {"post_attention_layernorm", "post_attention_norm"},
    {"post_attention_layernorm", "ffn_norm"},
    {"pre_feedforward_layernorm", "ffn_norm"},
    {"post_feedforward_layernorm", "post_ffw_norm"},
    {"mlp.gate_proj", "ffn_gate"},
    {"mlp.up_proj", "ffn_up"},
    {"mlp.gate_up_proj", "ffn_up"},
    {"mlp.fc1", "ffn_up"},
    {"mlp.down_proj", "ffn_down"},
    {"mlp.fc2", "ffn_down"},
    {"mlp.gate", "ffn_gate_inp"},
    {"mlp.experts.*.gate_proj", "ffn_gate_exps"},
    {"mlp.experts.*.up_proj", "ffn_up_exps"},
    {"mlp.experts.*.down_proj", "ffn_down_exps"},
    {"block_sparse_moe.gate", "ffn_gate_inp"},
    {"block_sparse_moe.experts.*.w1", "ffn_gate_exps"},
    {"block_sparse_moe.experts.*.w3", "ffn_up_exps"},
    {"block_sparse_moe.experts.*.w2", "ffn_down_exps"},
    // GPT-2.
    {"ln_1", "attn_norm"},
    {"attn.c_attn", "attn_qkv"},
    {"attn.c_proj", "attn_output"},
    {"ln_2", "ffn_norm"},
    {"mlp.c_fc", "ffn_up"},
    {"mlp.c_proj", "ffn_down"},
    // Meta's and Mistral's own checkpoints, whose rows are in GGUF's order already.
    {"attention_norm", "attn_norm"},
    {"attention.wq", "attn_q"},
    {"attention.wk", "attn_k"},
    {"attention.wv", "attn_v"},
    {"attention.wo", "attn_output"},
    {"ffn_norm", "ffn_norm"},
    {"feed_forward.w1", "ffn_gate"},
    {"feed_forward.w3", "ffn_up"},
    {"feed_forward.w2", "ffn_down"},
};

constexpr auto kInterleaving = std::to_array<std::string_view>(
    {"llama", "arctic", "baichuan", "deci", "granite", "minicpm", "olmo", "smollm3", "xverse"});
constexpr auto kAddingOne = std::to_array<std::string_view>({"gemma", "gemma2", "gemma3"});

// Takes "WORD.NUMBER." off the front.
std::optional<std::int64_t> take_number(std::string_view& name, std::string_view word) {
  if (!name.starts_with(word)) return std::nullopt;
  const std::size_t end = name.find('.', word.size());
  const auto number = end == std::string_view::npos
                          ? std::nullopt
                          : parse_integer(name.substr(word.size(), end - word.size()));
  if (number) name.remove_prefix(end + 1);
  return number;
}

// Takes off all that comes before the name of a layer's part, or of one outside the layers.
std::optional<std::int64_t> take_layer(std::string_view& name) {
  for (const std::string_view prefix : {"model.", "language_model.", "model.", "transformer."}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  const std::optional<std::int64_t> layer = take_number(name, "layers.");
  return layer ? layer : take_number(name, "h.");
}

TensorView in_halves(const TensorView& view, std::int64_t heads) {
  const std::int64_t rows = view.rank() == 0 ? 1 : view.axes().front().length;
  if (heads <= 0 || rows % (2 * heads) != 0 || !view.is_contiguous(Order::C)) {
    throw Error(ErrorKind::Unsupported,
                "its rows are interleaved, and the file gives no number of heads that fits them",
                "pair it with --map, which leaves the rows as they are");
  }
  constexpr std::uint64_t kMaxRows = 1 << 22;
  const std::int64_t half = at_most(kMaxRows, rows, "rows") / heads / 2;
  std::vector<Address> addresses;
  for (std::int64_t row = 0; row < rows; ++row) {
    const std::int64_t within = row % (2 * half);
    const std::int64_t stored = row - within + (2 * (within % half)) + (within / half);
    addresses.push_back(view.address() + (stored * view.axes().front().byte_stride));
  }
  return joined_rows(view.memory(), std::move(addresses), view.dtype(), view.shape());
}

TensorView minus_one(const TensorView& view) {
  return transformed(
      view, dtype_named("float32"), Encoding::Quantized,
      [&dtype = view.dtype()](std::span<const std::byte> stored, std::int64_t, std::byte* values) {
        for (std::size_t i = 0; i < stored.size() / dtype.byte_size; ++i) {
          const auto value = static_cast<float>(to_double(dtype.decode(&stored[i * dtype.byte_size])) - 1);
          std::memcpy(values + (i * sizeof value), &value, sizeof value);
        }
      });
}

void add_changes(Counterpart& found, std::string_view part, bool is_weight, const GgufModel& model) {
  if (part == "self_attn.q_proj" || part == "self_attn.k_proj") {
    const std::int64_t heads =
        part.ends_with("q_proj") ? model.head_count : model.key_head_count.value_or(model.head_count);
    const auto reorder = [heads](const TensorView& view) { return in_halves(view, heads); };
    if (std::ranges::count(kInterleaving, model.architecture) != 0) {
      found.undo = reorder;
      found.note = "the rows of Q and K are put back in Hugging Face's order";
      found.other_undo = std::identity();
      found.other_note =
          "as it is stored, so the converter has not interleaved its rows, which this architecture needs";
    } else {
      found.other_undo = reorder;
      found.other_note =
          "with its rows interleaved as for llama, which we do not know this architecture to need";
    }
  } else if (is_weight && part.ends_with("norm") && std::ranges::count(kAddingOne, model.architecture) != 0) {
    found.undo = minus_one;
    found.note = "the 1 that the converter adds to each norm is taken off";
  } else if (is_weight && model.architecture == "gpt2" && part.find(".c_") != std::string_view::npos) {
    found.undo = [](const TensorView& view) { return view.rank() == 2 ? permuted(view, {1, 0}) : view; };
    found.note = "the matrices that the converter transposes are transposed back";
  }
}

std::vector<Counterpart> counterparts(std::string_view name, const GgufModel& model) {
  const std::string suffix(name.substr(std::min(name.rfind('.'), name.size())));
  name.remove_suffix(suffix.size());
  const std::optional<std::int64_t> layer = take_layer(name);

  std::string part(name);
  std::optional<std::int64_t> expert;
  if (const std::size_t at = name.find("experts."); at != std::string_view::npos) {
    name.remove_prefix(at);
    expert = take_number(name, "experts.");
    if (expert) part = fmt::format("{}experts.*.{}", part.substr(0, at), name);
  }
  std::vector<Counterpart> found;
  for (const auto& [theirs, ours] : layer ? kLayerNames : kOuterNames) {
    if (theirs != part) continue;
    found.push_back(
        {fmt::format("{}{}{}", layer ? fmt::format("blk.{}.", *layer) : "", ours, suffix), expert});
    add_changes(found.back(), part, suffix == ".weight", model);
  }
  return found;
}

bool has_no_partner(const std::string& name) {
  return name.starts_with("rope_f") || name.ends_with(".inv_freq") || name.ends_with(".attn.bias") ||
         name.ends_with(".masked_bias");
}

}  // namespace

std::vector<std::string> gguf_module_names(const std::string& path) {
  const std::string with_dot = path + ".";
  std::string_view rest = with_dot;
  if (const auto layer = take_layer(rest); layer && rest.empty()) return {fmt::format("blk.{}", *layer)};
  std::vector<std::string> names;
  for (const Counterpart& found : counterparts(with_dot, {})) {
    if (!found.member) names.push_back(found.name.substr(0, found.name.size() - 1));
  }
  return names;
}

Conversion gguf_conversion(const GgufModel& model) {
  return {[model](const std::string& name) { return counterparts(name, model); }, has_no_partner};
}

}  // namespace tensorloupe
