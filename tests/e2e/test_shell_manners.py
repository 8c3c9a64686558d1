"""How the program behaves in a terminal and in a pipe; its help, manual page and completions."""

import re
import signal
import subprocess

import numpy as np
import pexpect
import pytest
from debuggers import TIMEOUT, environment
from programs import BUILD, ROOT
from shell import TOOL, refusal, run, words

PATH = f"{TOOL.parent}:/usr/bin:/bin"


def in_a_terminal(*arguments, **variables):
    return pexpect.spawn(
        str(TOOL),
        words(*arguments)[1:],
        env=environment(**{"TERM": "xterm", **variables}),
        encoding="utf-8",
        timeout=TIMEOUT,
    )


def test_help_version_and_manual():
    assert run("--version").stdout.split()[1] == re.search(
        r"tensorloupe VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text()
    ).group(1)
    names = re.findall(r"(?m)^  (\w+) +[A-Z]", run("--help").stdout)
    assert {"hunt", "list", "diff", "core", "report", "setup"} < set(names)
    page = subprocess.run(
        ["man", "--warnings", "-l", BUILD / "share/man/man1/tensorloupe.1"],
        env=environment(MANWIDTH="200"),
        capture_output=True,
        text=True,
    )
    assert page.stderr == ""
    for name in names:
        text = run(name, "--help").stdout
        assert f"Examples:\n  tensorloupe {name}" in text
        assert all(option in page.stdout for option in re.findall(r"(?m)^  (--\S+)", text))
    assert run(status=2).stderr == run("help").stdout


def test_bad_input_gets_one_line():
    assert "unknown command 'lst'" in refusal("lst")
    assert "unknown option --grad" in refusal("stats", "a.npy", "--grad")
    assert "unknown option -x" in refusal("stats", "-x")
    assert "TENSOR is missing" in refusal("print")
    assert "unexpected 'b'" in refusal("list", "a", "b")
    assert "--edge needs a value" in refusal("print", "a.npy", "--edge")
    assert "cannot open a\\x1b[2J.npy" in run("print", "a\x1b[2J.npy", status=2).stderr


def test_colour_only_on_a_terminal(tmp_path):
    np.savez(tmp_path / "a", x=[np.nan], **{"\x1b[2J": [1]})
    assert in_a_terminal("list", tmp_path / "a.npz").read().count("\x1b") == 2
    assert "\x1b" not in in_a_terminal("list", tmp_path / "a.npz", NO_COLOR="1").read()
    assert "\x1b" not in run("list", tmp_path / "a.npz", TERM="xterm").stdout


@pytest.fixture
def huge(tmp_path):
    """A terabyte of holes."""
    with (tmp_path / "huge.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "<f4", "fortran_order": False, "shape": (1 << 38,)}
        )
        file.truncate(file.tell() + (1 << 40))
    return tmp_path / "huge.npy"


def test_a_progress_bar_and_ctrl_c(huge):
    with in_a_terminal("list", huge) as terminal:
        terminal.expect(r"scanning: +\d+% .* \[[#.]{20}\]")
        terminal.sendintr()
        terminal.expect(pexpect.EOF)
        terminal.wait()
        assert terminal.signalstatus == signal.SIGINT


def test_a_save_that_is_ended_leaves_no_file(huge):
    with in_a_terminal("save", huge, huge.with_name("a.npz"), "--compress") as terminal:
        terminal.expect("scanning")
        terminal.kill(signal.SIGTERM)
        terminal.expect(pexpect.EOF)
    assert list(huge.parent.iterdir()) == [huge]


@pytest.mark.parametrize("before", ["", "trap '' PIPE;"])
def test_a_closed_pipe_is_quiet_and_a_full_disk_is_not(before, tmp_path):
    np.save(tmp_path / "a", np.arange(1 << 17))
    for rest, complaint in [
        ("| head -c 1", ""),
        ("> /dev/full", "tensorloupe: cannot write the output: No space left"),
    ]:
        result = subprocess.run(
            ["sh", "-c", f"{before} {TOOL} print a.npy --full {rest}"],
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        assert result.stderr[:51] == complaint


SHELLS = {
    "bash": (["--norc"], f"source {BUILD}/share/bash-completion/completions/tensorloupe"),
    "zsh": (
        ["-f"],
        f"fpath=({BUILD}/share/zsh/vendor-completions $fpath); autoload compinit; compinit -u -D",
    ),
    "fish": (["--no-config"], f"source {BUILD}/share/fish/vendor_completions.d/tensorloupe.fish"),
}


@pytest.mark.parametrize("shell", SHELLS)
def test_completion(shell, tmp_path):
    np.savez(tmp_path / "model", weight=np.uint8([77]))
    options, setup = SHELLS[shell]
    variables = environment(PATH=PATH, HOME=str(tmp_path), TERM="xterm")
    with pexpect.spawn(
        shell, options, cwd=tmp_path, env=variables, encoding="utf-8", timeout=30, dimensions=(24, 300)
    ) as terminal:
        terminal.sendline(setup + "; echo ready | tr a-z A-Z")
        terminal.expect("READY")
        terminal.sendline("tensorloupe pri\tmodel.npz#w\t--dty\tint8 --js\t")
        terminal.expect_exact('"values":[77]')
        terminal.sendline("tensorloupe list mod\t--no-st\t")
        terminal.expect("no values were read")
