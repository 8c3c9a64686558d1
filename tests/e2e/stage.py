"""A program that maps a file, which a test fills with any array."""

import contextlib
import mmap

import numpy as np
import oracle
from both import stopped
from programs import Program

CAPACITY = 256 << 20
DTYPES = (
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "float32", "float64", "complex64", "complex128"),
)


class Stage:
    """LLDB caches what it reads until the program moves, so each array gets bytes of its own."""

    def __init__(self, both, memory):
        self.both = both
        self.memory = memory
        self.used = 0

    def put(self, stored, dtype=None, shape=None, name="t"):
        """Copies the array into the program, and defines @t as it. Returns its bytes there."""
        start = self.used
        self.memory[start : start + stored.nbytes] = stored.tobytes()
        self.used += (stored.nbytes // 4096 + 1) * 4096
        shape = ",".join(map(str, stored.shape if shape is None else shape))
        for debugger in self.both.each:
            debugger.run(
                f"tensor-view {name} &data[{start}] --shape [{shape}] --dtype {dtype or stored.dtype.name}"
            )
        return slice(start, start + stored.nbytes)


@contextlib.contextmanager
def opened(folder):
    path = folder / "data"
    with path.open("w+b") as file:
        file.truncate(CAPACITY)
        with mmap.mmap(file.fileno(), 0) as memory, stopped(Program("mapped"), DATA=str(path)) as both:
            yield Stage(both, memory)


def random_reals(random, shape):
    scale = 10.0 ** random.choice([0, 0, 0, 1, 2, 3, -2, -5, 7, 9, -40, 120])
    values = [
        lambda: random.normal(size=shape),
        lambda: random.uniform(0.5, 2, shape),
        lambda: random.integers(-40, 40, shape) / 8,
        lambda: np.round(random.uniform(0, 9, shape), 2),
    ][random.integers(4)]() * scale
    special = random.choice([np.nan, np.inf, -np.inf, 0.0, -0.0], shape)
    return np.where(
        random.random(shape) < random.choice([0, 0, 0.1, 1], p=[0.4, 0.25, 0.3, 0.05]), special, values
    )


def random_array(random, dtype, shape):
    kind = oracle.storage_dtype(dtype).kind
    if dtype == "bfloat16":
        return np.asarray(random_array(random, "float32", shape).view(np.uint32) >> 16).astype(np.uint16)
    if kind == "b":
        return np.asarray(random.random(shape) < random.choice([0.5, 1]))
    if kind in "iu":
        limits = np.iinfo(dtype)
        shift = int(random.integers(limits.bits))
        return np.asarray(
            random.integers(limits.min >> shift, limits.max >> shift, shape, dtype, endpoint=True)
        )
    values = np.zeros(shape, dtype)
    with np.errstate(over="ignore"):
        values.real = random_reals(random, shape)
        if kind == "c":
            values.imag = random_reals(random, shape)
    return values


def random_shape(random):
    rank = random.choice([0, 1, 1, 2, 2, 2, 3, 3, 4, 5])
    longest = [1, 1200, 45, 13, 8, 5][rank]
    return tuple(
        int(length) for length in random.integers(0 if random.random() < 0.05 else 1, longest + 1, rank)
    )
