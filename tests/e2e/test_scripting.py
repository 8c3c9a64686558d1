"""`import tensorloupe` in each debugger's Python."""

import ast
import re

import numpy as np
import oracle
import pytest
from debuggers import DEBUGGERS, Gdb
from programs import DEBIAN_EIGEN, GCC, ROOT, Program

PROGRAM = Program("portable", GCC, DEBIAN_EIGEN)


@pytest.fixture(scope="module", params=DEBUGGERS)
def debugger(request):
    with request.param(PROGRAM) as debugger:
        debugger.start("main").python("import tensorloupe")
        yield debugger


def value(debugger, expression):
    return ast.literal_eval(debugger.python(f"print(repr({expression}))"))


def test_arrays_are_the_programs(debugger):
    for name, (stored, dtype) in oracle.read_expectations(debugger.oracle_path).items():
        found = value(debugger, f"[(a.dtype.name, a.tolist()) for a in [tensorloupe.array({name!r})]][0]")
        assert found == (dtype, stored.tolist())
    brains = oracle.decoded(np.int16([0x1234, -0x1234]).view("uint16"), "bfloat16")
    assert value(debugger, "tensorloupe.array('shorts[1] --dtype bf16').tolist()") == brains.tolist()


def test_statistics_are_python_numbers_under_the_declared_keys(debugger):
    assert value(debugger, "sorted(tensorloupe.stats('matrix'))") == value(
        debugger, "sorted(tensorloupe.Stats.__annotations__)"
    )
    found = value(debugger, "tensorloupe.stats('complexes --axis 0')")
    assert (found["max"], found["slices"][0]["sum"], found["first"]) == (
        0.5 + 300j,
        1 - 2j,
        [1 - 2j, 0.5 + 300j],
    )


def test_a_failure_is_an_exception_and_text_is_never_a_command(debugger):
    script = "try: tensorloupe.stats('nothing\\nquit')\nexcept tensorloupe.Error as error: print(error)"
    assert re.fullmatch(r"tensor-stats: .*nothing.*; .*\n", debugger.python(script))


@pytest.mark.parametrize("kind", DEBUGGERS)
def test_the_manuals_callbacks(kind):
    scripts = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "scripting.md").read_text(), re.DOTALL)
    with kind(PROGRAM, MODE="steps") as debugger:
        debugger.start("main").python(scripts[0 if kind is Gdb else 1])
        debugger.resume()
        assert debugger.json("tensor-print values[0]")["values"] == -7
        caller = (
            "gdb.selected_frame().older()"
            if kind is Gdb
            else "lldb.debugger.GetSelectedTarget().process.selected_thread.frames[1]"
        )
        assert value(debugger, f"tensorloupe.stats('shorts', {caller})['sum']") == -1
        assert "cannot evaluate" in debugger.error("tensor-print shorts")
