"""Every value comes from bytes that exist and belong to that tensor, whatever the debugger offers."""

import re
from pathlib import Path

import pytest
from both import stopped
from debuggers import Gdb, gdb_from_conda
from ides import NEW_GDB
from programs import Program
from stubs import emulated

CPU = Path("/proc/cpuinfo").read_text()
pytestmark = pytest.mark.skipif(" avx2" not in CPU, reason="test_invented_bytes.py needs a CPU with AVX2")


class Invented(Program):
    def line_of(self, label):
        lines = self.source.read_text().splitlines()
        return next(number for number, line in enumerate(lines, 1) if f'stop_here("{label}"' in line)


GCC, CLANG = (Invented("invented", (name,), ("-O2", "-mavx2"), suffix=".c") for name in ("gcc", "clang-19"))
each_program = pytest.mark.parametrize("program", [GCC, CLANG], ids=["gcc", "clang"])
needs_avx512 = pytest.mark.skipif(
    " avx512f" not in CPU, reason="the tests of zmm registers need a CPU with AVX-512"
)
LOW = [1, 2, 3, 4, 0, 6, 7, 8]
HIGH = [9, 10, 11, 12, 13, 14, 15, 16]
OTHERS = [-1, -2, -3, -4] + [0] * 12


def values(debugger, operand):
    return debugger.json(f"tensor-print {operand}")["values"]


def right_or_refused(debugger, operand, expected, cause):
    reply = debugger.attempt(f"tensor-print {operand}")
    assert values(debugger, operand) == expected if reply["ok"] else re.search(cause, reply["text"]), (
        operand,
        reply,
    )


def check_vectors_of_bfloat16(both):
    for name, shape in (("brain", [16]), ("renamed", [16]), ("brains", [2, 8])):
        found = both.json(f"tensor-print {name}")
        assert (found["dtype"], found["shape"]) == ("bfloat16", shape)
        assert both.show(name).startswith(f"bfloat16{shape}")
    assert both.values("brain[:4]") == both.values("brains[0, :4]") == [1, 2, 3, "nan"]


def check_vectors_of_three(both):
    rows = [[1, 2, 3], [9, 10, 11]]
    assert both.values("triple") == [5, 6, 7]
    for operand in ("triples", "to_triples[:2]", "to_triples --shape 2,3", "&triples[0] --shape 2,3"):
        assert both.values(operand) == rows
    assert both.values("triples[1]") == both.values("to_triples[1]") == rows[1]
    both.refuses("tensor-print to_triples --shape 6", r"has the shape \[3\]")


def check_one_known_element(both):
    for operand in ("taps", "taps[0]", "(taps)", "(float*)taps --shape 1", "numbers[(int)taps[0]]"):
        both.refuses(f"tensor-stats {operand}", "optimized out")


def check_rows_of_a_variable_length(both):
    for operand in ("rows", "&rows[0][0]"):
        assert both.values(f"{operand} --shape 2,length") == [[1, 2, 3], [4, 0, 6]]
    for debugger in both.each:
        for operand in ("rows[1]", "(rows[1])", "rows[:2][1]", "(float*)rows[1] --shape 3"):
            right_or_refused(debugger, operand, [4, 0, 6], "--shape|incomplete type")


def check_registers_that_a_callee_uses(both):
    for debugger in both.each:
        debugger.run("up")
        assert "optimized out" in debugger.error("tensor-stats lanes")
        for operand in ("data[:2]", "data + 0 --shape 2"):
            right_or_refused(debugger, operand, [1, 2], "optimized out")
        assert "-4" not in debugger.attempt("tensor-list")["text"]


@each_program
def test_what_a_debugger_invents_is_not_shown(program):
    def go_to(label):
        for debugger in both.each:
            debugger.continue_to(label)
        return both

    with stopped(program) as both:
        check_vectors_of_bfloat16(both)
        if program is CLANG:
            check_vectors_of_three(both)
            check_one_known_element(go_to("constant"))
        check_rows_of_a_variable_length(go_to("rows"))

        assert go_to("registers").values("lanes") == both.values("$ymm0 --dtype f32") == LOW
        assert both.values("next") == HIGH
        if program is CLANG:
            assert both.values("sparse[:2]") == [1, 0]
            both.refuses("tensor-stats sparse", "optimized out")
        check_registers_that_a_callee_uses(go_to("callee"))

        assert go_to("narrow").values("quad[:] * scale") == [2, 4, 6, 8]
        for debugger in both.each:
            right_or_refused(debugger, "pair.both", [3, 4], "optimized out")
            right_or_refused(debugger, "(float*)&quad --shape 4", LOW[:4], "register")
        go_to("cleared").refuses("tensor-print lanes", "optimized out")


def test_a_stub_that_gives_half_a_register():
    with emulated(Gdb, GCC, "qemu-x86_64") as gdb:
        gdb.continue_to("registers")
        if gdb.attempt("info registers ymm0")["ok"]:
            assert values(gdb, "lanes") == LOW
        else:
            assert "$ymm0, which this target does not give" in gdb.error("tensor-print lanes")


@needs_avx512
@each_program
def test_a_variable_in_a_zmm_register(program, tmp_path):
    with stopped(program, "wide") as both:
        gdb, lldb = both.each
        assert values(gdb, "wide") == values(gdb, "$zmm0 --dtype f32") == LOW + HIGH
        assert values(gdb, "next") == OTHERS
        for debugger in both.each:
            right_or_refused(debugger, "high", LOW + HIGH, "register")
        assert gdb.show("$tensor_max(wide)") == "16"
        assert "GDB misreads wide" in gdb.error("tensor-print (float*)wide --shape 16")
        gdb.save_core(tmp_path / "core")
        gdb.load_core(tmp_path / "core")
        for operand in ("wide", "$zmm0 --dtype f32"):
            right_or_refused(gdb, operand, LOW + HIGH, r"misreads \$zmm0")
            right_or_refused(lldb, operand, LOW + HIGH, r"cannot read the register \$zmm0")


@pytest.mark.conda
@needs_avx512
def test_a_new_gdb_with_zmm_registers():
    with gdb_from_conda(NEW_GDB)(GCC) as gdb:
        assert values(gdb.start("wide"), "wide") == values(gdb, "$zmm20 --dtype f32") == LOW + HIGH
        right_or_refused(gdb, "high", LOW + HIGH, "GDB does not say which")
