"""tensor-list, tensor-print --where, and the warnings of tensor-stats."""

import numpy as np
import oracle
import pytest
from both import stopped
from hunted import HUNTED
from stage import DTYPES, random_array, random_shape


@pytest.fixture(scope="module")
def both():
    with stopped(HUNTED, "forward", SCENE="listed") as debuggers:
        yield debuggers


def names(both, options=""):
    return [tensor["name"] for tensor in both.json(f"tensor-list {options}")["tensors"]]


def test_members_of_this_and_elements(both):
    members = ["weights", "caches[0]", "caches[1]"]
    assert names(both) == [f"this->{prefix}{name}" for prefix in ("", "next->") for name in members] + [
        "this->next->next"
    ]
    for tensor in both.json("tensor-list")["tensors"][:-1]:
        oracle.assert_has(
            both.json(f"tensor-stats {tensor['name']}"),
            {key: tensor[key] for key in ("shape", "posinf", "mean")},
            tensor,
        )
    assert both.run("tensor-list next") == (
        "    tensor           dtype[shape]   NaN  Inf  min  max    mean    std\n"
        "    next->weights    float32[4]       0    0   -9  9.5  -1.438  7.164\n"
        "    next->caches[0]  float32[2, 2]    0    0    0    0       0      0  all zeros\n"
        "  ! next->caches[1]  float32[1, 2]    0    2    -    -       -      -\n"
        "  ? next->next       <null>\n"
    )
    both.run("tensor-view out output[:length]")
    assert names(both)[-1] == "@out"
    both.run("tensor-view out --delete")


def test_all_frames_and_filters(both):
    outer = {
        tensor["name"]: tensor
        for tensor in both.json("tensor-list --all-frames")["tensors"]
        if tensor["frame"] == 1
    }
    assert [name for name in outer if not name.startswith("layer.")] == ["fresh", "table[3]", "later"]
    assert outer["table[3]"]["shape"] == [1, 1]
    assert "not constructed yet" in outer["later"]["error"]
    assert names(both, "--all-frames --bad --name [!t]*") == [
        "layer.caches[1]",
        "layer.next->caches[1]",
        "fresh",
    ]
    assert both.run("tensor-list --bad").endswith("2 of 7 tensors are bad; 1 more place was not searched\n")


def test_the_entries_of_a_file(both, tmp_path):
    np.savez(tmp_path / "a.npz", q=np.float32([1, np.nan]), k=np.int8([1, 2]), objects=np.array([{}]))
    assert names(both, f"file:{tmp_path}/a.npz") == ["#q", "#k", "#objects"]
    assert names(both, f"file:{tmp_path}/a.npz --bad") == ["#q"]
    assert names(both, f"file:{tmp_path}/a.npz --name 'k*'") == ["#k"]


def magnitude(values):
    return abs(values if values.dtype.kind in "fc" else values.astype("longdouble"))


TESTS = {
    "nan": np.isnan,
    "inf": lambda x: np.isinf(x) & ~np.isnan(x),
    "nonfinite": lambda x: ~np.isfinite(x),
    "abs>1e4": lambda x: magnitude(x) > 1e4,
    "abs<=0.5": lambda x: magnitude(x) <= 0.5,
    "x<0": lambda x: x < 0,
    "x>=0.1": lambda x: x >= 0.1,
    "x==0.1": lambda x: x == 0.1,
    "x!=0": lambda x: x != 0,
    "x>-inf": lambda x: x > -np.inf,
    "x>inf": lambda x: x > np.inf,
}


@pytest.mark.parametrize("dtype", DTYPES)
def test_where_finds_what_numpy_finds(stage, dtype):
    random = np.random.default_rng(9)
    for _ in range(4):
        values = np.atleast_1d(random_array(random, dtype, random_shape(random)))
        values.flat[:1] = 0.1
        stage.put(values)
        for text, test in TESTS.items():
            if "complex" in dtype and text.startswith("x"):
                stage.both.refuses(f"tensor-print @t --where {text}", "compare abs")
                continue
            found = stage.both.json(f"tensor-print @t[::-1] --full --where {text}")
            mask = test(values[::-1]) & ~(np.isnan(values[::-1]) & text.startswith("abs"))
            expected = (mask.sum(), np.argwhere(mask).tolist(), oracle.as_json(values[::-1][mask]))
            assert (found["matches"], found["indices"], found["values"]) == expected, text


def test_where_as_text_and_with_large_integers(stage):
    stage.put(np.arange(2**62, 2**62 + 30).reshape(2, 15))
    assert stage.both.run(f'tensor-print @t --where "x > {2**62 + 26}" --threshold 2') == (
        f"int64[2, 15] cpu: 3 of 30 elements (10%) match x > {2**62 + 26}\n"
        f"  [1, 12]  {2**62 + 27}\n  [1, 13]  {2**62 + 28}\n  and 1 more, which --full lists\n"
    )


def changed(array, part, value):
    array = array.copy()
    array[part] = value
    return array


NOISE = np.random.default_rng(1).normal(size=(3, 8, 20)).astype("float32")
LARGE = np.random.default_rng(1).normal(size=(1100, 1000)).astype("float32")
POISON = "filled with the poison byte 0x{}, so probably never written"
TAIL = "all zeros, as from a missed tail"
WARNINGS = [
    (NOISE, None),
    (LARGE, None),
    (np.float32([0]), None),
    (np.uint8([255, 0xCD, 0xCD]), None),
    (0 * abs(NOISE), "all zeros"),
    (np.full(5, 7), "constant: every element is 7"),
    (changed(NOISE, (1, 2, 3), -60000).astype("float16"), "-60000 is near the limit of float16, 65504"),
    (np.int32([1, 2**31 - 1]), "2147483647 is near the limit of int32, 2147483647"),
    (changed(NOISE, 0, 65519), None),
    (changed(NOISE, 0, 65520), "65520 would overflow float16"),
    (np.full(24, 0xCD, "uint8").view("float32"), POISON.format("CD")),
    (np.full(24, 0xA5, "uint8").view("float16"), POISON.format("A5")),
    (
        changed(NOISE.view("uint32"), (1, 2), 0xBEBEBEBE).view("float32"),
        "20 elements are " + POISON.format("BE"),
    ),
    (
        changed(LARGE.view("uint32"), -1, 0xBEBEBEBE).view("float32"),
        "1000 elements are " + POISON.format("BE"),
    ),
    (
        changed(LARGE.view("uint32"), np.s_[300:500], 0x1B1B1B1B).view("float32"),
        "200000 elements are " + POISON.format("1B"),
    ),
    (changed(LARGE.view("uint32"), np.s_[300:310], 0x1B1B1B1B).view("float32"), None),
    (np.full(24, 0xFF, "uint8").view("float32"), POISON.format("FF")),
    (
        np.r_[np.arange(1, 9), [0x0707] * 8].astype("int16"),
        "8 elements are filled with the byte 0x07, so probably never written",
    ),
    (np.r_[np.arange(1, 9), [-1] * 8].astype("int32"), None),
    (changed(NOISE[0], -1, 0), "the last row is " + TAIL),
    (changed(LARGE, np.s_[:, 997:], 0), "the last 3 columns are " + TAIL),
    (changed(NOISE, np.s_[:, 6:], 0), "the last 2 slices of axis 1 are " + TAIL),
    (changed(NOISE.ravel(), np.s_[-5:], 0), "the last 5 elements are " + TAIL),
    (changed(np.maximum(NOISE[0], 0), np.s_[-1, 10:], 0), None),
    (changed(np.eye(8, dtype="float32"), -1, 0), None),
    (changed(NOISE[0], [2, 3, 6], np.nan), "the NaNs fill rows 2, 3, 6"),
    (changed(NOISE, ([0, 2], [5, 1]), np.nan), "the NaNs fill rows [0, 5], [2, 1]"),
    (changed(NOISE, (..., 7), np.nan), "the NaNs fill column 7"),
    (
        changed(LARGE, np.s_[:, 990:], np.nan),
        "the NaNs fill columns 990, 991, 992, 993, 994, 995, and 4 more",
    ),
    (changed(NOISE[0].ravel(), np.r_[20:39, 41], np.nan).reshape(8, 20), None),
]


def test_warnings(stage):
    for values, warning in WARNINGS:
        stage.put(values)
        assert stage.both.json("tensor-stats @t")["warnings"] == ([warning] if warning else [])
        assert (f"\n  warn   {warning}\n" in stage.both.run("tensor-stats @t")) == bool(warning)
