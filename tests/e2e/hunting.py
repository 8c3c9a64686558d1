"""Runs tensor-hunt on programs as they are shipped."""

import contextlib
import shlex
from dataclasses import dataclass
from pathlib import Path

from files import run_script
from programs import PYTHON_WITH_FORMATS, PYTHON_WITH_TORCH, SOURCES, conda_prefix

LLAMA_CPP = "llama.cpp=9222=cpu*"
ENDED = "tensor-hunt: this run is over"


@dataclass(frozen=True)
class CommandLine:
    path: Path
    arguments: tuple = ()

    @property
    def words(self):
        return [str(word) for word in (self.path, *self.arguments)]

    @property
    def run_command(self):
        return shlex.join(["run", *self.words[1:]])


def script(name, *arguments, package=PYTHON_WITH_TORCH):
    """One of tests/programs. With no package, it runs on Debian's Python."""
    prefix = conda_prefix(package) if package else Path("/usr")
    return CommandLine((prefix / "bin" / "python3").resolve(), (SOURCES / name, *arguments))


def llama_model(folder, name, *arguments):
    run_script("tiny_llama.py", folder, f"{name}.gguf", *arguments, package=PYTHON_WITH_FORMATS)
    return folder / f"{name}.gguf"


def llama(model, prompt="hello", threads=2, tokens=2):
    options = ("-p", prompt, "-n", tokens, "-t", threads, "--temp", 0, "--no-warmup", "-lv", 0)
    return CommandLine(conda_prefix(LLAMA_CPP) / "bin" / "llama-completion", ("-m", model, *options))


class Hunt:
    """Iterating runs the program to its end, and gives each finding while it is stopped there."""

    def __init__(self, debugger, program, options=""):
        self.debugger = debugger
        self.program = program
        self.text = debugger.run(f"tensor-hunt {options}")

    def last(self):
        return self.debugger.json("tensor-hunt --last")

    def __iter__(self):
        command = self.program.run_command
        for _ in range(100):
            said = self.debugger.resume(command)
            self.text += said
            if ENDED in said:
                return
            assert "tensor-hunt: " in said, f"it stopped and did not say why: {said}"
            yield self.last() | {"text": said}
            command = "continue"
        raise AssertionError(self.text)

    def first(self):
        found = next(iter(self), None)
        assert found, self.text
        return found


@contextlib.contextmanager
def hunting(kind, program, options="", **variables):
    with kind(program, **variables) as debugger:
        yield Hunt(debugger, program, options)


def users_line(frames):
    return next(frame["line"] for frame in frames if frame["is_users"])


def marked_line(name, mark):
    lines = (SOURCES / name).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if mark in line)
