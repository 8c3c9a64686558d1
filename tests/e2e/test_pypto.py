"""PyPTO's raw tensors and tiles, on classes with the same names and members."""

import oracle
import pytest
import routines
from both import stopped
from programs import CLANG, GCC, Program

BUILDS = {
    "g++": Program("pypto"),
    "clang++": Program("pypto", CLANG),
    "old": Program("pypto", GCC, ("-DOLD",)),
}


@pytest.fixture(scope="module", params=BUILDS)
def both(request):
    with stopped(BUILDS[request.param]) as debuggers:
        yield debuggers


def test_every_tensor(both):
    oracle.check_program(both)


def test_the_styles_apply_the_offset(both):
    raw = oracle.read_expectations(both.oracle_path)["raw"][0]
    assert both.run("tensor-print tile --style pypto") == routines.pypto(raw[1:3, 5:8], "<3x4xFP32/2x3xFP32>")
    assert both.run("tensor-print tile --style runs") == routines.runs(raw[1:4, 5:9], "<3x4xFP32/2x3xFP32>")
    assert both.run("tensor-print tail --style runs") == routines.runs(raw[1:3, 5:8], "<8x8xFP32/2x3xFP32>")
    assert both.run("tensor-print whole --style pypto") == routines.pypto(raw, "<6x10xFP32/FP32>")
    assert both.run("tensor-print tile[0] --style pypto") == routines.pypto(raw[1, 5:8], "<3xFP32/3xFP32>")
    assert (
        both.run("tensor-print steps --style runs")
        == "<3x4xINT32/2x4xINT32> {\n  [0...1]={[0...2]=0,[3]=1}\n  [2]={[0...3]=5}\n}\n"
    )


def test_the_threshold_counts_the_whole_tile(both):
    assert "..." in both.run("tensor-print tile --style pypto --edge 1 --threshold 12")
    assert "..." not in both.run("tensor-print tile --style pypto --edge 1 --threshold 13")


def test_narrow_types(both):
    assert both.values("fp8") == both.values("e4m3") == [1, 448]
    assert both.values("e5m2") == [1, "inf"]
    assert both.values("fp4") == [[0.5, 1, 1.5], [-0.5, -1, -6]]
    assert both.values("fp4_tile") == [[1, 1.5], [-1, -6]]
    assert both.values("fp4_pairs") == [[1, 0.5], [-1, -0.5]]
    assert both.run("tensor-print fp8 --style pypto") == "<2xFP8/2xFP8>\n[1 448]\n"
    for name, code in (("int4", r"0 \(DT_INT4\)"), ("hf8", r"10 \(DT_HF8\)"), ("e8m0", r"19 \(DT_FP8E8M0\)")):
        both.refuses(f"tensor-print {name}", f"cannot decode data type {code}; give --dtype")
    assert both.values("int4 --dtype int4") == [[1, 2, 3], [-1, -2, -8]]
    assert both.values("e8m0 --dtype e8m0") == [1, 2]


def test_a_host_copy_says_so(both):
    assert both.json("tensor-print mirrored[:1]")["note"].startswith("this is the host's copy")
    for command in ("tensor-print", "tensor-stats"):
        assert both.run(f"{command} mirrored").endswith("and may be out of date\n")
    assert "note" not in both.json("tensor-print raw")


def test_summaries(both):
    assert both.show("raw").startswith("float32[6, 10] min=")
    assert both.show("tile") == both.show("tail") == "float32[2, 3] [[3.5, 12.75, -3.25], [-5, 4.25, 13.5]]"


def test_what_cannot_be_read_says_why(both):
    both.cannot_read(
        [
            ("outside", r"at offset \[1, 7\] does not fit its raw tensor \[6, 10\]", "<the view [3, 4]"),
            ("other_rank", "differs in rank", "<the view [60]"),
            ("unset", "the pointer is null", "<null>"),
            ("shrunk", "too small for it, with 240 bytes", "float32[7, 10] cpu <storage freed>"),
        ]
    )
