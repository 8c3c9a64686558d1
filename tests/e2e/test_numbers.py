"""Seeded random tensors against NumPy. The program maps a file, which each case fills."""

import mmap

import numpy as np
import oracle
import pytest
from both import stopped
from programs import Program

DTYPES = (
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "bfloat16", "float32", "float64", "complex64", "complex128"),
)
CAPACITY = 64 << 20


class Stage:
    """LLDB caches what it reads until the program moves, so each array gets bytes of its own."""

    def __init__(self, both, memory):
        self.both = both
        self.memory = memory
        self.used = 0

    def put(self, stored, dtype=None):
        """Copies the array into the program, and defines @t as it."""
        start = self.used
        self.memory[start : start + stored.nbytes] = stored.tobytes()
        self.used += (stored.nbytes // 4096 + 1) * 4096
        shape = ",".join(map(str, stored.shape))
        for debugger in self.both.each:
            debugger.run(
                f"tensor-view t &data[{start}] --shape [{shape}] --dtype {dtype or stored.dtype.name}"
            )


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    path = tmp_path_factory.mktemp("numbers") / "data"
    with path.open("w+b") as file:
        file.truncate(4 * CAPACITY)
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


@pytest.mark.parametrize("dtype", DTYPES)
def test_print_is_array2string(stage, dtype):
    random = np.random.default_rng(DTYPES.index(dtype))
    choices = {
        "edge": (1, 2, 5),
        "precision": (0, 1, 2, 8, 20),
        "threshold": (0, 50, 5000),
        "linewidth": (1, 30, 120),
    }
    for _ in range(150):
        stored = random_array(random, dtype, random_shape(random))
        options = {
            name: int(random.choice(values)) for name, values in choices.items() if random.random() < 0.3
        }
        stage.put(stored, dtype)
        command = "tensor-print @t " + " ".join(f"--{name} {value}" for name, value in options.items())
        expected = oracle.printed(oracle.decoded(stored, dtype), **options)
        assert stage.both.run(command) == f"{dtype}{list(stored.shape)} cpu\n{expected}\n", command


def test_every_float16_prints_as_in_numpy(stage):
    patterns = np.arange(65536, dtype=np.uint16).view(np.float16)
    stage.put(patterns)
    for start in range(0, 65536, 512):
        text = stage.both.run(f"tensor-print @t[{start}:{start + 512}] --precision 12")
        assert text.split("\n", 1)[1] == oracle.printed(patterns[start : start + 512], precision=12) + "\n"


@pytest.mark.parametrize("dtype", DTYPES)
def test_statistics_of_random_slices(stage, dtype):
    random = np.random.default_rng(100 + DTYPES.index(dtype))
    for _ in range(40):
        stored = random_array(random, dtype, random_shape(random))
        stage.put(stored, dtype)
        steps = [int(random.choice([1, 1, -1, 2, -3])) for _ in stored.shape]
        subscript = "[" + ", ".join(["...", *(f"::{step}" for step in steps)]) + "]"
        oracle.check_tensor(stage.both, f"@t{subscript}", eval(f"stored{subscript}"), dtype)
        assert stage.both.run(f"tensor-stats @t{subscript}").startswith(f"@t{subscript}: {dtype}[")


@pytest.mark.parametrize("dtype", ["float32", "float16", "int8", "int64", "complex64"])
def test_a_large_tensor_by_every_route(stage, dtype):
    random = np.random.default_rng(7)
    stored = random.integers(-100, 100, (1031, 1100)).astype(dtype)
    if stored.dtype.kind in "fc":
        stored[random.random(stored.shape) < 1e-4] = np.nan
    stage.put(stored)
    for operand, values in (("@t", stored), ("@t --shape 1100,1031 --order F", stored.T)):
        plain = stage.both.json(f"tensor-stats {operand}")
        assert (plain["mode"], plain["hash"], plain["histogram"]) == (None, None, None)
        command = f"tensor-stats {operand} --mode --hash"
        found = stage.both.json(command)
        oracle.assert_has(found, oracle.statistics(values, dtype), operand)
        with stage.both.configured("threads", 1):
            assert stage.both.json(command) == found
        with stage.both.configured("direct-read", "off"):
            assert stage.both.json(f"tensor-stats {operand}") == plain
    assert "left out at this size, unless asked for: --mode, --bins N, --hash" in stage.both.run(
        "tensor-stats @t"
    )


@pytest.mark.parametrize("shape", [(7,), (5, 300), (300, 5), (3, 40, 9)])
def test_axis(stage, shape):
    random = np.random.default_rng(8)
    values = np.where(random.random(shape) < 0.05, np.nan, random.normal(size=shape)).astype(np.float32)
    stage.put(values)
    for axis in range(-1, values.ndim):
        found = stage.both.json(f"tensor-stats @t --axis {axis}")
        assert (found["axis"], len(found["slices"])) == (axis % values.ndim, shape[axis])
        for index, row in enumerate(found["slices"]):
            expected = oracle.tally(values.take([index], axis))
            for key in ("first_nan", "argmin", "argmax"):
                if expected[key] is not None:
                    expected[key][axis] = index
            oracle.assert_has(row, expected, (axis, index))
    stage.both.refuses(f"tensor-stats @t --axis {values.ndim}", "out of range for shape")


def test_a_long_axis_shows_its_unhealthy_rows(stage):
    values = np.ones((2, 500), np.float32)
    values[1, 123], values[0, 300] = np.nan, 50
    stage.put(values)
    text = stage.both.run("tensor-stats @t --axis 1")
    rows = [line.split() for line in text.splitlines()]
    assert ["[:,", "123]", "1", "0", "0", "0", "1", "1", "1", "0", "1"] in rows
    assert ["[:,", "300]", "0", "0", "0", "0", "1", "50", "25.5", "24.5", "50.01"] in rows
    assert "490 rows not shown, 0 of them with NaN or Inf" in text


@pytest.mark.parametrize("bins", [1, 7, 64])
def test_histogram(stage, bins):
    random = np.random.default_rng(bins)
    for values in (random.normal(size=5000), random.integers(0, 8, 900) / 10, np.full(4, 3.0)):
        stage.put(np.append(values, [np.nan, np.inf]))
        counts, edges = np.histogram(values, bins)
        found = stage.both.json(f"tensor-stats @t --bins {bins}")["histogram"]
        assert found == {"edges": edges.tolist(), "counts": counts.tolist()}


def test_stats_text(stage):
    stage.put(np.array([[1, np.nan, 0, 4], [-np.inf, 4, 2.5, np.nan]], np.float32))
    lines = stage.both.run("tensor-stats @t --bins 4").splitlines()
    assert lines[0].startswith("@t: float32[2, 4] cpu, ")
    assert ", contiguous, 32 B at 0x" in lines[0]
    assert lines[1:-1] == [
        "  NaN    2 of 8 (25%), first at [0, 1]",
        "  -Inf   1 of 8 (12.5%), first at [1, 0]",
        "  zeros  1 of 8 (12.5%)    +Inf 0",
        "  over the 5 finite values:",
        "  min    0 at [0, 2]    max 4 at [0, 3]",
        "  mean   2.3    std 1.6    sum 11.5    l2 6.265    mode 4 (2 times)",
        "  hist   0 |▄▄▄█| 4",
        "  first  [1, 0, 4, -inf, 4, 2.5] (NaN skipped)",
    ]


def test_close_values_get_the_digits_that_tell_them_apart(stage):
    stage.put(1e9 + np.arange(2.0))
    assert "min    1000000000 at [0]    max 1000000001 at [1]" in stage.both.run("tensor-stats @t")


def test_json_marks_what_it_leaves_out(stage):
    stage.put(np.arange(2000, dtype=np.int32))
    found = stage.both.json("tensor-print @t")
    assert (found["complete"], found["values"]) == (False, [0, 1, 2, "...", 1997, 1998, 1999])
