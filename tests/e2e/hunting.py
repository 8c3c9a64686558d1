"""Runs tensor-hunt on programs as they are shipped."""

import contextlib
import json
import shlex
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from debuggers import TIMEOUT, environment
from files import run_script
from programs import GCC, PYTHON_WITH_FORMATS, PYTHON_WITH_TORCH, SOURCES, Program, conda_prefix
from shell import words

LLAMA_CPP = "llama.cpp=9222=cpu*"
LLAMA_GENERATING = Program("llama_generating", GCC, ("-O2", "-lllama", "-lggml", "-lggml-base"), LLAMA_CPP)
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


def by_agent(program, *options, timeout=TIMEOUT, **variables):
    """All findings of a hunt from the shell, and its summary."""
    with tempfile.TemporaryDirectory() as folder:
        command = words("hunt", "--no-stop", "--log", f"{folder}/log", *options, "--", *program.words)
        said = subprocess.run(command, env=environment(**variables), capture_output=True, timeout=timeout)
        lines = [json.loads(line) for line in Path(folder, "log").read_text().splitlines()]
    findings = [line["hunt"] | {"text": line["text"]} for line in lines if line["event"] == "finding"]
    summary = lines[-1]["hunt"]
    assert said.returncode == (1 if findings else 2 if summary["unchecked"] else 0), said.stderr
    assert summary["engine"] == "agent"
    return findings, summary


def essence(found):
    """What does not depend on the engine, on addresses or on random numbers."""
    keys = ("cause", "op", "name", "index", "explanation", "notes", "bad_output", "bad_element", "bad_input")
    tensors = [
        [
            tensor.get(key)
            for key in ("name", "argument", "dtype", "shape", "nan", "posinf", "neginf", "error")
        ]
        for tensor in found["outputs"] + found["inputs"]
    ]
    # At an operation's return, a debugger's innermost frame may be on the next line.
    lines = [
        (frame["file"], found["index"] is None and frame["line"])
        for frame in found["native"]
        if frame["is_users"]
    ]
    return {key: found[key] for key in (*keys, "python", "module", "step", "forward", "position")} | {
        "tensors": tensors,
        "native": lines[:1],
    }


def agent_agrees(program, findings, summary=None, **variables):
    """With the findings of breakpoints. Without their summary, those are only the first."""
    own, own_summary = by_agent(program, "--immediate", **variables)
    assert [essence(found) for found in own[: None if summary else len(findings)]] == list(
        map(essence, findings)
    )
    for key in ("checked", "unchecked", "watching") if summary else ():
        assert own_summary[key] == summary[key]


def users_line(frames):
    return next(frame["line"] for frame in frames if frame["is_users"])


def marked_line(name, mark):
    lines = (SOURCES / name).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if mark in line)
