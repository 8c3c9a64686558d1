"""LLDB gives _Float16 and __bf16 one type, and GDB knows only their names."""

import pytest
from both import stopped
from oracle import check_program, check_tensor, read_expectations
from programs import CLANG, Program


@pytest.mark.parametrize(
    ("macro", "name", "dtype"), [("FLOAT16", "ieee", "float16"), ("BFLOAT16", "brain", "bfloat16")]
)
def test_one_kind_is_recognised_by_itself(macro, name, dtype):
    with stopped(Program("halves", CLANG, (f"-D{macro}",))) as both:
        check_program(both)
        assert both.show(name) == f"{dtype}[3] [1.5, -0.25, 300]"


def test_a_module_with_both_kinds_is_never_guessed_at():
    with stopped(Program("halves", CLANG, ("-DFLOAT16", "-DBFLOAT16"))) as both:
        gdb, lldb = both.each
        check_program(gdb)
        for name, (stored, dtype) in read_expectations(both.oracle_path).items():
            assert "give --dtype float16 or --dtype bfloat16" in lldb.error(f"tensor-print {name}")
            assert lldb.show(name).startswith("?[3] <this debugger cannot tell")
            check_tensor(lldb, f"{name} --dtype {dtype}", stored, dtype)
