"""Times whole commands in real debuggers, beside the script that a user would write without us."""

import math
import os
import re
import statistics
from pathlib import Path

import panes
from debuggers import DEBUGGERS
from programs import DEBIAN_EIGEN, GCC, Program

PROGRAM = Program("large", GCC, DEBIAN_EIGEN)
BASELINE = Path(__file__).with_name("baseline.py")
SIZE = 256 << 20
ROUNDS = 5
SPEEDUP_TARGETS = {"gdb": 10, "lldb": 30}


def seconds(debugger, command):
    reply = debugger.attempt(command)
    if not reply["ok"]:
        raise SystemExit(f"{command}: {reply['text']}")
    return reply["seconds"]


def memory_mib(debugger, field):
    status = Path(f"/proc/{debugger.process.pid}/status").read_text()
    return int(re.search(rf"{field}:\s+(\d+)", status).group(1)) / 1024


def extra_memory_mib(debugger, command):
    Path(f"/proc/{debugger.process.pid}/clear_refs").write_text("5")  # Resets the peak.
    before = memory_mib(debugger, "VmRSS")
    debugger.run(command)
    return memory_mib(debugger, "VmHWM") - before


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def verdict(target, is_met):
    return target if is_met else f"{target}: **missed**"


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
    pairs = [(seconds(debugger, f"tensor-stats {name}"), seconds(debugger, script)) for _ in range(ROUNDS)]
    fast, slow = map(statistics.median, zip(*pairs, strict=True))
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


def main():
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"{cpu.group(1) if cpu else 'unknown CPU'}, {len(os.sched_getaffinity(0))} cores\n")
    row("debugger", "case", "tensorloupe", "read + NumPy", "speed-up", "extra memory", "target")
    row(*["---"] * 7)
    for kind in DEBUGGERS:
        with kind(PROGRAM) as debugger:
            debugger.start("main")
            glance(debugger, "summary", f"{debugger.show_command} four_gib")
            glance(debugger, "`tensor-print`", "tensor-print four_gib")
            # Before NumPy has left freed memory about for us to reuse.
            memory = {name: extra_memory_mib(debugger, f"tensor-stats {name}") for name in ("f32", "f16")}
            debugger.run(f"{debugger.python_command} exec(open('{BASELINE}').read())")
            for name in memory:
                scan(debugger, name, max(memory.values()))

    print()
    row("client", "case", "without", "with", "extra", "target")
    row(*["---"] * 6)
    for name, case, without, with_us, most in panes.rows():
        extra = with_us - without
        row(
            name,
            case,
            *(f"{ms:.0f} ms" for ms in (without, with_us, extra)),
            verdict(f"{most} ms", extra < most) if most else "",
        )


if __name__ == "__main__":
    main()
