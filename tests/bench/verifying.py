"""`hunt --verify` beside the plain run and its references, and `--verify-every` beside a plain hunt."""

import re

import verifying_ggml
from hunts import AGENT, HERE, WITH_TRANSFORMERS, encoder, output, training
from programs import PYTHON_WITH_TORCH
from report import heading, in_turn, row, verdict
from shell import words

VERIFY = words("hunt", "--verify", "--")
SELDOM = words("hunt", "--verify-every", 100, "--")


def timer(key, *command):
    return lambda: float(re.search(rf"{key} (\S+)", output(*command)).group(1))


def milliseconds(*seconds):
    return (f"{one * 1e3:.1f} ms" for one in seconds)


def verify_row(case, arguments, package=PYTHON_WITH_TORCH):
    program = training("plain", arguments, package)
    plain, references, verified = in_turn(
        timer("seconds", *program),
        timer("references", *training("float64", arguments, package)),
        timer("seconds", *VERIFY, *program),
        rounds=3,
    )
    ratio = verified / (plain + references)
    row(case, *milliseconds(plain, references, verified), f"{ratio:.2f}x", verdict("1.5x", ratio <= 1.5))


def seldom_row(case, arguments):
    """Of the mean step, as the median one has no reference."""
    program = training("plain", arguments)
    hunted, verified = in_turn(timer("mean", *AGENT, *program), timer("mean", *SELDOM, *program), rounds=3)
    row(case, *milliseconds(hunted), f"{verified / hunted:.2f}x", verdict("1.5x", verified <= 1.5 * hunted))


def table():
    heading("a training step", "plain", "references", "`--verify`", "over their sum", "goal")
    verify_row("encoder, width 32", encoder(100, 32, 8))
    verify_row("encoder, width 256", encoder(12, 256, 96))
    verify_row("`Trainer`, Llama of width 256", [HERE / "trainer.py"], WITH_TRANSFORMERS)
    heading("a training step", "hunt", "`--verify-every 100`", "goal")
    seldom_row("encoder, width 32, 1,000 steps", encoder(1000, 32, 8))
    seldom_row("encoder, width 256, 200 steps", encoder(200, 256, 96))
    verifying_ggml.table()
