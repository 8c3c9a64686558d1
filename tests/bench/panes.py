"""Times what an IDE does at each stop, and the debugger's start, with and without tensorloupe."""

import statistics
import subprocess
import time

from debuggers import DEBUGGERS, environment
from ides import LldbDap, Mi, NewMi
from programs import DEBIAN_EIGEN, GCC, Program

FRAME = Program("frame", GCC, DEBIAN_EIGEN)
PANE = Program("pane", GCC, DEBIAN_EIGEN)
ROUNDS = 15


def timed(action, *arguments, **options):
    start = time.perf_counter()
    action(*arguments, **options)
    return (time.perf_counter() - start) * 1e3


def listing(kind):
    """The medians with no summaries, with no scans and with both, taken in turn at fresh stops."""
    states = [("off", 0), ("on", 0), ("on", 1 << 28)]
    times = [[] for _ in states]
    with kind(FRAME, "main") as ide:
        for _ in range(ROUNDS):
            for (summaries, most), taken in zip(states, times, strict=True):
                ide.console(f"tensor-config summaries {summaries}")
                ide.console(f"tensor-config summary-bytes {most}")
                ide.locals()  # A new setting makes LLDB forget which formatter each type has.
                ide.continue_to("main")
                taken.append(timed(ide.locals))
    return map(statistics.median, times)


def crowd(kind):
    """The first page of 100 from a vector of 100,000, which is what an IDE asks for."""
    for state in ("off", "on"):
        with kind(PANE, "many") as ide:
            ide.console(f"tensor-config summaries {state}")
            yield timed(ide.children, ide.locals()["crowd"], count=100)


def start_up(kind):
    """With Python's cache of bytecode, as a user has it."""

    def once(commands):
        command = kind.batch_command(FRAME, commands)
        return timed(
            subprocess.run,
            command,
            env=environment(PYTHONDONTWRITEBYTECODE=""),
            check=True,
            capture_output=True,
        )

    pairs = [(once([]), once([kind.load_command])) for _ in range(3 * ROUNDS)]
    return map(statistics.median, zip(*pairs, strict=True))


def rows():
    """Each is a client, a case, the two times, and the most that they should differ by."""
    # GDB 13 shows no summary until a variable is opened, and so scans nothing here.
    for name, kind in (("GDB/MI 13", Mi), ("GDB/MI 18", NewMi), ("lldb-dap", LldbDap)):
        without, unscanned, scanned = listing(kind)
        yield name, "list a frame of 50 tensors", without, scanned, 75
        yield name, "the same, with `summary-bytes 0`", without, unscanned, 30
        yield name, "open a vector of 100,000", *crowd(kind), None
    for kind in DEBUGGERS:
        yield kind.name, "start up", *start_up(kind), 30
