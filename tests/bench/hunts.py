"""Both engines of a hunt beside the plain run, and beside the checks that PyTorch and llama.cpp offer."""

import re
import subprocess
import tempfile
import time
from pathlib import Path

from debuggers import environment
from device_programs import vulkan
from hunting import LLAMA_GENERATING, llama_model, script
from programs import PYTHON_WITH_TORCH
from report import heading, in_turn, row, verdict
from shell import words

HERE = Path(__file__).parent
WITH_TRANSFORMERS = f"{PYTHON_WITH_TORCH} transformers accelerate"
AGENT = words("hunt", "--")
TRAPS = words("hunt", "--fast", "--")


def encoder(steps, width, length):
    return HERE / "encoder_training.py", "--steps", steps, "--width", width, "--length", length


def output(*command, **variables):
    """A hunt's status is 0 only if it has checked everything."""
    env = environment(**variables)
    return subprocess.run(command, env=env, capture_output=True, text=True, check=True).stdout


def step_seconds(*command, **variables):
    return float(re.search(r"seconds (\S+)", output(*command, **variables)).group(1))


def training(how, arguments, package=PYTHON_WITH_TORCH):
    return script(HERE / "watched.py", how, *arguments, package=package).words


def compared(commands, rounds=3, **variables):
    """The first one's seconds, and the others' ratios to that."""
    plain, *others = in_turn(
        *(lambda one=one: step_seconds(*one, **variables) for one in commands), rounds=rounds
    )
    return plain, [other / plain for other in others]


def torch_row(case, arguments, goal, package=PYTHON_WITH_TORCH):
    plain, *peers = (training(how, arguments, package) for how in ("plain", "anomaly", "mode"))
    seconds, ratios = compared([plain, *peers, AGENT + plain, TRAPS + plain])
    _, mode, agent, _ = ratios
    is_met = agent <= goal and (goal < 1.5 or agent - 1 <= (mode - 1) / 4)
    row(case, f"{seconds * 1e3:.1f} ms", *(f"{ratio:.2f}x" for ratio in ratios), verdict(f"{goal}x", is_met))


def breakpoints_row(case, arguments):
    plain = training("plain", arguments)
    seconds, ratios = compared(
        [plain, *(words("hunt", "--debugger", name, "--", *plain) for name in ("gdb", "lldb"))], rounds=1
    )
    row(case, f"{seconds * 1e3:.1f} ms", *(f"{ratio:.0f}x" for ratio in ratios))


def llama_row(case, model, tokens):
    plain = [LLAMA_GENERATING.path, model, str(tokens)]
    seconds, ratios = compared([plain, [*plain, "callback"], AGENT + plain, TRAPS + plain], rounds=5)
    row(
        case,
        f"{seconds * 1e3:.1f} ms",
        *(f"{ratio:.2f}x" for ratio in ratios),
        verdict("1.05x", ratios[1] <= 1.05),
    )


def vulkan_row(case, model, tokens):
    plain = [LLAMA_GENERATING.path, model, str(tokens)]
    in_steps = words("hunt", "--ranges", "--")
    seconds, ratios = compared([plain, AGENT + plain, in_steps + plain], **vulkan())
    row(
        case,
        f"{seconds * 1e3:.1f} ms",
        *(f"{ratio:.2f}x" for ratio in ratios),
        verdict("1.3x", ratios[0] <= 1.3),
    )


def wall_seconds(*command):
    start = time.perf_counter()
    output(*command)
    return time.perf_counter() - start


def cost_rows():
    lenient = words("hunt", "--allow-unchecked", "--")
    importing = [script("train.py").words[0], "-c", "import torch"]
    many = ["sh", "-c", "for i in $(seq 100); do /usr/bin/python3 -S -c pass; done"]
    for case, command, count, most in [
        ("start, with PyTorch", importing, 1, 300),
        ("start, with nothing to check", many, 100, 5),
    ]:
        plain, hunted = in_turn(
            lambda one=command: wall_seconds(*one), lambda one=command: wall_seconds(*lenient, *one)
        )
        extra = (hunted - plain) / count * 1e3
        row(case, f"{extra:.1f} ms", verdict(f"{most} ms", extra < most))


def memory_table():
    heading("the agent's cost", "extra", "goal")
    peaks = [
        int(re.search(r"VmHWM:\s*(\d+)", output(*before, *training("plain", encoder(steps, 8, 4)))).group(1))
        for before, steps in (((), 2_000), (AGENT, 100_000))
    ]
    extra = (peaks[1] - peaks[0]) / 1024
    row("peak memory, after 100,000 steps", f"{extra:.0f} MiB", verdict("256 MiB", extra < 256))


def table():
    heading("a training step", "plain", "`detect_anomaly`", "dispatch mode", "agent", "`--fast`", "goal")
    torch_row("encoder, width 32", encoder(300, 32, 8), 1.5)
    torch_row("encoder, width 256", encoder(25, 256, 96), 1.1)
    torch_row("`Trainer`, Llama of width 256", [HERE / "trainer.py"], 1.1, WITH_TRANSFORMERS)
    torch_row("T5 of width 128, with suspects", [HERE / "t5_training.py"], 1.5, WITH_TRANSFORMERS)
    heading("a token in llama.cpp", "plain", "eval callback", "agent", "`--fast`", "goal")
    with tempfile.TemporaryDirectory() as folder:
        large = llama_model(Path(folder), "large", "F16", "2048")
        llama_row("width 2,048", large, 100)
        heading("a token on software Vulkan", "plain", "agent", "`--ranges`", "goal")
        vulkan_row("width 64", llama_model(Path(folder), "tiny", "F16"), 100)
        vulkan_row("width 512", llama_model(Path(folder), "small", "F16", "512"), 30)
        vulkan_row("width 2,048", large, 7)
    heading("the agent's cost", "extra", "goal")
    cost_rows()
    heading("a training step, with breakpoints", "plain", "GDB", "LLDB")
    breakpoints_row("encoder, width 32", encoder(3, 32, 8))
    breakpoints_row("encoder, width 256", encoder(3, 256, 96))
