"""The libraries of docs/libraries.md, each as it is packaged."""

from dataclasses import replace

import pytest
from both import stopped
from library_programs import builds_of
from more_programs import (
    ARROW,
    BOOST,
    GSL,
    HALIDE,
    KOKKOS,
    KOKKOS_5,
    MLX,
    MLX_IN_PYTHON,
    ONEDNN,
    OPENVINO,
    TVM,
    jax_program,
)
from oracle import check_program, check_tensor, read_expectations


def builds(program, *other_packages):
    """A default run has time only for the first build, and only of what Debian packages."""
    every = builds_of(program)
    for package in other_packages:
        every += builds_of(replace(program, conda_package=package), ["-O0"])
    return [
        pytest.param(
            each,
            id=f"{each.conda_package or 'debian'}-{build.id}",
            marks=[*build.marks, *([pytest.mark.older] if number or each.conda_package else [])],
        )
        for number, build in enumerate(every)
        for each in build.values
    ]


@pytest.mark.parametrize("program", builds(MLX, "mlx=0.30.1"))
def test_mlx(program):
    with stopped(program) as both:
        check_program(both)
        assert both.show("plain").startswith("float32[2, 3, 4] min=-9 ")
        both.cannot_read(
            [
                ("lazy", r"not evaluated yet; call eval\(\)", "float32[2, 3, 4] cpu <"),
                ("pending", "evaluation has not finished", "float32[2, 3, 4] cpu <"),
            ]
        )
        both.refuses("tensor-print moved[0]", "holds nothing")
        for debugger in both.each:
            debugger.continue_to("finished")
        check_tensor(both, "pending", *read_expectations(both.oracle_path)["pending"])


@pytest.mark.conda
@pytest.mark.older
def test_mlx_in_python():
    with stopped(MLX_IN_PYTHON) as both:
        check_program(both)
        both.refuses("tensor-print py:lazy", "not evaluated yet")


@pytest.mark.parametrize("program", builds(ONEDNN, "onednn=3.13.4", "onednn=3.11.1"))
def test_onednn(program):
    with stopped(program) as both:
        check_program(both)
        stored, dtype = read_expectations(both.oracle_path)["weights"]
        check_tensor(both, "weights[::-5, 3:, 1]", stored[::-5, 3:, 1], dtype)
        assert both.show("blocked").startswith("float32[2, 19, 3, 5] min=-9 ")
        both.cannot_read(
            [("unset", "holds nothing", "<undefined>"), ("unbound", "no buffer", "float32[2, 3, 4, 5] cpu <")]
        )
        both.run("tensor-save blocked --to @copy")
        both.refuses("tensor-load blocked --from @copy", "cannot be written")
        both.refuses("tensor-print &garbage[0] --as dnnl_memory", "fits no known layout")
        if program.conda_package:
            assert both.values("nibbles") == both.values("widened")
            both.refuses("tensor-print sparse", "format is sparse.*; reorder it")
        else:
            both.refuses("tensor-print scaled", "values are scaled.*; reorder it")


@pytest.mark.parametrize("program", builds(OPENVINO, "libopenvino=2025.4.1", "libopenvino=2025.2.0"))
def test_openvino(program):
    with stopped(program) as both:
        check_program(both)
        assert both.show("untouched") == "float32[2, 3] [[-9, 0.25, 9.5], [-6.5, 2.75, 12]]"
        both.cannot_read(
            [("unset", "holds nothing", "<undefined>"), ("bits", "element type 11", "?[8] cpu <")]
        )


@pytest.mark.conda
@pytest.mark.older
@pytest.mark.parametrize("version", ["2024.6.0", "2025.0.0"])
def test_an_openvino_with_other_type_codes(version):
    with stopped(replace(OPENVINO, conda_package=f"libopenvino={version}")) as both:
        both.refuses("tensor-print inner", "release before 2025.2.*--dtype")
        check_tensor(both, "inner --dtype f32", *read_expectations(both.oracle_path)["inner"])


@pytest.mark.parametrize("program", builds(HALIDE))
def test_halide(program):
    with stopped(program) as both:
        check_program(both)
        assert "from [0, 2, 1] in the program" in both.run("tensor-print cropped")
        both.cannot_read(
            [
                ("unset", "holds nothing", "<undefined>"),
                ("query", "bounds but no data", "float32[5, 4] cpu <"),
                ("stale", r"device memory.*copy_to_host\(\)", "float32[5, 4, 3] device <"),
            ]
        )


@pytest.mark.older
@pytest.mark.parametrize("program", builds_of(replace(HALIDE, with_compiler=True), ["-O0"]))
def test_halides_compiler(program):
    with stopped(program) as both:
        check_tensor(both, "result", *read_expectations(both.oracle_path)["result"])
        assert both.show("result") == "int32[3, 2] [[0, 10], [1, 11], [2, 12]] 'ramp'"
        both.refuses("tensor-print undefined", "holds nothing")
        both.refuses("tensor-print ramp", r"holds no dense data.*realize\(\)")


def from_unstable(program):
    return [
        pytest.param(*build.values, id=f"unstable-{build.id}", marks=pytest.mark.older)
        for build in builds_of(program)
    ]


@pytest.mark.parametrize("program", from_unstable(TVM))
def test_tvm(program):
    with stopped(program) as both:
        check_program(both)
        assert both.show("plain").startswith("float32[2, 3, 4] min=-9 ")
        both.cannot_read(
            [("unset", "holds nothing", "<undefined>"), ("on_gpu", "device memory", "float32[2] cuda:0 <")]
        )


@pytest.mark.parametrize("program", [*builds(KOKKOS), *from_unstable(KOKKOS_5)])
def test_kokkos(program):
    with stopped(program) as both:
        check_program(both)
        assert both.json("tensor-print padded")["strides"] == [8, 320, 640]
        assert both.show("fixed") == "float32[2, 3] [[-9, 0.25, 9.5], [-6.5, 2.75, 12]]"
        both.refuses("tensor-print unset", "null")


@pytest.mark.parametrize("program", builds(ARROW, "libarrow=11.0.0=*cpu"))
def test_arrow(program):
    with stopped(program) as both:
        check_program(both)
        assert both.show("numeric").startswith("float32[5, 8] min=-4 ")
        for name in ("holed", "around", "holed_lists"):
            both.refuses(f"tensor-print {name}", "it has nulls.*fill_null")
        both.refuses("tensor-print words", "its elements are of StringType, and not plain numbers")
        both.refuses("tensor-print chunked", "an array in 2 chunks")
        both.refuses("tensor-print unset", "holds nothing")


@pytest.mark.parametrize("program", builds(BOOST, "libboost-headers=1.91.0"))
def test_boost(program):
    with stopped(program) as both:
        check_program(both)
        assert "from [1, -2, 0] in the program" in both.run("tensor-print owned")
        assert both.show("bounded") == "float32[2, 3] [[-9, 0.25, 9.5], [-6.5, 2.75, 12]]"
        for name in ("sum", "sparse"):
            both.refuses(f"tensor-print {name}", "holds no dense data of its own; assign it")
        both.refuses("tensor-print outside", "reaches out of its data")


@pytest.mark.parametrize("program", builds(GSL, "gsl=2.8"))
def test_gsl(program):
    with stopped(program) as both:
        check_program(both)
        assert both.show("block").startswith("float64[3, 2] [")
        assert both.show("matrix_int").startswith("int32[4, 5] min=-9 ")
        both.refuses("tensor-print unset", "not a valid gsl_vector")
        both.refuses("tensor-print overlong", "storage is too small")


@pytest.mark.conda
@pytest.mark.older
@pytest.mark.parametrize("version", ["0.10.2", "0.9.0"])
def test_jax(version):
    with stopped(jax_program(version)) as both:
        check_program(both)
        assert both.json("tensor-print py:arrays[0]")["strides"] == [12, 4, 24]
        for name, cause in (
            ("donated", "deleted, or donated"),
            ("deleted", "deleted, or donated"),
            ("sharded", "several devices.*addressable_data"),
            ("pending", "has not finished.*block_until_ready"),
            ("tracer", "it is a tracer.*disable_jit"),
        ):
            both.refuses(f"tensor-print py:{name}", cause)


@pytest.mark.conda
@pytest.mark.older
def test_a_jax_with_another_layout():
    with stopped(jax_program("0.7.2")) as both:
        both.refuses("tensor-print py:arrays[0]", "release of JAX that we do not know.*asarray")
