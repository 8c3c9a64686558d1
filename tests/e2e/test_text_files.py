"""CSV and other text, as programs and people write it."""

import numpy as np
import pytest
from files import run_script
from oracle import as_json
from shell import answer, refusal, run

MATRIX = np.array([[1.5, -2, np.nan], [4e-7, np.inf, 1234.25]])
ROWS = [[1.5, -2], [3, 1234.25]]


def read(folder, contents, *options, name="a.csv"):
    (folder / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return answer("print", folder / name, "--full", *options)


@pytest.mark.parametrize(
    "array", [MATRIX, MATRIX[0], MATRIX[:, :1], MATRIX[:1] * (1 - 2j), np.uint64([[2**64 - 1, 0], [3, 4]])]
)
@pytest.mark.parametrize("delimiter", [" ", ",", "\t", ";", ", "])
def test_what_savetxt_writes(tmp_path, array, delimiter):
    style = {"fmt": "%d"} if array.dtype.kind == "u" else {}
    np.savetxt(tmp_path / "a.txt", array, delimiter=delimiter, header="1 2\nand more", footer="end", **style)
    found = answer("print", tmp_path / "a.txt")
    assert (found["dtype"], found["values"]) == (array.dtype.name, as_json(array.squeeze()))


@pytest.mark.parametrize(
    "contents",
    [
        "1.5,-2\r\n3,1234.25",
        "1.5,-2\r3,1234.25\r",
        "\ufeff1.5,-2\n\n3,1234.25\n\n",
        "1.5,-2\n3,1234.25\n".encode("utf-16"),
        "Größe,b\n1.5,-2\n3,1234.25\n".encode("cp1252"),
        'Weights\n\nsep=;\n"a";"b"\n1,5;-2\n3;1234,25\n;\n',
        '"1,5","-2"\n"3","1234,25"\n',
        ",0,1\n0,1.5,-2\n1,3,1234.25\n",
        "+1.5 ,\u22122 ,\n03 , 1.23425D+03 , # the last\n",
        "  1.5 \t -2\n\t3   1234.25\n",
        "1.5\t-2\t\n3\t1234.25\t\n",
    ],
)
def test_what_people_and_spreadsheets_write(tmp_path, contents):
    assert read(tmp_path, contents)["values"] == ROWS


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ("1,2\n3,,4\n", "line 2 has 3 fields, and line 1 has 2"),
        ("1\t2\n\t\n3\t4\n", "line 2, column 1"),
        ("a,b\n,\n3,4\n", "line 2, column 1"),
        ("1\t\t2\n3\t\t4\n", "column 2 is empty, and has no heading"),
        ("loss\n1,5\n2,25\n", "'1,5' may be two integers, or one number with a decimal comma"),
        ("1,5\n3\n2,25\n", "line 2 has 1 field, and line 1 has 2: '1,5' may be two integers"),
        ("2024,01\n2024,02\n", "may be two integers"),
        ("a,b\n,\n,\n", "line 2, column 1: the whole row is empty"),
        ("a b\n1.0 3.0\n2.0 \n", "line 2, column 1: '1.0 3.0' is no number"),
        ("1e999\n2\n", "line 1, column 1: '1e999' is no number"),
        ("1.#J,2\n3,4\n", "'1.#J' is no number"),
        ("1;#NV\n2;#NV\n", "'#NV' is no number"),
        ("1.500000e-03\n2.500000e-03\n3.500000", "it seems cut short"),
        ("1,2\n,\n3,4\n", "line 2, column 1"),
        ("NA\n1\n", "line 1, column 1: 'NA' is no number"),
        ("1\n#N/A\n2\n", "'#N/A' is no number"),
        ("1,#DIV/0!\n2,#DIV/0!\n", "'#DIV/0!' is no number"),
        ("1,2\n3,4\ntotal,6\n", "'total' is no number"),
        ("1;1,234\n2;5,678\n", "'1,234' may be a fraction, or thousands"),
        ("1;1.234\n2;5\n", "'1.234' may be a fraction, or thousands"),
        ('"1,234",2.5\n', "has a comma, and other numbers have a point"),
        ('"1,234.5",2\n', "is no number"),
        ("[1. 2. ... 9.]\n", "is no number"),
        ("1e999,2\n", "is no number"),
        ("a,b\n", "no line of numbers"),
    ],
)
def test_what_is_in_doubt_is_refused(tmp_path, contents, cause):
    (tmp_path / "a.csv").write_text(contents)
    assert cause in refusal("stats", tmp_path / "a.csv")


NAN, INF = np.nan, np.inf


@pytest.mark.parametrize(
    ("contents", "values"),
    [
        ("a,b,c\n1.0,2.0,\n3.0,4.0,\n", [[1, 2, NAN], [3, 4, NAN]]),
        ("a,b,\n1.0,,\n,4.0,\n", [[1, NAN], [NAN, 4]]),
        ("1,,3\n4,,\n", [[1, NAN, 3], [4, NAN, NAN]]),
        (",2.5\n3.0,4.0\n", [[NAN, 2.5], [3, 4]]),
        (",5,7\n0,,1.5\n1,,\n", [[NAN, 1.5], [NAN, NAN]]),
        (",,a\nx,0,1.5\nx,1,\n", [1.5, NAN]),
        ("a\tb\n1.5\t\n\t2\n", [[1.5, NAN], [NAN, 2]]),
        ('0\n1.5\n""\n2.5\n', [1.5, NAN, 2.5]),
        ("0\n1.5\n2.0\n", [1.5, 2]),
        ("0,1\n1.5,\n2.0,\n", [[1.5, NAN], [2, NAN]]),
        ("0\n0.5\n1\n", [0, 0.5, 1]),
        ("-1.#IND 1.#INF\n1.#QNAN0 -1.#INF00e+000 # a remark\n", [[NAN, INF], [NAN, -INF]]),
        ("1,#INF;2,5\n-nan(ind);1\n", [[INF, 2.5], [NAN, 1]]),
        ("-0,5\n1,25\n", [-0.5, 1.25]),
        ("loss\n1,05\n3\n2,5\n", [1.05, 3, 2.5]),
        ("1,5;\n2,25;\n", [1.5, 2.25]),
        ("1+2i,0-0.5i\n1.0 - 2.0im,3i\n", [[1 + 2j, complex(0, -0.5)], [1 - 2j, 3j]]),
        ("(1,2.5) (3,-4)\n", [1 + 2.5j, 3 - 4j]),
    ],
)
def test_gaps_and_other_spellings(tmp_path, contents, values):
    assert read(tmp_path, contents)["values"] == as_json(np.array(values))


@pytest.mark.conda
@pytest.mark.older
def test_what_pandas_writes(tmp_path):
    run_script("pandas_tables.py", tmp_path, package="python=3.12 pandas")
    for path in tmp_path.glob("*.csv"):
        assert answer("print", path)["values"] == as_json(np.load(path.with_suffix(".npy"))), path.read_text()


@pytest.mark.parametrize(
    ("name", "contents", "doubt"),
    [
        ("a.csv", "a,b\n1.0,2.0\n,\n", "empty rows from line 3"),
        ("a.tsv", "1.0\t2.0\n\t\n", "empty rows from line 2"),
        ("a.csv", "1.0,,\n2.0,,\n", "empty columns at the end"),
        ("a.csv", "a,b,c\n1,2.5\n3,4\n", "3 headings for 2 columns"),
        ("a.txt", "a b c\n1.0  3\n2.0  4\n", "3 headings for 2 columns"),
        ("a.csv", ",a\n0.5,1\ninf,2\n", "the index has 'inf' in line 3"),
        (
            "a.mtx",
            "%%MatrixMarket matrix array real general\n2 1\n2.5E-1\n1.2",
            "'1.2', which may be cut short",
        ),
    ],
)
def test_what_may_be_missing_gives_no_all_clear(tmp_path, name, contents, doubt):
    assert doubt in read(tmp_path, contents, name=name)["note"]
    assert doubt in run("list", tmp_path / name, "--bad", status=2).stderr


def test_dtypes_and_notes(tmp_path):
    assert read(tmp_path, f"{2**53 + 1},True\n")["values"] == [2**53 + 1, 1]
    assert read(tmp_path, "0.1,2\n", "--dtype", "f16")["values"] == np.float16([0.1, 2]).tolist()
    assert "headings of pandas" in read(tmp_path, "0,1\n2.5,3\n")["note"]
    assert "headings of pandas" in read(tmp_path, "0\n2.5\n")["note"]
    assert "one number with a decimal comma" in read(tmp_path, "1,5\n2,25\n")["note"]
    assert "up to line 1 is taken for headings" in read(tmp_path, "l.5\n2\n", name="a.txt")["note"]
    np.save(tmp_path / "m.npy", MATRIX)
    run("save", tmp_path / "m.npy", "--to", tmp_path / "m.csv")
    assert answer("diff", tmp_path / "m.csv", tmp_path / "m.npy", "--rtol", 0, "--atol", 0)["close"]
