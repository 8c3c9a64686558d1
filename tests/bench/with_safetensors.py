"""Usage: with_safetensors.py write PATH DTYPE COUNT BYTES, or check PATH, as a user would script it."""

import sys

import ml_dtypes  # noqa: F401  # It gives NumPy the name "bfloat16".
import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file

action, path, *rest = sys.argv[1:]
if action == "write":
    dtype, count, size = np.dtype(rest[0]), int(rest[1]), int(rest[2])
    values = np.random.default_rng(0).standard_normal(size // dtype.itemsize).astype(dtype)
    save_file({f"layers.{i // 4}.w{i % 4}": values for i in range(count)}, path)
else:
    with safe_open(path, "numpy") as file:
        for name in file.keys():  # noqa: SIM118  # It is no dict.
            t = file.get_tensor(name).astype(np.float32, copy=False)
            print(name, np.isnan(t).sum(), np.isinf(t).sum(), t.min(), t.max(), t.mean(), t.std())
