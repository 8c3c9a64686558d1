"""tensor-diff, against NumPy's numbers and PyTorch's tolerances."""

import numpy as np
import oracle
import pytest
import torch
from stage import DTYPES, random_array, random_shape

NOISE = np.random.default_rng(1).normal(size=(70, 100)).astype("float32")


def diff(stage, actual, expected, options=""):
    stage.put(actual)
    stage.put(expected, name="ref")
    return stage.both.json(f"tensor-diff @t --against @ref {options}")


def place(mask):
    return [int(i) for i in np.unravel_index(np.argmax(mask), mask.shape)] if mask.any() else None


def measures(actual, expected, rtol, atol):
    wide = np.clongdouble if np.iscomplexobj(actual) or np.iscomplexobj(expected) else np.longdouble
    a, b = actual.astype(wide), expected.astype(wide)
    finite = np.isfinite(a) & np.isfinite(b)
    with np.errstate(all="ignore"):
        # NumPy's isclose turns a complex infinity into a NaN.
        far = ~np.where(finite, np.isclose(a, b, rtol, atol), (a == b) | np.isnan(a) & np.isnan(b))
        error = np.where(finite, abs(a - b), 0)
    result = {
        "close": not far.any(),
        "count": a.size,
        "mismatches": far.sum(),
        "first_mismatch": place(far),
        "worst_mismatch": place(far & finite & (error == error[far].max(initial=0))),
        "nan_only_in_tensor": (np.isnan(a) & ~np.isnan(b)).sum(),
        "nan_only_in_reference": (np.isnan(b) & ~np.isnan(a)).sum(),
        "inf_only_in_tensor": (far & np.isinf(a) & ~np.isnan(a) & ~np.isnan(b)).sum(),
        "finite": finite.sum(),
    }
    a, b, error = a[finite], b[finite], error[finite]
    noise, power, own = ((abs(x) ** 2).sum() for x in (error, b, a))
    numbers = {
        "max_abs": error.max() if error.size else None,
        "mean_abs": error.mean() if error.size else None,
        "max_rel": (error[b != 0] / abs(b[b != 0])).max() if power else None,
        "snr_db": None if not power else 10 * np.log10(power / noise) if noise else np.inf,
        "cosine": (a * b.conj()).real.sum() / np.sqrt(power * own) if power and own else None,
    }
    for key, value in numbers.items():
        slack = 1e-11 if key in ("cosine", "snr_db") else 0
        is_number = value is not None and np.isfinite(float(value))
        result[key] = pytest.approx(float(value), rel=1e-11, abs=slack) if is_number else value and "inf"
    return result


@pytest.mark.parametrize("seed", range(6))
def test_any_two_dtypes_agree_with_numpy(stage, seed):
    random = np.random.default_rng(seed)
    for _ in range(40):
        shape, (left, right) = random_shape(random), random.choice(DTYPES, 2)
        expected = random_array(random, right, shape)
        with np.errstate(all="ignore"):
            near = (expected if "complex" in left else expected.real).astype(left)
        actual = np.where(
            random.random(shape) < random.choice([0, 0.02, 1]), random_array(random, left, shape), near
        )
        found = diff(stage, actual, expected, random.choice(["", "--rtol 0.125 --atol 0", "--atol 1e-2"]))
        oracle.assert_has(
            found, measures(actual, expected, found["rtol"], found["atol"]), (left, right, shape)
        )


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_many_blocks_across_layouts_and_threads(stage, tmp_path, scale):
    random = np.random.default_rng(2)
    expected = random.normal(size=(700, 1100)) * scale
    actual = expected * (1 + 1e-7 * random.normal(size=expected.shape))
    actual[500, 3], expected[600, 7] = np.nan, -np.inf
    stage.put(actual)
    np.save(tmp_path / "a.npy", np.asfortranarray(expected))
    command = f"tensor-diff @t --against file:{tmp_path}/a.npy --atol 0"
    found = stage.both.json(command)
    oracle.assert_has(found, measures(actual, expected, 1e-7, 0), scale)
    assert found["patterns"] == []
    with stage.both.configured("threads", 1):
        assert stage.both.json(command) == found


def test_default_tolerances_are_torchs(stage):
    names = ("float16", "bfloat16", "float32", "float64", "complex64", "complex128", "int32", "bool")
    for left in names:
        for right in names:
            stage.put(np.zeros(16, "uint8"), left, [1])
            stage.put(np.zeros(16, "uint8"), right, [1], "ref")
            found = stage.both.json("tensor-diff @t --against @ref")
            dtypes = (getattr(torch, left), getattr(torch, right))
            assert (found["rtol"], found["atol"]) == torch.testing._comparison.default_tolerances(*dtypes)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_ulps_are_numpys(stage, dtype):
    tiny = np.finfo(dtype).smallest_subnormal
    for length in (5, 200):
        for value, steps in ((1, 3), (-1000, 40), (3 * tiny, 7), (np.finfo(dtype).tiny + tiny, 5)):
            expected = np.ones(length, dtype)
            expected[2] = value
            actual = expected.copy()
            for _ in range(steps):
                actual[2] = np.nextafter(actual[2], -np.array(np.inf, dtype))
            assert diff(stage, actual, expected)["max_ulps"] == steps
            assert diff(stage, actual, expected.astype("float64"))["max_ulps"] == steps
    assert 0.49 < diff(stage, NOISE.astype("float16"), NOISE)["max_ulps"] <= 0.5


def test_large_integers_are_compared_exactly(stage):
    found = diff(stage, np.int64([2**62 + 1, 5]), np.uint64([2**62, 5]))
    assert (found["mismatches"], found["max_abs"], found["first_values"]) == (1, 1, [2**62 + 1, 2**62])


def spoiled(array, *parts):
    array = array.copy()
    for part in parts:
        array[part] += 1 + np.random.default_rng(3).random(array[part].shape)
    return array


CUBE = NOISE[:64, :32].reshape(1, 8, 16, 16)
LOOKS = [
    (NOISE[:, :70].T, NOISE[:, :70], "transposed: it equals reference.transpose(1, 0)"),
    (NOISE.T.astype("float16"), NOISE, "transposed: it equals reference.transpose(1, 0)"),
    (CUBE.transpose(0, 2, 3, 1), CUBE, "permuted: it equals reference.transpose(0, 2, 3, 1)"),
    (
        NOISE.T.reshape(70, 100),
        NOISE,
        "transposed in memory: it equals reference.transpose(1, 0).reshape(70, 100)",
    ),
    (
        NOISE.reshape(100, 70).T,
        NOISE,
        "transposed in memory: the reference equals tensor.transpose(1, 0).reshape(70, 100)",
    ),
    (
        (NOISE / 8).astype("float16"),
        NOISE,
        "off by a constant factor: it is the reference times 0.125, or over 8",
    ),
    (-NOISE, NOISE, "off by a constant factor: it is the reference times -1"),
    (0 * NOISE, NOISE, "all zeros, where the reference is not"),
    (np.roll(NOISE, 1, 0), NOISE, "shifted by one along axis 0: tensor[1:] equals reference[:-1]"),
    (np.roll(NOISE, -1), NOISE, "shifted by one along axis 1: tensor[:, :-1] equals reference[:, 1:]"),
    (spoiled(NOISE, 3, np.s_[8:12]), NOISE, "wrong only in rows 3, 8:12"),
    (spoiled(NOISE[:4, :4], np.s_[:, 2]), NOISE[:4, :4], "wrong only in column 2"),
    (spoiled(NOISE, np.s_[:, 1::2]), NOISE, "wrong only in columns 1:100:2"),
    (
        spoiled(NOISE, np.s_[:, 96:]),
        NOISE,
        "wrong only in columns 96:100, the last tile (96 is a multiple of 32)",
    ),
    (
        spoiled(NOISE, np.s_[64:], np.s_[:, 96:]),
        NOISE,
        "wrong only in the last tiles, of rows 64: and of columns 96: (both multiples of 8)",
    ),
    (spoiled(CUBE, np.s_[:, 5]), CUBE, "wrong only in index 5 of axis 1"),
    (spoiled(np.ones((9, 9)), 0), np.ones((9, 9)), "wrong only in row 0"),
    (spoiled(NOISE, (3, 4)), NOISE, None),
    (spoiled(NOISE, (3, 4), (40, 77), (41, 9)), NOISE, None),
    (spoiled(NOISE, ...), NOISE, None),
    (NOISE * 1e-9 + 1e-8, NOISE, None),
    (NOISE, NOISE[None], None),
]


def test_what_the_error_looks_like(stage):
    for actual, expected, text in LOOKS:
        assert [pattern["text"] for pattern in diff(stage, actual, expected)["patterns"]] == (
            [text] if text else []
        )
    long = np.zeros(5_000_003, "int8")
    (pattern,) = diff(stage, np.append(long[:-3], np.int8([1, 2, 3])), long)["patterns"]
    assert pattern["slices"] == [[5_000_000, 5_000_003, 1]]


def test_the_text(stage):
    diff(stage, np.float16([[1, 2, np.nan], [4, 5.5, 6]]), np.float32([[1, 2.01, 3], [4, 5, np.inf]]))
    assert stage.both.run("tensor-diff @t --against @ref") == (
        "@t float16[2, 3] against @ref float32[2, 3]\n"
        "  DIFFER 4 of 6 elements (66.67%) mismatch, at rtol 0.001 and atol 1e-05\n"
        "  first  [0, 1] is 2, expected 2.01\n"
        "  worst  [1, 1] is 5.5, expected 5, off by 0.5\n"
        "  NaN    1 only in the tensor, first at [0, 2]\n"
        "  Inf    1 only in the reference, first at [1, 2]\n"
        "  over the 4 pairs that are finite on both sides:\n"
        "  abs    max 0.5    mean 0.1275\n"
        "  rel    max 0.1    l2 0.0737\n"
        "  ULPs   max 128 of float16\n"
        "  SNR    22.65 dB    cosine 0.9989\n"
        "  looks  wrong only in columns 1:3\n"
    )
    assert stage.both.run("tensor-diff @t --against @t").endswith("\n  close  all 6 elements are equal\n")


def test_operands_without_a_shape_and_bad_input(stage, tmp_path):
    both = stage.both
    start = stage.put(NOISE).start
    NOISE.tofile(tmp_path / "a.bin")
    NOISE.astype("float64").tofile(tmp_path / "wide.bin")
    assert both.json(f"tensor-diff @t --against file:{tmp_path}/a.bin")["close"]
    assert both.json(f"tensor-diff @t --against file:{tmp_path}/wide.bin --shape 70,100 --dtype f64")["close"]
    assert both.json(f"tensor-diff &data[{start}] --against &data[{start}] --shape 9,9 --dtype f32")["close"]
    assert both.json(f"tensor-diff &data[{start}] --shape 70,100 --dtype f32 --against @t")["close"]
    both.refuses(
        f"tensor-diff @t --against file:{tmp_path}/wide.bin",
        r"holds float32\[14000\], not float32\[70, 100\]",
    )
    both.refuses(
        "tensor-diff @t --against @t[1:]", r"shapes differ: @t float32\[70, 100\] against .*\[69, 100\]"
    )
    both.refuses("tensor-diff @t", "--against is missing")
    for value in ("-1", "nan", "inf", "1e-3x"):
        both.refuses(f"tensor-diff @t --against @t --rtol {value}", "--rtol cannot be")
