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


def check(entry, folder, way):
    """Whether it has the bytes that the program's own copy has."""
    expression = f"{entry['expression']} {way}".strip()
    found = answer(f"tensor-print {expression}")
    gdb.execute(f"tensor-save {expression} --to {folder}/found.bin --format raw --force", to_string=True)
    is_right = (found["dtype"], found["shape"]) == (entry["dtype"], entry["shape"])
    is_right &= (folder / "found.bin").read_bytes().hex() == entry["hex"]
    print(f"{'ok' if is_right else 'WRONG'}: {expression}, on {found['device']}", found.get("note") or "")
    return is_right


def refuses(entry, _folder, way):
    try:
        said = gdb.execute(f"tensor-print {entry['expression']} {way}", to_string=True)
    except gdb.error as error:
        said = str(error)
    print(f"{'ok' if entry['refusal'] in said else 'WRONG'}: {said}")
    return entry["refusal"] in said


def measure(entry, _folder, way):
    """The tensor is too large for its copy to be kept."""
    for command in ("tensor-print", "tensor-stats"):
        times = []
        for _ in range(3):
            start = time.perf_counter()
            found = answer(f"{command} {entry['measure']} {way}")
            times.append(1e3 * (time.perf_counter() - start))
        print(
            f"time: {command} {way or 'without a call'} of {found['dtype']}{found['shape']}, "
            f"first {times[0]:.0f} ms, median {statistics.median(times):.0f} ms"
        )
    return True


def outcomes(entry, folder):
    """An entry may name the ways that apply to it."""
    test = measure if "measure" in entry else refuses if "refusal" in entry else check
    for way in entry.get("ways", ("", "--copy")):
        try:
            yield test(entry, folder, way)
        except gdb.error as error:
            print(f"FAILED: {error}")
            yield False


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
                yield from outcomes(entry, folder)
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
