"""`tensorloupe list`, `print`, `stats`, `show` and `save`."""

import json
import re
import resource
import shutil
import struct
import subprocess

import numpy as np
import pytest
from debuggers import DEBUGGERS, environment
from files import run_script
from hunting import llama, llama_model
from programs import PYTHON_WITH_FORMATS, PYTHON_WITH_TORCH, Program
from shell import answer, refusal, run, words

needs_conda = pytest.mark.conda


def check_listing(path, expected):
    arrays = np.load(expected)
    listed = answer("list", path)
    assert sorted(entry["entry"] for entry in listed["tensors"]) == sorted(arrays)
    for entry in listed["tensors"]:
        values = arrays[entry["entry"]]
        assert (entry["shape"], entry["min"], entry["max"]) == (
            list(values.shape),
            values.min(),
            values.max(),
        )
        assert entry["sum"] == pytest.approx(values.sum(dtype=np.float64), abs=1e-9)
    assert listed["totals"]["elements"] == sum(values.size for values in arrays.values())
    outlines = answer("list", path, "--no-stats")["tensors"]
    assert outlines == [
        {key: entry[key] for key in ("name", "entry", "dtype", "shape", "bytes", "scheme", "bits")}
        for entry in listed["tensors"]
    ]
    return listed


@needs_conda
@pytest.mark.parametrize(
    ("path", "expected", "files"),
    [
        ("hf", "hf", 3),
        ("hf/model.safetensors.index.json", "hf", 3),
        ("q8.gguf", "q8", 1),
        ("split-00001-of-00004.gguf", "split", 4),
        ("split-00003-of-00004.gguf", "split", 4),
        ("whole.onnx", "onnx", 1),
        ("external.onnx", "onnx", 1),
        ("hf.npz", "hf", 1),
    ],
)
def test_a_checkpoint_as_people_have_it(checkpoints, path, expected, files):
    assert check_listing(checkpoints / path, checkpoints / f"{expected}.npz")["files"] == files


@pytest.mark.parametrize("package", [None, pytest.param(PYTHON_WITH_TORCH, marks=needs_conda)])
def test_what_pytorch_saves(package, tmp_path):
    run_script("torch_checkpoints.py", tmp_path, package=package)
    for name in ("module", "training", "script", "frozen"):
        check_listing(tmp_path / f"{name}.pt", tmp_path / f"{name}.npz")
    (beside,) = check_listing(tmp_path / "sharded", tmp_path / "sharded.npz")["unchecked"]
    assert beside["names"] == ["optimizer.pt"]
    assert not (tmp_path / "ran").exists()


@needs_conda
def test_the_tree_folds_healthy_layers_and_not_a_bad_one(checkpoints):
    text = run("list", checkpoints / "sick").stdout
    assert re.findall(r"(?m)^ +(\{.*?\}|\d+)  ", text) == ["{0..6}", "7", "{8..11}"]
    assert re.findall(r"(?m)^  ! +(\S+) .* (2 NaN)", text) == [("up_proj.weight", "2 NaN")]
    arrays = np.load(checkpoints / "sick.npz")
    folded = [arrays[f"model.layers.{i}.mlp.gate_proj.weight"] for i in range(7)]
    row = re.search(r"gate_proj.weight +float32\[64, 64\] +112 KiB +(\S+) +(\S+)", text)
    assert list(map(float, row.groups())) == pytest.approx([np.min(folded), np.max(folded)], rel=1e-3)
    assert f"1 of {len(arrays)} tensors are bad" in text


@needs_conda
def test_bad_and_name(checkpoints):
    (bad,) = answer("list", checkpoints / "sick", "--bad", status=1)["tensors"]
    assert (bad["name"], bad["first_nan"]) == ("#model.layers.7.mlp.up_proj.weight", [3, 5])
    assert (
        answer("list", checkpoints / "sick", "--bad", "--name", "*.attn*", status=2)["error"]["kind"]
        == "usage"
    )
    assert answer("list", checkpoints / "sick", "--bad", "--name", "*_attn*")["totals"]["tensors"] == 60
    assert run("list", checkpoints / "q8.gguf", "--flat", "--no-stats", "--name", "output.*").stdout.split()[
        3:8
    ] == ["#output.weight", "q8_0[96,", "64]", "6.375", "KiB"]


def bytes_read(*arguments):
    """A shell's count includes that of the children which it has waited for."""
    command = ["sh", "-c", '"$@" >/dev/null && cat /proc/$$/io', "sh", *words(*arguments)]
    return int(re.search(r"rchar: (\d+)", subprocess.check_output(command, text=True)).group(1))


@pytest.mark.parametrize("suffix", ["npz", "safetensors"])
def test_it_reads_only_what_it_needs(suffix, tmp_path):
    np.savez(tmp_path / "source", large=np.ones(1 << 23, "f4"), small=np.ones(4))
    run("save", tmp_path / "source.npz", tmp_path / f"a.{suffix}")
    assert bytes_read("list", tmp_path / f"a.{suffix}") > 1 << 25
    for options in (["--no-stats"], ["--name", "small"]):
        assert bytes_read("list", tmp_path / f"a.{suffix}", *options) < 1 << 20


def test_many_layers_fold_into_one(tmp_path):
    count = 1 << 17
    header = json.dumps(
        {f"l.{i}.w": {"dtype": "U8", "shape": [1], "data_offsets": [i, i + 1]} for i in range(count)}
    )
    (tmp_path / "a.safetensors").write_bytes(
        len(header).to_bytes(8, "little") + header.encode() + bytes(count)
    )
    assert f"{{0..{count - 1}}}.w" in run("list", tmp_path / "a.safetensors").stdout


@needs_conda
def test_a_damaged_checkpoint_is_named(checkpoints, tmp_path):
    for name in ("split-00001-of-00004.gguf", "split-00002-of-00004.gguf", "external.onnx"):
        shutil.copy(checkpoints / name, tmp_path)
    assert "split-00003-of-00004.gguf: No such file" in refusal(
        "list", tmp_path / "split-00002-of-00004.gguf"
    )
    assert answer("stats", tmp_path / "split-00002-of-00004.gguf#token_embd.weight")["count"] == 96 * 64
    shutil.copy(tmp_path / "split-00002-of-00004.gguf", tmp_path / "renamed.gguf")
    assert "this is one of 4 parts" in run("list", tmp_path / "renamed.gguf").stdout
    assert (
        "external.onnx.data: No such file"
        in run("list", tmp_path / "external.onnx", "--bad", status=2).stdout
    )
    assert "several checkpoints: external.onnx, renamed.gguf, split-00001" in refusal("list", tmp_path)

    folder = shutil.copytree(checkpoints / "hf", tmp_path / "hf")
    index = folder / "model.safetensors.index.json"
    shard = "model-00001-of-00003.safetensors"
    index.write_text(json.dumps({"weight_map": {"model.embed_tokens.weight": shard, "lost": shard}}))
    text = run("list", folder).stdout
    assert f"the index puts it in {shard}, which lacks it" in text
    assert "left out, as the index does not list them" in text
    index.write_text(json.dumps({"weight_map": {"w": "../renamed.gguf"}}))
    assert "which is not in its folder" in refusal("list", folder)
    index.unlink()
    check_listing(folder, checkpoints / "hf.npz")
    (folder / shard).write_text("version https://git-lfs.github.com/spec/v1\n")
    assert "git lfs pull" in refusal("list", folder)


@needs_conda
@pytest.mark.parametrize("kind", DEBUGGERS)
def test_the_same_answers_as_in_a_debugger(kind, checkpoints):
    with kind(Program("containers")) as debugger:
        for command, operand in [
            ("print", "hf#lm_head.weight[1:3]"),
            ("stats", "split-00001-of-00004.gguf#blk.11.ffn_up.weight"),
            ("show", "external.onnx#w"),
        ]:
            expected = debugger.run(f"tensor-{command} file:{checkpoints}/{operand}")
            assert run(command, f"{checkpoints}/{operand}").stdout == expected


@pytest.mark.parametrize("name", ["my file.npy", "a[1]", "file:x.npy", "it's #1.npy", '"q".npy', "é.npy"])
def test_any_name_that_a_shell_passes_with_no_debugger_installed(name, tmp_path):
    with (tmp_path / name).open("wb") as file:
        np.save(file, np.int32([[1, 2], [3, 4]]))
    assert answer("print", name, cwd=tmp_path, PATH="/nowhere")["values"] == [[1, 2], [3, 4]]
    assert answer("diff", name, name, cwd=tmp_path)["close"]


def test_slices_and_raw_bytes(tmp_path):
    np.float16([1, 2, 3, 4, 5, 6]).tofile(tmp_path / "a b.bin")
    assert answer("print", "file:a b.bin[1, ::-1]", "--dtype=f16", "--shape", "2, 3", cwd=tmp_path)[
        "values"
    ] == [6, 5, 4]
    assert "no format that we know" in refusal("list", tmp_path / "a b.bin")


@needs_conda
@pytest.mark.parametrize(("source", "expected"), [("hf", "hf"), ("q8.gguf", "q8"), ("external.onnx", "onnx")])
def test_save_converts_a_whole_checkpoint(checkpoints, source, expected, tmp_path):
    run("save", checkpoints / source, "--to", tmp_path / "a.safetensors")
    run_script("reread.py", tmp_path, "a", package=PYTHON_WITH_FORMATS)
    run("save", checkpoints / source, tmp_path / "b.npz", "--compress")
    arrays = np.load(checkpoints / f"{expected}.npz")
    for saved in (np.load(tmp_path / "a.npz"), np.load(tmp_path / "b.npz")):
        assert sorted(saved) == sorted(arrays)
        assert all(
            np.array_equal(saved[name], arrays[name]) and saved[name].dtype == arrays[name].dtype
            for name in arrays
        )


@pytest.mark.parametrize("target", ["out.safetensors", "out.npz"])
def test_a_failed_save_leaves_nothing(target, tmp_path):
    np.savez(tmp_path / "a", x=np.ones(1 << 16), y=np.ones(1 << 16))
    result = subprocess.run(
        words("save", "a.npz", target),
        cwd=tmp_path,
        env=environment(),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (700_000, 700_000)),
        capture_output=True,
        text=True,
    )
    assert (result.returncode, "File too large" in result.stderr) == (2, True)
    assert "has 2 entries" in refusal("save", "a.npz", "out.npy", cwd=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["a.npz"]
    assert answer("save", "a.npz#x[:3]", "out.npy", cwd=tmp_path)["tensors"] == 1
    assert np.load(tmp_path / "out.npy").tolist() == [1, 1, 1]
    assert "give --force" in refusal("save", "a.npz#y", "out.npy", cwd=tmp_path)


def test_a_ggml_type_that_is_newer_than_we_are(tmp_path):
    info = struct.pack("<Q1sIQIQ", 1, b"w", 1, 8, 200, 0)
    header = struct.pack("<4sIQQ", b"GGUF", 3, 1, 0) + info
    (tmp_path / "a.gguf").write_bytes(header.ljust(64, b"\0") + np.arange(8, dtype="f4").tobytes())
    assert "ggml type 200" in refusal("stats", tmp_path / "a.gguf")
    assert answer("stats", tmp_path / "a.gguf", "--dtype", "f32")["sum"] == 28


@needs_conda
def test_a_model_from_llama_quantize(tmp_path):
    source, model = llama_model(tmp_path, "f16", "F16", "256"), tmp_path / "iq.gguf"
    quantize = llama(source).path.with_name("llama-quantize")
    subprocess.run([quantize, source, model, "IQ4_XS"], check=True, capture_output=True)
    totals = answer("list", model, "--no-stats")["totals"]
    assert totals["elements"] == answer("list", source)["totals"]["elements"]
    assert 0 < model.stat().st_size - totals["bytes"] < 1 << 14
    assert re.search(r"attn_q.weight +iq4_xs\[256, 256\] +68 KiB", run("list", model).stdout)
    assert answer("diff", model, source, "--snr", 15)["close"]
    assert not answer("diff", model, source, "--snr", 40, status=1)["close"]
