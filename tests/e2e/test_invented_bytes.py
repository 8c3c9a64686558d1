"""Every value comes from bytes that exist and belong to that tensor, whatever the debugger offers."""

import struct
from pathlib import Path

import pytest
from both import stopped
from debuggers import Gdb, Lldb
from programs import Program
from stubs import emulated

pytestmark = pytest.mark.skipif(
    " avx2" not in Path("/proc/cpuinfo").read_text(), reason="test_invented_bytes.py needs a CPU with AVX2"
)


class Invented(Program):
    def line_of(self, label):
        lines = self.source.read_text().splitlines()
        return next(number for number, line in enumerate(lines, 1) if f'stop_here("{label}"' in line)


GCC, CLANG = (Invented("invented", (name,), ("-O2", "-mavx2"), suffix=".c") for name in ("gcc", "clang-19"))
each_program = pytest.mark.parametrize("program", [GCC, CLANG], ids=["gcc", "clang"])
LOW = [1, 2, 3, 4, 0, 6, 7, 8]
HIGH = [9, 10, 11, 12, 13, 14, 15, 16]


def values(debugger, operand):
    return debugger.json(f"tensor-print {operand}")["values"]


@each_program
def test_vectors_of_bfloat16(program):
    with stopped(program) as both:
        for name, shape in (("brain", [16]), ("renamed", [16]), ("brains", [2, 8])):
            found = both.json(f"tensor-print {name}")
            assert (found["dtype"], found["shape"]) == ("bfloat16", shape)
            assert both.show(name).startswith(f"bfloat16{shape}")
        assert both.values("brain[:4]") == both.values("brains[0, :4]") == [1, 2, 3, "nan"]


def test_the_padding_of_a_vector_of_three_is_not_shown():
    with stopped(CLANG) as both:
        rows = [[1, 2, 3], [9, 10, 11]]
        assert both.values("triple") == [5, 6, 7]
        for operand in ("triples", "to_triples[:2]", "to_triples --shape 2,3", "&triples[0] --shape 2,3"):
            assert both.values(operand) == rows
        assert both.values("triples[1]") == both.values("to_triples[1]") == rows[1]
        both.refuses("tensor-print to_triples --shape 6", "have padding after them")


def test_one_known_element_is_not_taken_for_the_array():
    with stopped(CLANG, "constant") as both:
        for operand in (
            "taps",
            "taps[0]",
            "taps[2:]",
            "(taps)",
            "(float*)taps --shape 1",
            "numbers[(int)taps[0]]",
        ):
            both.refuses(f"tensor-stats {operand}", "optimized out")


@each_program
def test_a_pointer_to_rows_of_a_variable_length(program):
    with stopped(program, "rows") as both:
        assert both.values("rows --shape 2,length") == [[1, 2, 3], [4, 0, 6]]
        for debugger in both.each:
            for operand in ("rows[1]", "(rows[1])", "rows[:2][1]", "(float*)rows[1] --shape 3"):
                if debugger.attempt(f"tensor-print {operand}")["ok"]:
                    assert values(debugger, operand) == [4, 0, 6], operand


@each_program
def test_variables_in_registers(program):
    with stopped(program, "registers") as both:
        assert both.values("lanes") == both.values("$ymm0 --dtype f32") == LOW
        assert both.values("next") == HIGH
        assert both.values("sparse[:2]") == [1, 0]
        both.refuses("tensor-stats sparse", "optimized out")


@each_program
def test_a_caller_has_lost_the_registers_that_its_callee_uses(program):
    with stopped(program, "callee") as both:
        for debugger in both.each:
            debugger.run("up")
            assert "optimized out" in debugger.error("tensor-stats lanes")
            for operand in ("data[:2]", "data + 0 --shape 2"):
                reply = debugger.attempt(f"tensor-print {operand}")
                assert "[1., 2.]" in reply["text"] if reply["ok"] else "optimized out" in reply["text"]
            assert "min -4" not in debugger.run("tensor-list")


def test_a_stub_that_gives_half_a_register():
    with emulated(Gdb, GCC, "qemu-x86_64") as gdb:
        gdb.continue_to("registers")
        if gdb.attempt("info registers ymm0")["ok"]:
            assert values(gdb, "lanes") == LOW
        else:
            assert "$ymm0, which this target does not give" in gdb.error("tensor-print lanes")


def with_avx512(core, upper_halves):
    """The core as an Intel CPU with AVX-512 would have left it. Its notes move to the end of the file."""
    data = bytearray(core)
    (table,), (count,) = struct.unpack_from("<Q", data, 32), struct.unpack_from("<H", data, 56)
    header = next(at for at in range(table, table + 56 * count, 56) if data[at] == 4)
    at, size = struct.unpack_from("<Q16xQ", data, header + 8)
    end, notes = at + size, b""
    while at < end:
        name_size, size, kind = struct.unpack_from("<3I", data, at)
        start = at + 12 + (name_size + 3) // 4 * 4
        name, body, at = data[at + 12 : start], data[start : start + size], start + (size + 3) // 4 * 4
        if kind == 0xFF000000:  # GDB's own list of the registers.
            continue
        if kind == 0x202:  # The XSAVE area, with the components that it has and those in use.
            body = body[:832].ljust(2688, b"\0")
            body[464:472] = body[512:520] = struct.pack("<Q", 0xE7)
            body[1152 : 1152 + len(upper_halves)] = upper_halves
        notes += struct.pack("<3I", name_size, len(body), kind) + name + body + bytes(-len(body) % 4)
    data += bytes(-len(data) % 8)
    struct.pack_into("<Q", data, header + 8, len(data))
    struct.pack_into("<Q", data, header + 32, len(notes))
    return data + notes


@each_program
def test_a_variable_in_a_zmm_register(program, tmp_path):
    upper = [float(i) for i in range(20, 36)]
    with Gdb(program) as gdb:
        gdb.start("wide")
        if " avx512f" not in Path("/proc/cpuinfo").read_text():
            assert "$zmm0, which this target does not give" in gdb.error("tensor-print wide")
        gdb.save_core(tmp_path / "core")
        (tmp_path / "wide").write_bytes(
            with_avx512((tmp_path / "core").read_bytes(), struct.pack("16f", *upper))
        )
        gdb.load_core(tmp_path / "wide")
        assert values(gdb, "wide") == values(gdb, "$zmm0 --dtype f32") == LOW + upper[:8]
        assert values(gdb, "next") == HIGH + upper[8:]
        assert gdb.show("$tensor_max(wide)") == "27"
        assert "GDB misreads wide" in gdb.error("tensor-print (float*)wide --shape 16")
    with Lldb(program) as lldb:
        reply = lldb.start("wide").attempt("tensor-print wide[:8] --json")
        assert (
            str(LOW)[1:3] in reply["text"]
            if reply["ok"]
            else "$zmm0, which LLDB cannot read" in reply["text"]
        )


def test_gdb_13_is_not_believed_about_avx512_on_amd():
    with Gdb(GCC) as gdb:
        gdb.start("wide")
        gdb.python("from tensorloupe_gdb import locations; locations._is_old_gdb_on_amd = lambda: True")
        for operand in ("wide", "$zmm0 --dtype f32", "$ymm17 --dtype f32"):
            assert "GDB before 14 misreads $" in gdb.error(f"tensor-print {operand}")
        assert values(gdb, "$ymm0 --dtype f32") == LOW
