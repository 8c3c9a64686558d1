"""How soon Ctrl-C ends a long command, at a real terminal."""

import tempfile
import time

from debuggers import DEBUGGERS
from report import heading, row, verdict
from test_terminal import terminal

VAST = "wide --shape 10000,10000,10000 --strides 1,1,1"
MANY = "wide --shape 2000,2000 --strides 1,1"
SQUARE = "view(wide, shape=[6000, 6000], strides=[1, 1])"
COMMANDS = {
    "`tensor-stats`": f"tensor-stats {VAST}",
    "`tensor-stats --axis`": f"tensor-stats {VAST} --axis 2",
    "`tensor-stats` of a product": f"tensor-stats {SQUARE} @ {SQUARE}",
    "`tensor-diff`": f"tensor-diff {VAST} --against @vast",
    "`tensor-save`": f"tensor-save {VAST} --compress --to {{folder}}/a.npz",
    "`tensor-show`": f"tensor-show {VAST}",
    "`tensor-print --full`": f"tensor-print {MANY} --full",
    "`tensor-print --full --json`": f"tensor-print {MANY} --full --json",
    "`tensor-print --full --style marian`": f"tensor-print {MANY} --full --style marian",
}


def latency(child, command, wait):
    child.sendline(command)
    time.sleep(wait)
    start = time.perf_counter()
    child.sendintr()
    child.expect_exact(": interrupted")
    return (time.perf_counter() - start) * 1e3


def table():
    heading("debugger", "Ctrl-C, the slowest of all tries", "time", "target")
    for kind in DEBUGGERS:
        with terminal(kind) as child, tempfile.TemporaryDirectory() as folder:
            child.delaybeforesend = None
            child.sendline(f"tensor-view vast {VAST}")
            worst, case = max(
                (latency(child, command.format(folder=folder), wait), case)
                for case, command in COMMANDS.items()
                for wait in (0.15, 0.3, 0.45)
            )
            row(kind.name, case, f"{worst:.0f} ms", verdict("200 ms", worst < 200))
