"""Writes tiny models as Hugging Face folders, and as NAME.gguf.

llama.cpp's converter has no package, so its changes are imitated here. The gguf package gives the names that
it knows. NAME-broken.gguf lacks the changes of values and of order.
"""

import re
import sys
from collections import defaultdict

import gguf
import numpy as np
from safetensors.numpy import load_file
from tiny_models import tiny_model

ARCHITECTURES = {"deepseek_v3": "deepseek2", "mixtral": "llama", "roberta": "bert"}
PERMUTING = ("llama", "mixtral", "mistral3", "granitemoe", "granitehybrid")
RAISING = ("gemma3", "gemma-embedding", "qwen3next")
NAMES = {
    theirs.format(bid=layer): gguf.TENSOR_NAMES[ours].format(bid=layer)
    for table in (gguf.TensorNameMap.mappings_cfg, gguf.TensorNameMap.block_mappings_cfg)
    for ours, all_theirs in reversed(table.items())
    for theirs in all_theirs
    for layer in range(2)
}
# Newer than the package, or taken by several of its rows.
NEWER = {
    r"self_attn\.sinks": "attn_sinks.weight",
    r"mlp\.router(.*)": r"ffn_gate_inp\1",
    r"mlp\.gate\.e_score_correction_bias": "exp_probs_b.bias",
    r"(?:mamba|linear_attn)\.(in|out)_proj\.weight": r"ssm_\1.weight",
    r"(?:mamba|linear_attn)\.(conv1d\..*|norm\.weight)": r"ssm_\1",
    r"(?:mamba|linear_attn)\.dt_bias": "ssm_dt.bias",
    r"(?:mamba|linear_attn)\.A_log": "ssm_a",
    r"mamba\.D": "ssm_d",
    r"linear_attn\.in_proj_ba\.weight": "ssm_ba.weight",
    r"shared_mlp\.output_linear\.weight": "ffn_down_shexp.weight",
    r"((?:attn|ffn)_.*)": r"\1",
}


def gguf_name(model, name):
    layer, part = re.fullmatch(r"(?:model\.layers\.(\d+)\.)?(.*)", name).groups()
    if part == "post_attention_layernorm.weight":
        is_own = model in (*RAISING, "gpt-oss")
        return f"blk.{layer}.{'post_attention_norm' if is_own else 'ffn_norm'}.weight"
    for pattern, ours in NEWER.items():
        if found := re.fullmatch(pattern, part):
            return f"blk.{layer}.{found.expand(ours)}"
    stem, end = re.fullmatch(r"(.*?)(\.weight|\.bias|)", name).groups()
    return NAMES[stem] + end


def split(model, config, name, x):
    """The parts of a tensor that the converter splits, by their names in the layer."""
    if name.endswith("input_linear.weight"):
        kind = "shexp" if "shared" in name else "exps"
        return dict(
            zip((f"ffn_gate_{kind}.weight", f"ffn_up_{kind}.weight"), np.split(x, 2, -2), strict=True)
        )
    if model == "gpt-oss" and ".experts." in name:
        end, x = (".bias", x) if name.endswith("_bias") else (".weight", x.swapaxes(1, 2))
        if "down" in name:
            return {f"ffn_down_exps{end}": x}
        return {f"ffn_gate_exps{end}": x[:, ::2], f"ffn_up_exps{end}": x[:, 1::2]}
    if "kv_b_proj" in name:
        keys, values = np.split(
            x.reshape(config.num_attention_heads, -1, x.shape[1]), [config.qk_nope_head_dim], 1
        )
        return {"attn_k_b.weight": keys.swapaxes(1, 2), "attn_v_b.weight": values}
    if "in_proj_qkvz" in name:
        heads, key = config.linear_num_key_heads, config.linear_key_head_dim
        grouped = x.reshape(heads, -1, x.shape[1])
        parts = np.split(grouped, [key, 2 * key, key + grouped.shape[1] // 2], 1)
        q, k, v, z = (part.reshape(-1, x.shape[1]) for part in parts)
        return {"attn_qkv.weight": np.concatenate([q, k, v]), "attn_gate.weight": z}
    return None


def changed(model, config, name, x):
    if model in PERMUTING and re.search(r"\.[qk]_proj\.", name):
        heads = config.num_attention_heads if "q_proj" in name else config.num_key_value_heads
        return np.stack(np.split(x.reshape(heads, -1, *x.shape[1:]), 2, 1), 2).reshape(x.shape)
    if model in RAISING and name.endswith("norm.weight") and "linear_attn" not in name:
        return x + 1
    return -np.exp(x) if name.endswith("A_log") else x


def reshaped(model, name, x):
    if model.startswith("gemma") and "embed_tokens" in name:
        return x[:88]
    if model == "roberta" and "position_embeddings" in name:
        return x[2:]
    if model == "granitehybrid" and name.endswith(("A_log", ".D", "mamba.norm.weight")):
        return x[None] if "norm" in name else x[:, None]
    return x.squeeze() if "conv1d" in name else x


def converted(model, config, change):
    tensors, experts = {}, defaultdict(dict)
    for name, x in load_file(f"{model}/model.safetensors").items():
        if found := re.fullmatch(r"(.*\.experts)\.(\d+)(\..*)", name):
            stacked = re.sub(r"model\.(.*)block_sparse_moe", r"\1feed_forward", found[1]) + found[3]
            experts[stacked][int(found[2])] = x
        elif parts := split(model, config, name, x):
            tensors |= {f"blk.{name.split('.')[2]}.{end}": part for end, part in parts.items()}
        elif not name.startswith("pooler"):
            whole = f"model.{name}" if model == "gemma-embedding" else name
            tensors[gguf_name(model, whole)] = reshaped(model, name, change(model, config, name, x))
    return tensors | {
        gguf_name(model, name): np.stack([x[i] for i in sorted(x)]) for name, x in experts.items()
    }


def save_gguf(path, architecture, config, tensors):
    writer = gguf.GGUFWriter(path, architecture)
    settings = config.to_dict()
    numbers = {
        "attention.head_count": settings.get("num_attention_heads"),
        "attention.head_count_kv": settings.get("num_key_value_heads"),
        "attention.value_length_mla": settings.get("v_head_dim"),
        "context_length": len(tensors.get("position_embd.weight", ())),
        "ssm.group_count": settings.get("linear_num_key_heads", settings.get("mamba_n_groups")),
        "ssm.state_size": settings.get("linear_key_head_dim"),
        "ssm.inner_size": settings.get("linear_value_head_dim", 0)
        * settings.get("linear_num_value_heads", 0),
    }
    for key, number in numbers.items():
        if number:
            writer.add_uint32(f"{architecture}.{key}", number)
    if architecture == "granitehybrid":
        writer.add_head_count_kv([0, config.num_key_value_heads])
    writer.add_token_list([str(i) for i in range(88 if architecture.startswith("gemma") else 96)])
    for name, values in tensors.items():
        writer.add_tensor(name, np.ascontiguousarray(values))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


for model in sys.argv[1:]:
    original = tiny_model(model)
    original.save_pretrained(model)
    original.save_pretrained(f"{model}-fused", save_original_format=False)
    config, architecture = original.config, ARCHITECTURES.get(model, model)
    right = converted(model, config, changed)
    save_gguf(f"{model}.gguf", architecture, config, right)
    save_gguf(
        f"{model}-broken.gguf", architecture, config, converted(model, config, lambda *given: given[-1])
    )
    if model == "mixtral":
        save_gguf("novel.gguf", "novel", config, right)
        save_gguf("novel-plain.gguf", "novel", config, converted(model, config, lambda *given: given[-1]))
        twice = converted(model, config, lambda *given: changed(*given[:-1], changed(*given)))
        save_gguf("twice.gguf", "llama", config, twice)
        name = "blk.1.ffn_up_exps.weight"
        save_gguf("extra-expert.gguf", "llama", config, right | {name: right[name][[0, 1, 2, 3, 3]]})
        save_gguf("no-up.gguf", "llama", config, {key: x for key, x in right.items() if key != name})
        save_gguf(
            "no-output.gguf", "llama", config, {key: x for key, x in right.items() if key != "output.weight"}
        )
        fused = {key: x for key, x in right.items() if not re.search("(gate|up)_exps", key)}
        for layer in range(2):
            halves = [right[f"blk.{layer}.ffn_{half}_exps.weight"] for half in ("gate", "up")]
            fused[f"blk.{layer}.ffn_gate_up_exps.weight"] = np.concatenate(halves, 1)
        save_gguf("gate-up.gguf", "llama", config, fused)
    if model == "gemma3":
        save_gguf("short.gguf", model, config, right | {"token_embd.weight": right["token_embd.weight"][:80]})
