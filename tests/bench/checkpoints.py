"""The `tensorloupe` program on checkpoints, beside reading the file and beside a script."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import baseline
from programs import PYTHON_WITH_FORMATS, Program, conda_prefix
from report import heading, in_turn, row, verdict
from shell import words

THREADS = len(os.sched_getaffinity(0))


def timed(work):
    def timer():
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return timer


def command(line):
    return timed(lambda: subprocess.run(line, stdout=subprocess.DEVNULL, check=True))


def script(*arguments):
    python = conda_prefix(PYTHON_WITH_FORMATS) / "bin" / "python"
    return command([python, Path(__file__).with_name("with_safetensors.py"), *map(str, arguments)])


def ratio_row(case, against, ours, other, most, rounds=5):
    ours, other = in_turn(ours, other, rounds=rounds)
    figure = f"{ours / other:.2f}x" if most >= 1 else f"{other / ours:.0f}x faster"
    target = f"{most}x" if most >= 1 else f"{1 / most:.0f}x faster"
    row(
        case,
        against,
        f"{ours * 1e3:.0f} / {other * 1e3:.0f} ms, {figure}",
        verdict(target, ours / other <= most),
    )


def time_row(case, *arguments):
    (taken,) = in_turn(command(words(*arguments)), rounds=45)
    row(case, "", f"{taken * 1e3:.1f} ms", verdict("20 ms", taken < 0.02))


def memory_row(case, *arguments, most=128):
    line = ["time", "--format", "%M", *words(*arguments)]
    result = subprocess.run(line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    mib = int(result.stderr) / 1024
    row(case, "peak memory", f"{mib:.0f} MiB", verdict(f"{most} MiB", mib < most))


def large_rows(path, dtype):
    script("write", path, dtype, 64, 64 << 20)()
    listing = command(words("list", path))
    reading = timed(lambda: baseline.copy_file(path, path.stat().st_size, THREADS))
    ratio_row(f"`list`, 4 GiB of {dtype}", "reading the file", listing, reading, 1)
    ratio_row(
        f"`list`, 4 GiB of {dtype}", "safetensors + NumPy", listing, script("check", path), 0.1, rounds=1
    )


def table():
    baseline.load_copier(Program("copy").build("copy.so", "-O2", "-shared", "-fPIC", "-pthread"))
    heading("`tensorloupe`", "against", "result", "target")
    time_row("`--version`", "--version")
    with tempfile.TemporaryDirectory() as folder:
        large, few, many = (Path(folder, f"{name}.safetensors") for name in ("large", "few", "many"))
        large_rows(large, "float32")
        large_rows(large, "bfloat16")
        time_row("`list --no-stats`, 4 GiB", "list", large, "--no-stats")
        memory_row("`list`, 4 GiB", "list", large)
        memory_row("`diff`, 4 GiB", "diff", large, large)
        script("write", few, "float32", 10_000, 256)()
        script("write", many, "float32", 100_000, 256)()
        for verb, count in (("list", 1), ("diff", 2)):
            runs = (command(words(verb, *[path] * count)) for path in (many, few))
            ratio_row(f"`{verb}`, 100,000 tensors", "10,000", *runs, 11)
            memory_row(f"`{verb}`, 100,000 tensors", verb, *[many] * count)
        pickling = (
            "import sys, torch; torch.save({str(i): torch.ones(4) for i in range(100000)}, sys.argv[1])"
        )
        subprocess.run([sys.executable, "-c", pickling, f"{folder}/many.pt"], check=True)
        memory_row("`list`, a pickle of 100,000 tensors", "list", f"{folder}/many.pt")
