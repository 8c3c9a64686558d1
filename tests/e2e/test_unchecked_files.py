"""No all-clear for a file that its own library rejects, or of which a part was not read."""

import io
import json
import shutil
import struct
import zipfile

import numpy as np
import pytest
from files import run_script
from hunting import LLAMA_CPP
from programs import PYTHON_WITH_FORMATS, PYTHON_WITH_TORCH, conda_prefix
from shell import answer, refusal, run

needs_conda = pytest.mark.conda


def unchecked_in(path):
    """`list --bad`, `diff` and `save` must agree. Returns the names, or the reasons where there are none."""
    listed = answer("list", path, "--bad", status=2)
    count = sum(group["count"] for group in listed["unchecked"])
    assert count == listed["not_searched"] + listed["totals"]["unreadable"] != 0
    result = run("list", path, "--bad", status=2)
    assert "not checked" in result.stdout
    assert "--allow-unchecked" in result.stderr
    run("list", path, "--bad", "--allow-unchecked")
    assert answer("diff", path, path, status=2)["unchecked"]
    run("diff", path, path, "--allow-unchecked")
    copy = path.with_name("copy.npz")
    assert "--allow-unchecked" in refusal("save", path, copy)
    assert not copy.exists()
    assert answer("save", path, copy, "--allow-unchecked")["unchecked"]
    copy.unlink()
    return [name for group in listed["unchecked"] for name in group["names"] or [group["reason"]]]


@needs_conda
def test_we_open_what_its_library_opens(tmp_path):
    ggml = conda_prefix(LLAMA_CPP) / "lib" / "libggml-base.so"
    for file in run_script("altered_files.py", tmp_path, ggml, package=PYTHON_WITH_FORMATS):
        assert file["opens"] == (not file["cause"]), file
        if file["opens"]:
            run("list", tmp_path / file["name"], "--bad")
        else:
            assert file["cause"] in run("list", tmp_path / file["name"], "--bad", status=2).stderr


@pytest.fixture(scope="module", params=[None, pytest.param(PYTHON_WITH_TORCH, marks=needs_conda)])
def oddities(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("oddities")
    return folder, run_script("torch_oddities.py", folder, package=request.param), request.param


@pytest.mark.parametrize("name", ["training2", "training4", "training5", "training_legacy"])
def test_numpy_arrays_in_a_pickle(oddities, name, tmp_path):
    source = oddities[0] / f"{name}.pt"
    assert answer("list", source, "--bad")["unchecked"] == []
    assert answer("diff", source, oddities[0] / "training.npz", "--rtol", 0, "--atol", 0)["close"]
    assert (
        "not saved: the Python values that are no tensors" in run("save", source, tmp_path / "a.npz").stdout
    )
    saved, expected = np.load(tmp_path / "a.npz"), np.load(oddities[0] / "training.npz")
    assert sorted(saved) == sorted(expected)
    assert all(np.array_equal(saved[key], expected[key]) for key in expected)
    assert saved["rng.numpy.1"].dtype == np.uint32


def test_what_else_a_pickle_may_hide(oddities):
    assert unchecked_in(oddities[0] / "hidden.pt") == ["nested", "array", "floats"]
    assert "NaN among its Python floats" in run("list", oddities[0] / "hidden.pt").stdout
    (reason,) = unchecked_in(oddities[0] / "twice.pt")
    assert "more bytes follow its last storage" in reason
    (reason,) = unchecked_in(oddities[0] / "flipped.pt")
    assert "does not match its checksum" in reason


@needs_conda
@pytest.mark.parametrize("oddities", [PYTHON_WITH_TORCH], indirect=True)
def test_we_open_what_pytorch_opens(oddities):
    folder, altered, _ = oddities
    assert [file["name"] for file in altered if file["opens"]] == ["repacked.pt"]
    for file in altered:
        run("list", folder / file["name"], "--bad", status=0 if file["opens"] else 2)


@pytest.mark.parametrize(("suffix", "save"), [("npy", np.save), ("npz", np.savez)])
def test_two_saves_into_one_file(suffix, save, tmp_path):
    path = tmp_path / f"a.{suffix}"
    for values in ([1.0], [2.0]):
        save(buffer := io.BytesIO(), values)
        with path.open("ab") as file:
            file.write(buffer.getvalue())
    (reason,) = unchecked_in(path)
    assert "a second save" in reason
    assert answer("diff", path, f"{path}[:]", status=2)["unchecked"]
    expected = np.load(path) if suffix == "npy" else np.load(path)["arr_0"]
    assert answer("print", path)["values"] == expected.tolist()


def test_what_lies_beside_a_checkpoint(tmp_path):
    folder = tmp_path / "model"
    (folder / "images").mkdir(parents=True)
    np.savez(folder / "model.npz", w=[1.0])
    harmless = {
        "config.json": b"{}",
        "merges.txt": b"#version: 0.2\na b\n1 2\nc d\n",
        "tokenizer.model": bytes(range(256)),
        "images/loss.png": bytes(9),
        ".metadata": bytes(9),
    }
    for name, data in harmless.items():
        (folder / name).write_bytes(data)
    assert answer("list", folder, "--bad")["unchecked"] == []
    assert answer("diff", folder, folder)["close"]

    (folder / "vae").mkdir()
    np.savez(folder / "vae" / "model.npz", w=[np.nan])
    np.savetxt(folder / "bias.txt", [np.nan])
    for name in ("dump.bin", "model.h5", "w-00002-of-00002.safetensors"):
        (folder / name).write_bytes(bytes(16))
    assert unchecked_in(folder) == ["bias.txt", "dump.bin", "model.h5", "vae", "w-00002-of-00002.safetensors"]


def test_the_debuggers_name_it_too(stage, tmp_path):
    np.savez(tmp_path / "model.npz", w=[1.0])
    (tmp_path / "dump.bin").write_bytes(bytes(16))
    (group,) = stage.both.json(f"tensor-list file:{tmp_path} --bad")["unchecked"]
    assert group["names"] == ["dump.bin"]
    saved = stage.both.run(f"tensor-save file:{tmp_path} --all --to {tmp_path}/.all.npz --force")
    assert "1 not checked (dump.bin)" in saved


def test_an_entry_that_cannot_be_read_or_is_ignored(tmp_path):
    np.savez(tmp_path / "a", w=[1.0], cache=[2.0], objects=np.array([{}]))
    assert unchecked_in(tmp_path / "a.npz") == ["objects"]
    (tmp_path / "map.toml").write_text('[[entry]]\nname = "*e*"\nignore = true')
    words = ("diff", "a.npz", "a.npz", "--map", "map.toml")
    assert answer(*words, cwd=tmp_path)["ignored"] == ["cache", "objects"]
    assert "ignored by the map: cache, objects" in run(*words, cwd=tmp_path).stdout


@needs_conda
def test_the_parts_of_a_checkpoint_belong_together(checkpoints, tmp_path):
    parts = [shutil.copy(part, tmp_path) for part in sorted(checkpoints.glob("split-*.gguf"))]
    (reason,) = unchecked_in(tmp_path / shutil.copy(parts[1], tmp_path / "renamed.gguf"))
    assert "one of 4 parts" in reason
    shutil.copy(parts[1], parts[2])
    assert "00003-of-00004.gguf says that it is part 2 of 4" in refusal("list", parts[0])

    index = shutil.copytree(checkpoints / "hf", tmp_path / "hf") / "model.safetensors.index.json"
    names = json.loads(index.read_text())["weight_map"]
    shard = names.pop("lm_head.weight")
    index.write_text(json.dumps({"weight_map": names}))
    assert unchecked_in(index.parent) == [f"{shard}#lm_head.weight"]

    (tmp_path / "onnx").mkdir()
    for name in ("external.onnx", "external.onnx.data"):
        shutil.copy(checkpoints / name, tmp_path / "onnx")
    run("list", tmp_path / "onnx", "--bad")


@needs_conda
def test_the_numbers_in_onnx_attributes_and_functions(tmp_path):
    run_script("onnx_attributes.py", tmp_path, package=PYTHON_WITH_FORMATS)
    assert [
        entry["entry"] for entry in answer("list", tmp_path / "a.onnx", "--bad", status=1)["tensors"]
    ] == [
        "listed.value_floats",
        "alone.value_float",
        "several.tensors.0",
        "several.tensors.1",
        "in_function",
    ]


def test_a_format_that_we_do_not_read_is_named(tmp_path):
    for name in ("a.keras", "a.zip"):
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            archive.writestr("config.json", "{}")
            archive.writestr("model.weights.h5", b"\x89HDF\r\n\x1a\n")
    (tmp_path / "a.h5").write_bytes(b"\x89HDF\r\n\x1a\n")
    (tmp_path / "a.safetensors").write_text("<!DOCTYPE html><title>Sign in</title>")
    causes = {
        "keras": "a Keras model",
        "zip": "a zip archive",
        "h5": "an HDF5 file",
        "safetensors": "a web page",
    }
    for suffix, cause in causes.items():
        for command in ("list", "stats"):
            assert f"is {cause}" in refusal(command, tmp_path / f"a.{suffix}")
    assert answer("stats", tmp_path / "a.h5", "--dtype", "u8")["count"] == 8


def test_a_large_mixture_of_experts(tmp_path):
    count = 138_240
    names = [
        f"model.layers.{i // 2304}.mlp.experts.{i % 2304}.down_proj.weight_scale_inv" for i in range(count)
    ]
    header = json.dumps(
        {name: {"dtype": "U8", "shape": [1], "data_offsets": [i, i + 1]} for i, name in enumerate(names)}
    )
    assert len(header) > 16 << 20
    (tmp_path / "a.safetensors").write_bytes(struct.pack("<Q", len(header)) + header.encode() + bytes(count))
    (tmp_path / "a.index.json").write_text(json.dumps({"weight_map": dict.fromkeys(names, "a.safetensors")}))
    assert answer("list", tmp_path, "--bad")["totals"]["tensors"] == count
