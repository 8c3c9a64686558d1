"""Sparse tensors, against the dense ones that their libraries make of them."""

import functools
from dataclasses import dataclass, replace

import numpy as np
import pytest
from both import stopped
from debuggers import Gdb
from library_programs import NEWEST_NUMERIC, Extension, builds_of
from oracle import check_program, check_tensor
from programs import DEBIAN_EIGEN, PYTHON_WITH_TORCH, SOURCES, Program
from shell import answer, refusal

SPARSE = Program("sparse", flags=DEBIAN_EIGEN)
NEWEST = pytest.param(
    replace(SPARSE, conda_package=NEWEST_NUMERIC.conda_package),
    id="newest",
    marks=[pytest.mark.conda, pytest.mark.older],
)


@dataclass(frozen=True)
class SparseCaller(Extension):
    @functools.cached_property
    def arguments(self):
        return (str(SOURCES / "sparse_caller.py"), Extension(conda_package=self.conda_package).arguments[1])


def check_odd_ones(both, prefix):
    found = both.json(f"tensor-stats {prefix}vast")
    assert (found["count"], found["zeros"], found["min"], found["max"]) == (2 * 10**12, 2 * 10**12 - 2, -3, 0)
    assert found["mean"] == pytest.approx(-3 / (2 * 10**12 - 1), rel=1e-9, abs=0)
    assert "[5, 7]" in both.run(f"tensor-print {prefix}vast --where nan")
    assert "[999, 1999999999]" in both.run(f"tensor-print {prefix}vast --bottom 2")
    assert both.values(f"{prefix}vast[-1, -2:]") == [0, -3]
    both.run(f"tensor-show {prefix}vast")
    both.refuses(f"tensor-stats {prefix}broken", "broken: entry 3 has the index 7 on axis 0, which has [67]")


@pytest.mark.parametrize("program", [*builds_of(SPARSE, levels=["-O0"]), NEWEST])
def test_eigen_and_armadillo(program):
    with stopped(program) as both:
        check_program(both.each[0])
        check_program(both.each[1])
        check_odd_ones(both, "")
        assert both.show("vast").startswith("float64[1000, 2000000000] NaN=1 min=-3 ")
        both.refuses("tensor-load columns --from filling", "sparse")
        both.run("tensor-save columns --to @before")
        before = both.values("columns")
        for debugger in both.each:
            debugger.continue_to("changed")
        assert both.values("@before") == before
        assert both.values("columns")[0][0] == 100


@pytest.mark.parametrize(
    "package",
    [
        pytest.param("", id="debian-torch"),
        pytest.param(PYTHON_WITH_TORCH, marks=pytest.mark.conda),
        pytest.param("python=3.12 scipy=1.16", marks=pytest.mark.conda),
        pytest.param("python=3.11 scipy=1.11", marks=[pytest.mark.conda, pytest.mark.older]),
    ],
)
def test_scipy_and_pytorch(package):
    with stopped(SparseCaller(conda_package=package or Extension.conda_package)) as both:
        check_program(both.each[0])
        check_program(both.each[1])
        check_odd_ones(both, "py:")
        if "scipy" in package:
            both.refuses("tensor-print py:lists", "format 'lil' is not read; look at its tocsr")
            listed = answer("list", f"{both.oracle_path}.unsorted.npz")["tensors"]
            assert [item["entry"] for item in listed] == ["indices", "indptr", "format", "shape", "data"]


def write_both(stem, dense):
    np.save(f"{stem}.npy", dense)
    lines = [
        f"{row + 1} {column + 1} {dense[row, column]!r}" for row, column in np.argwhere(dense != 0)[::-1]
    ]
    head = [
        "%%MatrixMarket matrix coordinate real general",
        f"{dense.shape[0]} {dense.shape[1]} {len(lines)}",
    ]
    stem.with_suffix(".mtx").write_text("\n".join(head + lines) + "\n")


def rounded(value):
    """Without where it came from, and without the last digits, which depend on the order of a sum."""
    if isinstance(value, dict):
        left_out = ("expression", "type", "address", "strides", "encoding", "contiguous", "confinements")
        return {key: rounded(item) for key, item in value.items() if key not in left_out}
    if isinstance(value, list):
        return [rounded(item) for item in value]
    return pytest.approx(value, rel=1e-9, abs=1e-12) if isinstance(value, float) else value


@pytest.mark.parametrize("seed", range(4))
def test_every_pass_gives_what_the_dense_tensor_gives(stage, tmp_path, seed):
    random = np.random.default_rng(seed)
    dense = (
        random.integers(-4 * (seed % 2), 5, (50, 70))
        / 4
        * (random.random((50, 70)) < [0.02, 0.1, 0.9, 0.001][seed])
    )
    dense.flat[random.integers(0, dense.size, seed)] = [np.nan, np.inf, -np.inf][:seed]
    other = np.where(random.random(dense.shape) < 0.01, 2.0 * (dense == 0), dense)
    write_both(tmp_path / "a", dense + 0)
    write_both(tmp_path / "b", other + 0)
    debugger = stage.both.each[0]
    check_tensor(debugger, f"file:{tmp_path}/a.mtx[3::2, ::-3]", dense[3::2, ::-3] + 0, "float64")
    for view in ("{}", "{}[5:40:3, ::-2]", "{}[7]", "{}[:, 9]", "transpose({})"):
        for command in (
            "stats A --mode --hash --bins 7",
            "stats A --axis 0",
            "stats A --axis -1",
            "print A --top 9",
            "print A --bottom 9",
            "print A --top 3 --axis 0",
            "print A --bottom 3 --axis -1",
            "print A --where x<=0",
            "print A --where nonfinite",
            'diff A --against "B"',
            "show A --width 20 --height 10",
            'show A --against "B" --width 20 --height 10',
        ):
            results = []
            for kind in ("mtx", "npy"):
                a, b = (view.format(f"file:{tmp_path}/{name}.{kind}") for name in "ab")
                line = "tensor-" + command.replace("A", a).replace("B", b)
                is_drawn = command.startswith("show")
                results.append(debugger.run(line).splitlines()[1:] if is_drawn else debugger.json(line))
            assert rounded(results[0]) == rounded(results[1]), (view, command)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("2 2 1\n3 1 5", "line 3 has '3' for an integer from 1 to 2"),
        ("2 2 1\n% a remark\n\n1 1 5,5", "line 5 has '5,5' for a number"),
        ("2 2 2\n1 1 5", "ends before all that its header counts"),
        ("2 2 1\n1 1 5\n2 2 6", "line 4 comes after all"),
        ("2 2 1\n1 1", "line 3 has 2 words, not 3"),
    ],
)
def test_a_broken_matrix_market_file(tmp_path, body, cause):
    (tmp_path / "a.mtx").write_text(f"%%MatrixMarket matrix coordinate real general\n{body}\n")
    assert cause in refusal("stats", tmp_path / "a.mtx")


def test_a_pattern_as_windows_saves_it(tmp_path):
    text = "\ufeff%%MatrixMarket MATRIX Coordinate Pattern Symmetric\r\n%\r\n 2\t2  2\r\n1 1\r\n2 1\r\n\r\n"
    (tmp_path / "a.mtx").write_bytes(text.encode())
    assert answer("print", tmp_path / "a.mtx")["values"] == [[1, 1], [1, 0]]


def test_saving_as_matrix_market(stage, tmp_path):
    """The file of a sparse matrix has its entries alone, whatever its dense size."""
    head = "%%MatrixMarket matrix coordinate real general\n"
    (tmp_path / "a.mtx").write_text(f"{head}1000 2000000000 2\n1000 1999999999 0.1\n6 8 nan\n")
    np.save(tmp_path / "b.npy", np.int8([[1, 2, 3], [4, 5, -6]]))
    np.save(tmp_path / "c.npy", np.complex64([[0.1 + 2j]]))
    expected = {
        f"transpose(file:{tmp_path}/a.mtx)": f"{head}2000000000 1000 2\n8 6 nan\n1999999999 1000 0.1\n",
        f"file:{tmp_path}/b.npy": "%%MatrixMarket matrix array integer general\n2 3\n1\n4\n2\n5\n3\n-6\n",
        f"file:{tmp_path}/c.npy": "%%MatrixMarket matrix array complex general\n1 1\n0.10000000149011612 2\n",
    }
    for debugger in stage.both.each:
        for operand, text in expected.items():
            debugger.run(f"tensor-save {operand} --to {tmp_path}/out.mtx --force")
            assert (tmp_path / "out.mtx").read_text() == text
    stage.both.refuses(f"tensor-save file:{tmp_path}/b.npy[0] --to {tmp_path}/row.mtx", "has rank 1")
    assert not (tmp_path / "row.mtx").exists()


def test_arithmetic_that_keeps_the_zeros(tmp_path):
    """The vast pair has the same entries, in a shape that no pass could go through."""
    random = np.random.default_rng(7)
    a, b = np.zeros((2, 1100, 1000))
    for name, dense in (("a", a), ("b", b)):
        dense[:30, :30] = random.integers(-4, 5, (30, 30)) * (random.random((30, 30)) < 0.3) + 0
        write_both(tmp_path / name, dense)
        text = (tmp_path / f"{name}.mtx").read_text()
        (tmp_path / f"vast_{name}.mtx").write_text(text.replace("\n1100 1000 ", "\n9000000 9000000 "))
    with Gdb(SPARSE) as gdb:
        for formula, values, keeps_zeros in [
            ("transpose(A) - 2 * transpose(B)[::-1]", a.T - 2 * b.T[::-1], False),
            ("A * B + A / 4", a * b + a / 4, True),
            ("abs(A - 2 * B) > 0.5", abs(a - 2 * b) > 0.5, True),
            ("A + 1", a + 1, False),
            ("-A", -a, False),
        ]:
            spelled = formula.replace("A", "file:@a.mtx[:]").replace("B", "file:@b.mtx[:]")
            gdb.run(f"tensor-save {spelled.replace('@', f'{tmp_path}/')} --to {tmp_path}/out.npy --force")
            assert np.load(tmp_path / "out.npy").tobytes() == values.tobytes(), formula
            if keeps_zeros:
                found = gdb.json(f"tensor-stats {spelled.replace('@', f'{tmp_path}/vast_')}")
                assert (found["sum"], found["zeros"]) == (values.sum(), 9000000**2 - np.count_nonzero(values))
