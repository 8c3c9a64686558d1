"""The one build, in the oldest and the newest debuggers that are packaged."""

import subprocess

import pytest
from debuggers import Gdb, Lldb, environment, gdb_from_conda, started_as
from device_programs import copied_program
from oracle import check_program, check_tensor, read_expectations
from programs import DEBIAN_EIGEN, DEBIAN_TORCH, GCC, ROOT, Program, debian_tree
from test_copy_safety import check_failures

PROGRAM = Program("portable", GCC, DEBIAN_EIGEN)


def unpacked_lldb(version):
    libraries = f"liblldb-{version} liblldb-{version}-dev libclang-cpp{version} libllvm{version}"
    return debian_tree(f"lldb-{version} python3-lldb-{version} {libraries}") / "usr"


def lldb_from_debian(version, finds_python=True):
    tree = unpacked_lldb(version)
    llvm = tree / "lib" / f"llvm-{version}"
    variables = (
        f"LD_LIBRARY_PATH={llvm}/lib:{tree}/lib/x86_64-linux-gnu",
        f"LLDB_DEBUGSERVER_PATH={llvm}/bin/lldb-server",
        f"PYTHONPATH={next(llvm.glob('lib/python3*/*/lldb/__init__.py')).parents[1] if finds_python else ''}",
    )
    return started_as(Lldb, "env", *variables, llvm / "bin" / "lldb")


@pytest.fixture(
    scope="module", params=[pytest.param("gdb-18", marks=pytest.mark.conda), "lldb-14", "lldb-22"]
)
def kind(request):
    name, version = request.param.split("-")
    found = gdb_from_conda("gdb=18.1") if name == "gdb" else lldb_from_debian(version)
    assert f" {version}." in subprocess.check_output([*found.executable, "--version"], text=True)
    return found


def test_values_summaries_and_scripts(kind):
    with kind(PROGRAM) as debugger:
        check_program(debugger.start("main"))
        assert debugger.show("matrix").startswith("float64[30, 100] min=-9 max=16 ")
        assert "may not read it" in debugger.error("tensor-print guarded[:4]")
        assert debugger.python("import tensorloupe; print(tensorloupe.stats('shorts')['sum'])") == "-1\n"


def test_a_library_without_debug_info(kind):
    with kind(Program("torch", GCC, DEBIAN_TORCH)) as debugger:
        expected = read_expectations(debugger.start("main").oracle_path)
        for name in ("permuted", "f16", "v[i][0, :]", "boxed"):
            check_tensor(debugger, name, *expected[name])


def test_breakpoints_and_watchpoints(kind):
    with kind(PROGRAM, MODE="steps") as debugger:
        debugger.start("main").run(
            f"tensor-break portable.cpp:{PROGRAM.line_of('step')} --tensor values[0] --when x==-8"
        )
        assert "hit 2: " in debugger.resume()
        debugger.run("tensor-watch values[0]")
        assert "new value -7, old value -8" in debugger.resume() + debugger.run("tensor-watch")


def test_a_copy_that_fails_and_one_that_works(kind):
    with kind(copied_program()) as debugger:
        check_failures(debugger.start("main"))


def test_a_core_file(kind, tmp_path):
    with Gdb(PROGRAM) as live, kind(PROGRAM) as debugger:
        live.start("main").save_core(tmp_path / "core")
        debugger.load_core(tmp_path / "core")
        check_program(debugger, live.oracle_path)


def test_the_plugin_compiles_against_the_oldest_headers():
    headers = unpacked_lldb(14) / "lib" / "llvm-14" / "include"
    sources = sorted((ROOT / "lldb_plugin").glob("*.cpp"))
    subprocess.run(
        ["g++", "-std=c++20", "-fsyntax-only", f"-I{ROOT}", f"-isystem{headers}", *sources], check=True
    )


def test_an_lldb_whose_python_is_broken_still_gets_the_commands():
    """As Debian ships LLDB 14."""
    kind = lldb_from_debian(14, finds_python=False)
    steps = [kind.load_command, kind.break_command(PROGRAM, "main"), "run", "tensor-print longs", "v halves"]
    output = subprocess.check_output(
        kind.batch_command(PROGRAM, steps), env=environment(), stderr=subprocess.STDOUT, text=True
    )
    assert "without Python, LLDB gets the commands and summaries" in output
    assert "int64[2] cpu" in output
    assert "halves = float16[2, 3] [" in output


def test_a_gdb_without_python_says_so():
    kind = started_as(Gdb, debian_tree("gdb-minimal") / "usr" / "bin" / "gdb")
    command = kind.batch_command(PROGRAM, [kind.load_command, "print 6 * 7"])
    output = subprocess.check_output(command, env=environment(), stderr=subprocess.STDOUT, text=True)
    assert "tensorloupe needs a GDB with Python; install" in output
    assert output.endswith("$1 = 42\n")
