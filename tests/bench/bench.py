"""Times whole commands in real debuggers, beside the script that a user would write without us."""

import os
import re
import statistics
import sys
from pathlib import Path

import checkpoints
import comparing
import devices
import dtypes
import expressions
import hits
import hunts
import interrupts
import links
import panes
import quantized
import scans
import scripted
import verifying
import viewer
from debuggers import DEBUGGERS
from programs import DEBIAN_EIGEN, GCC, Program
from report import ROUNDS, heading, row, seconds, verdict

PROGRAM = Program("large", GCC, DEBIAN_EIGEN)


def glance(debugger, label, command):
    first = seconds(debugger, command) * 1e3
    times = []
    for _ in range(4 * ROUNDS):
        # Any change of a setting makes LLDB drop the summaries that it holds.
        debugger.run("tensor-config threads 1")
        debugger.run("tensor-config threads 0")
        times.append(seconds(debugger, command) * 1e3)
    median = statistics.median(times)
    row(
        debugger.name,
        f"{label}, 4 GiB",
        f"{median:.2f} ms (first {first:.1f})",
        verdict("5 ms", median < 5),
    )


def glances():
    heading("debugger", "case", "tensorloupe", "target")
    for kind in DEBUGGERS:
        with kind(PROGRAM) as debugger:
            debugger.start("main")
            glance(debugger, "summary", f"{debugger.show_command} four_gib")
            glance(debugger, "`tensor-print`", "tensor-print four_gib")


def ides():
    heading("client", "case", "without", "with", "extra", "target")
    for name, case, without, with_us, most in panes.rows():
        extra = with_us - without
        row(
            name,
            case,
            *(f"{ms:.0f} ms" for ms in (without, with_us, extra)),
            verdict(f"{most} ms", extra < most) if most else "",
        )


def main():
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"{cpu.group(1) if cpu else 'unknown CPU'}, {len(os.sched_getaffinity(0))} cores")
    tables = {
        "scans": scans.table,
        "dtypes": dtypes.table,
        "devices": devices.table,
        "expressions": expressions.table,
        "glances": glances,
        "links": links.table,
        "interrupts": interrupts.table,
        "files": comparing.table,
        "checkpoints": checkpoints.table,
        "quantized": quantized.table,
        "scripts": scripted.table,
        "hits": hits.table,
        "hunts": hunts.table,
        "hunt-memory": hunts.memory_table,
        "verifying": verifying.table,
        "ides": ides,
        "viewer": viewer.table,
    }
    if not set(sys.argv[1:]) <= set(tables):
        raise SystemExit(f"usage: scripts/bench [{'|'.join(tables)}]...")
    for name in sys.argv[1:] or tables:
        tables[name]()


if __name__ == "__main__":
    main()
