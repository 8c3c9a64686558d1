"""The agent as a guest, and in many processes. Other tests hold it to the findings of breakpoints."""

import functools
import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from debuggers import TIMEOUT, environment
from hunting import LLAMA_CPP, CommandLine, by_agent, marked_line, script, users_line
from programs import BUILD, EXTENSION, GCC, PYTHON_WITH_TORCH, ROOT, SOURCES, Program, conda_prefix
from shell import TOOL, answer, at_terminal, run, started, status_after_quit, words

KERNELS = Program("executorch_kernels")
GGML_FLAGS = ("-lggml-base", "-lggml-cpu", "-pthread")
IN_CHILDREN = ["loader", "spawned", "bare_environment", "replaced"]
IN_ONE_PROCESS = ["after_exceptions", "in_threads", "under_signals", "own_state"]


def guest(*steps):
    return script("guest.py", *steps, package=None)


@functools.cache
def alone(program, **variables):
    return subprocess.check_output(program.words, env=environment(**variables), text=True, timeout=TIMEOUT)


@pytest.mark.parametrize("options", [(), ("--fast",), ("--when", "abs>1e30", "--ignore", "*f[iu]ll*")])
def test_a_healthy_program_does_what_it_does_alone(options):
    program = guest(*IN_ONE_PROCESS, *IN_CHILDREN)
    hunted = run("hunt", *options, "--", *program.words, PYTHONUNBUFFERED="1")
    assert hunted.stdout == alone(program, PYTHONUNBUFFERED="1")
    assert re.search(r"\d{5} operations checked in 1\d processes, with no finding", hunted.stderr)


@pytest.mark.conda
def test_it_starts_no_team_of_openmp():
    program = script("guest.py", "without_threads", "own_state")
    assert run("hunt", "--", *program.words).stdout == alone(program)


def test_a_fault_is_found_after_exceptions_threads_and_signals():
    findings, summary = by_agent(guest(*IN_ONE_PROCESS), FAULT="1")
    assert sorted(found["python"][1]["function"] for found in findings) == sorted(IN_ONE_PROCESS)
    assert summary["unchecked"] == []


@pytest.mark.parametrize("step", IN_CHILDREN)
def test_a_child_is_followed_with_no_debugger(step):
    found = answer("hunt", "--", *guest(step).words, status=1, FAULT="1", PATH="/nowhere")
    assert (found["op"], users_line(found["python"])) == ("aten::sqrt", marked_line("guest.py", "# FAULT"))
    with pytest.raises(ProcessLookupError):
        os.kill(found["pid"], 0)


def test_the_workers_of_pytest(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import pytest, torch\n@pytest.mark.parametrize('x', [1.0, 2.0, -1.0])\n"
        "def test_log(x):\n    torch.tensor(x).log()\n"
    )
    run(
        "hunt",
        "--report",
        "found.json",
        "--",
        sys.executable,
        "-m",
        "pytest",
        "-n",
        2,
        cwd=tmp_path,
        status=1,
    )
    found = json.loads((tmp_path / "found.json").read_text())
    assert (found["inputs"][0]["element"], users_line(found["python"])) == (-1, 4)


@pytest.mark.conda
def test_plain_torchrun_gives_one_report_with_the_first_rank(tmp_path):
    python = conda_prefix(PYTHON_WITH_TORCH) / "bin" / "python"
    launch = (python, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1")
    job = (*launch, "--nproc-per-node=2", SOURCES / "ranks.py", "allreduce")
    variables = {"GLOO_SOCKET_IFNAME": "lo"}
    result = run("hunt", "--report", tmp_path / "found.json", "--", *job, status=1, BAD_RANK="1", **variables)
    assert re.findall(r"made a NaN.*(rank \d)", result.stderr) == ["rank 1"]
    assert answer("report", tmp_path / "found.json", status=1)["first"] == 1
    run("hunt", "--to", tmp_path / "good", "--", *job, BAD_RANK="none", **variables)
    assert sorted(path.name for path in (tmp_path / "good").iterdir()) == ["rank-0", "rank-1"]
    found = answer("hunt", "--against", tmp_path / "good", "--", *job, status=1, BAD_RANK="0", **variables)
    assert (found["cause"], found["rank"]) == ("differs", 0)


def test_traces_with_traps_and_across_engines(tmp_path):
    run("hunt", "--fast", "--to", tmp_path, "--values", "--", *script("checkpointed.py", package=None).words)
    changed = script("checkpointed.py", "scaled", package=None).words
    found = [
        answer("hunt", *options, "--against", tmp_path, "--", *changed, status=1)
        for options in (["--fast"], ["--debugger", "gdb"])
    ]
    assert [(one["op"], one["index"]) for one in found] == [("aten::addmm", found[1]["index"])] * 2


def test_a_trace_is_of_one_process(tmp_path):
    said = answer("hunt", "--to", tmp_path, "--", *guest("loader").words, status=2)
    assert ["a trace is of one process" in group["reason"] for group in said["unchecked"]] == [True]
    assert '"aten::add"' in (tmp_path / "trace.jsonl").read_text()


def test_a_name_need_match_in_one_process_only():
    assert answer("hunt", "--name", "sqrt", "--", *guest("loader").words)["unchecked"] == []
    (group,) = answer("hunt", "--name", "root", "--", *guest("loader").words, status=2)["unchecked"]
    assert "matches none" in group["reason"]


def test_a_failure_of_the_agent_does_not_end_the_program(tmp_path):
    with started(
        words("hunt", "--to", tmp_path / "trace", "--", *script("server.py", package=None).words)
    ) as hunt:
        assert hunt.stdout.readline() == "ready\n"
        hunt.stdin.write("1\n")
        assert hunt.stdout.readline() == "0.0\n"
        shutil.rmtree(tmp_path / "trace")
        output, errors = hunt.communicate("1\n1\n", TIMEOUT)
    assert (hunt.returncode, output, "the hunt has failed: cannot write" in errors) == (2, "0.0\n0.0\n", True)


def test_what_runs_on_in_the_background_is_no_all_clear():
    waiting = f"exec 3<&0; {KERNELS.path} log; {sys.executable} -c 'import os; os.read(3, 1)' &"
    with started(words("hunt", "--json", "sh", "-c", waiting)) as hunt:
        (group,) = json.loads(hunt.stdout.readline())["unchecked"]
        assert (hunt.wait(TIMEOUT), group["reason"]) == (2, "it runs on in the background")


def test_a_process_that_cannot_reach_the_hunt_is_no_all_clear():
    if os.geteuid() != 0:
        pytest.skip(
            "test_a_process_that_cannot_reach_the_hunt_is_no_all_clear needs root, to change the user"
        )
    (group,) = answer("hunt", "setpriv", "--reuid=65534", "true", status=2)["unchecked"]
    assert "has lost its way to the hunt" in group["reason"]


def test_a_library_that_is_loaded_again_is_patched_again():
    library = Program("executorch_kernels").build("kernels.so", "-shared", "-fPIC", "-fno-gnu-unique")
    once = by_agent(CommandLine(KERNELS.path, ("log", "root")))[1]["checked"]
    program = CommandLine(Program("reloading", ("gcc",), suffix=".c").path, (library, "log", "root"))
    assert (by_agent(program)[1]["checked"], once) == (3 * once, 2)
    for debugger in ("gdb", "lldb"):
        assert (
            answer("hunt", "--no-stop", "--debugger", debugger, "--", *program.words)["checked"] == 3 * once
        )


@pytest.mark.conda
@pytest.mark.parametrize("sanitizer", ["undefined", "address", "thread"])
def test_concurrent_graphs_under_a_sanitizer_and_another_preload(sanitizer):
    program = Program("ggml_threads", ("clang++-19",), (*GGML_FLAGS, f"-fsanitize={sanitizer}"), LLAMA_CPP)
    variables = {"LD_PRELOAD": "libz.so.1", "TSAN_OPTIONS": "ignore_noninstrumented_modules=1"}
    for options in ((), ("--fast",)):
        said = run("hunt", *options, "--", program.path, **variables)
        assert (said.stdout, "500 operations checked" in said.stderr) == ("32 32\n", True)
    found = answer("hunt", "--", program.path, "bad", status=1, **variables)
    assert (found["op"], users_line(found["native"])) == ("LOG", marked_line("ggml_threads.cpp", "FAULT"))


def test_gccs_address_sanitizer_and_the_programs_own_preload_stay():
    program = Program("executorch_kernels", GCC, ("-fsanitize=address",))
    assert answer("hunt", "--", program.path, "log")["checked"] == 1
    listed = run("hunt", "--allow-unchecked", "cat", "/proc/self/maps", LD_PRELOAD="libz.so.1").stdout
    assert ("libz.so" in listed, "libtensorloupe-agent" in listed, "libstdc++" in listed) == (
        True,
        False,
        False,
    )


def test_the_preloaded_library_brings_nothing_that_could_clash():
    library = EXTENSION / "libtensorloupe-preload.so"
    exported = subprocess.check_output(
        ["nm", "--dynamic", "--defined-only", "--just-symbols", library], text=True
    )
    assert exported.split() == ["__gmon_start__", "tensorloupe_finding"]
    needed = re.findall(r"NEEDED +(\S+)", subprocess.check_output(["objdump", "-p", library], text=True))
    assert set(needed) - {"libdl.so.2", "libpthread.so.0"} == {"libc.so.6"}


def test_interactive_in_a_child():
    command = words("hunt", "--interactive", "--", *guest("spawned").words)
    with at_terminal(command, FAULT="1") as terminal:
        terminal.expect("sqrt of a negative number")
        terminal.expect_exact("(gdb) ")
        terminal.sendline("tensor-print @in0 + 5")
        terminal.expect(r"4\., 4\., 4\.")
        assert status_after_quit(terminal, r"\(y or n\)") == 1


@pytest.mark.conda
@pytest.mark.older
def test_the_agent_itself_under_thread_sanitizer(tmp_path):
    """That cannot see into another namespace of the loader, so this build shares the program's."""
    compile_ = [
        "g++",
        "-std=c++20",
        "-O1",
        "-g",
        "-w",
        "-shared",
        "-fPIC",
        "-fvisibility=hidden",
        f"-I{ROOT}",
        "-I/usr/include/eigen3",
    ]
    units = [
        path
        for name in ("agent", "torch", "ggml", "judge")
        for path in BUILD.glob(f"core/**/unity_{name}_cxx.cxx")
    ]
    units += (ROOT / "core" / "agent" / "x86_64").glob("*.cpp")
    libraries = [f"-l{name}" for name in ("fmt", "hwy", "dw", "elf", "deflate", "zip", "png", "z", "Zydis")]
    agent = [*units, BUILD / "core" / "libtensorloupe_core.a", *libraries, "-Wl,--wrap=__cxa_finalize"]
    preload = ["-fno-exceptions", "-include", "dlfcn.h", "-Ddlmopen(space, ...)=dlopen(__VA_ARGS__)"]
    preload += [
        path for part in ("", "x86_64") for path in (ROOT / "core/agent/preload" / part).glob("*.cpp")
    ]
    for name, inputs in (("agent", ["-fsanitize=thread", *agent]), ("preload", preload)):
        subprocess.run([*compile_, *inputs, "-o", tmp_path / f"libtensorloupe-{name}.so"], check=True)
    (tmp_path / "bin").mkdir()
    (tmp_path / "tensorloupe").symlink_to(BUILD / "tensorloupe")
    tool = shutil.copy(TOOL, tmp_path / "bin")
    graphs = Program("ggml_threads", GCC, (*GGML_FLAGS, "-fsanitize=thread"), LLAMA_CPP)
    runtime = subprocess.check_output(["g++", "-print-file-name=libtsan.so"], text=True).strip()
    for command in ([graphs.path], ["env", f"LD_PRELOAD={runtime}", *guest("in_threads").words]):
        variables = environment(
            OMP_NUM_THREADS="1", TSAN_OPTIONS="ignore_noninstrumented_modules=1 die_after_fork=0"
        )
        said = subprocess.run([tool, "hunt", "--", *command], env=variables, capture_output=True, text=True)
        assert (said.returncode, "ThreadSanitizer" in said.stderr) == (0, False), said.stderr
