"""Usage: quantized_models.py WRITER [SITE_PACKAGES]. Writes one model in each of that writer's schemes.

NAME is a folder, and NAME.npz has the weights that the library reads from it. GPTQ and AWQ have no package,
so their files are packed here, by the layouts in their sources.
"""

import json
import os
import sys
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file

os.environ["TORCHDYNAMO_DISABLE"] = "1"
torch.manual_seed(0)
torch.set_grad_enabled(False)
# The first has short blocks at its edges, and the second is too large to be copied.
ORIGINAL = {"layers.0.proj": torch.randn(160, 256) / 8, "layers.1.proj": torch.randn(1152, 1024) / 8}
NORM = {"norm.weight": torch.randn(256)}


def save(name, entries, expected, config):
    Path(name).mkdir(exist_ok=True)
    save_file(
        {key: value.contiguous() for key, value in (entries | NORM).items()}, f"{name}/model.safetensors"
    )
    if config is not None:
        Path(name, "config.json").write_text(json.dumps({"quantization_config": config}))
    np.savez(f"{name}.npz", **{key: value.float().numpy() for key, value in (expected | NORM).items()})


def save_each(name, quantize, config):
    """`quantize` gives a weight's entries by their ends, and what they stand for."""
    entries, expected = {}, {}
    for module, weight in ORIGINAL.items():
        parts, expected[f"{module}.weight"] = quantize(weight)
        entries |= {f"{module}.{end}": part for end, part in parts.items()}
    save(name, entries, expected, config)


def compressed_tensors(name, preset, **changes):
    import compressed_tensors.quantization as ct
    from compressed_tensors.compressors import ModelCompressor
    from compressed_tensors.quantization.utils import calculate_qparams, generate_gparam

    scheme = ct.preset_name_to_scheme(preset, ["Linear"])
    scheme.weights = arguments = ct.QuantizationArgs(**scheme.weights.model_dump() | changes)
    linears = [torch.nn.Linear(*reversed(weight.shape), bias=False) for weight in ORIGINAL.values()]
    model = torch.nn.ModuleDict(
        {"layers": torch.nn.ModuleList(torch.nn.ModuleDict({"proj": x}) for x in linears)}
    )
    ct.apply_quantization_config(model, ct.QuantizationConfig(config_groups={"all": scheme}))
    expected = {}
    for (module, weight), linear in zip(ORIGINAL.items(), linears, strict=True):
        linear.weight.copy_(weight)
        grid, order, whole = linear.weight_scale.shape, None, None
        if arguments.actorder == "group":
            order = linear.weight_g_idx.copy_(torch.randperm(weight.shape[1]) // arguments.group_size)
        ordered = weight if order is None else weight[:, order.argsort()]
        cell = arguments.block_structure or [n // k for n, k in zip(weight.shape, (*grid, 1), strict=False)]
        low, high = (
            sign * torch.max_pool2d(sign * ordered[None], cell, ceil_mode=True).reshape(grid)
            for sign in (-1, 1)
        )
        if hasattr(linear, "weight_global_scale"):
            whole = linear.weight_global_scale.copy_(generate_gparam(weight.min(), weight.max()))
        scale, zero = calculate_qparams(low, high, arguments, whole)
        linear.weight_scale.copy_(scale)
        linear.weight_zero_point.copy_(zero)
        expected[f"{module}.weight"] = ct.fake_quantize(weight, scale, zero, arguments, order, whole)
        for end, value in linear.named_parameters():
            if end.startswith("input"):
                value.fill_(1)
    compressor = ModelCompressor.from_pretrained_model(model)
    compressor.compress_model(model)
    save(name, model.state_dict(), expected, None)
    compressor.update_config(name)


def bitsandbytes_4bit(weight, **options):
    import bitsandbytes as bnb

    linear = bnb.nn.Linear4bit(*reversed(weight.shape), bias=False, **options)
    linear.weight.data = weight.clone()
    linear.to("cpu")
    return linear.state_dict(), bnb.functional.dequantize_4bit(linear.weight.data, linear.weight.quant_state)


def bitsandbytes_int8(weight):
    import bitsandbytes as bnb

    linear = bnb.nn.Linear8bitLt(*reversed(weight.shape), bias=False, has_fp16_weights=False)
    linear.weight.data = weight.clone()
    parts = linear.to("cpu").state_dict()
    return parts, bnb.functional.int8_vectorwise_dequant(parts["weight"], parts["SCB"])


def packed(codes, bits):
    """Along the last axis, from the lowest bit on."""
    spread = np.unpackbits(codes.numpy().astype(np.uint8)[..., None], axis=-1, count=bits, bitorder="little")
    return torch.from_numpy(
        np.packbits(spread.reshape(len(codes), -1), axis=-1, bitorder="little").copy().view("<i4")
    )


def in_groups(weight, bits, size, shuffle=False):
    """Codes of [inputs, outputs], the group of each input, scales, zero points, and the weight of those."""
    inputs = weight.shape[1]
    groups = (torch.randperm(inputs) if shuffle else torch.arange(inputs)) // size
    low, high = weight.T[groups.argsort()].reshape(inputs // size, size, -1).aminmax(dim=1)
    scales = ((high - low) / (2**bits - 1)).half()
    zeros = (-low / scales).round()
    zeros[0, 1] = 0
    codes = (weight.T / scales[groups] + zeros[groups]).round().clamp(0, 2**bits - 1)
    return codes, groups.int(), scales, zeros, ((codes - zeros[groups]) * scales[groups]).T


def gptq(weight, bits, size, shuffle=False, is_first_form=True):
    codes, groups, scales, zeros, values = in_groups(weight, bits, size or weight.shape[1], shuffle)
    words = packed(zeros, bits)
    if is_first_form:
        words = packed((zeros - 1) % 8, 3) if bits == 3 else words - packed(torch.ones_like(zeros), bits)
    return {"qweight": packed(codes.T, bits).T, "qzeros": words, "scales": scales, "g_idx": groups}, values


def awq(weight):
    codes, _, scales, zeros, values = in_groups(weight, 4, 64)
    codes, zeros = (packed(x.unflatten(1, (-1, 4, 2)).transpose(2, 3).flatten(1), 4) for x in (codes, zeros))
    return {"qweight": codes, "qzeros": zeros, "scales": scales}, values


def with_libraries():
    sys.path.append(sys.argv[2])
    save_each("original", lambda weight: ({"weight": weight}, weight), None)
    for name, preset, changes in [
        ("fp8-tensor", "FP8", {}),
        ("fp8-channel", "FP8_DYNAMIC", {}),
        ("fp8-blocks", "FP8_BLOCK", {}),
        ("int8", "W8A8", {}),
        ("packed-8", "W8A16", {}),
        ("packed-4", "W4A16", {}),
        ("packed-4-zeros", "W4A16_ASYM", {}),
        ("packed-4-shuffled", "W4A16", {"actorder": "group"}),
        ("nvfp4", "NVFP4A16", {}),
        ("mxfp4", "MXFP4A16", {}),
    ]:
        compressed_tensors(name, preset, **changes)
    config = {"quant_method": "bitsandbytes"}
    save_each("nf4", lambda w: bitsandbytes_4bit(w, quant_type="nf4", compress_statistics=False), config)
    save_each("nf4-nested", lambda w: bitsandbytes_4bit(w, quant_type="nf4"), config)
    save_each(
        "bnb-fp4", lambda w: bitsandbytes_4bit(w, quant_type="fp4", quant_storage=torch.bfloat16), config
    )
    save_each("bnb-int8", bitsandbytes_int8, config)
    config = {"quant_method": "gptq", "bits": 4, "group_size": 128}
    save_each("gptq-4", lambda w: gptq(w, 4, 128), config)
    save_each(
        "gptq-4-shuffled", lambda w: gptq(w, 4, 32, True), config | {"group_size": 32, "desc_act": True}
    )
    save_each("gptq-3", lambda w: gptq(w, 3, 128), config | {"bits": 3})
    save_each("gptq-8-channel", lambda w: gptq(w, 8, None), config | {"bits": 8, "group_size": -1})
    save_each("gptq-2-v2", lambda w: gptq(w, 2, 128, False, False), config | {"checkpoint_format": "gptq_v2"})
    save_each("awq", awq, {"quant_method": "awq", "bits": 4, "group_size": 64, "version": "GEMM"})


def with_transformers():
    from types import SimpleNamespace

    from transformers.integrations import finegrained_fp8, mxfp4

    config = {"quant_method": "fp8", "weight_block_size": [32, 128]}
    quantizer = SimpleNamespace(quantization_config=config)

    def fp8(weight):
        parts = finegrained_fp8.Fp8Quantize(quantizer).convert({"x.weight": weight})
        parts = {key.removeprefix("x."): part for key, part in parts.items()}
        reader = finegrained_fp8.Fp8Dequantize(quantizer)
        return parts, reader._dequantize_one(parts["weight"], parts["weight_scale_inv"])

    save_each("fp8-inverse", fp8, config)
    blocks = torch.randint(256, (3, 640, 20, 16), dtype=torch.uint8)
    scales = torch.randint(118, 125, blocks.shape[:-1], dtype=torch.uint8)
    name = "layers.1.experts.down_proj"
    expected = {name: mxfp4.convert_moe_packed_tensors(blocks, scales)}
    save(
        "mxfp4-experts",
        {f"{name}_blocks": blocks, f"{name}_scales": scales},
        expected,
        {"quant_method": "mxfp4"},
    )


{"libraries": with_libraries, "transformers": with_transformers}[sys.argv[1]]()
