"""What NumPy says that each command should give."""

import ctypes
import functools
import json
import math
import re
import subprocess
import sys

import numpy as np
import pytest
from programs import PYTHON_WITH_ML_DTYPES, conda_prefix

_xxhash = ctypes.CDLL("libxxhash.so.0")
_xxhash.XXH3_64bits.argtypes = [ctypes.c_char_p, ctypes.c_size_t]
_xxhash.XXH3_64bits.restype = ctypes.c_uint64


NARROW = (
    *("float8_e4m3fn", "float8_e4m3fnuz", "float8_e4m3b11fnuz", "float8_e5m2", "float8_e5m2fnuz"),
    *("float8_e8m0fnu", "float4_e2m1fn", "int4", "uint4"),
)
NIBBLES = NARROW[-3:]


@functools.cache
def narrow_values(dtype):
    """What ml_dtypes makes of each bit pattern. It comes from conda-forge, with a Python of its own."""
    count = 16 if dtype in NIBBLES else 256
    wide = "int8" if "int" in dtype else "float32"
    values = f"numpy.arange({count}, dtype='u1').view(ml_dtypes.{dtype}).astype('{wide}')"
    script = f"import ml_dtypes, numpy; print({values}.tobytes().hex())"
    python = conda_prefix(PYTHON_WITH_ML_DTYPES) / "bin" / "python"
    return np.frombuffer(bytes.fromhex(subprocess.check_output([python, "-c", script], text=True)), wide)


def hash_of(data):
    return f"{_xxhash.XXH3_64bits(data, len(data)):016x}"


def storage_dtype(dtype):
    if dtype.startswith(("q", "iq", "tq", "mx", "nv")):
        return np.dtype("float32")  # A quantized tensor is reported by its values.
    return np.dtype("uint16" if dtype == "bfloat16" else "uint8" if dtype in NARROW else dtype)


def decoded(stored, dtype):
    """NumPy has no bfloat16, which is the upper half of a float32, nor anything narrower."""
    if dtype == "bfloat16":
        return np.asarray(stored.astype(np.uint32) << np.uint32(16)).view(np.float32)
    return np.asarray(narrow_values(dtype)[_low_bits(stored, dtype)]) if dtype in NARROW else stored


def _low_bits(stored, dtype):
    return stored & np.uint8(15) if dtype in NIBBLES else stored


def read_expectations(path):
    """What a program wrote through oracle.h, as {expression: (stored elements, dtype)}."""
    return parse_expectations([json.loads(line) for line in path.read_text().splitlines()])


def parse_expectations(entries):
    assert entries
    return {
        entry["expression"]: (
            np.frombuffer(bytes.fromhex(entry["hex"]), storage_dtype(entry["dtype"])).reshape(entry["shape"]),
            entry["dtype"],
        )
        for entry in entries
    }


def as_json(value):
    if isinstance(value, (np.ndarray, np.generic)):
        return as_json(value.tolist())
    if isinstance(value, list):
        return [as_json(item) for item in value]
    if isinstance(value, complex):
        return [as_json(value.real), as_json(value.imag)]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def printed(values, edge=None, precision=4, threshold=1000, linewidth=75, full=False):
    threshold = sys.maxsize if full else 0 if edge else threshold
    return np.array2string(
        values,
        separator=", ",
        edgeitems=edge or 3,
        precision=precision,
        threshold=threshold,
        max_line_width=linewidth,
    )


def _place(values, mask):
    return [int(i) for i in np.unravel_index(np.argmax(mask), values.shape)] if mask.any() else None


def _near(value, scale):
    parts = [float(value.real), float(value.imag)] if np.iscomplexobj(value) else float(value)
    return pytest.approx(parts, rel=1e-12, abs=1e-13 * float(scale))


def tally(values):
    """The keys that each --axis row has too. Sums are taken in long double."""
    is_complex = np.iscomplexobj(values)
    is_nan, is_finite = np.isnan(values), np.isfinite(values)
    leading = np.where(np.isinf(values.real), values.real, values.imag) if is_complex else values
    result = {
        "count": values.size,
        "nan": int(is_nan.sum()),
        "posinf": int((~is_nan & (leading == np.inf)).sum()),
        "neginf": int((~is_nan & (leading == -np.inf)).sum()),
        "zeros": int((values == 0).sum()),
        "first_nan": _place(values, is_nan),
    }
    finite = values[is_finite]
    if finite.size == 0:
        return {**result, **dict.fromkeys(("min", "max", "argmin", "argmax", "mean", "std")), "l2": 0}
    wide_type = np.clongdouble if is_complex else np.longdouble
    wide = finite.astype(wide_type)
    rank = (
        values.real.astype(np.longdouble) ** 2 + values.imag.astype(np.longdouble) ** 2
        if is_complex
        else values
    )
    for name, extreme in (("min", rank[is_finite].min()), ("max", rank[is_finite].max())):
        result[f"arg{name}"] = _place(values, rank == extreme)
        result[name] = as_json(values[tuple(result[f"arg{name}"])])
    scale = np.abs(wide).sum()
    exact = sum(map(int, finite)) if values.dtype.kind in "biu" else None
    return {
        **result,
        "sum": exact if exact is not None and -(2**63) <= exact < 2**64 else _near(wide.sum(), scale),
        "mean": _near(wide.mean(), scale / wide.size),
        "std": _near((wide - wide[0]).std(), 0),
        "l2": _near(np.sqrt((np.abs(wide) ** 2).sum()), 0),
    }


def statistics(stored, dtype):
    values = decoded(stored, dtype)
    numbers = values[~np.isnan(values)]
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    modes = distinct[counts == counts.max(initial=0)]
    if np.iscomplexobj(modes):
        modes = modes[np.argsort(np.abs(modes.astype(np.clongdouble)), kind="stable")]
    data = _low_bits(stored, dtype).tobytes()
    return {
        **tally(values),
        "dtype": dtype,
        "shape": list(values.shape),
        "mode": as_json(modes[0]) if modes.size else None,
        "first": as_json(numbers[:10]),
        "last": as_json(numbers[-10:]),
        "hash": hash_of(data),
    }


def assert_has(found, expected, context):
    assert {key: found[key] for key in expected} == expected, context


def check_tensor(debugger, expression, stored, dtype):
    """Values, text and statistics all agree with NumPy's."""
    values = decoded(stored, dtype)
    expected = {"dtype": dtype, "shape": list(values.shape), "device": "cpu", "values": as_json(values)}
    assert_has(debugger.json(f"tensor-print {expression} --full"), expected, expression)
    text = f"{dtype}{list(values.shape)} cpu\n{printed(values)}\n"
    # What else is said of a tensor has tests of its own.
    assert re.sub(r"(?<= cpu), .*|note: .*\n", "", debugger.run(f"tensor-print {expression}")) == text, (
        expression
    )
    assert_has(debugger.json(f"tensor-stats {expression}"), statistics(stored, dtype), expression)


def check_program(debugger, oracle_path=None, is_big_endian=False):
    """Every tensor that the program described."""
    for expression, (stored, dtype) in read_expectations(oracle_path or debugger.oracle_path).items():
        check_tensor(debugger, expression, stored.byteswap() if is_big_endian else stored, dtype)


def check_list(debugger, arguments, expected, key_of=lambda name: name):
    """tensor-list has a row for each expected tensor and no other, and tensor-stats takes the row's name."""
    rows = {row["name"]: row for row in debugger.json(f"tensor-list {arguments}")["tensors"]}
    assert sorted(map(key_of, rows)) == sorted(expected)
    for name, row in rows.items():
        wanted = statistics(*expected[key_of(name)])
        assert_has(debugger.json(f"tensor-stats {name}"), wanted, name)
        assert_has(row, {key: wanted[key] for key in ("shape", "min", "max")}, name)
    return rows
