"""`tensorloupe hunt`, `report` and `core`."""

import json
import os
import re
import shlex
import signal
import subprocess
from pathlib import Path

import pytest
from debuggers import TIMEOUT, environment
from hunting import marked_line, script, users_line
from programs import DEBIAN_EIGEN, GCC, PYTHON_WITH_TORCH, SOURCES, Program, conda_prefix
from shell import answer, at_terminal, engine, refusal, run, started, status_after_quit, words

TRAPPED = Program("trapped", GCC, DEBIAN_EIGEN)
TRAIN = script("train.py", package=None).words
SERVER = script("server.py", package=None).words
each_debugger = pytest.mark.parametrize("debugger", ["gdb", "lldb"])
each_engine = pytest.mark.parametrize("debugger", ["agent", "gdb", "lldb"])


def ask(process, line):
    process.stdin.write(line + "\n")
    return process.stdout.readline().strip()


@each_engine
def test_a_finding(debugger, tmp_path):
    result = run(
        "hunt",
        *engine(debugger),
        "--report",
        tmp_path / "new" / "a.json",
        "--",
        *TRAIN,
        status=1,
        TMPDIR=str(tmp_path),
    )
    found = json.loads((tmp_path / "new" / "a.json").read_text())
    assert (found["op"], found["cause"], users_line(found["python"])) == (
        "aten::log",
        "computed",
        marked_line("train.py", ".log()"),
    )
    assert found["text"].startswith("tensor-hunt: aten::log made a NaN")
    assert (result.stdout, found["text"] in result.stderr) == ("", True)
    assert (found["engine"], found["pid"] > 0) == ("agent" if debugger == "agent" else "breakpoints", True)
    assert not list(tmp_path.glob("tensorloupe*"))


@pytest.mark.parametrize("debugger", ["agent", "gdb"])
def test_a_wrapper_script_and_forked_loaders(debugger, tmp_path):
    python = shlex.join(script("loader.py", package=None).words)
    (tmp_path / "run.sh").write_text(
        '#!/bin/bash\ncd "$(dirname "$0")"\n/usr/bin/python3 -c "print(1)" | cat\n'
        f"env A=1 {python}\ntouch later\n"
    )
    (tmp_path / "run.sh").chmod(0o755)
    lines = run("hunt", *engine(debugger), "--json", "--", tmp_path / "run.sh", status=1).stdout.splitlines()
    assert lines[:7] == ["1", *(f"step {step}" for step in range(6))]
    assert users_line(json.loads(lines[-1])["python"]) == marked_line("loader.py", "FAULT")
    assert not (tmp_path / "later").exists()


@each_engine
def test_an_exec_and_arguments_as_they_are(debugger):
    code = "import os, sys; print(sys.argv[1], os.environ.get('LINES'), flush=True)\n"
    code += "os.execv(sys.argv[2], sys.argv[2:])"
    odd = "a 'b' $HOME `c` *"
    result = run(
        "hunt",
        *engine(debugger),
        "--fast",
        "/usr/bin/python3",
        "-c",
        code,
        odd,
        TRAPPED.path,
        "divide",
        status=1,
    )
    assert (result.stdout, "0 divided by 0" in result.stderr) == (odd + " None\n", True)


@each_engine
def test_input_output_and_signals_pass(debugger):
    with started(words("hunt", *engine(debugger), "--", *SERVER)) as hunt:
        assert hunt.stdout.readline() == "ready\n"
        for number in (signal.SIGUSR1, signal.SIGINT):
            hunt.send_signal(number)
            assert hunt.stdout.readline().strip() == number.name
        assert ask(hunt, "2") == "0.0"
        hunt.terminate()
        assert hunt.wait(TIMEOUT) == -signal.SIGTERM
        assert "with no finding" in hunt.stderr.read()


@each_engine
def test_the_status_never_takes_silence_for_health(debugger):
    hunt = ("hunt", *engine(debugger))
    assert answer(*hunt, "--fast", TRAPPED.path, "nothing")["exit_status"] == 0
    assert answer(*hunt, TRAPPED.path, "divide", status=2)["error"]["cause"] == "no operation was checked"
    assert "signal 8" in answer(*hunt, TRAPPED.path, "integer", status=2)["error"]["cause"]
    failed = answer(*hunt, "--fast", "sh", "-c", f"{TRAPPED.path} nothing; exit 7", status=2)
    assert (failed["exit_status"], failed["found"]) == (7, False)
    assert answer(*hunt, "--fast", "--no-stop", TRAPPED.path, "twice", "/dev/null", status=1)["findings"] == 2


def test_bad_input():
    assert "cannot run nothing: No such file" in refusal("hunt", "--", "nothing")
    assert "no program is named" in refusal("hunt")
    assert "neither gdb nor lldb" in refusal("hunt", "--interactive", "--", *TRAIN, PATH="/nowhere")
    assert "add --to DIR" in refusal("hunt", "--values", "--", *TRAIN)
    assert "no process 2147483647" in refusal("hunt", "--attach", 2**31 - 1)
    assert "would misread" in refusal("hunt", "--debugger", "gdb", "--name", "a\nquit", "--", *TRAIN)


@each_debugger
@pytest.mark.parametrize("options", [[], ["--fast"]])
def test_an_attached_process_runs_on(debugger, options):
    with started(SERVER) as server:
        assert server.stdout.readline() == "ready\n"
        for is_interrupted in (True, False):
            with started(words("hunt", *engine(debugger), *options, "--attach", server.pid)) as hunt:
                assert any("watching" in line for line in hunt.stderr)
                assert ask(server, "1") == "0.0"
                if is_interrupted:
                    hunt.send_signal(signal.SIGINT)
                else:
                    assert ask(server, "0") == "nan"
                assert hunt.wait(TIMEOUT) == (0 if is_interrupted else 1), hunt.stderr.read()
            assert ask(server, "0") == "nan"
        server.stdin.close()
        assert (server.wait(TIMEOUT), server.stdout.read()) == (0, "")


@each_engine
def test_interactive(debugger):
    command = words("hunt", *engine(debugger), "--interactive", "--fast", "--", TRAPPED.path, "divide")
    with at_terminal(command) as terminal:
        terminal.expect("0 divided by 0")
        terminal.expect_exact("(lldb) " if debugger == "lldb" else "(gdb) ")
        terminal.sendline("tensor-print @out")
        terminal.expect(r"float32\[\] cpu.*nan")
        assert status_after_quit(terminal, r"\(y or n\)|\[Y/n\]") == 1


@pytest.mark.conda
@pytest.mark.parametrize(
    ("debugger", "collective", "bad"),
    [("gdb", "allreduce", 1), ("agent", "allgather", 0), ("agent", "allreduce", None)],
)
def test_two_ranks(debugger, collective, bad, tmp_path):
    python = conda_prefix(PYTHON_WITH_TORCH) / "bin" / "python"
    hunt = words(
        "hunt",
        *engine(debugger),
        "--report",
        tmp_path / "found",
        "--",
        python,
        SOURCES / "ranks.py",
        collective,
    )
    launch = [
        python,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
        "--no-python",
    ]
    job = subprocess.run(
        [*launch, *hunt],
        env=environment(BAD_RANK=str(bad), GLOO_SOCKET_IFNAME="lo"),
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
    )
    assert (job.returncode == 0) == (bad is None), job.stderr
    report = answer("report", tmp_path / "found", status=int(bad is not None))
    roles = [(rank["rank"], rank["role"], rank.get("collective")) for rank in report["ranks"]]
    if bad is None:
        assert roles == [(0, "clean", None), (1, "clean", None)]
        (tmp_path / "found" / "rank-1.json").unlink()
        assert "no report from rank 1" in run("report", tmp_path / "found", status=2).stdout
        return
    assert (report["first"], roles) == (bad, [(bad, "first", None), (1 - bad, "received", collective)])
    assert users_line(report["ranks"][0]["python"]) == marked_line("ranks.py", "FAULT")
    assert run("report", tmp_path / "found", status=1).stdout.startswith(f"rank {bad} went bad first")


@pytest.mark.parametrize(
    ("rank", "size"),
    [("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"), ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS")],
)
def test_other_launchers_and_an_earlier_jobs_files(rank, size, tmp_path):
    for number, count, mode in [(2, 3, "divide"), (0, 2, "nothing"), (1, 2, "eigen")]:
        variables = {rank: str(number), size: str(count)}
        run(
            "hunt",
            "--fast",
            "--grace",
            0,
            "--report",
            tmp_path / "a.json",
            TRAPPED.path,
            mode,
            status=int(mode != "nothing"),
            **variables,
        )
    (tmp_path / "config.json").write_text('{"found": 3}')
    report = answer("report", tmp_path, status=1)
    assert [(each["rank"], each["role"]) for each in report["ranks"]] == [(1, "first"), (0, "clean")]
    assert report["remarks"] == [
        "config.json is left out: it is no report of a hunt",
        "1 report of an earlier job left out",
    ]


def core_of(command, path):
    subprocess.run(
        ["gdb", "-nx", "-batch", "-ex", "run", "-ex", f"gcore {path}", "--args", *command],
        env=environment(),
        capture_output=True,
    )
    return path


@each_debugger
def test_a_core(debugger, tmp_path):
    program = Program("crashed", GCC, ("-pthread",)).path
    core = ("core", "--debugger", debugger, program, core_of([program, "nan"], tmp_path / "a core"))
    (bad,) = answer(*core, status=1)["tensors"]
    assert (bad["name"], bad["first_nan"], bad["max"]) == ("scores", [1], 3)
    threads = {each["name"]: each["thread"] for each in answer(*core, "--all", status=1)["tensors"]}
    assert threads["weights"] != threads["scores"]
    assert f"thread {bad['thread']}, #{bad['frame']} " in run(*core, status=1).stdout
    assert answer(*core[:-1], core_of([program, "2"], tmp_path / "healthy"))["tensors"] == []
    assert "is no program" in refusal(*core[:-2], core[-1], program)
    assert "is no core of" in refusal(*core[:-2], TRAPPED.path, core[-1])
    # GDB writes the threads last.
    os.truncate(core[-1], core[-1].stat().st_size // 2)
    run(*core, status=2)


@each_debugger
def test_a_core_of_python(debugger, tmp_path):
    (tmp_path / "crash.py").write_text(
        "import os, threading, numpy\n"
        "def work(state):\n    working.set()\n    threading.Event().wait()\n"
        "working = threading.Event()\n"
        "healthy = numpy.ones(3)\n"
        "threading.Thread(target=work, args=[{'loss': numpy.float32([1, numpy.inf])}]).start()\n"
        "working.wait()\nos.abort()\n"
    )
    python = Path("/usr/bin/python3")
    (bad,) = answer(
        "core",
        "--debugger",
        debugger,
        python,
        core_of([python, tmp_path / "crash.py"], tmp_path / "core"),
        status=1,
    )["tensors"]
    assert (bad["name"], bad["function"], bad["posinf"]) == ('py:state["loss"]', "Python work", 1)
    os.unlink(tmp_path / "core")


@each_engine
def test_a_healthy_run_is_counted_once(debugger):
    result = run("hunt", *engine(debugger), "--json", "--", *SERVER, stdin="1\n2\n")
    (said,) = re.findall(r"(\d+) operations checked", result.stderr)
    assert json.loads(result.stdout.splitlines()[-1])["checked"] == int(said)


@each_debugger
def test_a_process_that_has_a_tracer_already(debugger):
    code = "import ctypes; ctypes.CDLL(None).ptrace(0, 0, 0, 0); print('traced', flush=True); input()"
    with started(["/usr/bin/python3", "-c", code]) as program:
        assert program.stdout.readline() == "traced\n"
        said = refusal("hunt", *engine(debugger), "--fast", "--attach", program.pid)
        program.communicate("\n", TIMEOUT)
    assert re.search(
        r"could not hunt in process \d+: .*(ptrace|attach failed).*; see that no other debugger", said
    )
