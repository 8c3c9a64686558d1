"""One program gives the same values wherever and however it is debugged."""

import os
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from both import stopped
from debuggers import DEBUGGERS, Gdb, Lldb, environment, started_as
from oracle import check_program, read_expectations
from programs import CLANG, CLANG_LIBCXX, DEBIAN_EIGEN, GCC, UNSPLIT, Program, cross
from stubs import emulated, remote

PORTABLE = Program("portable", GCC, DEBIAN_EIGEN)
NEW_PIDS = (
    "unshare",
    *(() if os.geteuid() == 0 else ("--map-root-user",)),
    "--pid",
    "--kill-child",
    "--mount-proc",
)


def check(debugger, **options):
    check_program(debugger, **options)
    for command in ("tensor-print", "tensor-stats"):
        assert "cannot read memory at" in debugger.error(f"{command} guarded[:4]")


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        (GCC, ("-O2", UNSPLIT)),
        (GCC, ("-gsplit-dwarf",)),
        (CLANG, ("-gsplit-dwarf",)),
        (CLANG_LIBCXX, ()),
        (GCC, ("-fsanitize=address",)),
    ],
    ids=["O2", "split-g++", "split-clang", "libc++", "asan"],
)
def test_builds(compiler, flags):
    with stopped(Program("portable", compiler, (*flags, *DEBIAN_EIGEN))) as both:
        for debugger in both.each:
            check(debugger)


@pytest.mark.parametrize("wrapper", [(), NEW_PIDS], ids=["plain", "pid-namespace"])
@pytest.mark.parametrize("kind", DEBUGGERS)
def test_a_stub(kind, wrapper):
    """In a namespace of its own, the program has the number of some other process of ours."""
    with remote(kind, PORTABLE, wrapper) as debugger:
        check(debugger)
        assert debugger.show("halves").startswith("float16[2, 3] [")


@pytest.mark.parametrize("kind", DEBUGGERS)
def test_a_stub_is_read_afresh_after_a_write_and_at_each_hit(kind):
    with remote(kind, PORTABLE, MODE="steps") as debugger:
        debugger.run("tensor-load values[:2] --from zeros[:2]")
        debugger.run("tensor-watch values[0]")
        assert "new value 1, old value 0" in debugger.resume() + debugger.run("tensor-watch")
        assert "new value 2, old value 1" in debugger.resume() + debugger.run("tensor-watch")


@pytest.mark.parametrize("kind", DEBUGGERS)
@pytest.mark.parametrize(
    ("qemu", "triple"),
    [("aarch64", "aarch64-linux-gnu"), ("arm", "arm-linux-gnueabihf"), ("s390x", "s390x-linux-gnu")],
)
def test_other_architectures(qemu, triple, kind):
    kind = started_as(Gdb, "gdb-multiarch") if kind is Gdb else kind
    with emulated(kind, replace(PORTABLE, compiler=cross(triple)), f"qemu-{qemu}") as debugger:
        check(debugger, is_big_endian=qemu == "s390x")


@pytest.mark.parametrize("kind", DEBUGGERS)
def test_results_and_registers_on_aarch64(kind, tmp_path):
    cpu = "max" if kind is Gdb else "cortex-a57"  # LLDB cannot read qemu's SVE registers.
    kind = started_as(Gdb, "gdb-multiarch") if kind is Gdb else kind
    program = replace(PORTABLE, compiler=cross("aarch64-linux-gnu"))
    variables = {"MODE": "results", "ORACLE": tmp_path / "plain"}
    subprocess.run(["qemu-aarch64", program.path], env=environment(**variables), check=True)
    expected = {
        key: found for key, found in read_expectations(tmp_path / "plain").items() if "--tensor" in key
    }
    assert len(expected) == 11
    with emulated(kind, program, "qemu-aarch64", MODE="results", QEMU_CPU=cpu) as debugger:
        for number, probe in enumerate(expected):
            debugger.run(f"tensor-trace {probe} --on-return --values --to {tmp_path}/{number}")
        debugger.run("tensor-break defaulted --on-return --tensor $return.values")
        assert "Defaulted may be returned in registers" in debugger.resume() + debugger.run("tensor-break")
    for number, (probe, (values, _)) in enumerate(expected.items()):
        assert np.load(tmp_path / f"{number}/000001.npy").tolist() == values.tolist(), probe


@pytest.mark.parametrize("wrapper", [(), NEW_PIDS], ids=["plain", "pid-namespace"])
@pytest.mark.parametrize("kind", DEBUGGERS)
def test_an_attached_process(kind, wrapper):
    with kind(PORTABLE) as debugger:
        variables = environment(ORACLE=str(debugger.oracle_path), MODE="attach")
        with subprocess.Popen(
            [*wrapper, PORTABLE.path], env=variables, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        ) as program:
            try:
                assert program.stdout.readline() == b"ready\n"
                children = f"/proc/{program.pid}/task/{program.pid}/children"
                pid = int(subprocess.check_output(["cat", children])) if wrapper else program.pid
                if kind is Gdb:
                    debugger.run("set sysroot /")
                debugger.run(f"attach {pid}" if kind is Gdb else f"process attach --pid {pid}")
                program.stdin.close()
                debugger.continue_to("main")
                check(debugger)
                debugger.run("kill")
            finally:
                program.kill()


@pytest.mark.parametrize("kind", DEBUGGERS)
def test_several_programs_at_the_same_addresses(kind):
    with kind(PORTABLE) as debugger:
        debugger.start("main").run("tensor-load values[:1] --from zeros[:1]")
        if kind is Gdb:
            debugger.run(f"add-inferior -exec {PORTABLE.path}")
            debugger.run("inferior 2")
        else:
            debugger.run(f"target create {PORTABLE.path}")
        debugger.start("main")
        for number, first in [(2, -9), (1, 0), (2, -9)]:
            debugger.run(f"inferior {number}" if kind is Gdb else f"target select {number - 1}")
            assert debugger.json("tensor-stats values")["first"][0] == first
            assert debugger.show("matrix").startswith("float64[30, 100] min=-9 ")


@pytest.mark.parametrize("kind", DEBUGGERS)
def test_a_breakpoint_follows_a_fork(kind):
    with kind(PORTABLE, MODE="fork") as debugger:
        debugger.run(
            "settings set target.process.follow-fork-mode child"
            if kind is Lldb
            else "set follow-fork-mode child"
        )
        debugger.start("main").run(f"tensor-break portable.cpp:{PORTABLE.line_of('step')} --tensor values")
        assert "! values" in debugger.resume()
        assert debugger.json("tensor-stats values")["first_nan"] == [1]
