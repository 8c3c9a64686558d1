"""Every quantized type of the packaged ggml, on enough random bytes to reach each entry of a codebook."""

import json
import subprocess

import numpy as np
import pytest
import shell
from hunting import LLAMA_CPP
from programs import PYTHON_WITH_FORMATS, ROOT, conda_prefix


@pytest.mark.conda
def test_bit_for_bit(tmp_path):
    python = conda_prefix(PYTHON_WITH_FORMATS) / "bin" / "python"
    library = conda_prefix(LLAMA_CPP) / "lib" / "libggml-base.so"
    script = ROOT / "tests" / "files" / "ggml_blocks.py"
    names = json.loads(subprocess.check_output([python, script, library], cwd=tmp_path))
    assert len(names) == 25
    for name in names:
        shell.run("save", f"{name}.bin", "--dtype", name, "--to", f"{name}.ours.npy", cwd=tmp_path)
        ours, theirs = (np.load(tmp_path / f"{name}{side}.npy") for side in (".ours", ""))
        is_nan = np.isnan(theirs)
        assert np.array_equal(np.isnan(ours), is_nan), name
        assert np.array_equal(ours[~is_nan].view("uint32"), theirs[~is_nan].view("uint32")), name


def test_q2_0_which_no_package_has_yet(tmp_path):
    (tmp_path / "a.bin").write_bytes(np.float16(0.5).tobytes() + bytes([0b11100100] * 15 + [0b00011011]))
    values = shell.answer("print", tmp_path / "a.bin", "--dtype", "q2_0")["values"]
    assert values == [-0.5, 0, 0.5, 1] * 15 + [1, 0.5, 0, -0.5]


@pytest.mark.parametrize(("dtype", "block_bytes"), [("q8_0", 34), ("q4_K", 144), ("q6_K", 210), ("fp4", 1)])
def test_a_scan_of_many_blocks_as_they_are_stored(tmp_path, dtype, block_bytes):
    """Only a tensor of over a million elements is scanned without being decoded first."""
    count = 1_000_000 // block_bytes // 16 * 16 + 16
    blocks = np.random.default_rng(3).integers(0, 256, (2 * count, block_bytes), "uint8")
    for at in {"q8_0": [1], "q4_K": [1, 3], "q6_K": [209], "fp4": []}[dtype]:
        blocks[:, at] &= 0x87
        # Scales that are far apart, and a NaN: their stretches are decoded.
        blocks[[count // 2, count + 5], at] = (0x70 if at == 1 else 0x04), 0x7E
    blocks.tofile(tmp_path / "a.bin")
    shell.run("save", "a.bin", "--dtype", dtype, "--to", "a.npy", cwd=tmp_path)
    values = np.load(tmp_path / "a.npy").astype("float64")
    found = shell.answer("stats", "a.bin", "--dtype", dtype, cwd=tmp_path)
    nans = np.isnan(values).sum()
    assert (found["nan"], found["zeros"]) == (nans, (values == 0).sum())
    assert (found["argmin"], found["argmax"]) == ([np.nanargmin(values)], [np.nanargmax(values)])
    assert (found["std"], found["sum"]) == pytest.approx((np.nanstd(values), np.nansum(values)), rel=1e-11)
    where = shell.answer("print", "a.bin", "--dtype", dtype, "--where", "nan", cwd=tmp_path)
    assert where["matches"] == nans
