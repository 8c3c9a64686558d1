"""Quantized checkpoints, against what their own libraries read from them."""

import json
import re
import shutil
import struct

import numpy as np
import pytest
from debuggers import DEBUGGERS
from files import run_script
from programs import PYTHON_WITH_MODELS, ROOT, Program, conda_prefix
from shell import answer, refusal, run
from transcripts import matches

pytestmark = pytest.mark.conda

SMALL, LARGE = "layers.0.proj.weight", "layers.1.proj.weight"
SCHEMES = {
    "fp8-tensor": "fp8/tensor",
    "fp8-channel": "fp8/channel",
    "fp8-blocks": "fp8/128x128",
    "fp8-inverse": "fp8/32x128",
    "int8": "int8/channel",
    "packed-8": "int8/channel",
    "packed-4": "int4/128",
    "packed-4-zeros": "int4/128",
    "packed-4-shuffled": "int4/128",
    "nvfp4": "nvfp4/16",
    "mxfp4": "mxfp4/32",
    "nf4": "nf4/64",
    "nf4-nested": "nf4/64",
    "bnb-fp4": "bnb-fp4/64",
    "bnb-int8": "bnb-int8/channel",
    "gptq-4": "gptq-int4/128",
    "gptq-4-shuffled": "gptq-int4/32",
    "gptq-3": "gptq-int3/128",
    "gptq-8-channel": "gptq-int8/channel",
    "gptq-2-v2": "gptq-int2/128",
    "awq": "awq-int4/64",
    "mxfp4-experts": "mxfp4/32",
    "mlx-4-8": "mlx-int8/32",
    "mlx-2-3": "mlx-int3/128",
    "mlx-5-6": "mlx-int6/64",
    "mlx-fp4": "nvfp4/16",
    "mlx-fp8": "mlx-int4/64",
}
# The libraries round twice where we may round once.
ROUNDING = {"rtol": 2e-7, "atol": 1e-7}


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("quantized")
    # Its builds all ask for CUDA's libraries, which its code for the CPU does not need.
    (bitsandbytes,) = conda_prefix("--no-deps bitsandbytes=0.49.2").glob("lib/python3.14/site-packages")
    package = "python=3.13 pytorch=2.10.0=cpu* compressed-tensors=0.14"
    run_script("quantized_models.py", folder, "libraries", bitsandbytes, package=package)
    run_script("quantized_models.py", folder, "transformers", package=PYTHON_WITH_MODELS)
    run_script("quantized_mlx.py", folder, package="mlx=0.31.1")
    return folder


@pytest.fixture
def copy_of(models, tmp_path):
    return lambda name: shutil.copytree(models / name, tmp_path / name)


def entries_of(folder):
    """{name: [dtype, shape, bytes]}"""
    data = (folder / "model.safetensors").read_bytes()
    start = 8 + struct.unpack_from("<Q", data)[0]
    header = json.loads(data[8:start])
    header.pop("__metadata__", None)
    return {
        name: [entry["dtype"], entry["shape"], bytearray(data[start:][slice(*entry["data_offsets"])])]
        for name, entry in header.items()
    }


def write(path, entries):
    header, data = {}, b""
    for name, (dtype, shape, stored) in entries.items():
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": [len(data), len(data) + len(stored)]}
        data += stored
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + data)


def configure(folder, **changes):
    config = json.loads((folder / "config.json").read_text())
    config["quantization_config"] |= changes
    (folder / "config.json").write_text(json.dumps(config))


def saved(operand, tmp_path, *options):
    run("save", operand, "--to", tmp_path / "saved.npy", "--force", *options)
    return np.load(tmp_path / "saved.npy")


@pytest.mark.parametrize("name", SCHEMES)
def test_a_weight_is_what_its_library_reads(models, name, tmp_path):
    expected = dict(np.load(models / f"{name}.npz"))
    run("save", models / name, "--to", tmp_path / "whole.npz")
    ours = np.load(tmp_path / "whole.npz")
    assert [key for key in ours if key not in expected and "input_scale" not in key] == []
    for key, values in expected.items():
        np.testing.assert_allclose(ours[key], values, **ROUNDING)

    large = max(expected, key=lambda key: expected[key].size)
    for text in ("[..., 5:70, 3:-4]", "[..., ::-7, 9::31]", "[..., 130]", "[..., -1, :]"):
        part = saved(f"{models / name}#{large}{text}", tmp_path)
        np.testing.assert_array_equal(part, eval(f"ours[large]{text}"))

    listed = {entry["entry"]: entry for entry in answer("list", models / name)["tensors"]}[large]
    stored = sum(
        len(x[2]) for key, x in entries_of(models / name).items() if "layers.1" in key and "input" not in key
    )
    assert (listed["scheme"], listed["bytes"]) == (SCHEMES[name], stored)
    assert listed["bits"] == pytest.approx(8 * stored / ours[large].size)
    # The tree takes its range from the scales, and from a few groups.
    row = run("list", models / name, "--name", large, "--precision", "9").stdout.splitlines()[1]
    assert list(np.float32(row.split()[-2:])) == [ours[large].min(), ours[large].max()]


@pytest.mark.parametrize(
    ("name", "part", "bits", "count"),
    [
        ("mxfp4-experts", "layers.1.experts.down_proj_scales", b"\xff", 32),
        ("fp8-inverse", f"{LARGE}_scale_inv", np.float32("nan").tobytes(), 32 * 128),
        ("fp8-inverse", LARGE, b"\x7f", 1),
        ("fp8-tensor", LARGE, b"\xff", 1),
        ("gptq-4-shuffled", "layers.1.proj.scales", np.float16("inf").tobytes(), 32),
        ("nvfp4", f"{LARGE}_scale", b"\x7f", 16),
        ("nf4-nested", f"{LARGE}.nested_absmax", np.float32("nan").tobytes(), 256 * 64),
        ("mlx-4-8", "layers.1.proj.biases", np.float32("-inf").tobytes(), 32),
    ],
)
def test_a_bad_scale_or_code_makes_the_weight_bad(copy_of, name, part, bits, count):
    folder = copy_of(name)
    run("list", folder, "--bad")
    entries = entries_of(folder)
    entries[part][2][-len(bits) :] = bits
    write(folder / "model.safetensors", entries)
    (bad,) = answer("list", folder, "--bad", status=1)["tensors"]
    assert bad["nan"] + bad["posinf"] + bad["neginf"] == count


def test_a_scale_that_is_off_is_a_difference(models, copy_of):
    folder = copy_of("fp8-tensor")
    assert answer("diff", folder, models / "original", "--snr", "25")["close"]
    assert "differ by design" in run("diff", folder, models / "original", status=1).stdout
    entries = entries_of(folder)
    entries[f"{SMALL}_scale"][2] = (100 * np.frombuffer(entries[f"{SMALL}_scale"][2], "f4")).tobytes()
    write(folder / "model.safetensors", entries)
    assert answer("diff", folder, models / "original", "--snr", "25", status=1)["first_difference"] == SMALL


def test_raw_gives_what_is_stored(models, tmp_path):
    entries = entries_of(models / "gptq-4")
    assert {entry["entry"] for entry in answer("list", models / "gptq-4", "--raw")["tensors"]} == set(entries)
    operand = f"{models}/gptq-4#layers.0.proj.qweight"
    assert saved(operand, tmp_path, "--raw").tobytes() == entries["layers.0.proj.qweight"][2]
    assert answer("stats", f"abs({operand})", "--raw")["dtype"] == "int64"
    assert answer("stats", f"view({models}/int8#{SMALL}, raw=true)")["dtype"] == "int8"
    assert "--raw" in refusal("stats", operand)
    assert "dequantized from int8/channel" in run("stats", f"{models}/int8#{SMALL}").stdout


@pytest.mark.parametrize("kind", DEBUGGERS)
def test_in_a_debugger(models, kind):
    with kind(Program("bare_pointers")) as debugger:
        operand = f"file:{models}/awq#{SMALL}"
        assert "float32[160, 256]" in debugger.run(f"tensor-stats {operand}")
        assert "DIFFER" not in debugger.run(f"tensor-diff {operand} --against {models}/awq.npz#{SMALL}")
        assert "int32[256, 20]" in debugger.run(f"tensor-list file:{models}/awq --raw")


@pytest.mark.parametrize(
    ("name", "changes", "named"),
    [
        ("int8", {"quant_method": "hqq"}, "quantized by hqq"),
        ("gptq-4", {"checkpoint_format": "marlin"}, "gptq (marlin)"),
        ("awq", {"version": "gemv"}, "awq (gemv)"),
        ("packed-4", {"format": "marlin-24"}, "compressed-tensors (marlin-24)"),
        ("fp8-channel", {"sparsity_config": {"format": "sparse-24-bitmask"}}, "sparse-24-bitmask"),
        ("fp8-blocks", {"config_groups": {}}, "in groups of a known size"),
    ],
)
def test_a_scheme_that_we_do_not_know_is_refused(copy_of, name, changes, named):
    folder = copy_of(name)
    configure(folder, **changes)
    assert named in run("list", folder, "--bad", status=2).stdout
    run("list", folder, "--bad", "--raw")
    assert answer("stats", f"{folder}#norm.weight")["count"] == 256


@pytest.mark.parametrize(
    ("name", "end"),
    [
        ("fp8-inverse", "weight_scale_inv"),
        ("packed-4-zeros", "weight_zero_point"),
        ("packed-4-shuffled", "weight_g_idx"),
        ("gptq-4-shuffled", "g_idx"),
        ("gptq-4", "scales"),
        ("nvfp4", "weight_global_scale"),
        ("nf4-nested", "weight.nested_absmax"),
        ("bnb-fp4", "weight.absmax"),
        ("mlx-4-8", "biases"),
    ],
)
def test_parts_in_two_shards(models, copy_of, name, end):
    folder = copy_of(name)
    entries = entries_of(folder)
    (folder / "model.safetensors").unlink()
    first, second = (folder / f"model-0000{i}-of-00002.safetensors" for i in (1, 2))
    write(second, {f"layers.0.proj.{end}": entries.pop(f"layers.0.proj.{end}")})
    write(first, entries)
    assert answer("diff", folder, models / name)["close"]
    assert "missing" in run("list", first, "--bad", status=2).stdout


def test_without_a_config_only_what_the_entries_prove(models, copy_of):
    for name, status in {
        "fp8-channel": 0,
        "nf4": 0,
        "mxfp4-experts": 0,
        "gptq-4": 2,
        "mlx-4-8": 2,
        "int8": 2,
    }.items():
        folder = copy_of(name)
        (folder / "config.json").unlink()
        run("diff", folder, models / name, status=status)


def test_a_config_as_people_have_it(models, copy_of):
    folder = copy_of("gptq-4")
    settings = json.loads((folder / "config.json").read_text())["quantization_config"]
    text = json.dumps(
        {"time_step_limit": [0, float("inf")], "text_config": {"quantization_config": settings}}, indent=2
    )
    (folder / "config.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    run("diff", folder, models / "gptq-4")
    (folder / "config.json").write_text(text[:-9])
    assert "config.json may say how it is quantized" in run("list", folder, "--bad", status=2).stdout
    (folder / "config.json").write_text("{}")
    (folder / "quantize_config.json").write_text(json.dumps({"bits": 4, "group_size": 128}))
    run("diff", folder, models / "gptq-4")


def test_a_group_that_has_no_scale(copy_of):
    folder = copy_of("gptq-4")
    entries = entries_of(folder)
    entries["layers.0.proj.g_idx"][2][0] = 2
    write(folder / "model.safetensors", entries)
    assert "names group 2, and it has scales for 2" in refusal("stats", f"{folder}#{SMALL}")


def test_list_ranks_the_layers_that_were_hurt(models, copy_of):
    folder = copy_of("gptq-4")
    coarse = {key: x for key, x in entries_of(models / "gptq-3").items() if "layers.1" in key}
    write(folder / "model.safetensors", entries_of(folder) | coarse)
    ranked = answer("list", folder, "--against", models / "original")["against"]["hurt_most"]
    assert [layer["name"] for layer in ranked] == ["layers.1", "layers.0"]
    exact, stored = (np.load(models / f"{name}.npz")[LARGE].astype(float) for name in ("original", "gptq-3"))
    assert ranked[0]["snr_db"] == pytest.approx(
        10 * np.log10((exact**2).sum() / ((stored - exact) ** 2).sum())
    )
    page = (ROOT / "docs" / "checkpoints.md").read_text()
    command, shown = re.search(r"(?s)\$ tensorloupe (list .*?)\n(.*?)\n```", page).groups()
    assert matches(shown, run(*command.split(), cwd=models).stdout)
    assert "use diff" in refusal("list", f"{folder}#{SMALL}", "--against", models / "original")
