"""Times whole commands in real debuggers, beside the script that a user would write without us."""

import math
import os
import re
import statistics
import sys
from pathlib import Path

import comparing
import hits
import panes
from debuggers import DEBUGGERS
from programs import DEBIAN_EIGEN, GCC, Program
from report import ROUNDS, extra_memory_mib, heading, in_turn, load_baseline, row, seconds, verdict

PROGRAM = Program("large", GCC, DEBIAN_EIGEN)
SIZE = 256 << 20
SPEEDUP_TARGETS = {"gdb": 10, "lldb": 30}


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
        "",
        "",
        "",
        verdict("5 ms", median < 5),
    )


def scan(debugger, name, memory):
    ours = debugger.json(f"tensor-stats {name}")
    script = (
        f"{debugger.python_command} baseline({ours['address']}, {SIZE}, '{ours['dtype']}', {ours['max']})"
    )
    fast, slow = in_turn(lambda: seconds(debugger, f"tensor-stats {name}"), lambda: seconds(debugger, script))
    target = SPEEDUP_TARGETS[debugger.name]
    row(
        debugger.name,
        f"`tensor-stats`, 256 MiB of {ours['dtype']}",
        f"{fast * 1e3:.1f} ms",
        f"{slow * 1e3:.0f} ms",
        f"{slow / fast:.0f}x",
        f"{math.ceil(memory)} MiB",
        verdict(f"{target}x, 64 MiB", slow / fast >= target and memory < 64),
    )


def scans():
    heading("debugger", "case", "tensorloupe", "read + NumPy", "speed-up", "extra memory", "target")
    for kind in DEBUGGERS:
        with kind(PROGRAM) as debugger:
            debugger.start("main")
            glance(debugger, "summary", f"{debugger.show_command} four_gib")
            glance(debugger, "`tensor-print`", "tensor-print four_gib")
            # Before NumPy has left freed memory about for us to reuse.
            memory = {name: extra_memory_mib(debugger, f"tensor-stats {name}") for name in ("f32", "f16")}
            load_baseline(debugger)
            for name in memory:
                scan(debugger, name, max(memory.values()))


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
    tables = {"scans": scans, "files": comparing.table, "hits": hits.table, "ides": ides}
    if not set(sys.argv[1:]) <= set(tables):
        raise SystemExit(f"usage: scripts/bench [{'|'.join(tables)}]...")
    for name in sys.argv[1:] or tables:
        tables[name]()


if __name__ == "__main__":
    main()
