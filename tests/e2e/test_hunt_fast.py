"""tensor-hunt --fast, which lets the CPU find the instruction. Before `run`, that is the agent's work."""

import os
import re
import select
import signal
import subprocess
from pathlib import Path

import pytest
from debuggers import DEBUGGERS, TIMEOUT, environment
from hunting import CommandLine, Hunt, by_agent, essence, hunting, marked_line, script, users_line
from programs import CLANG, DEBIAN_EIGEN, GCC, UNSPLIT, Program
from stubs import remote_at_entry

PLAIN = Program("trapped", GCC, DEBIAN_EIGEN)
OPTIMISED = Program("trapped", CLANG, (*DEBIAN_EIGEN, "-O2", "-mavx"))
BUILDS = [PLAIN, OPTIMISED, Program("trapped", GCC, (*DEBIAN_EIGEN, "-O2", UNSPLIT))]

pytestmark = pytest.mark.parametrize("kind", DEBUGGERS)


def trapped(*arguments, build=PLAIN):
    return CommandLine(build.path, arguments)


def fault_line(name):
    return marked_line("trapped.cpp", f"FAULT: {name}")


@pytest.mark.parametrize("build", BUILDS, ids=["g++", "clang++-O2", "g++-O2"])
def test_it_stops_at_the_line_that_makes_the_value(kind, build):
    with kind(build) as debugger:
        for mode, fault, operands, cause in [
            ("divide", "divide", [0, 0], "0 divided by 0"),
            ("thread", "divide", [0, 0], "0 divided by 0"),
            ("eigen", "eigen", [pytest.approx(1e30)] * 2, "overflows float32"),
            ("libm", "libm", [], "a function of the math library was given a number outside its domain"),
        ]:
            (found,) = Hunt(debugger, trapped(mode, build=build), "--fast")
            assert users_line(found["native"]) == fault_line(fault)
            assert [operand["element"] for operand in found["inputs"]] == operands
            assert (found["explanation"].startswith(cause), found["engine"]) == (True, "agent")
            if mode == "eigen" and build == PLAIN:
                assert re.search(r"\n +a +float32\[8, 8\]", found["text"])


@pytest.mark.parametrize("build", BUILDS[:2], ids=["g++", "clang++-O2"])
def test_breakpoints_find_the_same_in_a_program_that_runs_already(kind, build):
    for mode in ("divide", "thread", "eigen", "libm"):
        program = trapped(mode, build=build)
        with kind(program) as debugger:
            debugger.run("tbreak main")
            debugger.resume(program.run_command)
            hunt = Hunt(debugger, program, "--fast")
            debugger.resume()
            found = hunt.last()
        (own,), _ = by_agent(program, "--fast")
        assert (found["engine"], essence(found)) == ("breakpoints", essence(own))


def test_the_agent_stops_at_an_operation_and_leaves_the_environment_as_it_was(kind):
    with hunting(
        kind, script("planted.py", "log_of_negative", "sqrt_in_place", package=None), "--fast"
    ) as hunt:
        for found in hunt:
            for name, tensors in (("@out", found["outputs"]), ("@in0", found["inputs"])):
                assert hunt.debugger.json(f"tensor-stats {name}")["hash"] == tensors[0]["hash"]
            if found["op"] == "aten::log":
                assert hunt.debugger.json("tensor-stats py:x")["hash"] == found["inputs"][0]["hash"]
            assert "_PyEval_EvalFrameDefault" in hunt.debugger.run("bt")
        assert (hunt.last()["findings"], hunt.last()["stops"] < 50) == (2, True)
        hunt.debugger.run("tensor-hunt --off")
        listing = "show environment" if kind.name == "gdb" else "settings show target.env-vars"
        assert "tensorloupe-preload" not in hunt.debugger.run(listing)


def test_what_only_looks_bad_is_no_finding(kind):
    with hunting(kind, trapped("nothing"), "--fast") as hunt:
        assert list(hunt) == []
        assert hunt.last()["stops"] >= 2
        assert "--fast sees only what makes the CPU trap" in hunt.text


def test_a_child_is_followed_and_runs_on(kind):
    """The program's status is its child's, which divides 0 by 0."""
    with hunting(kind, trapped("fork"), "--fast") as hunt:
        assert [users_line(found["native"]) for found in hunt] == [fault_line("divide")]
        assert (exit_status(hunt.debugger), hunt.last()["findings"]) == (0, 2)


def exit_status(debugger, variable="$_exitcode"):
    in_lldb = "lldb.debugger.GetSelectedTarget().process.GetExitStatus()"
    return int(
        debugger.python(
            f"print(gdb.parse_and_eval('{variable}'))" if debugger.name == "gdb" else f"print({in_lldb})"
        )
    )


def test_the_programs_own_signal_reaches_it(kind):
    with hunting(kind, trapped("integer"), "--fast") as hunt:
        assert "this SIGFPE is the program's own" in hunt.debugger.resume(hunt.program.run_command)
        assert not hunt.last()["found"]
        hunt.debugger.resume()
        assert exit_status(hunt.debugger, "$_exitsignal") == signal.SIGFPE


@pytest.mark.parametrize("way_out", [["tensor-hunt --off", "continue"], ["detach"]])
def test_the_masks_are_put_back(kind, way_out, tmp_path):
    """At the first fault. The program then overflows, and writes its masks."""
    masks = tmp_path / "masks"
    os.mkfifo(masks)
    with masks.open("r+b", buffering=0) as pipe, hunting(kind, trapped("twice", masks), "--fast") as hunt:
        hunt.first()
        for command in way_out:
            hunt.debugger.run(command)
        assert select.select([pipe], [], [], TIMEOUT)[0]
        assert pipe.read(100) == b"1f80\n"


def test_without_it_unknown_code_is_not_called_healthy(kind):
    with hunting(kind, trapped("divide")) as hunt:
        assert list(hunt) == []
    assert "so nothing is checked; --fast works on any code" in hunt.text


@pytest.mark.conda
def test_pytorch_gives_the_same_bits_until_it_fails(kind, tmp_path):
    options = ("--steps", 30, "--fail-at", 29, "--report")
    plain = script("tiny_transformer.py", *options, tmp_path / "plain")
    subprocess.run(plain.words, env=environment(), check=True)
    with hunting(kind, script("tiny_transformer.py", *options, tmp_path / "hunted"), "--fast") as hunt:
        (found,) = hunt
    assert (found["op"], found["cause"]) == ("aten::log", "computed")
    assert users_line(found["python"]) == marked_line("tiny_transformer.py", ".log()")
    assert (tmp_path / "hunted").read_text().split()[-1] == (tmp_path / "plain").read_text().split()[-1]


@pytest.mark.conda
def test_pytorchs_faults_in_its_own_kernels_in_mkl_and_in_workers(kind):
    faults = {
        "zero_by_zero": "aten::div",
        "log_of_negative": "aten::log",
        "exp_overflow": "aten::exp",
        "matrix_product": "aten::mm",
        "masked_row": "aten::_softmax",
        "in_worker_threads": "aten::log2",
        "product_in_worker_threads": "aten::mm",
    }
    with hunting(kind, script("planted.py", *faults), "--fast") as hunt:
        assert [found["op"] for found in hunt] == list(faults.values())


def test_through_a_stub_it_finds_the_fault(kind, request):
    with remote_at_entry(kind, PLAIN, "divide") as debugger:
        debugger.run("tensor-hunt --fast")
        said = debugger.resume()
    if "the traps are off, so nothing is checked" in said and "amx_tile" in Path("/proc/cpuinfo").read_text():
        pytest.skip(f"{request.node.nodeid}: gdbserver before 14 cannot set the traps on a CPU with AMX")
    assert "0 divided by 0" in said
