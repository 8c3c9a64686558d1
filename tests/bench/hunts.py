"""tensor-hunt beside the plain run, and beside the checks that PyTorch and llama.cpp offer."""

import re
import statistics
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from debuggers import DEBUGGERS, environment
from hunting import hunting, llama, llama_model, script
from programs import SOURCES
from report import heading, row, seconds

ROUNDS = 3
TRANSFORMER = SOURCES / "tiny_transformer.py"
SMALL = (TRANSFORMER, "--steps", 4)
LARGE = (TRANSFORMER, "--steps", 2, "--width", 1024, "--length", 512)
LONG = (Path(__file__).with_name("plain_training.py"), "--fail-at", 2000)
MASKED = (TRANSFORMER, "--steps", 201, "--fail-at", 200, "--width", 64, "--length", 64)


def training(how, *words):
    return script(Path(__file__).with_name("watched.py"), how, *words)


def loop_seconds(output):
    return float(re.search(r"seconds ([\d.]+)", output).group(1))


def alone(program):
    """The status is not checked: anomaly mode raises at the planted fault."""
    return subprocess.run(program.words, env=environment(), capture_output=True, text=True).stdout


def median_of(measure):
    return statistics.median(measure() for _ in range(ROUNDS))


def cell(taken, plain):
    return f"{taken:.2f} s, {taken / plain:.2f}x"


def torch_row(case, options, hunt_options=""):
    def without_us(how):
        return loop_seconds(alone(training(how, *options)))

    plain = median_of(lambda: without_us("plain"))
    cells = [cell(without_us(how), plain) for how in ("anomaly", "mode")]
    for kind in DEBUGGERS:
        with tempfile.TemporaryDirectory() as folder:
            program = training("plain", *options, "--report", f"{folder}/report")
            with hunting(kind, program, hunt_options) as hunt:
                next(iter(hunt), None)
                summary = hunt.last()
            cells.append(cell(loop_seconds(Path(folder, "report").read_text()), plain))
    row(case, f"{plain:.2f} s", *cells, str(summary["checked"]), str(summary["stops"]))


def arming_seconds(kind):
    """With the `continue` that puts the breakpoints into the code."""
    program = training("pause", TRANSFORMER)
    with kind(program) as debugger:
        debugger.run(program.run_command)
        return seconds(debugger, "tensor-hunt") + seconds(debugger, "continue")


def wall_seconds(program):
    start = time.perf_counter()
    subprocess.run(program.words, env=environment(), capture_output=True, check=True)
    return time.perf_counter() - start


def llama_row(case, model, prompt):
    program = llama(model, prompt, tokens=1)
    callback = replace(
        program,
        path=program.path.with_name("llama-eval-callback"),
        arguments=("-m", model, "-p", prompt, "-t", 2),
    )
    plain = median_of(lambda: wall_seconds(program))
    cells = [cell(median_of(lambda: wall_seconds(callback)), plain)]
    for kind in DEBUGGERS:
        with kind(program) as debugger:
            debugger.run(program.run_command)
            without = median_of(lambda: seconds(debugger, program.run_command))
            debugger.run("tensor-hunt")
            with_us = median_of(lambda: seconds(debugger, program.run_command))
            summary = debugger.json("tensor-hunt --last")
        cells.append(f"{with_us:.2f} / {without:.2f} s, {with_us / without:.2f}x")
    row(case, f"{plain:.2f} s", *cells, str(summary["checked"]), str(summary["stops"]))


def table():
    heading("PyTorch", "plain", "`detect_anomaly`", "dispatch mode", "GDB", "LLDB", "checked", "stops")
    torch_row("small tensors", SMALL)
    torch_row("large tensors", LARGE)
    torch_row("`--fast`, a NaN at step 2,000", LONG, "--fast")
    torch_row("`--fast`, traps in each step", MASKED, "--fast")
    heading("arming, with PyTorch loaded", "time")
    for kind in DEBUGGERS:
        row(kind.name, f"{arming_seconds(kind):.1f} s")
    heading("llama.cpp", "plain", "eval callback", "GDB", "LLDB", "checked", "stops")
    with tempfile.TemporaryDirectory() as folder:
        llama_row("width 64, 5 letters", llama_model(Path(folder), "small", "F16"), "hello")
        llama_row("width 2,048, 240 letters", llama_model(Path(folder), "large", "F16", "2048"), "x" * 240)
