"""at::Tensor from libtorch as shipped. Only the "debug-info" build describes c10::TensorImpl."""

import re

import numpy as np
import pytest
from both import stopped
from library_programs import builds_of
from oracle import check_program, check_tensor, read_expectations
from programs import CLANG, DEBIAN_TORCH, GCC, TORCH_LIBRARIES, Program


def from_conda(version, compiler=GCC, marks=(), stem="torch"):
    build = "cpu_mkl" if version in ("2.12.1", "2.14.1") else "cpu_generic"
    program = Program(stem, compiler, TORCH_LIBRARIES, f"libtorch={version}={build}*")
    return pytest.param(program, id=f"{version}-{compiler[0]}", marks=[pytest.mark.conda, *marks])


OLDER = ("2.1.2", "2.3.1", "2.4.1", "2.5.1", "2.6.0", "2.7.1", "2.8.0", "2.9.1", "2.10.0", "2.12.1", "2.13.0")
BUILDS = [
    pytest.param(Program("torch", GCC, DEBIAN_TORCH), id="debian-g++"),
    pytest.param(Program("torch", CLANG, DEBIAN_TORCH), id="debian-clang++"),
    pytest.param(Program("torch", CLANG, ("-fstandalone-debug", *DEBIAN_TORCH)), id="debian-debug-info"),
    from_conda("2.14.1"),
    from_conda("2.14.1", CLANG),
    *(from_conda(version, marks=[pytest.mark.older]) for version in OLDER),
]

# What malloc returns is then full of bytes that read as true.
PADDING_OF_ONES = {"GLIBC_TUNABLES": "glibc.malloc.perturb=254:glibc.malloc.tcache_count=0"}


@pytest.fixture(scope="module", params=BUILDS)
def both(request):
    with stopped(request.param, **PADDING_OF_ONES) as debuggers:
        yield debuggers


def test_every_tensor_matches_its_accessors(both):
    check_program(both)


def test_strides_are_in_bytes(both):
    assert both.json("tensor-print broadcast")["strides"] == [0, 0, 4]
    assert both.json("tensor-print permuted")["strides"] == [4, 48, 16]


def test_a_sparse_tensor(both):
    assert both.values("sparse") == both.values("t")


def test_summaries(both):
    assert both.show("blob") == "float32[3, 2] [[1, 2], [3, 4], [5, 6]]"
    assert both.show("reference") == both.show("offset")
    assert both.show("f16").startswith("float16[2, 3, 4] +Inf=2 min=-44992 ")
    assert both.show("f64").startswith("float64[2, 3, 4] NaN=9 ")


def test_a_vast_broadcast_costs_only_its_storage(both):
    found = both.json("tensor-stats huge")
    assert (found["count"], found["min"], found["sum"]) == (4 * 10**15, -9, (-9 + 0.25 + 9.5 - 6.5) * 10**15)


def test_what_cannot_be_read_says_why(both):
    both.cannot_read(
        [
            ("undefined", "the tensor is undefined", "<undefined>"),
            (
                "freed",
                r"\(float32\[2, 3, 4\] cpu\): .*storage was freed",
                "float32[2, 3, 4] cpu <storage freed>",
            ),
            ("shrunk", "has 40 bytes left", "float32[2, 3, 4] cpu <storage freed>"),
            ("*garbage", "not constructed yet", "<uninitialized>"),
            ("*destroyed", "destroyed", "<uninitialized>"),
            ("later", "not constructed yet", "<uninitialized>"),
            ("on_gpu", r"cuda:1\): it is in device memory", "float32[2, 3] cuda:1 <it is in device memory"),
            ("nested", "a nested tensor", "<it is a nested tensor"),
            ("custom", "symbolic or custom sizes", "<it is a tensor with symbolic"),
            ("meta", "a meta tensor has no data", "float32[2, 3] meta <"),
        ]
    )


def test_gradients_scales_and_boxes(both):
    assert [
        both.json(f"tensor-print {name}").get("requires_grad")
        for name in ("parameter", "squares", "t", "permuted", "parameter --grad")
    ] == [True, True, None, None, None]
    assert both.show("parameter").endswith("] requires_grad")
    both.refuses("tensor-print squares --grad", "has no gradient")
    both.refuses("tensor-print t --grad", "has no gradient")
    assert both.run("tensor-print quantized").endswith(
        "note: dequantized from int8, with scale 0.25 and zero point 3\n"
    )
    assert (both.show("number"), both.show("nothing"), both.show("boxed")) == (
        "float64[] [2.5]",
        "None",
        both.show("offset"),
    )


@pytest.mark.parametrize("program", builds_of(Program("torch", GCC, DEBIAN_TORCH), levels=["-O2"]))
def test_optimized_code(program):
    with stopped(program) as both:
        expected = read_expectations(both.oracle_path)
        for name in (
            "t",
            "permuted",
            "f16",
            "conjugate",
            "per_channel",
            "parameter --grad",
            "impl",
            "boxed",
            "list[1]",
            "accessor",
            "maybe",
        ):
            check_tensor(both, name, *expected[name])


def test_narrow_dtypes(both):
    assert both.show("c32") == "complex32[2] [1-2j, 0.5+0j]"
    if (both.each[0].program.prefix / "include/c10/util/Float4_e2m1fn_x2.h").exists():
        assert both.values("f8") == both.values("f8_data[:2]") == [1.5, -448]
        assert both.show("f4") == "float4_e2m1fn[4] [0.5, 1, 6, -6]"


def test_an_evalue_is_logged_in_memory_order(both):
    text = both.run("tensor-print evalue --style executorch")
    assert text == both.run("tensor-print t --style executorch").replace("[2, 3, 4]", "[4, 2, 3]")


@pytest.mark.parametrize(
    "program",
    [
        pytest.param(Program("torch_declared", CLANG, DEBIAN_TORCH), id="debian"),
        from_conda("2.14.1", CLANG, stem="torch_declared"),
    ],
)
def test_a_tensor_whose_type_is_only_declared(program):
    values = np.arange(12).reshape(2, 2, 3)
    with stopped(program) as both:
        gdb, lldb = both.each
        # The newer headers construct a vector of tensors themselves, and so get it described.
        declared = ("t",) if program.conda_package else ("t", "v")
        assert all("incomplete type" in gdb.run(f"ptype/r {name}") for name in declared)
        assert both.show("t").startswith("int64[2, 2, 3] min=0 max=11 ")
        for operand, expected in (("t", values), ("v[i][0, :]", values[1, 0]), ("pair[-1]", np.arange(3))):
            check_tensor(both, operand, expected, "int64")
        # Having met the array, LLDB calls no summary for this type any more.
        assert "[tensor]" not in lldb.show("pair")
        assert re.search(r"\[tensor\] = int64\[2, 2, 3\] min=0 max=11 ", lldb.show("t"))

        # LLDB 19's own formatters crash on the callee's arguments, with or without tensorloupe.
        lldb.run("type category disable cplusplus")
        for debugger in both.each:
            debugger.continue_to("callee")
        for name in ("argument", "maybe", "shared"):
            check_tensor(both, name, values, "int64")
        check_tensor(both, "shorts", np.int16([4, -5, 6]), "int16")
        check_tensor(both, "pointer", np.arange(3), "int64")
        assert all("int64[2, 2, 3] min=0 max=11 " in debugger.show("argument") for debugger in both.each)
