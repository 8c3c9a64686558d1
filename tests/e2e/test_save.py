"""tensor-save, checked by each format's own reader."""

import os
import re
import resource
import zipfile

import numpy as np
import pytest
import shell
from both import stopped
from files import marian_model, pypto_dump, run_script
from oracle import NARROW, NIBBLES, as_json, check_tensor, decoded
from programs import PYTHON_WITH_FORMATS, Program
from stage import DTYPES, random_array, random_shape

MATRIX = np.arange(12, dtype="float32").reshape(3, 4) - 4.5


def save(stage, path, operand="@t", options=""):
    """Both debuggers write the same file, but for the time in a zip archive."""
    contents = set()
    for debugger in stage.both.each:
        message = debugger.run(f"tensor-save {operand} --to {path} --force {options}")
        contents.add(b"" if ".npz" in str(path) else path.with_name(path.name.split("#")[0]).read_bytes())
    assert len(contents) == 1
    return message


def same(left, right):
    return (left.dtype, left.shape, left.tobytes()) == (right.dtype, right.shape, right.tobytes())


def put_any(stage, random, dtype, shape):
    """Returns the stored elements, with a byte for each of 4 bits."""
    if dtype not in NARROW:
        stage.put(stored := random_array(random, dtype, shape), dtype)
        return stored
    stored = random.integers(0, 16 if dtype in NIBBLES else 256, shape, "uint8")
    nibbles = np.append(stored.ravel(), np.uint8([0] * (stored.size % 2)))
    stage.put(nibbles[::2] | nibbles[1::2] << 4 if dtype in NIBBLES else stored, dtype, shape)
    return stored


def test_numpy_loads_what_we_save(stage, tmp_path):
    random = np.random.default_rng(5)
    for dtype in DTYPES * 2:
        stage.put(values := random_array(random, dtype, random_shape(random)))
        save(stage, tmp_path / "a.npy")
        assert same(np.load(tmp_path / "a.npy"), values)
        save(stage, tmp_path / "a.bin")
        assert (tmp_path / "a.bin").read_bytes() == values.tobytes()
        save(stage, tmp_path / "a.npz")
        assert same(np.load(tmp_path / "a.npz")["t"], values)


def test_views_of_many_blocks(stage, tmp_path):
    stage.put(values := np.random.default_rng(1).integers(0, 99, (700, 900)).astype("float32"))
    for operand, expected in (
        ("@t[::-1, 1::3]", values[::-1, 1::3]),
        ("@t --shape 900,700 --order F", values.T),
        ("@t --shape 5,900 --strides 0,1", np.broadcast_to(values[0], (5, 900))),
    ):
        save(stage, tmp_path / "a.npy", operand)
        assert same(np.load(tmp_path / "a.npy"), expected)
        save(stage, tmp_path / "a.npz#layer.0/q", operand, "--compress")
        assert same(np.load(tmp_path / "a.npz")["layer.0/q"], expected)
        assert zipfile.ZipFile(tmp_path / "a.npz").infolist()[0].compress_type == zipfile.ZIP_DEFLATED
    # Blocks end in the middle of a byte.
    nibbles = values.view("uint8").ravel()[:, None] >> np.uint8([0, 4]) & 15
    save(stage, tmp_path / "a.bin", "@t --dtype u4 --shape 999,999 --strides 1001,1")
    kept = np.append(nibbles.ravel()[: 999 * 1001].reshape(999, 1001)[:, :999].ravel(), np.uint8(0))
    assert (tmp_path / "a.bin").read_bytes() == (kept[::2] | kept[1::2] << 4).tobytes()


@pytest.mark.parametrize(
    "dtype", ["bfloat16", *(pytest.param(name, marks=pytest.mark.conda) for name in NARROW)]
)
def test_a_dtype_that_npy_lacks_is_widened(stage, tmp_path, dtype):
    expected = decoded(put_any(stage, np.random.default_rng(2), dtype, (9, 31)), dtype)
    wide = {"int4": "int8", "uint4": "uint8"}.get(dtype, "float32")
    assert f"widened to {wide} without loss, as npy has no {dtype}" in save(stage, tmp_path / "a.npy")
    found = np.load(tmp_path / "a.npy")
    assert (found.dtype, as_json(found)) == (wide, as_json(expected))


@pytest.mark.conda
def test_safetensors_onnx_and_tensorboard_load_what_we_save(stage, tmp_path):
    codes = ["BOOL", "I8", "I16", "I32", "I64", "U8", "U16", "U32", "U64", "F16", "F32", "F64", "C64"]
    safetensors = dict(zip(DTYPES, codes, strict=False)) | {
        "bfloat16": "BF16",
        "float8_e4m3fn": "F8_E4M3",
        "float8_e5m2fnuz": "F8_E5M2FNUZ",
        "float4_e2m1fn": "F4",
    }
    tensorflow = {name: f"DT_{name.upper()}" for name in DTYPES} | {
        "float16": "DT_HALF",
        "float32": "DT_FLOAT",
        "float64": "DT_DOUBLE",
    }
    onnx = {name: name for name in (*DTYPES, "bfloat16", *NARROW) if "b11" not in name}
    random, expected = np.random.default_rng(4), []
    for extension, names in (("safetensors", safetensors), ("pb", tensorflow), ("onnx", onnx)):
        for dtype, name in names.items():
            stored = put_any(stage, random, dtype, (3, 5) if extension == "onnx" else (3, 6))
            path = tmp_path / f"{dtype}.{extension}"
            assert "widened" not in save(stage, path)
            expected.append(
                {
                    "expression": path.name,
                    "dtype": name,
                    "shape": list(stored.shape),
                    "hex": stored.tobytes().hex(),
                }
            )
    paths = [line["expression"] for line in expected]
    assert run_script("library_files.py", tmp_path, *paths, package=PYTHON_WITH_FORMATS) == expected


def test_marian_and_pypto(stage, tmp_path):
    stage.put(MATRIX)
    save(stage, tmp_path / "a.bin#Wemb", options="--format marian")
    assert (tmp_path / "a.bin").read_bytes() == marian_model({"Wemb": MATRIX})
    save(stage, tmp_path / "a.bin", "@t[:, 1:]", "--format pypto")
    assert (tmp_path / "a.bin").read_bytes() == pypto_dump(MATRIX[:, 1:])
    stage.put(MATRIX > 0)
    assert "widened to uint8" in save(stage, tmp_path / "a.bin", options="--format marian")
    stage.both.refuses(f"tensor-save @t --shape 1,1,1,1,3,4 --to {tmp_path}/b --format pypto", "up to 5 axes")
    stage.put(MATRIX * 1j)
    stage.both.refuses(
        f"tensor-save @t --to {tmp_path}/b --format marian", "no dtype that can hold complex64"
    )
    assert os.listdir(tmp_path) == ["a.bin"]


def test_csv_gives_back_each_value(stage, tmp_path):
    random = np.random.default_rng(6)
    for dtype in ("float16", "float32", "float64", "int64", "uint64", "bool", "complex64"):
        for shape in ((7,), (5, 7), (2, 3, 4)):
            stage.put(values := random_array(random, dtype, shape))
            save(stage, tmp_path / "a.csv")
            found = np.loadtxt(tmp_path / "a.csv", dtype, delimiter=",", ndmin=2)
            assert as_json(found) == as_json(values.reshape(-1, shape[-1] if len(shape) > 1 else 1))


def test_nothing_is_overwritten_unasked(stage, tmp_path):
    both, path = stage.both, tmp_path / "a.npz"
    stage.put(MATRIX)
    np.savez(path, q=1, k=2)
    path.chmod(0o640)
    (tmp_path / "link.npz").symlink_to(path)
    before = path.read_bytes()
    both.refuses(f"tensor-save @t --to {path}", "exists; give --force")
    both.refuses(f"tensor-save @t --to {path}#q --force", "1 other entry, which would be lost")
    both.refuses(f"tensor-save @t --to {tmp_path} --format npy --force", "is a folder")
    both.refuses(f"tensor-save @t --to {tmp_path}/no/a.npy", "No such file")
    both.refuses(f"tensor-save @t --to {tmp_path}/a.xyz", "names no format")
    both.refuses(f"tensor-save @t --to {tmp_path}/a.pt", "only read")
    both.refuses(f"tensor-save @t --to {tmp_path}/a.npy#q", "has no entries")
    both.refuses("tensor-save @t", "--to is missing")
    assert path.read_bytes() == before
    save(stage, tmp_path / "link.npz")
    assert (list(np.load(path)), path.stat().st_mode & 0o777) == (["t"], 0o640)
    assert sorted(os.listdir(tmp_path)) == ["a.npz", "link.npz"]


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.csv"])
def test_a_write_that_fails_midway_leaves_the_old_file(stage, tmp_path, name):
    stage.put(np.ones(1 << 20, "float32"))
    (tmp_path / name).write_text("old")
    for debugger in stage.both.each:
        limits = resource.prlimit(debugger.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(debugger.process.pid, resource.RLIMIT_FSIZE, (1 << 20, limits[1]))
        try:
            assert "free some space" in debugger.error(f"tensor-save @t --to {tmp_path}/{name} --force")
        finally:
            resource.prlimit(debugger.process.pid, resource.RLIMIT_FSIZE, limits)
    assert ((tmp_path / name).read_text(), os.listdir(tmp_path)) == ("old", [name])


def test_a_snapshot_keeps_its_values(stage):
    both = stage.both
    place = stage.put(MATRIX)
    assert (
        both.run("tensor-save @t[:, ::-2] --to @before")
        == "saved @t[:, ::-2] float32[3, 2] as @before (24 B)\n"
    )
    stage.memory[place] = bytes(MATRIX.nbytes)
    check_tensor(both, "@before[1:]", MATRIX[1:, ::-2], "float32")
    assert "@before = a snapshot of @t[:, ::-2] float32[3, 2] (24 B)" in both.run("tensor-view")
    both.refuses("tensor-save @t --to @before", "exists; give --force")
    both.refuses("tensor-view before @t", "is a snapshot")
    with both.configured("snapshot-bytes", 50):
        both.refuses("tensor-save @t --to @more", "over the limit of 50 B")
        both.run("tensor-save @t --to @before --force")
    both.run("tensor-view before --delete")
    both.refuses("tensor-print @before", "no view @before")


def test_several_tensors_in_one_archive(stage, tmp_path):
    first, second = np.arange(6, dtype="float16").reshape(2, 3), np.int8([4, 5])
    stage.put(first, name="a")
    stage.put(second, name="b")
    assert "saved 3 tensors" in stage.both.run(f"tensor-save @a, @b, @a[:, 1] --to {tmp_path}/a.npz --force")
    wanted = {"a": first, "b": second, "a[:, 1]": first[:, 1]}
    np.testing.assert_equal(dict(np.load(tmp_path / "a.npz")), wanted)
    stage.both.refuses(f"tensor-save @a, @b --to {tmp_path}/a.npy", "need a whole archive")
    stage.both.refuses(f"tensor-save @a, @none --to {tmp_path}/b.npz", "there is no view @none")
    assert not (tmp_path / "b.npz").exists()


def test_all_that_the_list_finds(tmp_path):
    with stopped(Program("containers")) as both:
        listed = [row for row in both.json("tensor-list")["tensors"] if "error" not in row]
        both.run(f"tensor-save --all --to {tmp_path}/all.npz --force")
        saved = np.load(tmp_path / "all.npz")
        assert len(saved) == len(listed) > 5
        for (name, array), row in zip(saved.items(), listed, strict=True):
            assert re.findall(r"\w+", name) == re.findall(r"\w+", row["name"])
            assert "[" not in name
            assert as_json(array) == both.values(row["name"])


@pytest.mark.parametrize("options", [(), ("--compress",)])
def test_an_archive_whose_parts_are_written_in_any_order(tmp_path, options):
    values = np.random.default_rng(5).integers(-9, 9, (700, 3001), "int32")
    np.save(tmp_path / "a.npy", values)
    shell.run("save", "a.npy[:, 1:]", "--to", "b.npz#\u00e9", *options, cwd=tmp_path)
    assert np.array_equal(np.load(tmp_path / "b.npz")["\u00e9"], values[:, 1:])


@pytest.mark.older
def test_an_archive_of_over_4_gib(tmp_path):
    np.int64([1, -2, 3, 4]).tofile(tmp_path / "a.bin")
    wide = ("--dtype", "int64", "--shape", f"{2**27 + 1},4", "--strides", "0,1")
    shell.run("save", "a.bin", *wide, "--to", "b.npz#t", cwd=tmp_path)
    with zipfile.ZipFile(tmp_path / "b.npz") as archive:
        assert (archive.testzip(), archive.getinfo("t.npy").file_size) == (None, 128 + 32 * (2**27 + 1))
    assert shell.answer("print", "b.npz#t[-1]", cwd=tmp_path)["values"] == [1, -2, 3, 4]
    (tmp_path / "b.npz").unlink()
