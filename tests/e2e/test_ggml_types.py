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
