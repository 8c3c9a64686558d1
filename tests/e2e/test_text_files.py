"""CSV and other text, as programs and people write it."""

import numpy as np
import pytest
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
        ("1,2,3\n4,,6\n", "line 2, column 2: '' is no number"),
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


def test_dtypes_and_notes(tmp_path):
    assert read(tmp_path, f"{2**53 + 1},True\n")["values"] == [2**53 + 1, 1]
    assert read(tmp_path, "0.1,2\n", "--dtype", "f16")["values"] == np.float16([0.1, 2]).tolist()
    assert "headings of pandas" in read(tmp_path, "0,1\n2.5,3\n")["note"]
    assert "up to line 1 is taken for headings" in read(tmp_path, "l.5\n2\n", name="a.txt")["note"]
    np.save(tmp_path / "m.npy", MATRIX)
    run("save", tmp_path / "m.npy", "--to", tmp_path / "m.csv")
    assert answer("diff", tmp_path / "m.csv", tmp_path / "m.npy", "--rtol", 0, "--atol", 0)["close"]
