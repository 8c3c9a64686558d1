"""Hugging Face's text models at a tiny size, with every parameter random, so that any mix-up shows."""

import torch
import transformers

USUAL = {"vocab_size": 96, "hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
LLAMA = {**USUAL, "intermediate_size": 96, "num_key_value_heads": 2, "pad_token_id": 0}
EXPERTS = {**LLAMA, "num_experts_per_tok": 2}
QWEN_MOE = {**EXPERTS, "num_experts": 4, "moe_intermediate_size": 32}
DEEPSEEK = {**EXPERTS, "n_routed_experts": 4, "moe_intermediate_size": 32, "first_k_dense_replace": 1}
DEEPSEEK |= {"n_group": 1, "topk_group": 1, "n_shared_experts": 1}
LATENT = {**DEEPSEEK, "num_key_value_heads": 4, "kv_lora_rank": 32, "q_lora_rank": 48}
LATENT |= {"qk_rope_head_dim": 8, "qk_nope_head_dim": 16, "v_head_dim": 24}
LINEAR = {"head_dim": 16, "linear_key_head_dim": 8, "linear_value_head_dim": 16, "linear_num_key_heads": 2}
LINEAR |= {"linear_num_value_heads": 6, "layer_types": ["linear_attention", "full_attention"]}
GEMMA = {**LLAMA, "head_dim": 16}
HYBRID = {"mamba_n_heads": 8, "mamba_d_state": 16, "layer_types": ["mamba", "attention"]}

# The class, and its configuration.
MODELS = {
    "llama": ("LlamaForCausalLM", {**LLAMA, "attention_bias": True}),
    "mixtral": ("MixtralForCausalLM", {**EXPERTS, "num_local_experts": 4}),
    "mistral3": ("Ministral3ForCausalLM", {**LLAMA, "head_dim": 16}),
    "granitemoe": (
        "GraniteMoeSharedForCausalLM",
        {**EXPERTS, "num_local_experts": 4, "shared_intermediate_size": 32},
    ),
    "granitehybrid": (
        "GraniteMoeHybridForCausalLM",
        {**EXPERTS, **HYBRID, "num_local_experts": 4, "shared_intermediate_size": 32},
    ),
    "deepseek_v3": ("DeepseekV3ForCausalLM", LATENT),
    "qwen2moe": ("Qwen2MoeForCausalLM", {**QWEN_MOE, "shared_expert_intermediate_size": 32}),
    "qwen3next": ("Qwen3NextForCausalLM", {**QWEN_MOE, **LINEAR, "shared_expert_intermediate_size": 32}),
    "gemma3": ("Gemma3ForCausalLM", GEMMA),
    "gemma-embedding": ("Gemma3TextModel", GEMMA),
    "glm4": ("Glm4ForCausalLM", GEMMA),
    "gpt-oss": ("GptOssForCausalLM", {**EXPERTS, "num_local_experts": 4, "head_dim": 16}),
    "bert": ("BertModel", {**USUAL, "intermediate_size": 96}),
    "roberta": ("RobertaModel", {**USUAL, "intermediate_size": 96}),
    "mamba": ("MambaForCausalLM", {"vocab_size": 96, "hidden_size": 64, "num_hidden_layers": 2}),
}


def tiny_model(name):
    class_name, settings = MODELS[name]
    model_class = getattr(transformers, class_name)
    model = model_class(model_class.config_class(**settings))
    generator = torch.Generator().manual_seed(0)
    for tensor in model.state_dict().values():
        if tensor.is_floating_point():
            tensor.copy_(torch.randn(tensor.shape, generator=generator) / 4)
    return model
