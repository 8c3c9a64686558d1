"""Expressions and --top on 1 GiB, beside plain scans of the same bytes."""

import math

from debuggers import DEBUGGERS
from report import extra_memory_mib, heading, in_turn, row, seconds, verdict
from scans import PROGRAM, ROUNDS, milliseconds

VIEWS = {
    "a": "&data[0] --shape 8192,16384",
    "b": f"&data[{1 << 29}] --shape 8192,16384",
    "t": "data --shape 16384,16384",
    "m": "data --shape 2048,2048",
}
SCAN = ("one scan", ["@t"])
CASES = (
    ("tensor-stats @a - @b", "both scans", ["@a", "@b"], 1.5),
    ("tensor-print @t --top 10", *SCAN, 1.3),
    ("tensor-print @t --top 10 --axis -1", *SCAN, 1.3),
    ("tensor-stats sum(@t, -1)", *SCAN, 1.3),
    ("tensor-stats softmax(@t, -1)", *SCAN, 3),
    ("tensor-stats exp(@t)", *SCAN, 3),
    ("tensor-print @t @ @t", *SCAN, None),
    ("tensor-stats @m @ @m", *SCAN, None),
)


def measure(debugger, command, scanned, rounds):
    memory = extra_memory_mib(debugger, command)
    ours, theirs = in_turn(
        lambda: seconds(debugger, command),
        lambda: sum(seconds(debugger, f"tensor-stats {name}") for name in scanned),
        rounds=rounds,
    )
    return ours, theirs, memory


def table():
    heading("debugger", "command", "against", "time", "extra memory", "target")
    for kind in DEBUGGERS:
        with kind(PROGRAM) as debugger:
            debugger.start("filled")
            for name, operand in VIEWS.items():
                debugger.run(f"tensor-view {name} {operand} --dtype float32")
            for command, yardstick, scanned, most in CASES:
                ours, theirs, memory = measure(debugger, command, scanned, ROUNDS if most else 3)
                row(
                    kind.name,
                    f"`{command}`",
                    yardstick,
                    f"{milliseconds(ours)} / {milliseconds(theirs)} ms, {ours / theirs:.2f}x",
                    f"{math.ceil(memory)} MiB",
                    verdict(f"{most}x, 64 MiB", ours <= most * theirs and memory < 64) if most else "",
                )
