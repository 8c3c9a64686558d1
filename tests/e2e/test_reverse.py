"""GDB's `record`, with the program running backwards."""

import pytest
from debuggers import Gdb
from programs import Program


@pytest.fixture
def gdb():
    with Gdb(Program("reversed", ("gcc",), suffix=".c")) as debugger:
        debugger.start("start").run("set can-use-hw-watchpoints 0")
        debugger.run("record")
        debugger.continue_to("end")
        yield debugger


def test_a_software_watchpoint_finds_the_write(gdb):
    gdb.run("tensor-watch values[1]")
    assert "values[1] float64: new value 1, old value nan" in gdb.resume("reverse-continue")
    assert "lower" in gdb.run("bt 1")


def test_a_return_that_has_gone_by_is_not_passed_in_silence(gdb):
    gdb.run("tensor-break lower --on-return --tensor values --shape count")
    assert "cannot check values: the program runs in reverse" in gdb.resume("reverse-continue")
