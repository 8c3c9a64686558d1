"""SIMD vectors show their true lanes, in memory and in registers."""

import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from both import stopped
from debuggers import DEBUGGERS, Gdb, environment, started_as
from ides import LldbDap, Mi
from more_programs import SIMD
from oracle import check_program, check_tensor, read_expectations
from programs import CLANG, GCC, UNSPLIT, Program, cross
from stubs import emulated
from test_versions import lldb_from_debian

CPU = Path("/proc/cpuinfo").read_text()
pytestmark = pytest.mark.skipif(" avx2" not in CPU, reason="test_simd.py needs a CPU with AVX2")

COMPILERS = {"g++": (GCC, (UNSPLIT,)), "clang": (CLANG, ())}


def by_both_compilers(program, *flags):
    return [
        replace(program, compiler=compiler, flags=(*program.flags, *own, *flags))
        for compiler, own in COMPILERS.values()
    ]


def each_of(programs, by_default=tuple(COMPILERS)):
    """A default run has no time for the other compilers."""
    builds = [
        pytest.param(program, id=name, marks=[] if name in by_default else [pytest.mark.older])
        for name, program in zip(COMPILERS, programs, strict=True)
    ]
    return pytest.mark.parametrize("program", builds)


OPTIMIZED = by_both_compilers(SIMD, "-O2")
KERNELS = by_both_compilers(Program("gemm"), "-O2", "-mavx2", "-mfma")
PASSED = {
    "passed_batch": "ints",
    "passed_vector": "shorts",
    "passed_partial": "pair",
    "passed_simd": "native",
}
ACCUMULATORS = {f"c{row}{half}": (row, half) for row in range(6) for half in range(2)}


def listed(debugger):
    return {row["name"]: row for row in debugger.json("tensor-list")["tensors"]}


def check_wrappers(debugger):
    check_program(debugger)
    expected = read_expectations(debugger.oracle_path)
    for name, (lanes, dtype) in expected.items():
        assert lanes.ndim > 1 or debugger.show(name).startswith(f"{dtype}[{lanes.size}] "), name
    return expected


@each_of(OPTIMIZED, ["g++"])
def test_the_wrappers_of_libraries(program):
    with stopped(program) as both:
        expected = check_wrappers(both)
        for debugger in both.each:
            assert set(expected) <= set(listed(debugger))
        assert both.values("ints[5]") == expected["ints"][0][5]
        for debugger in both.each:
            debugger.continue_to("registers")
        for name, source in PASSED.items():
            check_tensor(both, name, *expected[source])


@pytest.mark.older
@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize(
    ("flags", "package"),
    [
        pytest.param(SIMD.flags, "", id="O0"),
        pytest.param(("-march=westmere", "-O2"), "", id="sse4"),
        pytest.param(("-DHWY_COMPILE_ONLY_EMU128", "-DHWY_BROKEN_EMU128=0", "-lhwy"), "", id="emulated"),
        pytest.param(("-DHWY_COMPILE_ONLY_SCALAR", "-lhwy"), "", id="scalar"),
        pytest.param((*SIMD.flags, "-O2"), "xsimd=14.2.0 libhwy=1.4.0", id="newest", marks=pytest.mark.conda),
        pytest.param(
            ("-march=skylake-avx512",),
            "",
            id="avx512",
            marks=pytest.mark.skipif(
                " avx512vl" not in CPU, reason="wrappers of zmm need a CPU with AVX-512"
            ),
        ),
    ],
)
def test_other_targets_and_versions(compiler, flags, package):
    command, own = COMPILERS[compiler]
    with stopped(replace(SIMD, compiler=command, flags=(*flags, *own), conda_package=package)) as both:
        check_wrappers(both)


@pytest.mark.older
@pytest.mark.parametrize("kind", DEBUGGERS)
def test_neon(kind):
    kind = started_as(Gdb, "gdb-multiarch") if kind is Gdb else kind
    program = replace(SIMD, compiler=cross("aarch64-linux-gnu"), flags=("-O2",))
    with emulated(kind, program, "qemu-aarch64", QEMU_CPU="cortex-a57") as debugger:
        expected = check_wrappers(debugger)
        debugger.continue_to("registers")
        for name in ("passed_batch", "passed_vector"):  # clang gives the others no place.
            check_tensor(debugger, name, *expected[PASSED[name]])


def sums_after(rounds, oracle_path):
    """Of the kernel, by row, half and lane. Each product and sum is exact."""
    given = read_expectations(oracle_path)
    return (given["a"][0][:rounds].T @ given["b"][0][:rounds]).reshape(6, 2, 8)


def numbers_in(text):
    return [float(number) for number in text.strip("(){}").split(", ")]


def check_variables(debugger, program):
    debugger.start("zeros")
    if program.compiler == GCC:  # Its debug info has the constant.
        check_tensor(debugger, "c41", np.zeros(8, "float32"), "float32")
    debugger.continue_to("variables")
    debugger.continue_to("variables")
    sums = sums_after(2, debugger.oracle_path)
    rows = listed(debugger)
    for name, at in ACCUMULATORS.items():
        check_tensor(debugger, name, sums[at], "float32")
        assert rows[name]["max"] == sums[at].max()
    assert debugger.json("tensor-print c00[:] + c51[:]")["values"] == (sums[0, 0] + sums[5, 1]).tolist()
    assert float(debugger.show("c21[6]")) == sums[2, 1, 6]


def check_array(debugger, program):
    debugger.continue_to("array")
    sums = sums_after(1, debugger.oracle_path)
    assert numbers_in(debugger.show("acc[0][0]")) == sums[0, 0].tolist()
    if program.compiler == CLANG:
        check_tensor(debugger, "acc", sums, "float32")
        assert numbers_in(debugger.show("acc[4][1]")) == sums[4, 1].tolist()
        return
    # g++ tells where only the first 32 bytes of an array in registers are.
    check_tensor(debugger, "acc[0][0]", sums[0, 0], "float32")
    assert debugger.show("acc[4][1]") == "<optimized out>"
    assert "a part of the variable is optimized out" in debugger.error("tensor-print acc")
    registers = [debugger.json(f"tensor-print $ymm{number} --dtype f32")["values"] for number in range(16)]
    assert all(lanes in registers for lanes in sums.reshape(12, 8).tolist())


@each_of(KERNELS)
@pytest.mark.parametrize("kind", DEBUGGERS)
def test_the_accumulators_of_a_kernel(kind, program):
    with kind(program) as debugger:
        check_variables(debugger, program)
        check_array(debugger, program)


def test_a_new_lldb_shows_the_upper_lanes():
    with lldb_from_debian("22")(KERNELS[1]) as lldb:
        lldb.start("variables")
        assert numbers_in(lldb.show("c31")) == sums_after(1, lldb.oracle_path)[3, 1].tolist()


@each_of(KERNELS, ["clang"])
def test_a_vector_of_integers_does_not_tell_its_lanes(program):
    shorts = np.arange(1, 17, dtype="int16") * np.int16([1, -1] * 8)
    with stopped(program, "integers") as both:
        for operand, lanes in {
            "packed": shorts,
            "several": np.stack([shorts] * 2),
            "halves --shape 2,8": shorts.reshape(2, 8),
        }.items():
            both.refuses(f"tensor-stats {operand}", "does not tell its lanes; give --dtype i8, i16")
            check_tensor(both, f"{operand} --dtype i16", lanes, "int16")
        assert both.values("longs") == [5, -6, 7, -8]
        assert both.values("plain") == [1, 2, 3, 4]


def oracle_of(program, folder):
    subprocess.run([program.path], env=environment(ORACLE=folder / "oracle"), check=True)
    return folder / "oracle"


def lanes_of(ide, variable):
    texts = ide.texts(variable)
    return [float(text) for name, text in texts.items() if name.strip("[]").isdigit()]


def in_a_register(ide, name):
    """LLDB 19 lets no formatter near such a variable, which therefore gets a second row."""
    variables = ide.locals()
    return variables.get(f"{name} [lanes]", variables[name])


@each_of(OPTIMIZED, ["g++"])
@pytest.mark.parametrize("kind", [LldbDap, Mi])
def test_wrappers_in_a_pane(kind, program, tmp_path):
    expected = read_expectations(oracle_of(program, tmp_path))
    with kind(program, "main") as ide:
        variables = ide.locals()
        assert not any("[lanes]" in name for name in variables)
        for name, (lanes, dtype) in expected.items():
            assert ide.text(variables[name]).startswith(f"{dtype}{list(lanes.shape)} "), name
        ide.continue_to("registers")
        for name, source in PASSED.items():
            variable, (lanes, _) = in_a_register(ide, name), expected[source]
            np.testing.assert_array_equal(lanes_of(ide, variable), lanes)
            assert ("NaN=1" in ide.text(variable)) == np.isnan(lanes).any()


@each_of(KERNELS)
@pytest.mark.parametrize("kind", [LldbDap, Mi])
def test_accumulators_in_a_pane(kind, program, tmp_path):
    sums = [sums_after(rounds, oracle_of(program, tmp_path)) for rounds in (1, 2)]
    with kind(program, "zeros") as ide:
        if program.compiler == GCC:
            assert ide.text(in_a_register(ide, "c41")) == f"float32[8] {[0] * 8}"
        ide.continue_to("variables")
        for after, label in zip(sums, ("variables", "array"), strict=True):
            for name, at in ACCUMULATORS.items():
                assert lanes_of(ide, in_a_register(ide, name)) == after[at].tolist(), name
            assert ide.text(in_a_register(ide, "c31")).endswith(f"{after[3, 1, 7]:.4g}]")
            ide.continue_to(label)
        row, half = (4, 1) if program.compiler == CLANG else (0, 0)
        names = [f"[{at}]" if kind is LldbDap else str(at) for at in (row, half)]
        assert lanes_of(ide, ide.at(ide.locals()["acc"], *names)) == sums[0][row, half].tolist()
        ide.continue_to("integers")
        assert "does not tell its lanes" in ide.text(in_a_register(ide, "packed"))
