"""Hunts PyTorch on a device whose memory the host cannot read, and on the lazy one."""

import json
import runpy
from dataclasses import replace
from types import SimpleNamespace

import pytest
from debuggers import Gdb, Lldb
from hidden_device import hidden_device, hidden_device_program
from hunting import CommandLine, by_agent, hunting, marked_line, script, users_line
from programs import PYTHON_WITH_MODELS, PYTHON_WITH_TORCH, ROOT
from shell import answer

pytestmark = pytest.mark.conda
checks = SimpleNamespace(**runpy.run_path(str(ROOT / "tests/gpu/hunt.py")))
SCENES = checks.SCENES


def hidden_in(package):
    return checks.Device("hidden", script(SCENES, package=package).path, hidden_device(package))


@pytest.fixture
def hidden():
    return hidden_in(PYTHON_WITH_TORCH)


def program_on(device, *words):
    python, *arguments = device.command(*words)
    return CommandLine(python, tuple(arguments))


@pytest.mark.parametrize("check", checks.ANY_DEVICE, ids=lambda check: check.__name__)
def test_as_on_a_gpu(hidden, check):
    check(hidden)


def test_a_healthy_step_waits_once_and_copies_no_tensor(hidden):
    checked, ten_steps = checks.a_healthy_program_gives_what_it_gives_alone(hidden)
    assert (checked > 1000, ten_steps["waits"]) == (True, 10)
    assert ten_steps["bytes"] < 8 * checked


def test_a_mask_is_not_copied(hidden):
    hunted = hidden.hunt(SCENES, "masks")
    assert (hunted.status, json.loads(hunted.printed)["bytes"] < 1024) == (0, True), hunted.printed


@pytest.mark.older
def test_large_tensors(hidden):
    checks.large_tensors_are_not_kept_for_long(hidden)


@pytest.mark.older
def test_verifying_as_on_a_gpu(hidden):
    checks.wrong_kernels_are_named_and_right_ones_are_not(hidden)


def test_what_no_operator_has_written(hidden):
    found = checks.named_in(hidden, {"spoilt_unseen": "aten::mul", "from_another_rank": "aten::mul"})
    assert [(one["cause"], one["collective"], one["collectives_before"]) for one in found.values()] == [
        ("input", None, 0),
        ("input", "allreduce", 2),
    ]


@pytest.mark.parametrize(
    ("scenes", "reasons"),
    [
        (["mended_unseen", "lost"], ["has changed its output", "threw c10::Error"]),
        (["ended"], ["has ended before the results"]),
    ],
)
def test_a_bad_value_that_is_out_of_reach_is_no_all_clear(hidden, scenes, reasons):
    hunted = hidden.hunt(SCENES, *scenes)
    assert (hunted.status, hunted.findings) == (2, [])
    assert all(part in reason for part, reason in zip(reasons, hunted.reasons, strict=True))


def test_a_bad_batch_names_its_sample(hidden):
    (found,) = hidden.hunt(SCENES, "bad_sample").findings
    assert (found["cause"], found["sample"]) == ("input", 5)


def test_the_lazy_device(hidden):
    scenes = "read_as_number half_discarded overflowing_norm root_behind_where by_assignment by_a_slice"
    checks.agree(replace(hidden, name="lazy"), "suspects.py", *scenes.split())


def test_a_run_on_a_device_is_compared_with_one_on_the_cpu(hidden, tmp_path):
    def hunt(device, scene, *options, status=0):
        words = device.command("placed.py", scene)
        return answer("hunt", *options, "--modules", "--", *words, status=status, **device.variables)

    hunt(replace(hidden, name="cpu"), "healthy", "--to", tmp_path / "good", "--values")
    assert hunt(hidden, "healthy", "--against", tmp_path / "good")["checked"] > 50
    found = hunt(hidden, "forward", "--against", tmp_path / "good", status=1)
    assert (found["cause"], found["module"], found["step"]) == ("differs", "blocks.1.last", 2)


@pytest.mark.parametrize("kind", [Gdb, pytest.param(Lldb, marks=pytest.mark.older)])
def test_a_debugger_stops_at_the_operation_and_has_its_tensors(hidden, kind):
    with hunting(kind, program_on(hidden, SCENES, "overwritten"), "--fast", **hidden.variables) as hunt:
        found = hunt.first()
        assert (users_line(found["python"]), found["inputs"][0]["name"]) == (
            checks.line_of("overwritten"),
            "x",
        )
        assert hunt.debugger.json("tensor-print @in0")["values"] == [-1, 0, 1, 4]


def test_breakpoints_name_the_way_out(hidden):
    words = hidden.command(SCENES, "overwritten")
    said = answer("hunt", "--debugger", "gdb", "--", *words, status=2, **hidden.variables)
    assert said["unchecked"]
    assert all("only the agent" in group["reason"] for group in said["unchecked"])


@pytest.mark.older
def test_a_program_in_cpp(hidden):
    flags = ("-Wl,--no-as-needed", hidden.variables["HIDDEN_DEVICE"], "-ltorch_cpu", "-lc10")
    program = replace(hidden_device_program(), stem="torch_on_device", flags=flags)
    (forward, backward), summary = by_agent(CommandLine(program.path))
    assert users_line(forward["native"]) == marked_line("torch_on_device.cpp", "The forward fault")
    assert (forward["op"], backward["name"], summary["unchecked"]) == ("aten::log", "SqrtBackward0", [])


@pytest.mark.older
def test_stock_models():
    device, names = hidden_in(PYTHON_WITH_MODELS), ["t5", "llama", "bert", "vit", "resnet18"]
    for words in (["healthy", *names], ["generate"], ["distributions"]):
        hunted = device.hunt("stock_models.py", *words)
        assert (hunted.status, hunted.printed) == (0, device.plain("stock_models.py", *words)), words
    hunted = device.hunt("stock_models.py", "faulty", *names)
    first_of_step = {found["step"]: found["module"] for found in reversed(hunted.findings)}
    assert first_of_step == {
        one["step"]: one["module"] for one in map(json.loads, hunted.printed.splitlines())
    }
