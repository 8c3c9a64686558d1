"""Quantized checkpoints, beside reading their files and beside a script with PyTorch."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import baseline
from checkpoints import THREADS, command, memory_row, ratio_row, timed
from programs import PYTHON_WITH_MODELS, Program, conda_prefix
from report import heading
from shell import words

SIDE, LISTED, COMPARED = 4096, 192, 12


def script(*arguments):
    line = [conda_prefix(PYTHON_WITH_MODELS) / "bin" / "python", Path(__file__).with_name("with_torch.py")]
    return subprocess.check_output([*line, *map(str, arguments)])


def scheme_rows(folder, scheme):
    model, original = folder / scheme, folder / "original"
    script("write", model, scheme, LISTED, SIDE)
    file = model / "model.safetensors"
    reading = timed(lambda: baseline.copy_file(file, file.stat().st_size, THREADS))
    for options in ((), ("--json",)):
        listing = command(words("list", model, *options))
        ratio_row(f"`{' '.join(('list', *options))}`, {scheme}", "reading the file", listing, reading, 2)
    shutil.rmtree(model)
    script("write", model, scheme, COMPARED, SIDE)
    diff = command(words("diff", model, original, "--snr", 15))
    ratio_row(
        f"`diff`, {scheme}", "PyTorch", diff, lambda: float(script("diff", model, scheme, original)), 0.2, 3
    )


def table():
    baseline.load_copier(Program("copy").build("copy.so", "-O2", "-shared", "-fPIC", "-pthread"))
    heading("`tensorloupe`", "against", "result", "target")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        script("write", folder / "original", "bfloat16", COMPARED, SIDE)
        for scheme in ("fp8", "gptq", "nvfp4"):
            scheme_rows(folder, scheme)
        script("write", folder / "many", "fp8", 75_000, 16)
        script("write", folder / "many-original", "bfloat16", 75_000, 16)
        memory_row("`list`, 150,000 entries", "list", folder / "many", most=256)
        arguments = ("diff", folder / "many", folder / "many-original", "--snr", 15)
        memory_row("`diff`, 150,000 entries", *arguments, most=256)
        maps = [folder / f"{count}.toml" for count in (10_000, 1)]
        for path in maps:
            entries = (
                f'[[entry]]\nname = "*.{i // 300}.*.{i % 300}.up_proj.weight"\nsnr = 9\n'
                for i in range(int(path.stem))
            )
            path.write_text("".join(entries))
        runs = (command(words(*arguments, "--map", path)) for path in maps)
        ratio_row("`diff` of those, a map of 10,000 entries", "a map of one", *runs, 2, 3)
