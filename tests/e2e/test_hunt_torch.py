"""tensor-hunt in PyTorch as shipped. The oracle is a dispatch mode, or the place of a planted fault."""

import functools
import json
import subprocess

import pytest
from debuggers import DEBUGGERS, Gdb, Lldb, environment
from hunting import CommandLine, Hunt, agent_agrees, hunting, marked_line, script, users_line
from programs import DEBIAN_TORCH, GCC, PYTHON_WITH_TORCH, Program
from test_torch import OLDER, from_conda

NEWEST = pytest.param(PYTHON_WITH_TORCH, id="2.14.1", marks=pytest.mark.conda)
DEBIAN = pytest.param(None, id="debian")

CAUSES = {
    "log_of_negative": "log of a negative number",
    "log_of_zero": "log of zero",
    "sqrt_in_place": "sqrt of a negative number",
    "transposed_acos": "acos of a number outside [-1, 1]",
    "zero_by_zero": "0 divided by 0",
    "broadcast_division": "division by zero",
    "half_conversion": "overflows float16, whose largest value is 65504",
    "fractional_power": "a negative number to a fractional power",
    "masked_row": "softmax of a row that is all -inf: everything in it is masked",
    "mask_times_zero": "0 times an infinity",
    "all_targets_ignored": "a mean over no targets: all are ignored, or have weight 0",
    "optimiser_step": "0 divided by 0",
}


@functools.cache
def planted(package):
    words = script("planted.py", "--oracle", package=package).words
    lines = subprocess.check_output(words, env=environment(), stderr=subprocess.DEVNULL).splitlines()
    return {fault.pop("fault"): fault for fault in map(json.loads, lines)}


def as_the_oracle_says(found):
    return {
        "op": found["op"],
        "output": found["bad_output"],
        "element": found["bad_element"],
        "line": users_line(found["python"]),
    }


def check_names_at_the_stop(debugger, found):
    assert debugger.json("tensor-stats @out")["nan"] == 1
    assert debugger.json("tensor-print @in0[2, 3]")["values"] == -2
    assert debugger.json("tensor-stats py:x")["hash"] == found["inputs"][0]["hash"]
    assert "@out[2, 3] is nan, from @in0 = -2" in found["text"]
    assert "return torch.log(x)" in found["text"]


@pytest.mark.parametrize("kind", DEBUGGERS)
@pytest.mark.parametrize("package", [NEWEST, DEBIAN])
def test_each_planted_fault_is_named_once(kind, package):
    expected = planted(package)
    assert len(expected) >= 20
    findings = []
    with hunting(kind, script("planted.py", package=package)) as hunt:
        for (name, fault), found in zip(expected.items(), hunt, strict=True):
            findings.append(found)
            assert (name, found["cause"], as_the_oracle_says(found)) == (name, "computed", fault)
            assert found["explanation"] == CAUSES.get(name, found["explanation"])
            assert found["name"] == ("SqrtBackward0" if name == "backward_of_sqrt" else None)
            if name == "log_of_negative":
                check_names_at_the_stop(hunt.debugger, found)
        assert f"checked, with {len(expected)} findings" in hunt.text
        assert hunt.last()["unchecked"] == []
        agent_agrees(hunt.program, findings, hunt.last())


@pytest.mark.conda
@pytest.mark.parametrize(("kind", "dtype"), [(Gdb, "float32"), (Gdb, "float16"), (Lldb, "bfloat16")])
def test_a_healthy_transformer_runs_to_its_end(kind, dtype):
    with hunting(kind, script("tiny_transformer.py", "--dtype", dtype)) as hunt:
        assert [found["text"] for found in hunt] == []
        summary = hunt.last()
    assert (summary["found"], summary["unchecked"]) == (False, [])
    assert summary["checked"] > 400
    assert f"{summary['checked']} operations checked, with no finding" in hunt.text
    agent_agrees(hunt.program, [], summary)


@pytest.mark.parametrize(
    ("kind", "change", "name", "place", "use"),
    [
        (Gdb, "nan-weight", "model[2].weight.T", [1, 3], "layer(x)"),
        (Lldb, "nan-batch", "batch", [4, 0], "x + 0"),
    ],
)
def test_a_value_that_was_bad_from_the_start_is_reported_by_name(kind, change, name, place, use):
    with hunting(kind, script("checkpointed.py", change, package=None)) as hunt:
        (found,) = hunt
    agent_agrees(hunt.program, [found])
    bad = found["inputs"][found["bad_input"]]
    assert (found["cause"], bad["name"], bad["first_nan"]) == ("input", name, place)
    assert users_line(found["python"]) == marked_line("checkpointed.py", use)


def test_options_choose_what_is_a_finding():
    program = script("planted.py", "log_of_negative", "zero_by_zero", "exp_overflow", package=None)
    with Gdb(program) as gdb:

        def ops(options):
            return [(found["op"], found["cause"]) for found in Hunt(gdb, program, options)]

        assert ops("--ignore log") == [("aten::div", "computed"), ("aten::exp", "computed")]
        assert ops("--when inf") == [("aten::exp", "computed")]
        hunt = Hunt(gdb, program, "--name aten::mul")
        assert "made by aten::log at " in hunt.first()["explanation"]


@pytest.mark.parametrize("kind", DEBUGGERS)
@pytest.mark.parametrize(
    "program",
    [
        pytest.param(Program("torch_training", GCC, DEBIAN_TORCH), id="debian"),
        from_conda("2.14.1", stem="torch_training"),
        *(from_conda(version, marks=[pytest.mark.older], stem="torch_training") for version in OLDER),
    ],
)
def test_from_cpp(kind, program):
    with hunting(kind, CommandLine(program.path)) as hunt:
        forward, in_tuple, backward = hunt
    agent_agrees(hunt.program, [forward, in_tuple, backward])
    assert (forward["op"], forward["bad_element"], forward["python"]) == ("aten::log", [1, 2], [])
    assert users_line(forward["native"]) == marked_line("torch_training.cpp", "The forward fault")
    assert (in_tuple["op"], len(in_tuple["outputs"])) == ("aten::native_layer_norm", 3)
    assert [output["shape"] for output in in_tuple["outputs"]] == [[2, 3], [2, 1], [2, 1]]
    assert (backward["name"], backward["bad_element"]) == ("SqrtBackward0", [0, 0])
