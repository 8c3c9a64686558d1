"""Has a release write the samples that test_release.py holds later ones to.

Usage: release.py BUILD_FOLDER_OF_THE_RELEASE NEW_FOLDER
"""

import json
import os
import random
import re
import sys
from pathlib import Path

import pytest
from debuggers import Gdb, Lldb
from programs import Program
from release_shell import write_shell_samples

PROGRAM = Program("released")
FORMATS = ("npy", "npz", "safetensors", "raw", "marian", "pypto", "tensorproto", "onnx", "csv")
TRACE = "tensor-trace step --on-return --tensor out --shape 2,3"
TYPES = '[[type]]\r\nname = "Gr*d"  # gr\u00f6\u00dfe\r\n'
TYPES += 'data = "at"\r\nshape = ["tall", "wide"]\r\norder = "F"\r\n'
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252")

COMMANDS = (
    "tensor-config edge",
    "tensor-view v p --shape 4,6",
    "tensor-view",
    "tensor-save cube --to @before",
    *(
        f"tensor-print {rest} --json"
        for rest in ("cube", "cube --edge 1", "@v --where x<0", "bits --dtype bf16")
    ),
    *(f"tensor-stats {rest} --json" for rest in ("cube", "odd", "@v --axis 1 --bins 3", "bits --dtype u4")),
    *(f"tensor-print @v --style {style}" for style in ("default", "executorch", "pypto", "runs")),
    "tensor-stats odd --style marian",
    "tensor-show @v",
    "tensor-list rows --json",
    "tensor-diff rows[0] --against rows[1] --rtol 0.1 --json",
    "tensor-load cube[0] --from cube[1]",
    "tensor-diff cube --against @before --json",
    "tensor-watch odd[0]",
    "tensor-break step --tensor out[:6] --when abs>1e9",
)


def operands(count):
    """From the grammar in docs/commands.md. One in five has a character dropped or doubled."""
    chance = random.Random(16)
    heads = [
        "cube",
        "(cube)",
        "*whole",
        "rows[1]",
        "rows[-1]",
        "holder.inner->values",
        "flat",
        "@v",
        "@before",
    ]
    heads += [
        "&cube[1][0][0] --shape n+1,4",
        "p --shape [2,n] --strides 1,n*2",
        "file:cube.npy",
        "bits --dtype i8",
    ]

    def bound():
        return chance.choice(["", "", "1", "-1", "n", "n - 1", "holder.k", "0x1", "-n+1"])

    def item():
        return chance.choice([bound() or "0", f"{bound()}:{bound()}", f"{bound()}::{bound()}", "...", "None"])

    for _ in range(count):
        head, dashes, options = chance.choice(heads).partition(" --")
        brackets = (
            f"[{', '.join(item() for _ in range(chance.randint(1, 2)))}]" for _ in range(chance.randrange(3))
        )
        text = head + "".join(brackets)
        if chance.random() < 0.2:
            at = chance.randrange(len(text))
            text = text[:at] + chance.choice(["", text[at] * 2]) + text[at + 1 :]
        yield text + dashes + options


def operands_with_operators(count):
    """What the debuggers took before we had operators of our own. All stay inside their arrays."""
    chance = random.Random(19)

    def grown(forms, depth):
        form = chance.choice([form for form in forms if depth > 0 or "{" not in form])
        return re.sub(r"{(.)}", lambda kind: grown(integers if kind[1] == "i" else pointers, depth - 1), form)

    integers = [
        "1",
        "2",
        "0x2",
        "n",
        "holder.k",
        "pose.sum",
        "(int)line[2]",
        "sizeof(short)",
        "(n > 1)",
        "(middle - line) / 50",
    ]
    integers += ["({i} + {i})", "({i}) * 2", "max({i}, 1)", "({i}) / 2", "({i} == {i})", "(-({i}) + 9)"]
    pointers = ["middle", "line", "starts[1]", "(starts[0])", "&line[8]", "*starts", "(middle - n)"]
    pointers += ["{p} + {i}", "{i} + {p}", "({p})", "mean({p})", "(float*)({p})", "&({p})[{i}]", "({p}+{i})"]
    wholes = [
        "{p} --shape 2,2",
        "({p})[:3]",
        "({p})[{i}:20]",
        "{p} + n[:2]",
        "(char*)({p}) + 4 --shape 2 --dtype f32",
    ]
    wholes += ["*({p})@3", "line[{i}]@n", "(long)({p}) + 4 --shape 1 --dtype f32", "*(float(*)[2])({p})"]
    wholes += ["first + {i}", "(first + {i})[:2]", "*(first + {i})", "many[{i}][:2]", "line[{i}:20:{i} + 1]"]
    wholes += [
        "pose.T",
        "posed->T",
        "posed.T",
        "pose.T + 1 --shape 2",
        "(*posed).T[1:]",
        "(flat)[:2]",
        "middle + picks[2] --shape 1",
    ]
    return sorted({grown(wholes, 3) for _ in range(count)})


def answer(debugger, command):
    """None for an error, whose words are no interface. Addresses and the spelling of types vary."""
    reply = debugger.attempt(command)
    if not reply["ok"]:
        return None
    text = re.sub(r'"(address|type)": ?("[^"]*"|\w+), ?|ptr=\d+', "", reply["text"])
    if command.startswith(("tensor-watch", "tensor-break")):  # GDB adds a line of its own.
        return re.search(r"(?m)^tensor-\w+ \d+: (.*)", text).group(1)
    return json.loads(text) if command.endswith("--json") else text


def assert_keeps(now, then, command):
    """A later release may add keys, and round a sum differently."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert_keeps(now[key], value, (command, key))
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_keeps(*pair, command)
    else:
        assert now == (pytest.approx(then, rel=1e-12) if isinstance(then, float) else then), command


def enter(debugger, folder):
    debugger.run(f"{debugger.python_command} import os; os.chdir({str(folder)!r})")
    return debugger.start("main")


def write_samples(build, folder):
    folder.mkdir(parents=True)
    for encoding in ENCODINGS:
        (folder / f"types-{encoding}.toml").write_bytes(TYPES.encode(encoding))
    release = type("Release", (Gdb,), {"load_command": f"source {build}/tensorloupe-gdb.py"})
    with release(PROGRAM) as gdb:
        enter(gdb, folder)
        for name in FORMATS:
            gdb.run(f"tensor-save cube --to cube.{name} --format {name}")
        gdb.run(f"{TRACE} --to trace")
        gdb.run(f"{TRACE} --to trace-with-values --values")
        gdb.run("continue")
    with release(PROGRAM) as gdb:
        enter(gdb, folder)
        commands = (*COMMANDS, *(f"tensor-print {operand} --json" for operand in operands(400)))
        lines = (json.dumps([command, answer(gdb, command)], separators=(",", ":")) for command in commands)
        (folder / "answers.jsonl").write_text("\n".join(lines) + "\n")
    # GDB 13 cannot call functions on every CPU.
    texts = operands_with_operators(300)
    for kind, command in (
        (Gdb, "source {}/tensorloupe-gdb.py"),
        (Lldb, "plugin load {}/libtensorloupe-lldb.so"),
    ):
        with type("Release", (kind,), {"load_command": command.format(build)})(PROGRAM) as debugger:
            enter(debugger, folder)
            answers = {
                text: answer(debugger, f"tensor-print {text} --json")
                for text in texts
                if kind is Lldb or not re.search("mean|max", text)
            }
        lines = (json.dumps([text, found["values"]]) + "\n" for text, found in answers.items() if found)
        (folder / f"operators-{kind.name}.jsonl").write_text("".join(lines))
    write_shell_samples(build / "bin" / "tensorloupe", folder / "shell")


if __name__ == "__main__":
    write_samples(*(Path(os.path.abspath(argument)) for argument in sys.argv[1:]))
