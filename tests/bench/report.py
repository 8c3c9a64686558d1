"""What the parts of the benchmark share: timing a command, and printing a table."""

import re
import statistics
from pathlib import Path

from programs import Program

ROUNDS = 5


def seconds(debugger, command):
    reply = debugger.attempt(command)
    if not reply["ok"]:
        raise SystemExit(f"{command}: {reply['text']}")
    return reply["seconds"]


def load_baseline(debugger):
    debugger.run(f"{debugger.python_command} exec(open('{Path(__file__).with_name('baseline.py')}').read())")
    copier = Program("copy").build("copy.so", "-O2", "-shared", "-fPIC", "-pthread")
    debugger.run(f"{debugger.python_command} load_copier('{copier}')")


def in_turn(*timers, rounds=ROUNDS):
    """The median of each, with one run of each in every round."""
    return map(statistics.median, zip(*[[timer() for timer in timers] for _ in range(rounds)], strict=True))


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


def heading(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def verdict(target, is_met):
    return target if is_met else f"{target}: **missed**"
