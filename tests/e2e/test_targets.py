"""How memory is reached: directly, through the debugger, from a core file, or through a stub."""

import re
from pathlib import Path

import pytest
from debuggers import DEBUGGERS, Gdb, Lldb
from oracle import check_tensor, read_expectations
from programs import DEBIAN_EIGEN, DEBIAN_TORCH, GCC, Program
from stubs import remote

CONTAINERS = Program("containers")
TORCH = Program("torch", GCC, DEBIAN_TORCH)
WIDE_BYTES = 300 * 100 * 4


def bytes_through_debugger(debugger, command):
    """The kernel counts what a debugger reads from /proc or from its stub, but not process_vm_readv."""

    def so_far():
        return int(Path(f"/proc/{debugger.process.pid}/io").read_text().split()[1])

    debugger.run("tensor-stats cube")
    before = so_far()
    debugger.run(command)
    return so_far() - before


@pytest.mark.parametrize("kind", DEBUGGERS)
def test_a_local_process_is_read_directly_unless_that_is_turned_off(kind):
    with kind(CONTAINERS) as debugger:
        debugger.start("main")
        assert bytes_through_debugger(debugger, "tensor-stats wide") < WIDE_BYTES / 2
        debugger.run("tensor-config direct-read off")
        assert bytes_through_debugger(debugger, "tensor-stats wide") >= WIDE_BYTES


@pytest.mark.parametrize("kind", DEBUGGERS)
def test_code_is_read_without_its_breakpoints(kind):
    with kind(CONTAINERS) as debugger:
        debugger.start("main")
        command = "tensor-print (void*)&take_rows --shape 64 --dtype u8"
        before = debugger.run(command)
        debugger.run("b take_rows")
        if kind is Gdb:
            debugger.run("set breakpoint always-inserted on")
        assert debugger.run(command) == before


@pytest.mark.parametrize("kind", DEBUGGERS)
def test_a_core_file_of_a_process_that_lives_on(kind, tmp_path):
    with Gdb(CONTAINERS) as live, kind(CONTAINERS) as debugger:
        live.start("main").save_core(tmp_path / "core")
        live.run("print p[0] = 12345")
        debugger.load_core(tmp_path / "core")
        expected = read_expectations(live.oracle_path)
        for name in ("vector", "wide", "layers[one].weights", "mask"):
            check_tensor(debugger, name, *expected[name])


def test_libtorch_in_a_core_file(tmp_path):
    """The class names that vouch for a tensor are in the library's file, and not in the core."""
    with Gdb(TORCH) as live:
        live.start("main").save_core(tmp_path / "core")
        expected = read_expectations(live.oracle_path)
    for kind in DEBUGGERS:
        with kind(TORCH) as debugger:
            debugger.load_core(tmp_path / "core")
            check_tensor(debugger, "v[i][0, :]", *expected["v[i][0, :]"])


@pytest.mark.parametrize("kind", DEBUGGERS)
def test_a_remote_target(kind):
    with remote(kind, CONTAINERS) as debugger:
        check_tensor(debugger, "wide", *read_expectations(debugger.oracle_path)["wide"])
        assert "cannot read memory at" in debugger.error("tensor-stats wild[:4]")


@pytest.mark.parametrize("kind", DEBUGGERS)
def test_a_remote_summary_takes_few_round_trips(kind, tmp_path):
    with remote(kind, Program("pane", GCC, DEBIAN_EIGEN)) as debugger:
        debugger.show("mine")
        for name, summary in [
            ("halves", "float16[2, 3] NaN=1 [[0.2798, 1, nan], [-4, 0, 8]]"),
            ("wide", "float32[300, 300] [1, 1, 1, ..., 1, 1, 1] (not scanned)"),
        ]:
            log = tmp_path / name
            if kind is Gdb:
                commands = (
                    f"set logging file {log}",
                    "set logging debugredirect on",
                    "set logging enabled on",
                    "set debug remote on",
                )
                ending = ("set debug remote off", "set logging enabled off")
            else:
                commands, ending = (
                    (f"log enable gdb-remote packets -f {log}",),
                    ("log disable gdb-remote packets",),
                )
            for command in commands:
                debugger.run(command)
            shown = debugger.run(f"{debugger.show_command} {name}")
            for command in ending:
                debugger.run(command)
            assert f"{summary}\n" in shown
            assert (
                1
                <= len(
                    re.findall(
                        r"(?m)^(?!.*history).*packet: \$[mx][0-9a-f]+,",
                        shown + log.read_text(errors="replace"),
                    )
                )
                <= 12
            )


@pytest.mark.parametrize(
    ("program", "name"), [(TORCH, "t"), (Program("marian"), "node")], ids=["torch", "marian"]
)
def test_real_headers_fit_in_the_remote_budget(program, name):
    with remote(Gdb, program) as gdb:
        assert " min=-9 max=15.25 " in gdb.show(name)


def test_naming_a_tensor_runs_nothing_in_the_program(tmp_path):
    commands = ("tensor-print v[i][0, :]", "tensor-stats v[i - 1][..., i*2]", "tensor-print maybe")
    with Gdb(TORCH) as gdb:
        gdb.start("main").run("set may-call-functions off")
        for command in commands:
            gdb.run(command)
    with Lldb(TORCH) as lldb:
        log = tmp_path / "expressions"
        lldb.start("main").run(f"log enable lldb expr --file {log}")
        for command in commands:
            lldb.run(command)
        assert not re.search("UserExpression", log.read_text())
        lldb.run("tensor-print t[(long)(i * 1.0)]")
        assert re.search("UserExpression", log.read_text())
