"""A hunted program ends as it would alone, whatever it does with signals and whichever process is stopped."""

import contextlib
import json
import os
import select
import shlex
import signal
import subprocess
from pathlib import Path

import pytest
from debuggers import TIMEOUT, environment
from more_programs import jax_program
from programs import Program, conda_prefix
from shell import answer, engine, refusal, run, started, words

SIGNALLED = Program("signalled", ("gcc",), ("-pthread", "-lm"), suffix=".c")
STATIC = Program("signalled", ("gcc",), ("-static", "-pthread", "-lm"), suffix=".c")
each_debugger = pytest.mark.parametrize("debugger", ["gdb", "lldb"])
CLEAN = "clean"


def outcome(debugger, *steps):
    """What the hunt says. The program's output and end must be those of a plain run."""
    alone = subprocess.run([SIGNALLED.path, *steps], env=environment(), capture_output=True, text=True)
    command = words("hunt", *engine(debugger), "--json", "--fast", "--no-stop", SIGNALLED.path, *steps)
    hunted = subprocess.run(command, env=environment(), capture_output=True, text=True, timeout=TIMEOUT)
    *output, last = hunted.stdout.splitlines()
    said = json.loads(last)
    assert output == alone.stdout.splitlines(), hunted.stderr
    if alone.returncode < 0:
        assert f"ended by signal {-alone.returncode} " in said["error"]["cause"]
        return signal.Signals(-alone.returncode).name
    assert said["exit_status"] == alone.returncode
    assert hunted.returncode == (1 if said["found"] else 2 if said["unchecked"] else 0), hunted.stderr
    if said["found"]:
        return f"found in {said['op']}"
    return "; ".join(f"{group['names']} {group['reason']}" for group in said["unchecked"]) or CLEAN


def cases(in_both, in_gdb):
    """LLDB is slow to start, so it gets those in which its part differs. A third cell is for the agent."""
    rows = [("gdb", *row[:2]) for row in in_both + in_gdb] + [("lldb", *row[:2]) for row in in_both]
    rows += [("agent", row[0], row[-1]) for row in in_both + in_gdb]
    return pytest.mark.parametrize(("debugger", "steps", "expected"), rows)


@cases(
    [
        ("handle raise integer block raise unblock", CLEAN),
        ("handle-trap trap int3", CLEAN),
        ("integer", "SIGFPE"),
        ("handle enable nan", "one that the program has switched on"),
        ("block nan in-thread", "found in make_nan"),
        ("in-handler", "found in make_nan"),
        ("generated", "found in generated code"),
    ],
    [
        ("handle enable nan overflow", "found in main"),
        ("handle block nan in-thread unblock raise", "blocks or ignores SIGFPE", "found in make_nan"),
        ("ignore nan raise quit", "blocks or ignores SIGFPE", "found in make_nan"),
        ("hold nan", "found in make_nan"),
        ("own-up", "found in main"),
        ("mask nan", "masked the traps itself"),
        ("x87", "x87"),
        ("often", "traps so often", CLEAN),
    ],
)
def test_signals_and_masks(debugger, steps, expected):
    assert expected in outcome(debugger, *steps.split())


def test_the_agent_gives_up_an_instruction_that_traps_without_end():
    assert "traps so often" in outcome("agent", "without-end")


@each_debugger
def test_its_own_signal_is_no_end_of_a_hunt_that_stops(debugger):
    result = run("hunt", "--debugger", debugger, "--fast", SIGNALLED.path, "handle", "raise", "nan", status=1)
    assert (result.stdout, "0 divided by 0" in result.stderr) == ("signal 8, code -6\n", True)


@cases(
    [
        ("fork", "['a fork of signalled'] a child process", "found in make_nan"),
        ("vfork SELF nan", "['signalled'] a child process", "found in make_nan"),
        ("system 'uname -s 2>&1 | cat'", CLEAN),
    ],
    [
        ("fork uname", CLEAN),
        ("vfork uname", CLEAN),
        ("system 'true && SELF nan'", "['signalled'] a child process", "found in make_nan"),
    ],
)
def test_children_that_could_compute_are_followed_or_counted(debugger, steps, expected):
    assert expected in outcome(debugger, *shlex.split(steps.replace("SELF", str(SIGNALLED.path))))


def test_a_static_program_gets_a_debugger():
    said = run("hunt", "--fast", "--json", STATIC.path, "nan", status=1)
    assert (json.loads(said.stdout)["engine"], "so a debugger hunts" in said.stderr) == ("breakpoints", True)


def test_a_program_in_which_nothing_is_known_is_counted():
    said = answer("hunt", "--allow-unchecked", SIGNALLED.path, "nan")
    assert [group["names"] for group in said["unchecked"]] == [["signalled"]]
    assert answer("hunt", "--allow-unchecked", "true")["unchecked"][0]["reason"] == "no operation was checked"


def test_children_from_before_an_attach_are_counted():
    with started([SIGNALLED.path, "spawn", SIGNALLED.path, "wait", "nan"]) as program:
        assert program.stdout.readline() == "waiting\n"
        with started(words("hunt", "--fast", "--attach", program.pid)) as hunt:
            assert any("hunting in process" in line for line in hunt.stderr)
            program.stdin.write("\n")
            assert (hunt.wait(TIMEOUT), "(signalled): a child process" in hunt.stderr.read()) == (2, True)


@pytest.mark.older
def test_lldb_stops_seldom_while_python_imports():
    """This mpmath makes infinities in the interpreter's code, where LLDB's stops are slow."""
    python = conda_prefix("python=3.12 pytorch=2.10=cpu* numpy mpmath=1.3") / "bin" / "python"
    assert answer("hunt", "--debugger", "lldb", "--fast", python, "-c", "import torch, mpmath")["stops"] < 60


@pytest.mark.older
@pytest.mark.parametrize(("function", "status"), [("log", 2), ("sqrt", 1)])
def test_jax_is_no_all_clear_and_has_no_false_name(function, status):
    python = conda_prefix(jax_program().conda_package) / "bin" / "python"
    code = f"import jax, numpy; print(jax.jit(jax.numpy.{function})(-numpy.ones(64, 'f4')))"
    said = answer("hunt", "--fast", python, "-c", code, status=status)
    assert "JAX" in said["unchecked"][0]["reason"]
    assert not said["found"] or said["op"] == "generated code" or "sqrt" in said["op"]


def test_unchecked_work_in_a_report(tmp_path):
    hunt = ("hunt", "--fast", "--report", tmp_path / "a.json")
    script = ("sh", "-c", f"{SIGNALLED.path} spawn {STATIC.path} nan; {SIGNALLED.path}")
    assert "no all-clear, with 1 not checked (signalled)" in run(*hunt, *script, status=2).stderr
    run(*hunt, "--allow-unchecked", *script)
    report = answer("report", tmp_path, status=2)
    assert [(group["count"], group["names"]) for group in report["unchecked"]] == [(1, ["signalled"])]
    assert report["ranks"][0]["role"] == "unchecked"
    assert "cannot enter a program that is static" in run("report", "--allow-unchecked", tmp_path).stdout


@pytest.mark.parametrize("text", ["print(1)\n", '{"found": true}\n'])
def test_a_report_replaces_only_a_report(text, tmp_path):
    (tmp_path / "mine").write_text(text)
    (tmp_path / "link").symlink_to("mine")
    for name in ("mine", "link"):
        assert "is no report of a hunt" in refusal(
            "hunt", "--fast", "--report", tmp_path / name, SIGNALLED.path
        )
    assert (tmp_path / "mine").read_text() == text
    run("hunt", "--fast", "--force", "--report", tmp_path / "mine", SIGNALLED.path)
    assert json.loads((tmp_path / "mine").read_text())["finished"]


def test_a_report_spares_a_file_that_the_program_writes(tmp_path):
    result = run("hunt", "--report", "out", "sh", "-c", "echo mine >out", status=2, cwd=tmp_path)
    assert ((tmp_path / "out").read_text(), "is no report of a hunt" in result.stderr) == ("mine\n", True)


def descendants(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(word) for path in lists for word in path.read_text().split()]
    return children + [each for child in children for each in descendants(child)]


def processes_named(hunt, name):
    return [pid for pid in descendants(hunt.pid) if Path(f"/proc/{pid}/comm").read_text().startswith(name)]


def kill_and_wait_for_all(hunt):
    with contextlib.ExitStack() as stack:
        others = [stack.enter_context(open(os.pidfd_open(pid))) for pid in descendants(hunt.pid)]
        hunt.kill()
        assert all(select.select([other], [], [], TIMEOUT)[0] for other in others)


@pytest.mark.parametrize(
    ("victim", "number"),
    [
        ("gdb", signal.SIGINT),
        ("gdb", signal.SIGKILL),
        ("lldb", signal.SIGKILL),
        ("lldb-server", signal.SIGKILL),
    ],
)
def test_the_program_outlives_its_debugger(victim, number):
    command = words(
        "hunt", "--debugger", victim.split("-")[0], "--fast", SIGNALLED.path, "handle", "wait", "nan"
    )
    with started(command) as hunt:
        assert hunt.stdout.readline() == "waiting\n"
        os.kill(processes_named(hunt, victim)[0], number)
        assert (
            "lost its hold" if victim == "lldb-server" else f"signal {number:d}"
        ) in hunt.stderr.readline()
        output, errors = hunt.communicate("\n", TIMEOUT)
        assert (hunt.returncode, "nan" in output, "no all-clear" in errors) == (2, True, True)


@each_debugger
@pytest.mark.parametrize(("victim", "number"), [("debugger", signal.SIGTERM), ("hunt", signal.SIGKILL)])
def test_an_attached_process_outlives_the_hunt(debugger, victim, number, tmp_path):
    with started([SIGNALLED.path, "wait", "handle", "raise", "wait", "nan"]) as program:
        assert program.stdout.readline() == "waiting\n"
        command = words("hunt", "--debugger", debugger, "--fast", "--attach", program.pid)
        with started(command, TMPDIR=str(tmp_path)) as hunt:
            assert "hunting in process" in hunt.stderr.readline()
            program.stdin.write("\n")
            assert (program.stdout.readline(), program.stdout.readline()) == (
                "signal 8, code -6\n",
                "waiting\n",
            )
            if victim == "hunt":
                kill_and_wait_for_all(hunt)
            else:
                # As pkill does, with LLDB's server.
                for pid in reversed(processes_named(hunt, debugger)):
                    os.kill(pid, number)
                assert hunt.wait(TIMEOUT) == 2
        output, _ = program.communicate("\n", TIMEOUT)
        assert (program.returncode, "nan" in output) == (0, True)
    assert not list(tmp_path.glob("tensorloupe*"))


@pytest.mark.parametrize("debugger", ["agent", "gdb", "lldb"])
def test_nothing_stays_of_a_hunt_that_is_killed(debugger, tmp_path):
    script = f"sleep 1000 & {SIGNALLED.path} system '{SIGNALLED.path} wait'; sleep 1000"
    command = words("hunt", *engine(debugger), SIGNALLED.path, "system", script)
    with started(command, TMPDIR=str(tmp_path)) as hunt:
        assert hunt.stdout.readline() == "waiting\n"
        kill_and_wait_for_all(hunt)
    assert not list(tmp_path.glob("tensorloupe*"))
