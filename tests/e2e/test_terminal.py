"""What a user meets at the prompt and in scripts: loading, help, completion, Ctrl-C and failures."""

import contextlib
import re
import subprocess

import pexpect
import pytest
from debuggers import DEBUGGERS, TIMEOUT, Gdb, Lldb, environment
from programs import BUILD, ROOT, Program
from transcripts import matches

PROGRAM = Program("containers")
# Overlapping windows make 2.7e13 elements of a small array, which would take hours.
ENDLESS = "tensor-stats wide --shape 10000,10000,10000,27 --strides 1,1,1,0"


def batch(kind, commands, options=(), **variables):
    start = [kind.load_command, kind.break_command(PROGRAM, "main"), "run"]
    command = kind.batch_command(PROGRAM, [*start, *commands])
    result = subprocess.run(
        [command[0], *options, *command[1:]],
        env=environment(**variables),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
    )
    assert "Traceback" not in result.stdout + result.stderr
    return result


@contextlib.contextmanager
def terminal(kind, **variables):
    executable, *options = (word for word in kind.executable if not variables or word != "--no-use-colors")
    child = pexpect.spawn(
        executable, [*options, str(PROGRAM.path)], env=environment(**variables), encoding="utf-8", timeout=60
    )
    with child:
        for command in (kind.load_command, kind.break_command(PROGRAM, "main"), "run"):
            child.sendline(command)
        child.expect("stop_here.*main")
        yield child


@pytest.mark.parametrize("kind", DEBUGGERS)
def test_help_teaches_by_example(kind):
    with kind(PROGRAM) as debugger:
        assert re.search(r"tensor-print p\[3, :\] --shape M,K\s+row 3", debugger.run("help tensor-print"))
        assert "--axis N" in debugger.run("help tensor-stats")
        assert "@NAME" in debugger.run("help tensor-view")
        assert "direct-read" in debugger.run("help tensor-config")


@pytest.mark.parametrize("kind", DEBUGGERS)
def test_tab_completes_a_variable(kind):
    with terminal(kind) as child:
        child.sendline("tensor-print valar\t")
        child.expect_exact("float64[3] cpu")


def test_tab_completes_options_and_their_values_in_gdb():
    with terminal(Gdb) as child:
        child.sendline("tensor-print u16 --dt\tbfl\t--ed\t1")
        child.expect(r"bfloat16\[5\] cpu\s+\[ *nan, \.\.\., +nan\]")
        child.sendline("tensor-config direct-r\tof\t")
        child.sendline("tensor-config direct-read")
        child.expect(r"\ndirect-read off")


@pytest.mark.parametrize("direct", ["on", "off"])
@pytest.mark.parametrize("kind", DEBUGGERS)
def test_a_long_scan_shows_progress_and_stops_on_ctrl_c(kind, direct):
    with terminal(kind) as child:
        child.sendline(f"tensor-config direct-read {direct}")
        child.sendline(ENDLESS)
        child.expect_exact("(Ctrl-C stops)")
        child.sendintr()
        child.expect_exact("tensor-stats: interrupted")
        assert "Traceback" not in child.before
        child.sendline("tensor-print valarray")
        child.expect_exact("float64[3] cpu")


@pytest.mark.parametrize("kind", DEBUGGERS)
def test_ctrl_c_in_a_save_leaves_the_old_file(kind, tmp_path):
    (tmp_path / "a.npz").write_text("old")
    with terminal(kind) as child:
        child.sendline(f"{ENDLESS.replace('stats', 'save')} --to {tmp_path}/a.npz --force --compress")
        child.expect_exact("(Ctrl-C stops)")
        child.sendintr()
        child.expect_exact("tensor-save: interrupted")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("kind", DEBUGGERS)
@pytest.mark.parametrize(
    ("variables", "picture"),
    [
        ({"COLORTERM": "truecolor"}, r"\x1b\[38;2;20;65;145m.*▀"),
        ({}, r"\x1b\[38;5;\d+m.*▀"),
        ({"NO_COLOR": "1"}, r"\n\.[^▀\x1b]+ \.,:-=\+\*#%@ "),
        ({"LC_ALL": "C"}, r"\n\.[^▀\x1b]+ \.,:-=\+\*#%@ "),
    ],
)
def test_a_heat_map_has_the_colors_that_the_terminal_has(kind, variables, picture):
    with terminal(kind, TERM="xterm", **variables) as child:
        child.sendline("tensor-show vector --range -9,16")
        child.expect(picture)


def test_a_failure_stops_a_gdb_script(tmp_path):
    script = tmp_path / "script.gdb"
    script.write_text("tensor-print valarray\ntensor-print wild[:2]\ntensor-print truths\n")
    result = batch(Gdb, [f"source {script}"])
    assert result.returncode != 0
    assert "float64[3]" in result.stdout
    assert "bool[3]" not in result.stdout
    assert "cannot read memory at" in result.stderr


def test_a_failure_stops_an_lldb_batch():
    result = batch(Lldb, ["tensor-print wild[:2]", "tensor-print truths"])
    assert "bool[3]" not in result.stdout
    assert re.search(r"^error: tensor-print.*cannot read memory at", result.stderr, re.MULTILINE)


def test_a_breakpoints_commands_see_its_frame():
    place = f"--file containers.cpp --line {PROGRAM.line_of('callee')}"
    add = f"breakpoint set {place} --command 'tensor-print reference[:2]'"
    assert "float32[2] cpu" in batch(Lldb, [add, "continue"]).stdout


@pytest.mark.parametrize("kind", DEBUGGERS)
def test_pictures_are_ascii_in_the_c_locale(kind):
    output = batch(kind, ["tensor-stats vector --bins 4"], LC_ALL="C").stdout
    assert output.isascii()
    assert re.search(r"hist   -9 \|[.:=+*#@-]{4}\| ", output)


@pytest.mark.parametrize("kind", DEBUGGERS)
def test_loading_twice_is_harmless(kind):
    with kind(PROGRAM) as debugger:
        debugger.run("tensor-config edge 1")
        debugger.attempt(kind.load_command)
        assert debugger.start("main").run("tensor-config edge") == "edge 1\n"
        assert debugger.show("halves").startswith("float16[4]")


def test_another_python_script_can_load_it_into_gdb(tmp_path):
    (tmp_path / "init.py").write_text(f"gdb.execute({Gdb.load_command!r})")
    command = Gdb.batch_command(PROGRAM, [f"source {tmp_path}/init.py", "tensor-config edge"])
    assert subprocess.check_output(command, env=environment(), text=True) == "edge 3\n"


def test_lldb_without_scripting():
    commands = [
        "tensor-print cube[1, ::2, -1] --edge 1",
        "frame variable halves",
        r"tensor-print table[\"a b\"]",
        "tensor-print p",
    ]
    options = ["--script-language", "none"]
    result = batch(Lldb, commands, options)
    assert "float32[2] cpu\n" in result.stdout
    assert "halves = float16[4] [0.2798, -65504, 0, 1]" in result.stdout
    assert "[7., 8.]" in result.stdout
    assert "a pointer has no shape" in result.stderr
    assert "without Python, LLDB gets the commands and summaries" in result.stderr
    # Only the command from Python is raw.
    assert "'raw' input" in batch(Lldb, ["help tensor-print"]).stdout.replace("\n", " ")
    assert "'raw' input" not in batch(Lldb, ["help tensor-print"], options).stdout.replace("\n", " ")


@pytest.mark.parametrize("library", ["libtensorloupe-gdb.so", "libtensorloupe-lldb.so"])
def test_only_the_entry_points_are_exported(library):
    table = subprocess.check_output(["nm", "--dynamic", "--defined-only", BUILD / library], text=True)
    names = [line.split()[-1] for line in table.splitlines()]
    assert names
    assert all(name.startswith("tensorloupe_") or "PluginInitialize" in name for name in names), names
    assert "liblldb" not in subprocess.check_output(["readelf", "--dynamic", BUILD / library], text=True)


@pytest.mark.parametrize("kind", DEBUGGERS)
def test_the_demo_shows_the_fault_as_the_readme_does(kind):
    command = [ROOT / "scripts" / "demo", kind.name, "--no-build"]
    output = subprocess.check_output(
        command, env=environment(), stdin=subprocess.DEVNULL, text=True, timeout=TIMEOUT
    )
    shown = "".join(re.findall(r"```\n(\(gdb\) .*?)```", (ROOT / "README.md").read_text(), re.DOTALL))
    lines = [
        re.sub(r"^\$\d+ = | at 0x\w+$", "", line)
        for line in shown.splitlines()
        if not line.startswith(("(gdb)", "..."))
    ]
    assert any("NaN" in line for line in lines)
    # The trained values depend on the system's BLAS.
    printed = [
        re.sub(r"^\$\d+ = |^\(.*\) t = (0x\w+ )?| at 0x\w+$", "", line) for line in output.splitlines()
    ]
    assert [
        line for line in lines if not any(matches(line, each, rel_tol=2e-3, abs_tol=2e-4) for each in printed)
    ] == []
