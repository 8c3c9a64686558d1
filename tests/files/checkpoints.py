"""Writes one small llama as people have it. NAME.npz has what each file's own library reads from NAME."""

import json
from pathlib import Path

import gguf
import numpy as np
import onnx
import safetensors.numpy

LAYERS, HEADS, KEY_HEADS, WIDTH = 12, 4, 2, 64
random = np.random.default_rng(0)


def normal(*shape):
    return (random.standard_normal(shape) / 8).astype(np.float32)


def model(parts, layers=LAYERS):
    tensors = {
        "model.embed_tokens.weight": normal(96, WIDTH),
        "model.norm.weight": normal(WIDTH),
        "lm_head.weight": normal(96, WIDTH),
    }
    for layer in range(layers):
        tensors |= {f"model.layers.{layer}.{name}": normal(*shape) for name, shape in parts.items()}
    return tensors


ATTENTION = {
    "input_layernorm.weight": (WIDTH,),
    "self_attn.q_proj.weight": (WIDTH, WIDTH),
    "self_attn.q_proj.bias": (WIDTH,),
    "self_attn.k_proj.weight": (WIDTH // 2, WIDTH),
    "self_attn.v_proj.weight": (WIDTH // 2, WIDTH),
    "self_attn.o_proj.weight": (WIDTH, WIDTH),
    "post_attention_layernorm.weight": (WIDTH,),
}
DENSE = ATTENTION | {f"mlp.{name}_proj.weight": (WIDTH, WIDTH) for name in ("gate", "up", "down")}


def save_folder(name, tensors, shards=3):
    Path(name).mkdir()
    files = {key: f"model-{i % shards + 1:05}-of-{shards:05}.safetensors" for i, key in enumerate(tensors)}
    for file in set(files.values()):
        safetensors.numpy.save_file(
            {key: tensors[key] for key in files if files[key] == file}, f"{name}/{file}"
        )
    Path(name, "model.safetensors.index.json").write_text(json.dumps({"metadata": {}, "weight_map": files}))
    Path(name, "config.json").write_text("{}")
    np.savez(f"{name}.npz", **tensors)


def interleaved(name, values):
    heads = HEADS if "q_proj" in name else KEY_HEADS
    halves = np.split(values.reshape(heads, -1, *values.shape[1:]), 2, axis=1)
    return np.stack(halves, axis=2).reshape(values.shape)


def save_gguf(name, tensors, architecture="llama", dtype="F32", change=interleaved, **options):
    """The gguf package knows the names."""
    known = next(code for code, text in gguf.MODEL_ARCH_NAMES.items() if text == architecture)
    names = gguf.get_tensor_name_map(known, LAYERS)
    writer = gguf.GGUFWriter(name + ".gguf", architecture, **options)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(KEY_HEADS)
    read = {}
    for key, given in tensors.items():
        values = (
            change(key, given) if change is not interleaved or "q_proj" in key or "k_proj" in key else given
        )
        kind = gguf.GGMLQuantizationType[dtype if values.ndim > 1 else "F32"]
        own = names.get_name(key, try_suffixes=(".weight", ".bias"))
        stored = gguf.quantize(np.ascontiguousarray(values), kind)
        writer.add_tensor(own, stored, raw_dtype=kind)
        read[own] = gguf.dequantize(stored, kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    np.savez(name + ".npz", **read)


llama = model(DENSE)
save_folder("hf", llama)
save_gguf("f32", llama)
save_gguf("split", llama, dtype="F16", split_max_tensors=50, small_first_shard=True)
save_gguf("q8", llama, dtype="Q8_0")
save_gguf("unpermuted", llama, change=lambda _, values: values)
broken = llama | {
    "model.layers.10.mlp.up_proj.weight": normal(WIDTH, WIDTH),
    "model.layers.2.mlp.down_proj.weight": normal(WIDTH, WIDTH),
}
save_gguf("broken", broken, dtype="Q8_0")
save_gguf("qwen", llama, "qwen2", change=lambda _, values: values)

gemma = model(DENSE | {f"{when}_feedforward_layernorm.weight": (WIDTH,) for when in ("pre", "post")}, 2)
del gemma["lm_head.weight"]
save_folder("gemma-hf", gemma)
save_gguf("gemma", gemma, "gemma2", change=lambda key, values: values + key.endswith("norm.weight"))

gpt2 = {
    "wte.weight": normal(96, WIDTH),
    "h.0.attn.c_attn.weight": normal(WIDTH, 192),
    "h.0.mlp.c_proj.weight": normal(WIDTH, WIDTH),
}
save_folder("gpt2-hf", gpt2, 1)
save_gguf("gpt2", gpt2, "gpt2", change=lambda key, values: values.T if ".c_" in key else values)

experts = {f"model.layers.0.block_sparse_moe.experts.{i}.w1.weight": normal(32, WIDTH) for i in range(3)}
save_folder("experts-hf", experts, 1)
save_gguf("experts", {"layers.0.feed_forward.experts.w1.weight": np.stack(list(experts.values()))})

sick = {key: values.copy() for key, values in llama.items()}
sick["model.layers.7.mlp.up_proj.weight"][3, 5:7] = np.nan
save_folder("sick", sick)

parts = {
    "w": normal(32, 16),
    "b": np.float16([1, 2]),
    "inner": normal(2, 200),
    "listed": np.int64([[1, -2, 3]]),
    "constant": normal(3),
}
tensor = {name: onnx.numpy_helper.from_array(values, name) for name, values in parts.items()}
tensor["listed"] = onnx.helper.make_tensor("listed", onnx.TensorProto.INT64, (1, 3), [1, -2, 3])
branch = onnx.helper.make_graph([], "branch", [], [], [tensor["inner"]])
nodes = [
    onnx.helper.make_node("Constant", [], ["constant"], value=tensor["constant"]),
    onnx.helper.make_node("If", ["c"], ["y"], then_branch=branch),
]
graph = onnx.helper.make_model(
    onnx.helper.make_graph(nodes, "g", [], [], [tensor[name] for name in ("w", "b", "listed")])
)
onnx.save(graph, "whole.onnx")
onnx.save(graph, "external.onnx", save_as_external_data=True, location="external.onnx.data")
np.savez("onnx.npz", **parts)
