"""Writes random blocks of each type, and what the ggml library in the argument makes of them."""

import ctypes
import json
import sys

import numpy as np

COUNT = 1 << 19
ggml = ctypes.CDLL(sys.argv[1])
ggml.ggml_type_name.restype = ctypes.c_char_p
names = []
for code in range(42):
    name = ggml.ggml_type_name(code).decode()
    if dequantize := getattr(ggml, f"dequantize_row_{name}", None):
        size = COUNT // ggml.ggml_blck_size(code) * ggml.ggml_type_size(code)
        blocks = np.random.default_rng(code).integers(0, 256, size, "uint8")
        values = np.empty(COUNT, "float32")
        dequantize(blocks.ctypes, values.ctypes, ctypes.c_int64(COUNT))
        blocks.tofile(f"{name}.bin")
        np.save(name, values)
        names.append(name)
print(json.dumps(names))
