"""The two hunts of docs/breakpoints.md, with the commands that it shows."""

import re

import numpy as np
import pytest
from debuggers import DEBUGGERS
from files import run_script
from programs import CLANG, DEBIAN_EIGEN, GCC, ROOT, Program

pytestmark = pytest.mark.parametrize("compiler", [GCC, CLANG])


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    return folder, [
        np.frombuffer(bytes.fromhex(line["hex"]), "float32") for line in run_script("layers.py", folder)
    ]


def hunt(kind, compiler, folder, title):
    """Runs the commands under that title, and returns all that they print."""
    block = re.search(
        rf"## {title}\n.*?```\n(\(gdb\).*?)```", (ROOT / "docs" / "breakpoints.md").read_text(), re.DOTALL
    )
    commands = re.findall(r"^\(gdb\) (.*)", block.group(1), re.MULTILINE)
    assert 0 < len(commands) <= 3
    with kind(Program("layers", compiler, DEBIAN_EIGEN)) as debugger:
        debugger.run(f"{debugger.python_command} import os; os.chdir('{folder}')")
        output = "".join(debugger.resume(command) for command in commands)
    shown = re.findall(
        r"^(tensor-\w+ 1, hit \d+: .*?|  looks  .*?)(?: against .*)?$", block.group(1), re.MULTILINE
    )
    assert shown
    assert [line for line in shown if line not in output] == []
    return output


@pytest.mark.parametrize("kind", DEBUGGERS)
def test_the_first_overflow(kind, compiler, model):
    folder, outputs = model
    number = next(number for number, values in enumerate(outputs, 1) if np.isinf(values).any())
    first = divmod(int(np.isinf(outputs[number - 1]).argmax()), 32)
    output = hunt(kind, compiler, folder, "The first overflow")
    assert re.search(rf"hit {number}: .* the first, \[{first[0]}, {first[1]}\], is inf", output)
    assert re.search(r"\n    x +float16\[8, 32\] +0 +0 ", output)


@pytest.mark.parametrize("kind", DEBUGGERS)
def test_a_transposed_weight(kind, compiler, model):
    output = hunt(kind, compiler, model[0], "A transposed weight")
    assert re.search(r"hit 8: .*reference/7.npy", output)
    assert "looks  transposed: it equals reference.transpose(1, 0)" in output
