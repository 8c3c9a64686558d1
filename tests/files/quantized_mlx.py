"""As quantized_models.py, with MLX. The second layer of each has settings of its own."""

import json
from pathlib import Path

import mlx.core as mx

mx.random.seed(0)
SHAPES = {"layers.0.proj": (3, 40, 256), "layers.1.proj": (1152, 1024)}

for name, *settings in [
    ("mlx-4-8", {"bits": 4, "group_size": 64}, {"bits": 8, "group_size": 32}),
    ("mlx-2-3", {"bits": 2, "group_size": 32}, {"bits": 3, "group_size": 128}),
    ("mlx-5-6", {"bits": 5, "group_size": 64}, {"bits": 6, "group_size": 64}),
    (
        "mlx-fp4",
        {"bits": 4, "group_size": 32, "mode": "mxfp4"},
        {"bits": 4, "group_size": 16, "mode": "nvfp4"},
    ),
    ("mlx-fp8", {"bits": 8, "group_size": 32, "mode": "mxfp8"}, {"bits": 4, "group_size": 64}),
]:
    entries, expected = {}, {}
    for (module, shape), own in zip(SHAPES.items(), settings, strict=True):
        parts = mx.quantize(mx.random.normal(shape) / 8, **own)
        entries |= {
            f"{module}.{end}": x for end, x in zip(("weight", "scales", "biases"), parts, strict=False)
        }
        expected[f"{module}.weight"] = mx.dequantize(*parts, **own, dtype=mx.float32)
    Path(name).mkdir()
    mx.save_safetensors(f"{name}/model.safetensors", entries)
    mx.savez(f"{name}.npz", **expected)
    Path(name, "config.json").write_text(
        json.dumps({"quantization": settings[0] | {"layers.1.proj": settings[1]}})
    )
