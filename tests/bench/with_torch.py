"""Usage: with_torch.py write FOLDER SCHEME COUNT SIDE, or diff FOLDER SCHEME ORIGINAL, which is timed."""

import json
import sys
import time
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import save_file

SHIFTS = torch.arange(0, 32, 4, dtype=torch.int32)
E2M1 = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6])
CONFIGS = {
    "fp8": {"quant_method": "fp8", "weight_block_size": [128, 128]},
    "gptq": {"quant_method": "gptq", "bits": 4, "group_size": 128},
    "nvfp4": {"quant_method": "modelopt"},
}


def quantized(scheme, weight):
    side = len(weight)
    if scheme == "fp8":
        group = min(side, 128)
        blocks = weight.reshape(side // group, group, -1, group)
        scales = blocks.abs().amax((1, 3), keepdim=True) / 448
        codes = (blocks / scales).to(torch.float8_e4m3fn).reshape(side, side)
        return {"weight": codes, "weight_scale_inv": scales[:, 0, :, 0]}
    if scheme == "gptq":
        group = min(side, 128)
        groups = weight.T.reshape(-1, group, side)
        scales = (groups.abs().amax(1) / 7.5).half()
        codes = (groups / scales[:, None] + 8).round().clamp(0, 15).int().reshape(-1, 8, side)
        return {
            "qweight": (codes << SHIFTS[:, None]).sum(1).int(),
            "qzeros": torch.full((len(scales), side // 8), 0x77777777, dtype=torch.int32),
            "scales": scales,
            "g_idx": torch.arange(side, dtype=torch.int32) // group,
        }
    if scheme == "nvfp4":
        groups, whole = weight.reshape(side, -1, 16), weight.abs().max() / 6 / 448
        scales = (groups.abs().amax(2) / 6 / whole).to(torch.float8_e4m3fn)
        levels = (groups / scales.float()[..., None] / whole).reshape(side, side)
        codes = (torch.bucketize(levels.abs(), (E2M1[1:] + E2M1[:-1]) / 2) + 8 * (levels < 0)).byte()
        return {
            "weight": codes[:, ::2] | codes[:, 1::2] << 4,
            "weight_scale": scales,
            "weight_scale_2": whole,
        }
    return {"weight": weight.bfloat16()}


def dequantized(scheme, part):
    if scheme == "fp8":
        scales = part("weight_scale_inv")
        blocks = part("weight").float().reshape(len(scales), 128, -1, 128)
        return (blocks * scales[:, None, :, None]).flatten(2).flatten(0, 1)
    if scheme == "gptq":
        codes = (part("qweight")[:, None] >> SHIFTS[:, None] & 15).flatten(0, 1)
        zeros = (part("qzeros")[..., None] >> SHIFTS & 15).flatten(1) + 1
        return ((codes - zeros[part("g_idx")]) * part("scales").float()[part("g_idx")]).T
    pairs = part("weight")
    levels = torch.cat([E2M1, -E2M1])[torch.stack([pairs & 15, pairs >> 4], 2).int()].reshape(
        len(pairs), -1, 16
    )
    return (levels * (part("weight_scale").float() * part("weight_scale_2"))[..., None]).flatten(1)


action, folder, scheme, *rest = sys.argv[1:]
if action == "write":
    count, side = map(int, rest)
    torch.manual_seed(0)
    kinds = [quantized(scheme, torch.randn(side, side) / 50) for _ in range(4)]
    Path(folder).mkdir()
    entries = {
        f"model.layers.{i // 300}.mlp.experts.{i % 300}.up_proj.{end}": part.contiguous().clone()
        for i in range(count)
        for end, part in kinds[i % 4].items()
    }
    save_file(entries, f"{folder}/model.safetensors")
    Path(folder, "config.json").write_text(json.dumps({"quantization_config": CONFIGS.get(scheme)}))
else:
    start = time.perf_counter()
    with (
        safe_open(f"{folder}/model.safetensors", "pt") as ours,
        safe_open(f"{rest[0]}/model.safetensors", "pt") as theirs,
    ):
        for name in theirs.keys():  # noqa: SIM118  # It is no dict.
            actual = dequantized(
                scheme, lambda end, name=name: ours.get_tensor(name.removesuffix("weight") + end)
            )
            expected = theirs.get_tensor(name).float()
            error = actual - expected
            cosine = (actual * expected).sum() / actual.norm() / expected.norm()
            assert min(20 * (expected.norm() / error.norm()).log10(), 20 * cosine, 1 / error.abs().max()) > 15
    print(time.perf_counter() - start)
