"""For scripted.py: prints the seconds of each statement that it is sent. `make()` writes the files."""

import sys
import time
import zlib

import numpy as np
import scipy.io
import scipy.sparse
import scipy.special
import tensorloupe  # noqa: F401


def make():
    random = np.random.default_rng(0)
    t = random.standard_normal((8192, 8192), np.float32)
    np.save("t", t)
    np.save("u", t + random.standard_normal(t.shape, np.float32) / 1e5)
    np.save("positive", np.abs(t) + 1e-6)
    np.save("fortran", np.asfortranarray(t))
    np.save("complex", t.view(np.complex64))
    np.save("m", t[:2048, :2048].astype(np.float64))
    np.save("thin", t.reshape(-1, 16)[:1_000_000].astype(np.float64))
    np.save("small", t[:10, :10])
    np.savetxt("long.csv", t[:2000, :2000], delimiter=",")
    np.savetxt("short.txt", t.reshape(-1, 4)[:1_000_000], "%.4f")
    np.savetxt("integers.csv", random.integers(1000, size=(400_000, 10)), "%d", delimiter=",")
    sparse = scipy.sparse.random_array((10**6, 10**6), density=5e-6, format="csr", rng=random)
    scipy.sparse.save_npz("sparse", sparse, compressed=False)
    scipy.io.mmwrite("sparse.mtx", sparse)
    scipy.sparse.save_npz("two", scipy.sparse.coo_array(([1.0, 2.0], ([5, 7], [7, 9])), (3_000_000,) * 2))


def stats(values):
    """Fewer results than ours, in the array's own precision."""
    values = values.data if scipy.sparse.issparse(values) else values
    return np.isnan(values).sum(), values.min(), values.max(), values.mean(), values.std()


def everything(values):
    """With the mode and the histogram, which we add for up to 1,048,576 elements."""
    return stats(values), np.unique(values, return_counts=True)[1].argmax(), np.histogram(values, 16)


def picture(values):
    """The greatest magnitude in each cell, in colours, and packed as in a PNG."""
    cells = np.abs(values).reshape(1024, 8, 1024, 8).max((1, 3))
    return zlib.compress((cells[..., None] / cells.max() * [255, 160, 40]).astype(np.uint8).tobytes())


def load(name):
    return scipy.sparse.load_npz(f"{name}.npz") if name in ("sparse", "two") else np.load(f"{name}.npy")


for line in sys.stdin:
    code = compile(line, "statement", "exec")
    start = time.perf_counter()
    exec(code)
    print(time.perf_counter() - start, flush=True)
