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
    "llama4": ("Llama4ForCausalLM", {**EXPERTS, "num_local_experts": 4, "intermediate_size_mlp": 96, "head_dim": 16}),
    "arcee": ("ArceeForCausalLM", LLAMA),
    "smollm3": ("SmolLM3ForCausalLM", LLAMA),
    "granite": ("GraniteForCausalLM", LLAMA),
    "granitemoe": ("GraniteMoeSharedForCausalLM", {**EXPERTS, "num_local_experts": 4, "shared_intermediate_size": 32}),
    "granitehybrid": ("GraniteMoeHybridForCausalLM", {**EXPERTS, **HYBRID, "num_local_experts": 4, "shared_intermediate_size": 32}),
    "deepseek_v2": ("DeepseekV2ForCausalLM", {**LATENT, "q_lora_rank": None}),
    "deepseek_v3": ("DeepseekV3ForCausalLM", LATENT),
    "qwen2": ("Qwen2ForCausalLM", LLAMA),
    "qwen2moe": ("Qwen2MoeForCausalLM", {**QWEN_MOE, "shared_expert_intermediate_size": 32}),
    "qwen3": ("Qwen3ForCausalLM", {**LLAMA, "head_dim": 16, "tie_word_embeddings": True}),
    "qwen3moe": ("Qwen3MoeForCausalLM", QWEN_MOE),
    "qwen3next": ("Qwen3NextForCausalLM", {**QWEN_MOE, **LINEAR, "shared_expert_intermediate_size": 32}),
    "qwen35": ("Qwen3_5ForCausalLM", {**LLAMA, **LINEAR}),
    "qwen35moe": ("Qwen3_5MoeForCausalLM", {**QWEN_MOE, **LINEAR, "shared_expert_intermediate_size": 32}),
    "gemma": ("GemmaForCausalLM", GEMMA),
    "gemma2": ("Gemma2ForCausalLM", GEMMA),
    "gemma3": ("Gemma3ForCausalLM", GEMMA),
    "gemma-embedding": ("Gemma3TextModel", GEMMA),
    "glm4": ("Glm4ForCausalLM", GEMMA),
    "glm4moe": ("Glm4MoeForCausalLM", {**DEEPSEEK, "use_qk_norm": True}),
    "gpt-oss": ("GptOssForCausalLM", {**EXPERTS, "num_local_experts": 4, "head_dim": 16}),
    "phi2": ("PhiForCausalLM", LLAMA),
    "phi3": ("Phi3ForCausalLM", LLAMA),
    "phimoe": ("PhimoeForCausalLM", {**EXPERTS, "num_local_experts": 4}),
    "olmo": ("OlmoForCausalLM", LLAMA),
    "olmo2": ("Olmo2ForCausalLM", LLAMA),
    "olmoe": ("OlmoeForCausalLM", {**EXPERTS, "num_experts": 4}),
    "seed_oss": ("SeedOssForCausalLM", GEMMA),
    "command-r": ("CohereForCausalLM", {**LLAMA, "use_qk_norm": True}),
    "cohere2": ("Cohere2ForCausalLM", LLAMA),
    "stablelm": ("StableLmForCausalLM", LLAMA),
    "starcoder2": ("Starcoder2ForCausalLM", LLAMA),
    "nemotron": ("NemotronForCausalLM", LLAMA),
    "gpt2": ("GPT2LMHeadModel", {**USUAL, "n_positions": 32, "n_ctx": 32}),
    "gptneox": ("GPTNeoXForCausalLM", {**USUAL, "intermediate_size": 96, "rotary_pct": 0.25}),
    "bloom": ("BloomForCausalLM", USUAL),
    "falcon": ("FalconForCausalLM", {**USUAL, "new_decoder_architecture": True, "num_kv_heads": 2}),
    "bert": ("BertModel", {**USUAL, "intermediate_size": 96}),
    "roberta": ("RobertaModel", {**USUAL, "intermediate_size": 96}),
    "mamba": ("MambaForCausalLM", {"vocab_size": 96, "hidden_size": 64, "num_hidden_layers": 2}),
    "mamba2": ("Mamba2ForCausalLM", {"vocab_size": 96, "hidden_size": 64, "num_hidden_layers": 2, "num_heads": 8, "head_dim": 16, "n_groups": 2, "state_size": 16}),
}  # fmt: skip


def tiny_model(name):
    class_name, settings = MODELS[name]
    model_class = getattr(transformers, class_name)
    model = model_class(model_class.config_class(**settings))
    generator = torch.Generator().manual_seed(0)
    for tensor in model.state_dict().values():
        if tensor.is_floating_point():
            tensor.copy_(torch.randn(tensor.shape, generator=generator) / 4)
    return model
