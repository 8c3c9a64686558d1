"""tensor-stats on 1 GiB, beside the bare copy of those bytes and what a user would do without us."""

import contextlib
import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from debuggers import DEBUGGERS
from programs import DEBIAN_EIGEN, GCC, Program, debian_tree
from report import extra_memory_mib, heading, in_turn, load_baseline, row, seconds, verdict

PROGRAM = Program("scanned", GCC, ("-O2", "-fno-inline-functions-called-once", *DEBIAN_EIGEN))
SIZE = 1 << 30
SIDE = 1 << 14
THREADS = min(len(os.sched_getaffinity(0)), 16)
ROUNDS = 9
FLOATS = f"data --dtype float32 --shape {SIDE},{SIDE}"


class Table:
    """Each case is timed in each debugger, in turn with its yardstick."""

    def __init__(self, debuggers):
        self.debuggers = debuggers

    def next_stop(self):
        for debugger in self.debuggers:
            debugger.run("continue")

    def add(self, case, operand, yardstick, timer, most=None, least=None, rounds=ROUNDS):
        cells, is_met = [], True
        for debugger in self.debuggers:
            ours, theirs = in_turn(
                lambda d=debugger: stats(d, operand), lambda d=debugger: timer(d), rounds=rounds
            )
            ratio = theirs / ours if least else ours / theirs
            cells.append(
                f"{milliseconds(ours)} / {milliseconds(theirs)} ms, {ratio:.2f}x{' faster' if least else ''}"
            )
            is_met &= ratio >= least if least else ratio <= (most or math.inf)
        row(case, yardstick, *cells, verdict(f"{most or least}x", is_met) if most or least else "")


def milliseconds(time):
    return f"{time * 1e3:.{1 if time < 0.02 else 0}f}"


def stats(debugger, operand):
    return seconds(debugger, f"tensor-stats {operand}")


def address(debugger):
    return debugger.json("tensor-print data[:1]")["address"]


def script(debugger, call):
    return seconds(debugger, f"{debugger.python_command} {call}")


def bare_copy(debugger):
    return script(debugger, f"copy_memory({debugger.pid()}, {address(debugger)}, {SIZE}, {THREADS})")


def with_scipy():
    """To install Debian's would be to remove the Boost that the tests use."""
    tree = debian_tree("python3-scipy python3-decorator liblbfgsb0") / "usr/lib"
    return {
        "PYTHONPATH": str(tree / "python3/dist-packages"),
        "LD_LIBRARY_PATH": str(tree / "x86_64-linux-gnu"),
    }


def in_program(library):
    """A timer for a Python process that holds the values itself."""
    command = [sys.executable, Path(__file__).with_name("in_program.py"), library]
    best = float(subprocess.check_output(command, env=with_scipy() if library == "SciPy" else None))
    return lambda _debugger: best


def float32_cases(table):
    def plain(debugger):
        return stats(debugger, FLOATS)

    table.add("transposed", f"{FLOATS} --order F", "float32", plain, 1.3)
    permuted = "data --dtype float32 --shape 1024,256,1024 --strides 1,1048576,1024"
    table.add("permuted", permuted, "float32", plain, 1.3)
    for axis in (0, 1):
        table.add(f"`--axis {axis}`", f"{FLOATS} --axis {axis}", "float32", plain, 2)
    broadcast = f"data --dtype float32 --shape 1000000,{SIDE} --strides 0,1"
    table.add("a row, broadcast a million times", broadcast, "float32", plain)
    table.add("one column", FLOATS.replace("data", "data[:, 7]"), "float32", plain)
    tenth = f"data --dtype float32 --shape {SIZE // 40}"
    table.add("float32", FLOATS, "a tenth of it", lambda debugger: stats(debugger, tenth), 11)
    for library in ("NumPy", "PyTorch"):
        table.add("float32", FLOATS, f"{library} in the program", in_program(library), least=1)
    mode = f"data --dtype float32 --shape {1 << 26} --mode"
    table.add("`--mode`, 64 Mi float32", mode, "`scipy.stats.mode`", in_program("SciPy"), least=5, rounds=3)


def cloud_cases(table):
    """Each against as many bytes of plain floats."""
    for case, name, size in (
        ("10 million `{x, y, z}`", "packed", 12),
        ("the same, padded to 16 bytes", "padded", 16),
        ("the same, then an intensity, in 32 bytes", "lit", 32),
        ("one member of those", "lit.z", 32),
    ):
        plain = f"data --dtype float32 --shape {10**7 * size // 4}"
        table.add(case, name, "float32", lambda debugger, plain=plain: stats(debugger, plain), 1.3)


def through_numpy(debugger):
    highest = debugger.json(f"tensor-stats {FLOATS}")["max"]
    call = f"baseline({address(debugger)}, {SIZE}, 'float32', {highest})"
    ours, theirs = in_turn(lambda: stats(debugger, FLOATS), lambda: script(debugger, call), rounds=3)
    return ours, theirs


def core_case(debuggers, folder):
    core = Path(folder) / "core"
    debuggers[0].save_core(core)
    operand = FLOATS.replace("data", hex(address(debuggers[0])))
    with contextlib.ExitStack() as stack:
        table = Table([stack.enter_context(kind(PROGRAM)) for kind in DEBUGGERS])
        for debugger in table.debuggers:
            debugger.load_core(core)
            load_baseline(debugger)
        call = f"copy_file({str(core)!r}, {SIZE}, {THREADS})"
        table.add("core file", operand, "reading the file", lambda debugger: script(debugger, call), 1.5)


def table():
    heading("`tensor-stats`", "against", "GDB", "LLDB", "target")
    with contextlib.ExitStack() as stack:
        debuggers = [stack.enter_context(kind(PROGRAM)) for kind in DEBUGGERS]
        memory = {}
        for debugger in debuggers:
            debugger.run(f"b scanned.cpp:{PROGRAM.line_of('filled')}")
            debugger.run("run")
            # Before NumPy has left freed memory about for us to reuse.
            for case, words in (
                ("a tenth", SIZE // 40),
                ("1 GiB", SIZE // 4),
                ("`--mode`", f"{1 << 26} --mode"),
            ):
                used = extra_memory_mib(debugger, f"tensor-stats data --dtype float32 --shape {words}")
                memory.setdefault(case, []).append(used)
            load_baseline(debugger)
        cases = Table(debuggers)
        float32_cases(cases)
        cloud_cases(cases)
        times = [through_numpy(debugger) for debugger in debuggers]
        cells = [
            f"{ours * 1e3:.0f} / {theirs * 1e3:.0f} ms, {theirs / ours:.0f}x faster" for ours, theirs in times
        ]
        is_met = all(theirs / ours >= least for (ours, theirs), least in zip(times, (25, 100), strict=True))
        row("float32", "read + NumPy", *cells, verdict("25x, 100x", is_met))
        core_case(debuggers, stack.enter_context(tempfile.TemporaryDirectory()))

        plain = {
            debugger: next(in_turn(lambda d=debugger: stats(d, FLOATS), rounds=ROUNDS))
            for debugger in debuggers
        }
        cases.next_stop()
        cases.add("half NaN", FLOATS, "float32", plain.get, 1.3)
        for case, used in memory.items():
            most = 256 if case == "`--mode`" else 64
            row(
                case,
                "extra memory",
                *(f"{math.ceil(mib)} MiB" for mib in used),
                verdict(f"{most} MiB", max(used) < most),
            )
