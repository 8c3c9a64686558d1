"""A probe changes nothing in the program, and records each call once, with that call's own values."""

import json
import shlex
import subprocess

import numpy as np
import pexpect
import pytest
from debuggers import DEBUGGERS, TIMEOUT, Gdb, Lldb, environment
from programs import CLANG, GCC, Program

pytestmark = [pytest.mark.parametrize("kind", DEBUGGERS), pytest.mark.parametrize("compiler", [GCC, CLANG])]

LAYER = "layer --on-return --tensor x --shape 2"
LIBRARY = ("-shared", "-fPIC")


def arguments(compiler, scene):
    others = (("-DADDER",), ("-DCALLER", *LIBRARY), ("-DADDER", *LIBRARY))
    return [scene, *(str(Program("replaced", compiler, flags).path) for flags in others)]


def records(folder):
    return [json.loads(line) for line in (folder / "trace.jsonl").read_text().splitlines()]


def run_to_end(debugger, words):
    text = debugger.resume(shlex.join(["run", *words]))
    for _ in range(4):
        if isinstance(debugger, Gdb):
            listing = debugger.run("info inferiors").splitlines()
            alive = [line.strip("* ").split()[0] for line in listing if "process" in line]
            if not alive:
                break
            debugger.run(f"inferior {alive[0]}")
            text += debugger.resume()
    return text


def traced(kind, compiler, scene, probes, folder, settings=()):
    """The first values of each probe's records. The program's checksum is compared with a plain run's."""
    program, words = Program("replaced", compiler), arguments(compiler, scene)
    subprocess.run([program.path, *words], env={"ORACLE": folder / "plain"}, check=True)
    with kind(program) as debugger:
        if kind is Lldb:
            debugger.run("settings set target.process.stop-on-exec false")
        for setting in settings:
            debugger.run(setting)
        for number, probe in enumerate(probes):
            debugger.run(f"tensor-trace {probe} --to {folder}/{number}")
        text = run_to_end(debugger, words)
        assert "tensor-trace" not in text
        assert debugger.oracle_path.read_text() == (folder / "plain").read_text() != "", text
    return [[record["first"] for record in records(folder / str(n))] for n in range(len(probes))]


@pytest.mark.parametrize(
    ("scene", "returns"),
    [
        ("exec", 1),
        ("exec-inside", 0),
        ("fork-inside", 1),
        ("library", 2),
        ("library-throw", 0),
        ("library-jump", 0),
        ("generated", 6),
        ("generated-jump", 0),
        ("generated-exec-inside", 0),
    ],
)
def test_no_breakpoint_outlives_its_code(kind, compiler, scene, returns, tmp_path):
    (found,) = traced(kind, compiler, scene, [LAYER], tmp_path)
    assert found == [[2 + call, 2] for call in range(returns)]


def test_a_child_that_is_kept(kind, compiler, tmp_path):
    settings = ("set detach-on-fork off", "set schedule-multiple on") if kind is Gdb else ()
    probes = ["one_line --tensor p --shape 2", "one_line --on-return --tensor p --shape 2"]
    expected = [0, 1, 2, 3, 4, *([10, 11, 12] if kind is Gdb else [])]
    for number, found in enumerate(traced(kind, compiler, "forks", probes, tmp_path, settings)):
        assert sorted(first for first, _ in found) == expected
        assert {record["run"] for record in records(tmp_path / str(number))} == {1}
    assert traced(kind, compiler, "fork-inside", [LAYER + " --force"], tmp_path, settings) == [[[2, 2]]]


@pytest.mark.parametrize("scene", ["throws", "jumps"])
def test_only_a_call_that_returned_is_checked(kind, compiler, scene, tmp_path):
    found = traced(kind, compiler, scene, ["fill --on-return --tensor out --shape 1"], tmp_path)
    assert found == [[[0], [2], [4]]]


def test_a_function_of_one_line_gives_its_own_arguments(kind, compiler, tmp_path):
    source = Program("replaced").source.read_text().splitlines()
    line = next(number for number, text in enumerate(source, 1) if "void one_line" in text)
    places = ["one_line", f"replaced.cpp:{line}", "one_line --on-return"]
    found = traced(kind, compiler, "lines", [f"{place} --tensor p --shape 1" for place in places], tmp_path)
    assert found == [[[1], [2], [3]]] * 3


def test_threads_share_a_return_address(kind, compiler, tmp_path):
    (found,) = traced(kind, compiler, "threads", ["one_line --on-return --tensor p --shape 1"], tmp_path)
    assert sorted(found) == [[call] for call in range(120)]


def test_a_small_result_is_read_from_its_registers(kind, compiler, tmp_path):
    expected = {
        "two --tensor $return": [2, 4],
        "three --tensor $return": [2, 4, 2],
        "doubles --tensor $return": [2, 4],
        "integers --tensor $return": [2, 4, -1, 7],
        "five --tensor $return": [2, 4, 0, 0, 2],
        "mixed --tensor $return.data --shape 2": [1, 2],
        "owned --tensor $return.values": [2, 4],
        "turned --tensor $return": [1 + 2j],
    }
    traced(kind, compiler, "results", [f"{probe} --on-return --values" for probe in expected], tmp_path)
    assert [np.load(tmp_path / f"{n}/000001.npy").tolist() for n in range(8)] == list(expected.values())


def test_ctrl_c_stops_a_busy_trace_and_costs_no_record(kind, compiler, tmp_path):
    program = Program("replaced", compiler)
    words = [*kind.executable, str(program.path)]
    with pexpect.spawn(words[0], words[1:], env=environment(), encoding="utf-8", timeout=TIMEOUT) as child:
        child.sendline(kind.load_command)
        child.sendline(f"tensor-trace one_line --tensor p --shape 2 --to {tmp_path}")
        child.expect_exact("recorded in")
        for press in range(8):
            child.sendline("continue" if press else "run busy")
            child.expect_exact("50 more calls")
            child.sendintr()
            child.expect(r"Process \d+ stopped|SIGINT|Breakpoint 1, ")
            # Its answer shows that the debugger takes commands again.
            child.sendline("tensor-config edge")
            child.expect(r"edge \d")
    found = records(tmp_path)
    assert [record["first"][0] for record in found] == list(range(len(found)))
    assert len(found) >= 50
