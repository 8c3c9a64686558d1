"""Everyday code on which a believable wrong number is easy to give."""

import re
import subprocess

import numpy as np
import oracle
import pytest
from both import stopped
from debuggers import DEBUGGERS, Gdb, Lldb, environment
from programs import CLANG, CLANG_LIBCXX, DEBIAN_EIGEN, GCC, Program

BUILDS = [Program("ordinary", compiler, DEBIAN_EIGEN) for compiler in (GCC, CLANG, CLANG_LIBCXX)]
each_build = pytest.mark.parametrize("program", BUILDS, ids=["g++", "clang", "libc++"])


@pytest.fixture(scope="module", params=BUILDS, ids=["g++", "clang", "libc++"])
def both(request):
    with stopped(request.param) as debuggers:
        yield debuggers


def check_new(both, checked):
    """What the program has described since the last call."""
    for expression, expected in oracle.read_expectations(both.oracle_path).items():
        if expression not in checked:
            checked.add(expression)
            oracle.check_tensor(both, expression, *expected)


@each_build
def test_values(program):
    with stopped(program) as both:
        checked = set()
        check_new(both, checked)
        for label in ("kernel", "views"):
            for debugger in both.each:
                debugger.continue_to(label)
            check_new(both, checked)
            if label == "kernel":
                both.refuses("tensor-print a", "pointer to rows has no shape")
                assert "not searched: a;" in both.run("tensor-list --bad")
        assert len(checked) == 27
        both.refuses("tensor-print uneven", "not evenly spaced")


def test_a_guess_does_not_ignore_a_member(both, tmp_path):
    both.refuses("tensor-print window", "whether first is a pitch, an offset or an order")
    assert "scale is not applied" in both.run("tensor-stats scaled")
    (tmp_path / "types.toml").write_text(both.each[0].error("tensor-print panel").partition("FILE: ")[2])
    both.run(f"tensor-config types {tmp_path}/types.toml")
    assert both.values("panel") == [[0, 1, 2], [6, 7, 8]]


def test_an_index_that_has_no_meaning_is_refused(both):
    both.refuses("tensor-print store[08]", "no octal number")
    both.refuses("tensor-print store[dims[0] / (dims[1] - 4)]", "divides by zero")
    both.refuses("tensor-print store[dims[3] / 2]", "out of")
    both.refuses("tensor-print store[(int)(picks[-1] * 1.0)]", "would not count picks")
    both.refuses("tensor-print holder.ordered[8]", "the map has no key 8")


def test_an_all_clear_says_what_was_not_searched(both):
    assert both.run("tensor-list weights --bad") == (
        "  not searched: weights.qkv, weights.out, weights.next; name one, or give a pointer its shape with"
        " tensor-view\n  0 of 0 tensors are bad; 3 more places were not searched\n"
    )
    listed = both.json("tensor-list holder --bad")
    assert [tensor["name"] for tensor in listed["tensors"]] == ["holder.ordered[9]"]
    assert "holder.queue" in listed["remarks"][0]
    assert "boxed.values" in both.run("tensor-list boxed")
    before = both.json("tensor-list")["not_searched"]
    for debugger in both.each:
        debugger.run("tensor-view elsewhere of_another_frame --shape 3")
    assert both.json("tensor-list")["not_searched"] == before + 1


def test_the_debuggers_own_names_stay_its_own(both):
    gdb, lldb = both.each
    assert lldb.python("import importlib.util; print(importlib.util.find_spec('gdb'))") == "None\n"
    assert gdb.show("large").startswith("float32[160, 160]")


@each_build
@pytest.mark.parametrize("kind", DEBUGGERS)
def test_a_watchpoint_shows_the_old_value(kind, program):
    watch = "watch -l fixed" if kind is Gdb else "watchpoint set variable fixed"
    commands = [kind.load_command, kind.break_command(program, "main"), "run", watch, "continue"]
    text = subprocess.check_output(kind.batch_command(program, commands), env=environment(), text=True)
    assert re.search(r"(?i)old value.* \[1, 2\]\s+new value.* \[5, 2\]", text), text


def test_gdbs_history_stays_as_it_was():
    with Gdb(BUILDS[0]) as debugger:
        assert debugger.start("main").run("print fixed").startswith("$1 = ")
        debugger.run("print dynamic")
        debugger.continue_to("kernel")
        debugger.run("up")
        assert debugger.show("$1").endswith("[1, 2]")
        assert not debugger.json("tensor-diff fixed --against $1")["close"]
        assert "recorded only the object" in debugger.run("tensor-print $2")


@each_build
@pytest.mark.parametrize("kind", DEBUGGERS)
def test_a_view_of_a_list_keeps_its_options_in_a_probe(kind, program):
    with kind(program) as debugger:
        debugger.start("main")
        debugger.run("tensor-view h halves --dtype f16")
        debugger.run("tensor-break step --tensor @h")
        assert "hit 2: @h[1] float16[3]: 1 of 3" in debugger.resume()


def test_a_command_in_a_users_own_breakpoint():
    with Gdb(BUILDS[0]) as debugger:
        debugger.python(
            "class Own(gdb.Breakpoint):\n def stop(self):\n"
            "  gdb.seen = gdb.execute('tensor-print a[1]', to_string=True); return True\nOwn('kernel')"
        )
        debugger.run("run")
        assert "[5., 6., 7., 8.]" in debugger.python("print(gdb.seen)")


@pytest.mark.parametrize("kind", DEBUGGERS)
def test_missing_bytes_are_no_zeros(kind):
    with kind(Program("unusual", ("clang-19",), ("-O1",), suffix=".c")) as debugger:
        debugger.start("main")
        assert "optimized out" in debugger.error("tensor-stats table")


@pytest.mark.parametrize("kind", DEBUGGERS)
def test_a_struct_of_the_other_byte_order_and_the_sign_of_char(kind):
    with kind(Program("unusual", ("gcc",), ("-funsigned-char",), suffix=".c")) as debugger:
        debugger.start("main")
        oracle.check_tensor(debugger, "wire.values", np.float32([[1.5, 2.5], [3, 4]]), "float32")
        assert debugger.json("tensor-print wire.codes[wire.count]")["values"] == -2
        assert debugger.json("tensor-print unnamed.codes")["values"] == [258, -3]
        assert debugger.json("tensor-print pixels")["values"] == [200, 1]


def test_arguments_before_the_prologue_are_refused():
    with Lldb(Program("replaced", GCC)) as debugger:
        debugger.run("breakpoint set --name one_line --skip-prologue false")
        debugger.run("run lines")
        assert "has not stored its arguments" in debugger.error("tensor-print p --shape 2")
