"""Each --style on seeded random tensors, which belong to no library."""

import re

import numpy as np
import pytest
import routines
from stage import random_array, random_shape

DTYPES = ("int8", "uint8", "int64", "uint64", "float16", "float32", "float64")
PYPTO_NAMES = {"float16": "FP16", "float32": "FP32", "float64": "DOUBLE"}


def cases(stage, dtype, choices, count=40):
    """Puts each array on the stage, and gives it with some of the options."""
    random = np.random.default_rng(DTYPES.index(dtype))
    for _ in range(count):
        values = random_array(random, dtype, tuple(max(length, 1) for length in random_shape(random)) or (1,))
        options = {
            name: int(random.choice(among)) for name, among in choices.items() if random.random() < 0.5
        }
        stage.put(values)
        yield values, options, " ".join(f"--{name} {value}" for name, value in options.items())


def pypto_heading(values):
    shaped = "".join(f"{length}x" for length in values.shape) + PYPTO_NAMES.get(
        values.dtype.name, values.dtype.name.upper()
    )
    return f"<{shaped}/{shaped}>"


@pytest.mark.parametrize("dtype", DTYPES)
def test_marian(stage, dtype):
    for values, options, flags in cases(stage, dtype, {"edge": (1, 2, 7), "precision": (0, 3, 12)}):
        for debugger in stage.both.each:
            expected = routines.marian(
                values, "cpu0", debugger.json("tensor-print @t")["address"], values.nbytes, **options
            )
            assert debugger.run(f"tensor-print @t --style marian {flags}") == expected


def test_marian_hash_and_measures(stage):
    stage.put(np.float32([1]))
    assert stage.both.run("tensor-stats @t --style marian --hash").endswith("\nhash: 706246307824189\n")
    for values, measures in (
        ([np.nan] * 2, "min: nan max: nan l2-norm: nan"),
        ([np.inf], "min: inf max: inf l2-norm: inf"),
    ):
        stage.put(np.float32(values))
        assert stage.both.run("tensor-stats @t --style marian").splitlines()[1] == measures
    stage.put(np.float64([3e200, 4e200]))
    assert float(stage.both.run("tensor-stats @t --style marian").split()[-1]) == pytest.approx(5e200)


@pytest.mark.parametrize("dtype", DTYPES)
def test_executorch(stage, dtype):
    for values, options, flags in cases(stage, dtype, {"edge": (1, 5, 6, 10, 13, 20)}):
        assert stage.both.run(f"tensor-print @t --style executorch {flags}") == routines.executorch(
            values, **options
        )
        assert stage.both.run(
            f"tensor-print @t[..., ::-1] --style executorch {flags}"
        ) == routines.executorch(values[..., ::-1], **options)


@pytest.mark.parametrize("dtype", DTYPES)
def test_pypto(stage, dtype):
    choices = {"edge": (1, 2, 9), "precision": (0, 2, 9), "threshold": (1, 40), "linewidth": (1, 20, 200)}
    for values, options, flags in cases(stage, dtype, choices):
        # As everywhere, --edge alone shortens at any size.
        expected = routines.pypto(
            values, pypto_heading(values), **({"threshold": 1} if "edge" in options else {}) | options
        )
        assert stage.both.run(f"tensor-print @t --style pypto {flags}") == expected


@pytest.mark.parametrize("dtype", ["bool", "int16", "float32"])
def test_runs(stage, dtype):
    random = np.random.default_rng(3)
    for _ in range(60):
        shape = tuple(max(length, 1) for length in random_shape(random)) or (1,)
        steps = random.random(shape) < random.choice([0.003, 0.05, 0.5])
        # Some of the floats differ only in digits that are not printed.
        values = (
            np.cumsum(steps).reshape(shape) % 3 + (random.random(shape) * 1e-8 if dtype == "float32" else 0)
        ).astype(dtype)
        stage.put(values)
        assert stage.both.run("tensor-print @t --style runs") == routines.runs(values, pypto_heading(values))


def test_runs_stream_through_a_tensor_too_large_to_print(stage):
    values = np.zeros((3000, 2, 1000), np.int8)
    values[1500, 1, 7] = 9
    stage.put(values)
    assert stage.both.run("tensor-print @t --style runs").splitlines()[1:] == [
        "  [0,0...1500,0]={[0...999]=0}",
        "  [1500,1]={[0...6]=0,[7]=9,[8...999]=0}",
        "  [1501,0...2999,1]={[0...999]=0}",
        "}",
    ]
    stage.put(np.arange(2 * 10**6, dtype=np.int32))
    stage.both.refuses("tensor-print @t --style runs", "over 32 MiB of text; slice the tensor")


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "float16", "float32", "float64"])
def test_shortfin(stage, dtype):
    random = np.random.default_rng(4)
    for _ in range(40):
        shape = tuple(max(length, 1) for length in random_shape(random))
        # Their sums are exact, so NumPy's mean does not depend on its order of addition.
        values = np.asarray(random.integers(0, 40, shape) * random.choice([1, 0.125]) + 1)
        if dtype.startswith("float"):
            special = random.choice([np.nan, *random.choice([np.nan, np.inf, -np.inf], 2)], shape)
            values = np.where(random.random(shape) < random.choice([0, 0.02, 0.3, 1]), special, values)
        values = values.astype(dtype)
        stage.put(values)
        found = stage.both.run("tensor-stats @t --style shortfin")
        assert re.sub("type :.*", "type :T", found) == routines.shortfin(values, "@t", "T")


def test_every_style_takes_every_kind_of_tensor(stage):
    for values, expected in [
        (
            np.array(1.5, np.float32),
            {
                "marian": "[   1.50000000 ]",
                "executorch": "sizes=[], [1.5]",
                "pypto": "<1xFP32/1xFP32>\n[1.5]",
                "runs": "[]={[0]=1.500000}",
                "shortfin": "Shape: (),",
            },
        ),
        (
            np.empty((2, 0), np.int8),
            {
                "marian": "shape=2x0 size=0",
                "executorch": "sizes=[2, 0], []",
                "pypto": "[[]\n []]",
                "runs": "[0...1]={}",
                "shortfin": "There are no values in @t",
            },
        ),
        (
            np.complex64([3 - 4j]),
            {
                "marian": "max: 5.00000000 l2-norm: 5.00000000\n[ (3.00000000,-4.00000000) ]",
                "executorch": "[(3,-4)]",
                "pypto": "[(3,-4)]",
                "runs": "=(3.000000,-4.000000)",
                "shortfin": "Mean (excluding NaN): (3-4j)",
            },
        ),
    ]:
        stage.put(values)
        for style, part in expected.items():
            assert part in stage.both.run(f"tensor-print @t --style {style}"), style


def test_a_style_ignores_the_settings(stage):
    stage.put(np.arange(20, dtype=np.float32) / 3)
    before = stage.both.run("tensor-print @t --style executorch")
    with stage.both.configured("edge", 1), stage.both.configured("precision", 1):
        assert stage.both.run("tensor-print @t --style ExecuTorch") == before
        assert stage.both.run("tensor-print @t --style default") == stage.both.run("tensor-print @t")


def test_options_that_a_style_would_ignore_are_refused(stage):
    stage.put(np.zeros(1))
    for command, cause in [
        (
            "tensor-print @t --style torch",
            "unknown style 'torch'; use one of default, marian, executorch, pypto, runs",
        ),
        ("tensor-stats @t --style runs", "is for tensor-print; use one of default, marian, shortfin"),
        ("tensor-print @t --style marian --linewidth 9", "--linewidth does not go with --style marian"),
        ("tensor-stats @t --style shortfin --json", "--json does not go with"),
        ("tensor-print @t --hash", "--hash goes with --style marian"),
    ]:
        stage.both.refuses(command, cause)
