"""The short cuts that only large inputs take, through the shell and against NumPy."""

import struct

import numpy as np
import oracle
import pytest
from shell import answer, refusal, run

random = np.random.default_rng(0)


@pytest.fixture
def value_of(tmp_path):
    def compute(formula, **arrays):
        for name, values in arrays.items():
            np.save(tmp_path / name, values)
        run("save", formula, "--to", "out.npy", "--force", cwd=tmp_path)
        return np.load(tmp_path / "out.npy")

    return compute


def write_market(path, dense):
    rows, columns = random.permutation(np.argwhere(dense != 0)).T
    field = {"i": "integer", "f": "real"}[dense.dtype.kind]
    lines = (
        f"{row + 1} {column + 1} {dense[row, column]}\n" for row, column in zip(rows, columns, strict=True)
    )
    head = f"%%MatrixMarket matrix coordinate {field} general\n{len(dense)} {dense.shape[1]} {len(rows)}\n"
    path.write_text(head + "".join(lines))


def sparse_values(shape, count, dtype=float):
    dense = np.zeros(shape, dtype)
    dense.flat[random.choice(dense.size, count, replace=False)] = random.integers(-9, 10, count)
    return dense


@pytest.mark.parametrize(("count", "dtype"), [(300, float), (9000, float), (9000, int)])
def test_reductions_of_a_sparse_matrix(value_of, tmp_path, count, dtype):
    dense = sparse_values((1100, 1000), count, dtype)
    dense[7], dense[:, 9], dense[8, :3] = -2, 3, -1
    if dtype is float:
        dense[20, 5], dense[21, 6] = np.nan, np.inf
    write_market(tmp_path / "s.mtx", dense)
    for name in ("sum", "mean", "min", "max", "argmax", "norm"):
        for part, axis in (("", 0), ("", 1), ("[::-1, 2:]", 0)):
            expected = getattr(np.linalg if name == "norm" else np, name)(eval(f"dense{part}"), axis=axis)
            np.testing.assert_allclose(value_of(f"{name}(s.mtx{part}, {axis})"), expected, 1e-14)


@pytest.mark.parametrize("bad", [0, np.inf, np.nan])
def test_products_of_a_sparse_matrix(value_of, tmp_path, bad):
    left, right = sparse_values((1100, 1000), 9000), sparse_values((1000, 50), 2000)
    left[3, right[:, 0].nonzero()[0][0]] = right[left[5].nonzero()[0][0], 4] = bad
    write_market(tmp_path / "s.mtx", left)
    write_market(tmp_path / "r.mtx", right)
    with np.errstate(invalid="ignore"):
        expected = np.einsum("ik,kj->ij", left, right)
    for formula in ("s.mtx @ r.mtx", "s.mtx @ r.npy", "(r.npy.T @ s.mtx.T).T", "(r.mtx.T @ s.mtx.T).T"):
        np.testing.assert_array_equal(value_of(formula, r=right), expected, formula)


def test_a_huge_matrix_costs_its_two_entries(tmp_path):
    head = "%%MatrixMarket matrix coordinate real general\n3000000 3000000 2\n"
    (tmp_path / "s.mtx").write_text(head + "6 8 3\n8 2000000 5\n")
    found = answer("stats", "sum(s.mtx @ s.mtx, 0)", cwd=tmp_path)
    assert (found["sum"], found["argmax"], found["zeros"]) == (15, [1999999], 2999999)
    run("diff", "s.mtx", "s.mtx * 2", cwd=tmp_path, status=1)
    run("save", "s.mtx[:10000]", "--to", "s.npy", cwd=tmp_path)
    saved = np.load(tmp_path / "s.npy", "r")
    assert (saved.shape, saved[5, 7], saved[7, 1999999], saved[:8].sum()) == ((10000, 3000000), 3, 5, 8)
    assert (tmp_path / "s.npy").stat().st_blocks < 1000


def test_the_hash_of_a_huge_matrix_is_that_of_its_entries(tmp_path):
    """However they are stored: in any order, in parts, or with a zero among them."""
    head = "%%MatrixMarket matrix coordinate real general\n3000000 3000000 4\n"
    (tmp_path / "s.mtx").write_text(head + "8 2000000 5\n6 8 1\n1 1 0\n6 8 2\n")
    for operand, entries in (
        ("s.mtx", (15000007, 3, 22999999, 5)),
        ("s.mtx.T", (21000005, 3, 5999997000007, 5)),
    ):
        found = answer("stats", operand, "--hash", cwd=tmp_path)["hash"]
        assert found == oracle.hash_of(struct.pack("<qdqd", *entries))


@pytest.mark.parametrize(
    ("shape", "axis", "dtype"),
    [
        ((130001, 19), 1, "float32"),
        ((701, 1003, 3), 2, "uint8"),
        ((70001, 35), 1, "float64"),
        ((1201, 2, 1999), 1, "float16"),
        ((2, 2200003), 0, "float32"),
    ],
)
@pytest.mark.parametrize("order", "CF")
def test_a_few_long_slices(tmp_path, shape, axis, dtype, order):
    values = (random.standard_normal(shape) * 9).round().clip(-35, 35)
    values = (values % 200 if dtype == "uint8" else values).astype(dtype, order)
    if dtype != "uint8":
        values.flat[random.integers(values.size, size=60)] = [np.nan, np.inf, -np.inf] * 20
    np.save(tmp_path / "t", values)
    slices = answer("stats", tmp_path / "t.npy", "--axis", axis)["slices"]
    assert len(slices) == shape[axis]
    for number, found in enumerate(slices):
        own = values.take(number, axis).astype(float)
        finite = np.where(np.isfinite(own), own, np.nan)
        marks = {"nan": np.isnan(own), "posinf": own == np.inf, "neginf": own == -np.inf}
        marks |= {"min": own == np.nanmin(finite), "max": own == np.nanmax(finite)}
        for name, mark in marks.items():
            first = np.insert(np.argwhere(mark)[0], axis, number).tolist() if mark.any() else None
            assert found[("arg" if name in ("min", "max") else "first_") + name] == first
        counts = (own.size, marks["nan"].sum(), marks["posinf"].sum(), (own == 0).sum(), np.nansum(finite))
        assert tuple(found[key] for key in ("count", "nan", "posinf", "zeros", "sum")) == counts
        assert found["std"] == pytest.approx(np.nanstd(finite), 1e-12)


@pytest.mark.parametrize("depth", [65536, 70003])
def test_products_with_a_small_result(value_of, depth):
    a = random.integers(-9, 10, (depth, 5)).astype("float32")
    b = random.integers(-9, 10, (depth, 4)) + 0.5
    a[-1, 4] = np.nan
    for formula in ("a.T @ b", "a[:, 0] @ b[:, 1]", "a[::-1, 1] @ b", "(a.T @ b)[1:, 2]", "a.T @ (b * 1j)"):
        text = formula.replace("a", "a.npy").replace("(b * 1j)", "c.npy").replace("b", "b.npy")
        np.testing.assert_array_equal(value_of(text, a=a, b=b, c=b * 1j), eval(formula), formula)


def test_long_lines(value_of):
    t = random.integers(-50, 50, (300, 5000)).astype("float32")
    t[3, 4500], t[4, 100:], t[5], t[6, 17] = np.nan, -np.inf, -np.inf, np.inf
    wide = t.astype(float)
    with np.errstate(invalid="ignore"):
        for axis in (0, 1):
            for name in ("sum", "min", "max", "argmax"):
                np.testing.assert_array_equal(
                    value_of(f"{name}(t.npy, {axis})", t=t), getattr(wide, name)(axis)
                )
            powers = np.exp(wide - wide.max(axis, keepdims=True))
            found = value_of(f"softmax(t.npy, {axis})")
            np.testing.assert_allclose(found, powers / powers.sum(axis, keepdims=True), 1e-13)
            np.testing.assert_array_equal(value_of(f"softmax(t.npy, {axis})[::7, 9::31]"), found[::7, 9::31])


def test_a_product_of_a_product(value_of):
    m = random.integers(-3, 4, (1100, 1100)).astype(float)
    expected = m @ (m @ m[:, :1000])
    np.testing.assert_array_equal(value_of("m.npy @ (m.npy @ m.npy[:, :1000])", m=m), expected)
    np.testing.assert_array_equal(
        value_of("(m.npy @ (m.npy @ m.npy[:, :1000]))[::3, 5:900]"), expected[::3, 5:900]
    )


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "float64"])
def test_column_major_order(tmp_path, dtype):
    values = random.integers(0 if dtype == "uint8" else -9, 10, (2, 1030, 1100)).astype(dtype)
    if dtype != "uint8":
        values[0, 3, 900], values[1, 1029, 5:9] = np.nan, -np.inf
    for name, order in (("c", "C"), ("f", "F")):
        np.save(tmp_path / name, np.asarray(values, order=order))
        run("show", f"{name}.npy", "--png", f"{name}.png", cwd=tmp_path)
    assert answer("diff", "f.npy", "c.npy", cwd=tmp_path)["max_abs"] == 0
    assert (tmp_path / "f.png").read_bytes() == (tmp_path / "c.png").read_bytes()


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_table_of_several_megabytes(value_of, tmp_path, newline):
    values = random.integers(-(10**9), 10**9, (60000, 5))
    lines = ["a,b,c,d,e", *(",".join(map(str, row)) for row in values)]

    def write(*last):
        (tmp_path / "t.csv").write_bytes(newline.join([*lines[:40000], *last, *lines[40000:], ""]).encode())

    write("# a remark")
    found = value_of("t.csv")
    assert found.dtype == "int64"
    assert np.array_equal(found, values)
    write("1,2,,4,0.5")
    np.testing.assert_array_equal(
        value_of("t.csv"), np.insert(values * 1.0, 39999, [1, 2, np.nan, 4, 0.5], 0)
    )
    for odd in (' 1 ,+2,"3",4,5', "1,2,3,4,5,", "1,2,3,4,5#6,7"):
        write(odd)
        assert np.array_equal(value_of("t.csv"), np.insert(values, 39999, [1, 2, 3, 4, 5], 0)), odd
    for uneven in ("1,2,3,4", "1,2,3,4,5,6", "1,2,3,4#,5", '1,2,3,"4,5"'):
        write(uneven)
        assert "line 40001" in refusal("stats", tmp_path / "t.csv"), uneven
    lines[50000] = "1,2,3,4,later"
    write("1,2,oops,4,5")
    assert "line 40001, column 3: 'oops'" in refusal("stats", tmp_path / "t.csv")


def test_a_matrix_market_file_of_several_megabytes(value_of, tmp_path):
    dense = sparse_values((1100, 1000), 300000) / 7
    path = tmp_path / "s.mtx"
    write_market(path, dense)
    np.testing.assert_array_equal(value_of("s.mtx"), dense)
    lines = path.read_text().splitlines(keepends=True)
    for changed, cause in (
        ([*lines[:200000], "1 0 1\n", *lines[200001:]], "line 200001 has '0'"),
        ([*lines, "1 1 1\n"], f"line {len(lines) + 1} comes after all"),
        (lines[:-1], "it ends before"),
    ):
        path.write_text("".join(changed))
        assert cause in refusal("stats", path)


def test_the_tree_shows_what_full_statistics_show(tmp_path):
    healthy = random.normal(size=(1100, 1000)).astype("float32")
    tail, poisoned = healthy.copy(), healthy.copy()
    tail[:, -3:] = 0
    poisoned.view("u1")[:300] = 0xCD
    arrays = {"healthy": healthy, "tail": tail, "poisoned": poisoned, "constant": np.full_like(healthy, 2)}
    np.savez(tmp_path / "m", **arrays)
    rows = {row[4:].split()[0]: row for row in run("list", tmp_path / "m.npz").stdout.splitlines()}
    for entry in answer("list", tmp_path / "m.npz")["tensors"]:
        assert bool(entry["warnings"]) == (entry["entry"] != "healthy")
        assert all(warning in rows[entry["entry"]] for warning in entry["warnings"])
    (bad,) = answer("list", tmp_path / "m.npz", "--bad", status=1)["tensors"]
    assert bad["mean"] == pytest.approx(poisoned.mean(dtype=float))
