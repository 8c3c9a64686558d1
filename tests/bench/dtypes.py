"""Each dtype beside the bare copy: tensor-stats on each instruction set, and the test for NaN."""

import contextlib

from debuggers import DEBUGGERS
from report import heading, in_turn, load_baseline, row, seconds, verdict
from scans import PROGRAM, ROUNDS, SIZE, bare_copy

# The elements in 1 GiB, and the target. They come in the program's order.
DTYPES = {
    "float32": (SIZE // 4, 1.2),
    "half NaN": None,
    "float16": (SIZE // 2, 1.3),
    "bfloat16": (SIZE // 2, 1.3),
    "int8": (SIZE, 1.2),
    "float8_e4m3fn": (SIZE, 1.5),
    "float8_e5m2": (SIZE, 1.5),
    "float4_e2m1fn": (2 * SIZE, 1.5),
    "float64": (SIZE // 8, 2),
    "int64": (SIZE // 8, 2),
    "complex64": (SIZE // 8, 2),
    "q8_0": (SIZE // 34 * 32, 1.5),
    "q4_0": (SIZE // 18 * 32, 2),
    "q4_K": (SIZE // 144 * 256, 2),
}


FINITE_TARGET = 1.1

# Highway's bits for them, from the best down. It picks the best that is not disabled.
TARGETS = {"AVX-512": 1 << 8, "AVX2": 1 << 9, "SSE4": 1 << 11, "SSSE3": 1 << 12, "scalar": 1 << 62}
HIGHWAY = """
import ctypes
highway = ctypes.CDLL("libhwy.so.1")
supported = highway._ZN3hwy16SupportedTargetsEv
supported.restype = ctypes.c_int64
def disable(targets):
    highway._ZN3hwy14DisableTargetsEl(ctypes.c_int64(targets))
"""


def ratio(debugger, command, rounds=ROUNDS):
    ours, copy = in_turn(lambda: seconds(debugger, command), lambda: bare_copy(debugger), rounds=rounds)
    return ours / copy


def on_target(debugger, bit, command):
    debugger.python(f"disable({bit - 1})")
    try:
        return ratio(debugger, command, rounds=3)
    finally:
        debugger.python("disable(0)")


def table():
    with contextlib.ExitStack() as stack:
        gdb, lldb = debuggers = [stack.enter_context(kind(PROGRAM)) for kind in DEBUGGERS]
        for debugger in debuggers:
            debugger.run(f"b scanned.cpp:{PROGRAM.line_of('filled')}")
            load_baseline(debugger)
        supported = int(gdb.python(f"{HIGHWAY}\nprint(supported())"))
        (best, _), *older = [(name, bit) for name, bit in TARGETS.items() if supported & bit] or [("best", 0)]
        names = (f"GDB, {name}" for name, _ in older)
        heading("against the copy", f"GDB, {best}", f"LLDB, {best}", *names, "NaN test", "targets")
        for number, (dtype, entry) in enumerate(DTYPES.items()):
            for debugger in debuggers:
                debugger.run("continue" if number else "run")
            if entry is None:
                continue
            count, most = entry
            operand = f"data --dtype {dtype} --shape {count}"
            stats = [ratio(debugger, f"tensor-stats {operand}") for debugger in (gdb, lldb)]
            slower = [on_target(gdb, bit, f"tensor-stats {operand}") for _, bit in older]
            finite = ratio(gdb, f"tensor-print {operand} --where nonfinite")
            verdicts = (
                verdict(f"{most}x", max(stats) <= most),
                verdict(f"{FINITE_TARGET}x", finite <= FINITE_TARGET),
            )
            row(dtype, *(f"{each:.2f}x" for each in (*stats, *slower, finite)), "; ".join(verdicts))
