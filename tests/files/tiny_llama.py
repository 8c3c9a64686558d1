"""Writes a llama of two layers with random weights, as GGUF.

Usage: tiny_llama.py FILE DTYPE [WIDTH [EXPERTS]] [TENSOR:INDEX=VALUE]...
INDEX counts in C order, or is "all".
"""

import sys

import gguf
import numpy as np

path, dtype, *rest = sys.argv[1:]
width = int(rest.pop(0)) if rest and rest[0].isdigit() else 64
experts = int(rest.pop(0)) if rest and rest[0].isdigit() else 0
LAYERS, HEADS = 2, 4
tokens = [b"<unk>", b"<s>", b"</s>", *(b"<0x%02X>" % byte for byte in range(256))]
random = np.random.default_rng(0)


def matrix(rows, columns):
    return (random.standard_normal((rows, columns)) / np.sqrt(columns)).astype(np.float32)


tensors = {"token_embd": matrix(len(tokens), width) * 8, "output_norm": np.ones(width, np.float32)}
tensors["output"] = matrix(len(tokens), width)
tensors["output"][:3] = 0  # So that it never ends the text early.
for layer in range(LAYERS):
    tensors |= {f"blk.{layer}.{name}_norm": np.ones(width, np.float32) for name in ("attn", "ffn")}
    tensors |= {f"blk.{layer}.attn_{name}": matrix(width, width) for name in ("q", "k", "v", "output")}
    shapes = {"gate": (2 * width, width), "up": (2 * width, width), "down": (width, 2 * width)}
    for name, shape in shapes.items():
        if experts:
            tensors[f"blk.{layer}.ffn_{name}_exps"] = np.stack([matrix(*shape) for _ in range(experts)])
        else:
            tensors[f"blk.{layer}.ffn_{name}"] = matrix(*shape)
    if experts:
        tensors[f"blk.{layer}.ffn_gate_inp"] = matrix(experts, width)
for change in rest:
    name, _, assignment = change.partition(":")
    index, _, value = assignment.partition("=")
    tensors[name].flat[slice(None) if index == "all" else int(index)] = float(value)

writer = gguf.GGUFWriter(path, "llama")
writer.add_context_length(256)
writer.add_embedding_length(width)
writer.add_block_count(LAYERS)
writer.add_feed_forward_length(2 * width)
if experts:
    writer.add_expert_count(experts)
    writer.add_expert_used_count(2)
writer.add_head_count(HEADS)
writer.add_head_count_kv(HEADS)
writer.add_layer_norm_rms_eps(1e-5)
writer.add_tokenizer_model("llama")
writer.add_token_list(tokens)
writer.add_token_scores([0.0] * len(tokens))
writer.add_token_types([2, 3, 3, *[6] * 256])
for name, values in tensors.items():
    kind = gguf.GGMLQuantizationType[dtype if values.ndim > 1 else "F32"]
    writer.add_tensor(f"{name}.weight", gguf.quantize(values, kind), raw_dtype=kind)
writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
