"""Files that are not ours: from the scripts in tests/files, and from models of formats without a package."""

import json
import struct
import subprocess
import sys

import numpy as np
from oracle import parse_expectations
from programs import ROOT, conda_prefix

MARIAN_TYPES = {"int8": 0x101, "int32": 0x104, "uint8": 0x201, "float16": 0x402, "float32": 0x404}
PYPTO_TYPES = {"int8": 1, "int64": 4, "float16": 6, "float32": 7, "uint16": 12, "bool": 15, "float64": 16}


def run_script(name, folder, *arguments, package=None, data=b""):
    """The lines that it reports."""
    python = conda_prefix(package) / "bin" / "python" if package else sys.executable
    command = [python, "-B", "-W", "ignore", ROOT / "tests" / "files" / name, *arguments]
    return [
        json.loads(line) for line in subprocess.check_output(command, cwd=folder, input=data).splitlines()
    ]


def made_by(name, folder, package=None):
    """{operand: (stored elements, dtype)} of the files that a script writes."""
    found = parse_expectations(run_script(name, folder, package=package))
    return {operand.replace("file:", f"file:{folder}/"): value for operand, value in found.items()}


def marian_model(items):
    head = struct.pack("<QQ", 1, len(items))
    data = {name: array.tobytes() + bytes(-array.nbytes % 256) for name, array in items.items()}
    for name, array in items.items():
        head += struct.pack("<4Q", len(name) + 1, MARIAN_TYPES[array.dtype.name], array.ndim, len(data[name]))
    head += b"".join(name.encode() + b"\0" for name in items)
    head += b"".join(np.int32(array.shape).tobytes() for array in items.values())
    gap = 256 - (len(head) + 8) % 256
    return head + struct.pack("<Q", gap) + bytes(gap) + b"".join(data.values())


def pypto_dump(array, garbage=0):
    shape = (*array.shape, *[0] * (5 - array.ndim))
    head = struct.pack(
        "<4I5q4I", 0, PYPTO_TYPES[array.dtype.name], array.ndim, garbage, *shape, 0, 0, 0, garbage
    )
    return head + array.tobytes()
