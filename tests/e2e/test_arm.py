"""The archive for aarch64, on an emulated machine with Debian's debuggers, PyTorch and llama.cpp."""

import json
import subprocess

import pytest
from debuggers import Gdb, Lldb
from hunting import llama, llama_model, marked_line, users_line
from programs import DEBIAN_EIGEN, SOURCES, Program, debian_tree
from roots import arm_machine, old_compiler, packages, toolchain, unpacked_archive

pytestmark = [pytest.mark.older, pytest.mark.conda, pytest.mark.timeout(3600)]
each_engine = pytest.mark.parametrize("engine", ["agent", "gdb", "lldb"])


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    folder = tmp_path_factory.mktemp("arm")
    tool = unpacked_archive("aarch64", folder) / "bin" / "tensorloupe"
    with arm_machine(folder) as machine:
        machine.tool = tool
        machine.run(tool, "setup")
        yield machine


def hunt(machine, engine, *words, status=1):
    options = () if engine == "agent" else ("--debugger", engine)
    said = machine.run(machine.tool, "hunt", "--json", *options, *words, status=status)
    found = json.loads(next(line for line in said.splitlines() if line.startswith("{")))
    assert found["engine"] == ("agent" if engine == "agent" else "breakpoints")
    return found


def test_all_unit_tests(machine):
    packages()
    tree, catch = toolchain("aarch64").with_name("tree"), debian_tree("catch2") / "usr/lib/cmake/Catch2"
    try:
        subprocess.run(["cmake", "-DTENSORLOUPE_TESTS=ON", f"-DCatch2_DIR={catch}", tree], check=True)
        subprocess.run(["cmake", "--build", tree, "--target", "core_tests"], check=True)
    finally:
        subprocess.run(["cmake", "-DTENSORLOUPE_TESTS=OFF", tree], check=True)
    assert "All tests passed" in machine.run(tree / "core_tests")


@pytest.mark.parametrize("kind", [Gdb, Lldb])
def test_it_prints_and_scans(machine, kind):
    program = Program("portable", old_compiler("aarch64"), DEBIAN_EIGEN)
    steps = [kind.break_command(program, "main"), "run", "tensor-print longs", f"{kind.show_command} matrix"]
    command = [
        word for word in kind.batch_command(program, steps)[1:] if word not in ("-nx", "--no-lldbinit")
    ]
    said = machine.run("env", "ORACLE=/dev/null", kind.name, *command)
    assert all(text in said for text in ("-7, 305419896]", "float64[30, 100] min=-9 max=16 ")), said


@each_engine
def test_a_hunt_in_llama_cpp(machine, engine):
    """It loads and unloads a backend for each kind of CPU, all at one address, and then the best again."""
    path = "llama-completion"
    bad = llama_model(machine.folder, "bad", "F32", f"blk.0.ffn_up:{5 * 64 + 9}=nan")
    found = hunt(machine, engine, "--", path, *llama(bad).arguments)
    assert (found["op"], found["name"], found["bad_element"][-2:]) == ("MUL_MAT", "ffn_up-0", [0, 5])
    good = llama_model(machine.folder, "good", "Q8_0")
    assert hunt(machine, engine, "--", path, *llama(good).arguments, status=0)["checked"] > 70


@each_engine
def test_a_hunt_in_pytorch(machine, engine):
    found = hunt(machine, engine, "--", "python3", SOURCES / "train.py")
    assert (found["op"], users_line(found["python"])) == ("aten::log", marked_line("train.py", ".log()"))
    assert found["inputs"][0]["element"] < 0


def test_the_agent_in_threads_exceptions_signals_and_children(machine):
    program = (
        "python3",
        "-u",
        "-Wignore",
        SOURCES / "guest.py",
        "after_exceptions",
        "in_threads",
        "under_signals",
        "own_state",
    )
    alone = machine.run(*program, "replaced")
    said = machine.run(machine.tool, "hunt", "--", *program, "replaced")
    assert (alone in said, "with no finding" in said) == (True, True), said


def test_kernels_are_verified(machine):
    said = machine.run(machine.tool, "hunt", "--verify", "--", "python3", SOURCES / "tiny_transformer.py")
    assert " verified" in said


@pytest.mark.parametrize("engine", ["agent", "gdb"])
def test_fast_says_that_there_are_no_traps(machine, engine):
    program = Program("executorch_kernels", old_compiler("aarch64"))
    found = hunt(machine, engine, "--fast", "--", program.path, "none", status=2)
    assert "each trap" not in (machine.folder / "output").read_text()
    assert ["sets no traps on ARM" in group["reason"] for group in found["unchecked"]] == [True]
