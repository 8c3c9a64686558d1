// Checked against convert_hf_to_gguf.py of August 2026. docs/checkpoints.md has the keys.
#include "core/libraries/ggml/conversion.h"

namespace tensorloupe {

constinit const std::string_view kGgufConversions = R"toml(
[conversion]
architectures = [
  "llama", "llama4", "mistral3", "arcee", "arctic", "baichuan", "deci", "minicpm", "smollm3", "xverse",
  "granite", "granitemoe", "granitehybrid", "deepseek", "deepseek2", "qwen2", "qwen2moe", "qwen3", "qwen3moe",
  "qwen3next", "qwen35", "qwen35moe", "gemma", "gemma2", "gemma3", "gemma-embedding", "glm4", "glm4moe",
  "gpt-oss", "phi2", "phi3", "phimoe", "olmo", "olmo2", "olmoe", "seed_oss", "command-r", "cohere2",
  "stablelm", "starcoder2", "nemotron", "gpt2", "gptneox", "bloom", "falcon", "bert", "mamba", "mamba2",
]
prefixes = [
  ["model.", ""], ["language_model.", ""], ["model.", ""], ["transformer.", ""], ["backbone.", ""],
  ["gpt_neox.", ""], ["bert.", ""], ["roberta.", ""], ["h.", "layers."], ["encoder.layer.", "layers."],
]
suffixes = [
  [".weight", ".weight"], [".bias", ".bias"], ["_bias", ".bias"], [".gamma", ".weight"], [".beta", ".bias"],
  ["", ""], ["", ".weight"],
]
# Vision and audio go to a file of their own.
unpaired = [
  "rope_f*", "*.inv_freq", "*.attn.bias", "*.attention.bias", "*.masked_bias", "*.position_ids", "pooler.*",
  "cls.predictions.*", "cls.seq_relationship.*", "vision_tower.*", "vision_model.*", "visual.*",
  "audio_tower.*", "multi_modal_projector.*",
]
tied = ["output.weight", "token_embd.weight"]

[conversion.terms]
heads = "attention.head_count"
key_heads = ["attention.head_count_kv", "heads"]
head = "embedding_length / heads"
tokens = ["tokenizer.ggml.tokens", "y.shape[0]"]
half = "x.shape[-2] / 2"
rotated = "rope.dimension_count"
groups = "ssm.group_count"
key = "ssm.state_size"
value = "ssm.inner_size / ssm.time_step_rank"

[[conversion.names]]
architectures = [
  "gemma2", "gemma3", "gemma-embedding", "glm4moe", "gpt-oss", "olmo2", "seed_oss", "qwen3next", "qwen35",
  "qwen35moe",
]
pairs = [["layers.*.post_attention_layernorm", "blk.*.post_attention_norm"]]

[[conversion.names]]
pairs = [
  ["embed_tokens", "token_embd"], ["embed_in", "token_embd"], ["embeddings.weight", "token_embd.weight"],
  ["embedding", "token_embd"], ["tok_embeddings", "token_embd"], ["word_embeddings", "token_embd"],
  ["wte", "token_embd"], ["wpe", "position_embd"], ["word_embeddings_layernorm", "token_embd_norm"],
  ["embeddings.word_embeddings", "token_embd"], ["embeddings.position_embeddings", "position_embd"],
  ["embeddings.token_type_embeddings", "token_types"], ["embeddings.LayerNorm", "token_embd_norm"],
  ["norm", "output_norm"], ["norm_f", "output_norm"], ["ln_f", "output_norm"],
  ["final_layernorm", "output_norm"], ["final_layer_norm", "output_norm"],
  ["lm_head", "output"], ["embed_out", "output"],
]

[[conversion.names]]
source = "layers.*."
converted = "blk.*."
pairs = [
  ["input_layernorm", "attn_norm"], ["post_attention_layernorm", "ffn_norm"],
  ["pre_feedforward_layernorm", "ffn_norm"], ["post_feedforward_layernorm", "post_ffw_norm"],
  ["post_self_attn_layernorm", "post_attention_norm"], ["post_mlp_layernorm", "post_ffw_norm"],
  ["ln_mlp", "attn_norm"], ["ln_attn", "attn_norm_2"],

  ["self_attn.q_proj", "attn_q"], ["self_attn.k_proj", "attn_k"], ["self_attn.v_proj", "attn_v"],
  ["self_attn.qkv_proj", "attn_qkv"], ["self_attn.o_proj", "attn_output"], ["self_attn.dense", "attn_output"],
  ["self_attn.q_norm", "attn_q_norm"], ["self_attn.k_norm", "attn_k_norm"], ["self_attn.sinks", "attn_sinks"],
  ["self_attn.q_a_proj", "attn_q_a"], ["self_attn.q_a_layernorm", "attn_q_a_norm"],
  ["self_attn.q_b_proj", "attn_q_b"], ["self_attn.kv_a_proj_with_mqa", "attn_kv_a_mqa"],
  ["self_attn.kv_a_layernorm", "attn_kv_a_norm"], ["self_attn.kv_b_proj", "attn_k_b", "attn_v_b", "attn_kv_b"],
  ["self_attention.query_key_value", "attn_qkv"], ["self_attention.dense", "attn_output"],
  ["attention.query_key_value", "attn_qkv"], ["attention.dense", "attn_output"],

  ["mlp.gate_proj", "ffn_gate"], ["mlp.up_proj", "ffn_up"], ["mlp.down_proj", "ffn_down"],
  ["mlp.gate_up_proj", "ffn_up"], ["mlp.fc1", "ffn_up"], ["mlp.fc2", "ffn_down"],
  ["mlp.dense_h_to_4h", "ffn_up"], ["mlp.dense_4h_to_h", "ffn_down"], ["feed_forward.gate_proj", "ffn_gate"],
  ["feed_forward.up_proj", "ffn_up"], ["feed_forward.down_proj", "ffn_down"],

  # Experts: each by itself, all in one tensor, and shared.
  ["mlp.gate", "ffn_gate_inp"], ["mlp.router", "ffn_gate_inp"], ["feed_forward.router", "ffn_gate_inp"],
  ["block_sparse_moe.gate", "ffn_gate_inp"], ["block_sparse_moe.router.layer", "ffn_gate_inp"],
  ["mlp.gate.e_score_correction", "exp_probs_b"],
  ["mlp.experts.*.gate_proj", "ffn_gate_exps", "ffn_gate_up_exps"],
  ["mlp.experts.*.up_proj", "ffn_up_exps", "ffn_gate_up_exps"], ["mlp.experts.*.down_proj", "ffn_down_exps"],
  ["block_sparse_moe.experts.*.w1", "ffn_gate_exps", "ffn_gate_up_exps"],
  ["block_sparse_moe.experts.*.w3", "ffn_up_exps", "ffn_gate_up_exps"],
  ["block_sparse_moe.experts.*.w2", "ffn_down_exps"],
  ["mlp.experts.gate_up_proj", "ffn_gate_exps", "ffn_up_exps", "ffn_gate_up_exps"],
  ["mlp.experts.down_proj", "ffn_down_exps"],
  ["feed_forward.experts.gate_up_proj", "ffn_gate_exps", "ffn_up_exps", "ffn_gate_up_exps"],
  ["feed_forward.experts.down_proj", "ffn_down_exps"],
  ["block_sparse_moe.input_linear", "ffn_gate_exps", "ffn_up_exps", "ffn_gate_up_exps"],
  ["block_sparse_moe.output_linear", "ffn_down_exps"],
  ["mlp.shared_expert.gate_proj", "ffn_gate_shexp"], ["mlp.shared_expert.up_proj", "ffn_up_shexp"],
  ["mlp.shared_expert.down_proj", "ffn_down_shexp"], ["mlp.shared_expert_gate", "ffn_gate_inp_shexp"],
  ["mlp.shared_experts.gate_proj", "ffn_gate_shexp"], ["mlp.shared_experts.up_proj", "ffn_up_shexp"],
  ["mlp.shared_experts.down_proj", "ffn_down_shexp"], ["feed_forward.shared_expert.gate_proj", "ffn_gate_shexp"],
  ["feed_forward.shared_expert.up_proj", "ffn_up_shexp"],
  ["feed_forward.shared_expert.down_proj", "ffn_down_shexp"],
  ["shared_mlp.input_linear", "ffn_gate_shexp", "ffn_up_shexp", "ffn_gate", "ffn_up"],
  ["shared_mlp.output_linear", "ffn_down_shexp", "ffn_down"],

  # Mamba, by itself and in hybrids.
  ["norm", "attn_norm"], ["mixer.in_proj", "ssm_in"], ["mixer.conv1d", "ssm_conv1d"], ["mixer.x_proj", "ssm_x"],
  ["mixer.dt_proj", "ssm_dt"], ["mixer.dt", "ssm_dt"], ["mixer.A_log", "ssm_a"], ["mixer.D", "ssm_d"],
  ["mixer.norm", "ssm_norm"], ["mixer.out_proj", "ssm_out"],
  ["mamba.in_proj", "ssm_in"], ["mamba.conv1d", "ssm_conv1d"], ["mamba.dt", "ssm_dt"], ["mamba.A_log", "ssm_a"],
  ["mamba.D", "ssm_d"], ["mamba.norm", "ssm_norm"], ["mamba.out_proj", "ssm_out"],

  # Qwen's linear attention.
  ["linear_attn.in_proj_qkvz", "attn_qkv", "attn_gate", "ssm_in"], ["linear_attn.in_proj_ba", "ssm_ba"],
  ["linear_attn.in_proj_qkv", "attn_qkv"], ["linear_attn.in_proj_z", "attn_gate"],
  ["linear_attn.in_proj_a", "ssm_alpha"], ["linear_attn.in_proj_b", "ssm_beta"],
  ["linear_attn.conv1d", "ssm_conv1d"], ["linear_attn.dt", "ssm_dt"], ["linear_attn.A_log", "ssm_a"],
  ["linear_attn.norm", "ssm_norm"], ["linear_attn.out_proj", "ssm_out"],

  # BERT.
  ["attention.self.query", "attn_q"], ["attention.self.key", "attn_k"], ["attention.self.value", "attn_v"],
  ["attention.output.dense", "attn_output"], ["attention.output.LayerNorm", "attn_output_norm"],
  ["intermediate.dense", "ffn_up"], ["output.dense", "ffn_down"], ["output.LayerNorm", "layer_output_norm"],

  # GPT-2.
  ["ln_1", "attn_norm"], ["attn.c_attn", "attn_qkv"], ["attn.c_proj", "attn_output"], ["ln_2", "ffn_norm"],
  ["mlp.c_fc", "ffn_up"], ["mlp.c_proj", "ffn_down"],

  # Meta's and Mistral's own checkpoints, whose rows are in GGUF's order already.
  ["attention_norm", "attn_norm"], ["attention.wq", "attn_q"], ["attention.wk", "attn_k"],
  ["attention.wv", "attn_v"], ["attention.wo", "attn_output"], ["ffn_norm", "ffn_norm"],
  ["feed_forward.w1", "ffn_gate"], ["feed_forward.w3", "ffn_up"], ["feed_forward.w2", "ffn_down"],
]

# Hugging Face rotates row i of a head with row i + d/2, and these kernels rotate neighbours.
[[conversion.change]]
architectures = [
  "llama", "mistral3", "arcee", "arctic", "baichuan", "deci", "minicpm", "smollm3", "xverse", "granite",
  "granitemoe", "granitehybrid", "deepseek", "olmo",
]
source = "*.self_attn.q_proj.*"
do = "swap(x, 0, heads, 2, 1)"
subject = "Q"
made = "permuted"

[[conversion.change]]
architectures = [
  "llama", "mistral3", "arcee", "arctic", "baichuan", "deci", "minicpm", "smollm3", "xverse", "granite",
  "granitemoe", "granitehybrid", "deepseek", "olmo",
]
source = "*.self_attn.k_proj.*"
do = "swap(x, 0, key_heads, 2, 1)"
subject = "K"
made = "permuted"

[[conversion.change]]
architectures = "glm4"
when = "rope.dimension_sections"
source = "*.self_attn.[qk]_proj.*"
do = [
  "reshape(concat(1, swap(reshape(x, x.shape[0] / head, head, -1)[:, :rotated], 1, 1, rotated / 2, 1),",
  "reshape(x, x.shape[0] / head, head, -1)[:, rotated:]), x.shape)",
]
subject = "the rotary part of Q or K"
made = "put in halves"

[[conversion.change]]
source = "*.linear_attn.norm.weight"

[[conversion.change]]
architectures = ["gemma", "gemma2", "gemma3", "gemma-embedding", "nemotron", "qwen3next", "qwen35", "qwen35moe"]
source = "*norm.weight"
do = "x + 1"
subject = "a norm's weight"
made = "raised by 1"

[[conversion.change]]
architectures = ["gemma3", "gemma-embedding"]
converted = "token_embd.weight"
do = "x[:tokens]"
trims = true
subject = "the vocabulary's padding"
made = "cut off"

[[conversion.change]]
architectures = "bert"
converted = "position_embd.weight"
do = "x[-context_length:]"
trims = true
subject = "the table of positions"
made = "cut to the context"

[[conversion.change]]
architectures = "gpt2"
source = "*.c_*.weight"
do = "transpose(x)"
subject = "a matrix"
made = "transposed"

[[conversion.change]]
architectures = ["gptneox", "bloom"]
source = "*.query_key_value.*"
do = "swap(x, 0, 1, heads, head)"
subject = "QKV"
made = "sorted from heads into Q, K and V"

[[conversion.change]]
architectures = "falcon"
source = "*.query_key_value.*"
do = [
  "concat(0, part(x, 0, key_heads, 0, -2 * head), part(x, 0, key_heads, -2 * head, -head),",
  "part(x, 0, key_heads, -head))",
]
subject = "QKV"
made = "sorted from groups into Q, K and V"

[[conversion.change]]
converted = "*.attn_k_b.weight"
do = "transpose(reshape(x, heads, -1, x.shape[1])[:, :-attention.value_length_mla], 0, 2, 1)"
subject = "K's part of kv_b_proj"
made = "split off and transposed"

[[conversion.change]]
converted = "*.attn_v_b.weight"
do = "reshape(x, heads, -1, x.shape[1])[:, -attention.value_length_mla:]"
subject = "V's part of kv_b_proj"
made = "split off"

# gpt-oss and Llama 4 store their experts as [expert, input, output]. gpt-oss alternates gate and up.
[[conversion.change]]
architectures = "gpt-oss"
converted = "*.ffn_gate_exps.weight"
do = "transpose(x[..., ::2], 0, 2, 1)"
subject = "the experts' gate"
made = "taken from the even columns"

[[conversion.change]]
architectures = "gpt-oss"
converted = "*.ffn_up_exps.weight"
do = "transpose(x[..., 1::2], 0, 2, 1)"
subject = "the experts' up"
made = "taken from the odd columns"

[[conversion.change]]
architectures = "gpt-oss"
converted = "*.ffn_gate_exps.bias"
do = "x[..., ::2]"
subject = "the experts' gate"
made = "taken from the even columns"

[[conversion.change]]
architectures = "gpt-oss"
converted = "*.ffn_up_exps.bias"
do = "x[..., 1::2]"
subject = "the experts' up"
made = "taken from the odd columns"

[[conversion.change]]
architectures = "llama4"
converted = "*.ffn_gate_exps.weight"
do = "transpose(x[..., :x.shape[2] / 2], 0, 2, 1)"
subject = "the experts' gate"
made = "taken from the first half of the columns"

[[conversion.change]]
architectures = "llama4"
converted = "*.ffn_up_exps.weight"
do = "transpose(x[..., x.shape[2] / 2:], 0, 2, 1)"
subject = "the experts' up"
made = "taken from the second half of the columns"

[[conversion.change]]
architectures = ["gpt-oss", "llama4"]
source = "*.experts.*_proj"
do = "transpose(x, 0, 2, 1)"
subject = "an expert"
made = "transposed"

[[conversion.change]]
source = ["*.experts.gate_up_proj*", "*.input_linear.*"]
converted = ["*.ffn_gate.*", "*.ffn_gate_exps.*", "*.ffn_gate_shexp.*"]
do = "x[..., :half, :]"
subject = "the gate"
made = "taken from the first half of the rows"

[[conversion.change]]
source = ["*.experts.gate_up_proj*", "*.input_linear.*"]
converted = "*.ffn_up*"
do = "x[..., half:, :]"
subject = "up"
made = "taken from the second half of the rows"

[[conversion.change]]
source = ["*.gate_proj.weight", "*.w1.weight"]
converted = "*.ffn_gate_up_exps.weight"
part = "x[:half]"

[[conversion.change]]
source = ["*.up_proj.weight", "*.w3.weight"]
converted = "*.ffn_gate_up_exps.weight"
part = "x[half:]"

# Qwen3-Next keeps Q, K, V and Z together for each head of K.
[[conversion.change]]
source = "*.in_proj_qkvz.*"
converted = "*.attn_qkv.*"
do = [
  "concat(0, part(x, 0, groups, 0, key), part(x, 0, groups, key, 2 * key),",
  "part(x, 0, groups, 2 * key, -ssm.inner_size / groups))",
]
subject = "QKV"
made = "sorted from groups into Q, K and V"

[[conversion.change]]
source = "*.in_proj_qkvz.*"
converted = "*.attn_gate.*"
do = "part(x, 0, groups, -ssm.inner_size / groups)"
subject = "Z"
made = "split off"

# Qwen3.5 has the heads of V grouped by their head of K, and ggml wants them in turns.
[[conversion.change]]
architectures = ["qwen35", "qwen35moe"]
source = ["*.linear_attn.in_proj_qkv.*", "*.linear_attn.conv1d.*"]
do = "concat(0, x[:2 * groups * key], swap(x[2 * groups * key:], 0, 1, groups, value))"
subject = "V"
made = "reordered by heads"

[[conversion.change]]
architectures = ["qwen35", "qwen35moe"]
source = ["*.linear_attn.in_proj_[zab].*", "*.linear_attn.dt_bias"]
do = "swap(x, 0, 1, groups, x.shape[0] / ssm.time_step_rank)"
subject = "V"
made = "reordered by heads"

[[conversion.change]]
architectures = ["qwen35", "qwen35moe"]
source = "*.linear_attn.out_proj.*"
do = "swap(x, 1, 1, groups, value)"
subject = "V"
made = "reordered by heads"

[[conversion.change]]
architectures = ["qwen35", "qwen35moe"]
source = "*.A_log"
do = "-exp(swap(x, 0, 1, groups, 1))"
subject = "A"
made = "computed from its logarithm and reordered"

[[conversion.change]]
source = "*.A_log"
do = "-exp(x)"
subject = "A"
made = "computed from its logarithm"

[[conversion.change]]
architectures = ["mamba2", "granitehybrid"]
converted = "*.ssm_norm.weight"
do = "reshape(x, groups, -1)"
subject = "Mamba's norm"
made = "cut into groups"
)toml";

}  // namespace tensorloupe
