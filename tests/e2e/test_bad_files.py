"""A bad file gets one clear error, and the fuzzer finds no input that does worse."""

import io
import json
import pickle
import re
import struct
import subprocess
import zipfile

import numpy as np
import pytest
from files import made_by, marian_model, pypto_dump
from programs import PYTHON_WITH_FORMATS, build_tree

MATRIX = np.arange(12, dtype="float32").reshape(3, 4)
WRITTEN = ("npy", "npz", "safetensors", "onnx", "marian", "pypto")


def npy(header, data=b"", length=None):
    return b"\x93NUMPY\2\0" + struct.pack("<I", length or len(header)) + header.encode() + data


def npy_of(descr="'<f4'", shape="(2,)"):
    return npy(f"{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}", bytes(8))


def safetensors(header, data=bytes(8)):
    text = (header if isinstance(header, str) else json.dumps(header)).encode()
    return struct.pack("<Q", len(text)) + text + data


def entry(**changes):
    return safetensors({"x": {"dtype": "F32", "shape": [2], "data_offsets": [0, 8], **changes}})


def zipped(name, data, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        archive.writestr(name, data)
    return buffer.getvalue()


def gguf(tensors, keys, rest=b""):
    return b"GGUF" + struct.pack("<IQQ", 3, tensors, keys) + rest


def doubling(levels):
    value = np.zeros(1)
    for _ in range(levels):
        value = [value, value]
    return pickle.dumps(value, 2)


KEY = struct.pack("<Q", 1) + b"k"
BAD = [
    ("a.npy", b"", "is empty"),
    ("a.npy", b"hello, world", "magic"),
    ("a.npy", npy_of(shape="(3,)"), r"float32\[3\] needs 12 bytes, and there are 8"),
    ("a.npy", npy_of(shape=f"({2**62}, {2**62})"), "overflows"),
    ("a.npy", npy_of(shape=f"({2**70},)"), "makes no sense"),
    ("a.npy", npy_of(shape="(-2,)"), "makes no sense"),
    ("a.npy", npy_of(shape="(" + "1," * 65 + ")"), "65 axes, over the limit"),
    ("a.npy", npy_of(shape="(" * 30000), "makes no sense"),
    ("a.npy", npy_of("'|O'"), "pickled Python objects"),
    ("a.npy", npy_of("[('a', '<f4')]"), "records"),
    ("a.npy", npy_of("'<U1'"), "type '<U1'"),
    ("a.npy", npy_of("'\x1b[2J'"), r"\\x1b"),
    ("a.npy", npy("{'descr': '<f4'}"), "lacks"),
    ("a.npy", npy("{}", length=2**32 - 1), "bytes of header, over the limit"),
    ("a.npz", zipped("x.npy", npy_of()).replace(b"(2,)}\0", b"(2,)}\1"), "CRC"),
    ("a.npz", zipped("x.npy", npy_of(shape=f"({2**40},)"), zipfile.ZIP_DEFLATED), "header describes"),
    ("a.npz", zipped("x.npy", npy_of() + bytes(1 << 24), zipfile.ZIP_DEFLATED), "header describes"),
    ("a.npz", zipped("notes.txt", b"hello, world"), "magic"),
    ("a.safetensors", struct.pack("<Q", 2**63) + b"{}", "bytes of header, over the limit"),
    ("a.safetensors", safetensors("[" * 100000), "levels of nesting"),
    ("a.safetensors", safetensors("[" + "0," * 1000000 + "0]"), "values in its JSON"),
    ("a.safetensors", safetensors("{'x'"), "not valid"),
    ("a.safetensors", safetensors({"x": 3}), "lacks dtype"),
    ("a.safetensors", entry(shape=[1]), "needs 4 bytes, and there are 8"),
    ("a.safetensors", entry(shape=[-2]), "no list of"),
    ("a.safetensors", entry(data_offsets=[8, 0]), "no start and end"),
    ("a.safetensors", entry(data_offsets=[2**62, 2**62 + 8]), "cut short"),
    ("a.safetensors", entry(dtype="F6_E2M3"), "cannot decode dtype F6_E2M3"),
    ("a.gguf", gguf(2**60, 0), "tensors, over the limit"),
    ("a.gguf", gguf(0, 1, struct.pack("<Q", 2**60)), "bytes in a name"),
    ("a.gguf", gguf(0, 1, KEY + struct.pack("<I", 9) + struct.pack("<IQ", 9, 1) * 10000), "nesting"),
    ("a.gguf", gguf(1, 0, KEY + struct.pack("<IQIQ", 1, 33, 2, 0) + bytes(99)), "whole number of q4_0"),
    ("a.pt", pickle.dumps({"a": 1}), "no file of torch.save"),
    (
        "a.pt",
        zipped("a/data.pkl", b"\x80\2" + b"]" * 1000 + b"cnumpy.x\n_reconstruct\n)R" + b"a" * 1000 + b"."),
        "nesting",
    ),
    ("a.pt", zipped("a/data.pkl", doubling(25)), "tensors"),
    ("a.pt", zipped("a/data.pkl", b"\x80\2" + b"N" * (1 << 24), zipfile.ZIP_DEFLATED), "over the limit"),
    ("a.pt", zipped("a/data.pkl", b"\x80\2h\7."), "not there"),
    ("a.pb", b"\x08\1\x12\4\x12\2\x08\2\x22\4abcd", "needs 8 bytes, and there are 4"),
    ("a.pb", b"\x08\2\x10\1\x70\1", "another file"),
    ("a.pb", b"\xff" * 20, "does not end"),
    ("a.csv", b"1,2\n3\n", "line 2 has 1 field, and line 1 has 2"),
]


def test_each_kind_of_damage(stage, tmp_path):
    for name, data, cause in BAD:
        (tmp_path / name).write_bytes(data)
        stage.both.refuses(f"tensor-stats file:{tmp_path}/{name}", cause)
        if cause != "only written":
            stage.both.refuses(f"tensor-stats file:{tmp_path}/{name}", re.escape(f"{tmp_path}/{name}"))


def saved_in(debugger, folder, format_):
    debugger.run(f"tensor-save @t --to {folder}/{format_} --format {format_}")
    return (folder / format_).read_bytes()


@pytest.mark.conda
def test_a_short_run_of_the_fuzzer(stage, tmp_path):
    corpus = tmp_path / "corpus"
    corpus.mkdir()
    stage.put(MATRIX)
    for format_ in WRITTEN:
        saved_in(stage.both.each[0], corpus, format_)
    made_by("library_files.py", corpus, PYTHON_WITH_FORMATS)
    made_by("torch_files.py", corpus)
    # The fuzzer makes inputs as long as its longest seed, and would spend minutes on those.
    for path in corpus.iterdir():
        if path.stat().st_size > 1 << 16:
            path.unlink()
    seeds = [data for _, data, _ in BAD if len(data) < 4096]
    for number, data in enumerate([*seeds, marian_model({"a": MATRIX, "b": MATRIX}), pypto_dump(MATRIX)]):
        (corpus / str(number)).write_bytes(data)
    limits = ("-seed=1", "-runs=8000", "-timeout=20", "-malloc_limit_mb=64")
    result = subprocess.run(
        [build_tree("asan") / "fuzz_files", *limits, corpus], cwd=tmp_path, capture_output=True
    )
    assert result.returncode == 0, result.stderr.decode(errors="replace")[-6000:]
    assert b"Done 8000 runs" in result.stderr
