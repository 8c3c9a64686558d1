"""tensor-save beside cp, and tensor-diff beside numpy.allclose."""

import math
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from debuggers import DEBUGGERS
from programs import DEBIAN_EIGEN, GCC, Program
from report import extra_memory_mib, heading, in_turn, load_baseline, row, seconds, verdict


def timed(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def save(debugger, folder, extension):
    ours, copy = folder / f"saved.{extension}", folder / "copy"
    command = f"tensor-save f32 --to {ours}"
    memory = extra_memory_mib(debugger, command)

    def saving():
        ours.unlink()
        return seconds(debugger, command)

    def copying():
        copy.unlink(missing_ok=True)
        return timed(lambda: subprocess.run(["cp", "--reflink=never", ours, copy], check=True))

    fast, slow = in_turn(saving, copying, rounds=9)
    report(debugger, f"`tensor-save` as .{extension}", fast, slow, memory, 0.7)


def diff(debugger, folder, label, actual, reference):
    np.save(folder / "reference.npy", reference)
    command = f"tensor-diff f32 --against file:{folder}/reference.npy"
    memory = extra_memory_mib(debugger, command)
    address = debugger.json("tensor-print f32")["address"]
    script = f"{debugger.python_command} allclose({address}, {actual.nbytes}, '{folder}/reference.npy')"
    fast, in_hand, scripted = in_turn(
        lambda: seconds(debugger, command),
        lambda: timed(lambda: np.allclose(actual, reference)),
        lambda: seconds(debugger, script),
    )
    report(debugger, f"`tensor-diff`, {label}; NumPy reads both too", fast, scripted, memory, 5)
    report(debugger, f"`tensor-diff`, {label}; NumPy holds both already", fast, in_hand, memory, 5)


def report(debugger, case, fast, slow, memory, target):
    times = (
        f"{fast * 1e3:.0f} ms",
        f"{slow * 1e3:.0f} ms",
        f"{slow / fast:.2g}x",
        f"{math.ceil(memory)} MiB",
    )
    row(debugger.name, case, *times, verdict(f"{target}x, 64 MiB", slow / fast >= target and memory < 64))


def table():
    heading(
        "debugger",
        "256 MiB of float32",
        "tensorloupe",
        "`cp`, or `numpy.allclose`",
        "speed-up",
        "extra memory",
        "target",
    )
    for kind in DEBUGGERS:
        with tempfile.TemporaryDirectory() as name, kind(Program("large", GCC, DEBIAN_EIGEN)) as debugger:
            folder = Path(name)
            debugger.start("main").run("tensor-print f32")
            for extension in ("npy", "safetensors", "npz"):
                save(debugger, folder, extension)
            load_baseline(debugger)
            actual = np.load(folder / "saved.npy")
            noise = np.random.default_rng(1).standard_normal(actual.shape, "float32")
            diff(debugger, folder, "a third mismatch", actual, actual + noise * np.float32(1e-5))
