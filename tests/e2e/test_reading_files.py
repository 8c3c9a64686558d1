"""file: operands, on files that each format's own library wrote."""

import zipfile

import numpy as np
import pytest
from debuggers import DEBUGGERS
from files import made_by, marian_model, pypto_dump
from oracle import as_json, check_tensor, decoded
from programs import PYTHON_WITH_FORMATS, PYTHON_WITH_TORCH, Program
from stage import DTYPES, random_array

MATRIX = np.arange(12, dtype="float32").reshape(3, 4) - 4.5


def check_values(both, expected):
    for operand, (stored, dtype) in expected.items():
        found = both.json(f"tensor-print {operand} --full")
        values = decoded(stored, dtype)
        assert (found["dtype"], found["shape"], found["values"]) == (
            dtype,
            list(values.shape),
            as_json(values),
        ), operand


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_npy_in_either_order_and_byte_order(stage, tmp_path, version):
    random = np.random.default_rng(version[0])
    for number, dtype in enumerate(DTYPES):
        values = random_array(random, dtype, [(), (5,), (0, 3), (3, 4), (2, 3, 4)][(number + version[0]) % 5])
        for order, byte_order in ("C<", "C>", "F<", "F>"):
            with (tmp_path / "a.npy").open("wb") as file:
                stored = np.array(values, values.dtype.newbyteorder(byte_order), order=order)
                np.lib.format.write_array(file, stored, version)
            check_tensor(stage.both, f"file:{tmp_path}/a.npy", values, dtype)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("zip64", [False, True])
def test_npz(stage, tmp_path, monkeypatch, save, zip64):
    if zip64:
        monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 16)
        monkeypatch.setattr(zipfile, "ZIP_FILECOUNT_LIMIT", 1)
    large = np.random.default_rng(1).integers(0, 9, (1500, 1000)).astype("float32")
    save(tmp_path / "a.npz", **{"q": MATRIX, "attn/k.0": MATRIX.T, "large": large, "objects": np.array([{}])})
    assert (b"PK\6\6" in (tmp_path / "a.npz").read_bytes()[-200:]) == zip64
    archive = f"file:{tmp_path}/a.npz"
    check_tensor(stage.both, f"{archive}#q", MATRIX, "float32")
    check_tensor(stage.both, f"{archive}#attn/k.0[1:, ::-1]", MATRIX.T[1:, ::-1], "float32")
    assert stage.both.json(f"tensor-stats {archive}#large")["sum"] == large.sum(dtype="float64")
    stage.both.refuses(f"tensor-print {archive}", "has 4 entries: q, attn/k.0, large, objects; pick one")
    stage.both.refuses(f"tensor-print {archive}#v", "no entry 'v'; it has q, attn/k.0, large")
    stage.both.refuses(f"tensor-print {archive}#objects", "pickled Python objects")


@pytest.mark.conda
def test_safetensors_gguf_and_both_tensor_protos(stage, tmp_path):
    both = stage.both
    check_values(both, made_by("library_files.py", tmp_path, PYTHON_WITH_FORMATS))
    for name in ("onnx", "tf"):
        assert both.values(f"file:{tmp_path}/{name}_strings.pb") == ["a", "bc"]
    both.refuses(f"tensor-print file:{tmp_path}/little.gguf#Q4_K --dtype i8", "dequantized")
    both.refuses(f"tensor-print file:{tmp_path}/metadata.gguf", "first part of a split model")
    both.refuses(f"tensor-print file:{tmp_path}/onnx_none.pb", "an empty sequence or optional")
    np.save(tmp_path / "long.npy", np.longdouble([1]))
    both.refuses(f"tensor-print file:{tmp_path}/long.npy", "it holds long doubles")
    both.refuses(f"tensor-print file:{tmp_path}/bfloat16.npy", "give --dtype bfloat16")


@pytest.mark.parametrize("package", [None, pytest.param(PYTHON_WITH_TORCH, marks=pytest.mark.conda)])
def test_torch_save(stage, tmp_path, package):
    expected = made_by("torch_files.py", tmp_path, package)
    assert f"file:{tmp_path}/legacy.pth#model.1.running_var" in expected
    check_values(stage.both, expected)
    assert not (tmp_path / "ran").exists()
    stage.both.refuses(f"tensor-print file:{tmp_path}/odd.pt#meta", "no plain tensor")
    if package:
        stage.both.refuses(f"tensor-print file:{tmp_path}/odd.pt#conjugate", "conjugate or negative")
    listed = stage.both.each[0].run(f"tensor-list file:{tmp_path}/many.pt --bad")
    assert "! #t19999" in listed
    assert listed.endswith("  1 of 20000 tensors are bad\n")
    stage.both.refuses(f"tensor-print file:{tmp_path}/none.pt", "holds no tensor")


def test_a_bin_is_marian_pypto_or_raw(stage, tmp_path):
    both, path = stage.both, tmp_path / "a.bin"
    path.write_bytes(marian_model({"Wemb": MATRIX, "special:model.yml": np.int8([65, 0])}))
    check_tensor(both, f"file:{path}#Wemb", MATRIX, "float32")
    assert both.values(f"file:{path}#special:model.yml") == [65, 0]

    path.write_bytes(pypto_dump(MATRIX, garbage=0xDEADBEEF))
    assert both.values(f"file:{path}") == MATRIX.tolist()
    assert "only its first row is right" in both.run(f"tensor-print file:{path}")
    assert both.values(f"file:{path}[18:20] --format raw --dtype f32") == [-4.5, -3.5]

    # It starts as Marian's version and count do.
    np.int64([1, 1, 2, 3, 5, 8]).tofile(path)
    assert both.values(f"file:{path}[1] --dtype i64 --shape 2,3") == [3, 5, 8]
    assert both.values(f"file:{path} --dtype i64 --shape -1,2 --order F") == [[1, 3], [1, 5], [2, 8]]
    both.refuses(f"tensor-print file:{path}", "give --dtype and --shape")
    both.refuses(f"tensor-print file:{path} --dtype i32 --shape 2,3", r"holds int32\[12\], not int32\[2, 3\]")


@pytest.mark.parametrize("kind", DEBUGGERS)
def test_paths_and_no_process(kind, tmp_path):
    for name in ("my refs", "a=b++c", "it's", "run#2", "x[1]", "données"):
        np.savez(tmp_path / f"{name}.npz", q=MATRIX)
    with kind(Program("mapped"), HOME=str(tmp_path)) as debugger:
        for operand in (
            "file:~/my refs.npz#q[1]",
            '"file:~/my refs.npz#q[1]"',
            'file:"~/my refs.npz"#q[1]',
            "file:~/a=b++c.npz[1]",
            '"file:~/it\'s.npz[1]"',
            "file:~/run#2.npz[1]",
            "file:~/run#2.npz#q[1]",
            "file:~/x[1].npz[1]",
            "file:~/données.npz[1]",
        ):
            assert debugger.json(f"tensor-print {operand}")["values"] == MATRIX[1].tolist(), operand
        debugger.run('tensor-save file:~/my refs.npz --to "~/a copy.npy"')
        assert debugger.json('tensor-diff file:~/a copy.npy --against "file:~/my refs.npz#q"')["close"]
        assert debugger.json('tensor-diff file:~/a copy.npy --against "~/my refs.npz"')["close"]
