"""Seeded random tensors against NumPy."""

import numpy as np
import oracle
import pytest
from stage import random_array, random_shape

DTYPES = (
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "bfloat16", "float32", "float64", "complex64", "complex128"),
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
