"""Runs inside cuda-gdb. At each stop it checks what the program has written to ORACLE since the last.

It needs nothing but Python, since a machine with a GPU often has little else. scripts/gpu runs it.
"""

import json
import os
import statistics
import tempfile
import time
from pathlib import Path

import gdb

STOPS = ("stop_here", "stop_in_kernel")


def answer(command):
    return json.loads(gdb.execute(f"{command} --json", to_string=True))


def check(entry, folder):
    """Whether it has the bytes that the program's own copy has."""
    expression = entry["expression"]
    found = answer(f"tensor-print {expression}")
    gdb.execute(f"tensor-save {expression} --to {folder}/found.bin --format raw --force", to_string=True)
    is_right = (found["dtype"], found["shape"]) == (entry["dtype"], entry["shape"])
    is_right &= (folder / "found.bin").read_bytes().hex() == entry["hex"]
    print(f"{'ok' if is_right else 'WRONG'}: {expression}, on {found['device']}")
    return is_right


def measure(expression):
    for command in ("tensor-print", "tensor-stats"):
        times = []
        for _ in range(3):
            start = time.perf_counter()
            found = answer(f"{command} {expression}")
            times.append(time.perf_counter() - start)
        print(f"time: {command} of {found['dtype']}{found['shape']}, {statistics.median(times) * 1e3:.0f} ms")
    return True


def results(folder):
    oracle = folder / "oracle.jsonl"
    oracle.touch()
    gdb.execute(f"set environment ORACLE {oracle}")
    gdb.execute("set breakpoint pending on")
    # Only one thread of a kernel is to stop.
    gdb.execute(f"break {STOPS[0]}")
    gdb.execute(f"tbreak {STOPS[1]}")
    gdb.execute("run")
    with oracle.open() as lines:
        while gdb.selected_inferior().pid:
            if (gdb.selected_frame().name() or "").startswith(STOPS):
                gdb.execute("up")
            for entry in map(json.loads, lines.readlines()):
                try:
                    yield measure(entry["measure"]) if "measure" in entry else check(entry, folder)
                except gdb.error as error:
                    print(f"FAILED: {error}")
                    yield False
            gdb.execute("continue")
        if lines.read() or gdb.convenience_variable("_exitcode") != 0:
            print("FAILED: the program missed a stop, or did not end well")
            yield False


# After an exception GDB would go on, and end with status 0.
passed = []
try:
    with tempfile.TemporaryDirectory() as name:
        passed = list(results(Path(name)))
finally:
    print(f"{sum(passed)} of {len(passed)} checks passed")
    gdb.execute(f"quit {os.EX_OK if passed and all(passed) else 1}")
