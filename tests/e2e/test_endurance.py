"""The debugger stays usable: beside other code, after many commands, and when the program dies."""

import os
import re
import shutil
import signal
import threading
from pathlib import Path

import pytest
from both import stopped
from debuggers import DEBUGGERS, TIMEOUT, Gdb, Lldb, polled
from programs import BUILD, DEBIAN_EIGEN, GCC, Program, conda_prefix

PROGRAM = Program("portable", GCC, DEBIAN_EIGEN)
ENDLESS = "tensor-stats values --shape 999,999,999,999 --strides 1,1,1,0 --hash"
each_debugger = pytest.mark.parametrize("kind", DEBUGGERS)


def threads_of(debugger):
    return set(Path(f"/proc/{debugger.process.pid}/task").iterdir())


@each_debugger
def test_workers_take_no_signals_and_survive_the_death_of_the_program(kind):
    with kind(PROGRAM) as debugger:
        debugger.start("main").run("tensor-config threads 3")
        debugger.run("tensor-stats values")
        pid, before, masks = debugger.pid(), threads_of(debugger), []

        def kill_in_mid_scan():
            workers = polled(lambda: len(new := threads_of(debugger) - before) >= 2 and new)
            masks.extend(
                int(re.search(r"SigBlk:\s+(\w+)", (worker / "status").read_text()).group(1), 16)
                for worker in workers
            )
            os.kill(pid, signal.SIGKILL)

        killer = threading.Thread(target=kill_in_mid_scan)
        killer.start()
        message = debugger.error(ENDLESS)
        killer.join(TIMEOUT)
        assert "the program ended while it was read" in message
        wanted = sum(
            1 << number - 1 for number in (signal.SIGINT, signal.SIGCHLD, signal.SIGWINCH, signal.SIGTSTP)
        )
        assert [mask & wanted for mask in masks] == [wanted] * 2
        assert debugger.run("tensor-config threads") == "threads 3\n"


def test_no_command_hangs_on_a_vast_broadcast(tmp_path):
    vast = "values --shape 1000000,1000000,1000 --strides 0,0,1"
    with stopped(PROGRAM) as both:
        both.run(f"tensor-view vast {vast}")
        assert both.json("tensor-stats @vast --mode --bins 4 --axis 2")["count"] == 10**15
        found = both.json("tensor-print @vast --where x>15.9")
        assert (found["matches"], found["indices"][10]) == (10 * 10**12, [0, 1, 30])
        assert both.json("tensor-print @vast")["shape"] == [10**6, 10**6, 1000]
        for command in (
            "tensor-print @vast --full",
            "tensor-print @vast --style marian",
            "tensor-print @vast --style runs",
            "tensor-stats @vast --hash",
            "tensor-diff @vast --against @vast",
            "tensor-show @vast",
            f"tensor-save @vast --to {tmp_path}/a.npy",
            f"tensor-save @vast --to {tmp_path}/a.csv",
        ):
            both.refuses(command, "limit")
    assert not list(tmp_path.iterdir())


@each_debugger
def test_ten_thousand_commands_leak_nothing(kind):
    def allocated():
        return int(debugger.python(MALLOC_IN_USE))

    def run(rounds):
        for _ in range(rounds):
            for command in (
                "tensor-print halves",
                "tensor-stats window --json",
                "tensor-print pointer[rows:9]",
            ):
                debugger.run(command)
            debugger.error("tensor-print shorts[9]")

    with kind(PROGRAM) as debugger:
        debugger.start("main")
        run(100)
        allocated()
        before = allocated()
        run(2500)
        assert allocated() - before < 10000 * 16  # The smallest block takes 32 bytes.


MALLOC_IN_USE = """
import ctypes, gc
gc.collect()
class Figures(ctypes.Structure):
    _fields_ = [("all", ctypes.c_size_t * 10)]
ask = ctypes.CDLL(None).mallinfo2
ask.restype = Figures
print(ask().all[4] + ask().all[7])
"""


@pytest.mark.conda
@each_debugger
def test_beside_another_fmt_and_protobuf(kind):
    fmt = conda_prefix("fmt=11") / "lib" / "libfmt.so.11"
    with kind(PROGRAM, LD_PRELOAD=f"libstdc++.so.6 {fmt} libprotobuf.so") as debugger:
        assert debugger.start("main").json("tensor-stats shorts")["sum"] == -1
        assert "libfmt.so.11" in Path(f"/proc/{debugger.process.pid}/maps").read_text()


def test_a_second_copy_in_gdb(tmp_path):
    for name in ("tensorloupe-gdb.py", "libtensorloupe-gdb.so"):
        shutil.copy(BUILD / name, tmp_path)
    with Gdb(PROGRAM) as debugger:
        debugger.run("tensor-config edge 1")
        debugger.run(f"source {tmp_path}/tensorloupe-gdb.py")
        assert debugger.run("tensor-config edge") == "edge 1\n"


def test_a_second_copy_in_lldb(tmp_path):
    shutil.copy(BUILD / "libtensorloupe-lldb.so", tmp_path)
    with Lldb(PROGRAM) as debugger:
        debugger.run("tensor-config edge 1")
        debugger.run(f"plugin load {tmp_path}/libtensorloupe-lldb.so")
        assert debugger.run("tensor-config edge") == "edge 1\n"


def test_two_debuggers_in_one_process():
    second = f"""
other = lldb.SBDebugger.Create()
def ask(command):
    result = lldb.SBCommandReturnObject()
    other.GetCommandInterpreter().HandleCommand(command, result)
    return result.GetOutput() + result.GetError()
ask({Lldb.load_command!r})
answers = ask("tensor-config edge"), ask("tensor-print values")
lldb.SBDebugger.Destroy(other)
print(*answers)
"""
    with Lldb(PROGRAM) as debugger:
        debugger.start("main").run("tensor-config edge 1")
        assert re.search("edge 3\n.*there is no process", debugger.python(second))
        assert debugger.run("tensor-print values") == "float32[3000] cpu\n[-9.  , ...,  7.25]\n"
        assert debugger.show("halves").startswith("float16[2, 3] [")
