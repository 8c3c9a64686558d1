"""xtensor, Armadillo, OpenCV, DLPack, ONNX, ONNX Runtime and ggml, each as it is packaged."""

import dataclasses
import re

import pytest
from both import stopped
from debuggers import DEBUGGERS, Gdb
from library_programs import (
    DLPACK,
    GGML,
    INTERCHANGE,
    NEWEST_NUMERIC,
    NUMERIC,
    ONNX_RUNTIME,
    OPENCV,
    builds_of,
)
from oracle import check_program, read_expectations
from programs import CLANG, GCC, Program


def release(program, package, *marks, compiler=GCC):
    other = dataclasses.replace(program, conda_package=package, compiler=compiler)
    return pytest.param(other, id=f"{package}-{compiler[0]}", marks=[pytest.mark.conda, *marks])


@pytest.mark.parametrize("program", [*builds_of(NUMERIC), release(NUMERIC, NEWEST_NUMERIC.conda_package)])
def test_xtensor_and_armadillo(program):
    if program.compiler == CLANG:  # Without this, clang 19 rejects xtensor 0.24.
        program = dataclasses.replace(program, flags=(*program.flags, "-fno-relaxed-template-template-args"))
    with stopped(program) as both:
        check_program(both)
        assert both.show("block") == "float32[3, 2] [[-1.5, 10.25], [7.75, -5.75], [-8.25, 3.5]]"
        assert both.show("array").startswith("float32[2, 3, 4] min=-9 ")
        for name in ("sum", "picked", "twice"):
            both.refuses(f"tensor-print {name}", "holds no dense data of its own; .*eval")


@pytest.mark.parametrize(
    "program",
    [
        *builds_of(OPENCV),
        *(
            release(OPENCV, "libopencv=5.0.0", pytest.mark.older, compiler=compiler)
            for compiler in (GCC, CLANG)
        ),
    ],
)
def test_opencv(program):
    with stopped(program) as both:
        check_program(both)
        assert both.show("image").startswith("uint8[10, 4, 3] min=5 ")
        assert both.show("of_region") == both.show("region")
        assert both.show("of_vectors") == "list of 2 [int32[1, 2], int32[2, 2]]"
        both.cannot_read([("empty", "the matrix is empty", "<undefined>")])
        both.refuses("tensor-print sum", "holds no dense data")
        both.refuses("tensor-print &data[0] --as cv::Mat", "not a valid cv::Mat")


@pytest.mark.parametrize("program", builds_of(INTERCHANGE))
def test_dlpack_and_onnx(program):
    with stopped(program) as both:
        check_program(both)
        assert both.values("unified[1, 2:]") == both.values("compact[1, :1]")
        assert both.show("raw").endswith(" 'conv.weight'")
        assert both.values("strings[:3]") == ["", "a", "aa"]
        both.cannot_read(
            [
                ("on_gpu", "device memory", "float32[2, 3] cuda:1 <"),
                ("future", "DLPack 2, whose layout", "<it is of DLPack 2"),
                ("unfilled", "6 items in int64_data, where 7", "int64[7] cpu <"),
            ]
        )
        both.refuses("tensor-load bytes --from bytes[::-1]", "wider items")


@pytest.mark.conda
@pytest.mark.parametrize("compiler", [("gcc", "-xc"), ("clang-19", "-xc")], ids=["gcc", "clang"])
def test_plain_c(compiler):
    with stopped(Program("bare", compiler, conda_package=DLPACK, suffix=".c")) as both:
        assert both.show("tensor") == "float32[3, 2] [[1, 2], [3, 4], [5, 6]]"
        assert both.values("matrix") == [[1, 2, 3], [4, 5, 6]]


@pytest.mark.parametrize(
    "program",
    [
        *builds_of(ONNX_RUNTIME),
        *(
            release(ONNX_RUNTIME, f"onnxruntime-cpp={version}=*cpu", pytest.mark.older)
            for version in ("1.16.3", "1.20.1")
        ),
    ],
)
def test_onnx_runtime(program):
    with stopped(program) as both:
        check_program(both)
        assert both.values("strings") == ["a", "a text that is too long to be inline"]
        assert both.show("borrowed").startswith("float32[2, 1, 3, 1, 2, 1, 2] min=-9 ")
        both.cannot_read([("on_gpu", "device memory", "float32[2, 1, 3] cuda <"), ("none", "null", "<null>")])


GGML_BUILDS = [*builds_of(GGML), release(GGML, "llama.cpp=6191=cpu*", pytest.mark.older)]


@pytest.mark.conda
@pytest.mark.parametrize("kind", DEBUGGERS)
def test_a_graph_that_is_about_to_run(kind):
    with kind(GGML) as debugger:
        debugger.run("b ggml_graph_compute")
        debugger.run("run")
        debugger.run("frame function main" if kind is Gdb else "frame select 2")
        assert "not computed yet" in debugger.error("tensor-stats graph[0]")
        assert "0 of 4 tensors are bad, and 4 could not be read" in debugger.run("tensor-list graph --bad")
        assert debugger.json("tensor-stats scaled")["note"].startswith("not computed yet")
        assert "note" not in debugger.json("tensor-stats cube")


@pytest.mark.conda
@pytest.mark.parametrize("kind", DEBUGGERS)
def test_ggml_in_the_schedulers_callback(kind):
    with kind(dataclasses.replace(GGML, stem="ggml_callback")) as debugger:
        node = debugger.start("sum").json("tensor-print node")
        assert (node["values"], node.get("note")) == ([2, 4], None)
        assert debugger.show("again").endswith("(not computed yet)")
        debugger.continue_to("again")
        node = debugger.json("tensor-print node")
        assert (node["values"], node.get("note")) == ([6, 12], None)
        assert debugger.show("sum").endswith("(memory reused)")


@pytest.mark.parametrize("program", GGML_BUILDS)
def test_ggml(program):
    with stopped(program) as both:
        check_program(both)
        assert both.run("tensor-print scaled").startswith("float32[2, 3, 4] cpu, 'scaled' = SCALE(sum)\n")
        assert both.show("cube").endswith("] 'cube'")
        both.refuses("tensor-print unallocated", "no data yet")
        both.refuses("tensor-load blocks[0] --from blocks[1] --cast", "quantized values cannot be written")
        both.refuses("tensor-print foreign", "repacked it in a way that we do not know")
        assert "has repacked it" in both.json("tensor-stats repacked[0]")["note"]
        ways = {
            name: dtype
            for name, (_, dtype) in read_expectations(both.oracle_path).items()
            if "repacked" in name
        }
        assert len(ways) >= 17 or "9222" not in program.conda_package

        nodes = both.json("tensor-list graph")["tensors"]
        assert [(node["name"], node["own_name"], node["op"], node["sources"]) for node in nodes] == [
            ("graph[0]", "sum", "ADD", ["cube", "cube"]),
            ("graph[1]", "scaled", "SCALE", ["sum"]),
            ("graph[2]", "again", "SCALE", ["scaled"]),
            ("graph[3]", "flat", "RESHAPE", ["again"]),
        ]
        assert [node.get("note", "")[:31] for node in nodes] == ["memory reused by node 2 'again'"] * 2 + [
            ""
        ] * 2
        assert "does not record which nodes have run" in both.run("tensor-list graph --bad")
        both.refuses("tensor-print undecoded", "ggml type 63")
        both.refuses("tensor-print undecoded --dtype f16", "its strides do not fit")
        for node in ("graph[0]", "scaled", "scaled[0]", "scaled * 2"):
            assert "memory reused by node 2 'again'" in both.json(f"tensor-stats {node}")["note"]
        assert both.show("scaled").endswith("(memory may be reused)")
        assert "does not record which nodes have run" in both.json("tensor-stats graph[2]")["note"]
        assert [node["name"] for node in both.json("tensor-list graph --name s*")["tensors"]] == [
            "graph[0]",
            "graph[1]",
        ]


@pytest.mark.conda
@pytest.mark.parametrize("kind", DEBUGGERS)
def test_ggml_in_a_frame_without_debug_info(kind):
    """It stops inside the library, where only a register says what the argument is."""
    with kind(dataclasses.replace(GGML, flags=(*GGML.flags, "-g0"))) as debugger:
        debugger.run("b ggml_graph_compute_with_ctx")
        debugger.run("tensor-break ggml_scale --tensor $rsi --as ggml_tensor --name nothing")
        debugger.run("tensor-break ggml_add --tensor $rsi --as ggml_tensor --name cub? --when x>15")
        assert re.search(r"hit 1: \$rsi float32\[2, 3, 4\] 'cube': \d+ of 24", debugger.resume("run"))
        cube = read_expectations(debugger.oracle_path)["cube"][0]
        assert debugger.json("tensor-print $rsi --as ggml_tensor")["values"] == cube.tolist()
        assert "has no data yet" in debugger.resume()
        debugger.resume()
        debugger.resume()
        assert "not computed yet: 'scaled' = SCALE(sum)" in debugger.run("tensor-list $rsi --as ggml_cgraph")
        assert "knows the type" in debugger.error("tensor-print $rsi --as no::Such")
        assert "not a valid ggml_tensor" in debugger.error("tensor-print $rsi --as ggml_tensor")
