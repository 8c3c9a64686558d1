"""The values of expressions, and --top and --bottom, against NumPy."""

import itertools

import numpy as np
import oracle
import pytest
from formulas import Formulas
from stage import DTYPES, random_array, random_shape

NUMBERS = itertools.count()


def named(stage, stored, dtype=None):
    name = f"v{next(NUMBERS)}"
    stage.put(stored, dtype, name=name)
    return f"@{name}"


def result(debugger, text):
    found = debugger.json(f"tensor-print {text} --full")
    kind = np.dtype("float32" if found["dtype"] == "bfloat16" else found["dtype"]).kind.replace("u", "i")
    values = np.array(found["values"], dtype=object).astype(int if kind == "i" else float)
    if kind == "c":
        values = values.reshape(-1, 2) @ [1, 1j]
    return kind, values.reshape(found["shape"])


def assert_close(found, expected, text):
    assert found.shape == expected.shape, text
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=1)
    np.testing.assert_allclose(found, expected, 1e-10, 1e-10 * scale, err_msg=text)


@pytest.mark.parametrize("seed", range(8))
def test_random_expressions(stage, seed):
    formulas = Formulas(seed, lambda stored, dtype: named(stage, stored, dtype), has_complex=seed == 0)
    for number in range(40):
        node = formulas.tree(formulas.shape(), 1 + number % 3)
        debugger = stage.both.each[number % 2]
        kind, values = result(debugger, node.text)
        assert kind == node.kind, node.text
        assert_close(values, node.values, node.text)
        assert debugger.json(f"tensor-stats {node.text}")["nan"] == np.isnan(node.values).sum(), node.text


def test_results_of_many_blocks_on_any_number_of_threads(stage, tmp_path):
    random, gdb = np.random.default_rng(1), stage.both.each[0]
    arrays = {"a": (700, 1300), "b": (1300, 531), "c": (700, 1300), "d": (3, 300, 2100)}
    arrays = {name: random.normal(size=shape).astype("float32") for name, shape in arrays.items()}
    names = {name: named(stage, values) for name, values in arrays.items()}
    a, b, c, d = (values.astype(float) for values in arrays.values())
    for text, expected in {
        "{a} @ {b}": a @ b,
        "({a} - {c}).T[::-1, 1::3]": (a - c).T[::-1, 1::3],
        "reshape({a}.T * 2, 1000, -1)[5:, 7:]": (a.T * 2).reshape(1000, -1)[5:, 7:],
        "softmax({a}, 0)": np.exp(a) / np.exp(a).sum(0),
        "{a} - mean({a} @ {c}.T, -1)[:, None]": a - (a @ c.T).mean(-1)[:, None],
        "{d} @ transpose({d}, 0, 2, 1)": d @ d.transpose(0, 2, 1),
        "argmax({d}, 1)": d.argmax(1),
        "norm({d})": np.linalg.norm(d),
    }.items():
        saved = []
        for threads in (1, 3):
            gdb.run(f"tensor-config threads {threads}")
            gdb.run(f"tensor-save {text.format(**names)} --to {tmp_path}/out.npy --force")
            saved.append(np.load(tmp_path / "out.npy"))
        assert np.array_equal(*saved), text
        assert_close(saved[0], np.asarray(expected), text)
        assert gdb.json(f"tensor-stats {text.format(**names)}")["l2"] == pytest.approx(
            np.sqrt((expected**2.0).sum())
        )
    gdb.run("tensor-config threads 0")


def test_integers_are_exact_or_refused(stage):
    both = stage.both
    wide, unsigned = named(stage, np.int64([2**62 + 1, -3])), named(stage, np.uint64([2**64 - 1, 2]))
    small = named(stage, np.uint8([200, 100]))
    assert both.values(f"{wide} + 2") == [2**62 + 3, -1]
    assert both.values(f"{wide} == {2**62}") == [False, False]
    assert both.values(f"{wide} < {unsigned}") == [True, True]
    assert both.values(f"{small} * {small} - 50000") == [-10000, -40000]
    assert both.values(f"{wide} @ ({small} > 0)") == both.values(f"sum({wide})") == 2**62 - 2
    assert both.values(f"max({unsigned}, 0)") == 2**64 - 1
    for text in (
        f"{wide} * 2",
        f"{wide} @ {wide}",
        f"sum({unsigned})",
        f"sum({unsigned}, 0)",
        f"-{unsigned}",
    ):
        both.refuses(f"tensor-print {text}", "does not fit in 64 bits")
    both.refuses(f"tensor-print astype({small} * 1.5, int8)", "int8 cannot hold 300")


def test_only_what_is_shown_is_computed(stage):
    row = np.arange(1000, dtype="float32")
    vast = f"view({named(stage, row)}, shape=[1000000, 1000], strides=[0, 1])"
    assert (
        stage.both.json(f"tensor-print {vast} @ {vast}.T --edge 1")["values"][0][0]
        == (row.astype(float) ** 2).sum()
    )
    stage.both.refuses(f"tensor-stats {vast} @ {vast}.T", "over the limit of 1e.12; slice the result")


def ranked(values, count, is_top):
    """The places in a vector."""
    places = [i for i in range(len(values)) if values[i] == values[i]]
    return sorted(places, key=lambda i: -values[i] if is_top else values[i])[:count]


@pytest.mark.parametrize("dtype", ["bfloat16", *(name for name in DTYPES if "complex" not in name)])
def test_top_and_bottom(stage, dtype):
    random = np.random.default_rng(len(dtype))
    for number in range(12):
        stored = random_array(random, dtype, (3, 70001) if number < 2 else random_shape(random))
        text, values = named(stage, stored, dtype), oracle.decoded(stored, dtype)
        if number % 3 == 1:
            text, values = f"{text}.T", values.T
        if number % 4 == 2 and values.size:
            text, values = f"{text}[..., None][::-1]", values[..., None][::-1]
        count, is_top = int(random.choice([1, 3, 50])), bool(number % 2)
        command = f"tensor-print {text} --{'top' if is_top else 'bottom'} {count}"
        found = stage.both.json(command)
        places = ranked(values.ravel().tolist(), count, is_top)
        assert found["indices"] == [[int(i) for i in np.unravel_index(at, values.shape)] for at in places], (
            command
        )
        assert (found["values"], found["nan"]) == (
            oracle.as_json(values.ravel()[places]),
            np.isnan(values).sum(),
        )
        if values.ndim == 0 or values.size == 0:
            continue
        axis = int(np.argmax(values.shape) if number < 2 else random.integers(values.ndim))
        found = stage.both.json(f"{command} --axis {axis - values.ndim}")
        for others in np.ndindex(*np.delete(values.shape, axis)):
            line = values[(*others[:axis], slice(None), *others[axis:])]
            places, indices, leaders = ranked(line.tolist(), count, is_top), found["indices"], found["values"]
            for i in others:
                indices, leaders = indices[i], leaders[i]
            assert indices == [[*others[:axis], at, *others[axis:]] for at in places], command
            assert leaders == oracle.as_json(line[places])


def test_the_text_of_a_ranking(stage):
    name = named(stage, np.float32([[1, np.nan, 3, 3.0001], [np.inf, 0, -2, 0]]))
    assert stage.both.run(f"tensor-print {name} --top 3") == (
        "float32[2, 4] cpu: top 3, apart from 1 NaN\n  [1, 0]     inf\n  [0, 3]  3.0001\n  [0, 2]       3\n"
    )
    stage.both.refuses(f"tensor-print {name} --top 1 --bottom 1", "give one of them")
    stage.both.refuses(f"tensor-print {name} --axis 1", "--axis goes with --top")
    stage.both.refuses(f"tensor-print {name} --top 1 --axis 2", "out of range for shape .2, 4.")
    stage.both.refuses(f"tensor-print {name} --dtype complex64 --top 1", "no order")
