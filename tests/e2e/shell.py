"""Runs the `tensorloupe` program."""

import contextlib
import json
import subprocess
from pathlib import Path

import pexpect
from debuggers import TIMEOUT, environment
from programs import BUILD, INSTALLED

TOOL = Path(INSTALLED or BUILD, "bin", "tensorloupe")


def words(*arguments):
    return [str(word) for word in (TOOL, *arguments)]


def engine(name):
    """The options for a hunt with "agent", "gdb" or "lldb"."""
    return () if name == "agent" else ("--debugger", name)


def run(*arguments, status=0, cwd=None, stdin="", timeout=TIMEOUT, **variables):
    """With a `status` of None, any will do."""
    result = subprocess.run(
        words(*arguments),
        env=environment(**variables),
        cwd=cwd,
        input=stdin,
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    assert status in (None, result.returncode), result.stdout + result.stderr
    return result


@contextlib.contextmanager
def started(command, **variables):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, env=environment(**variables), text=True, bufsize=1, **pipes) as process:
        try:
            yield process
        finally:
            process.stdin.close()
            process.terminate()


def at_terminal(command, **variables):
    return pexpect.spawn(
        command[0], command[1:], env=environment(**variables), encoding="utf-8", timeout=TIMEOUT
    )


def status_after_quit(terminal, question):
    """Leaves the debugger, and says yes if it asks `question`."""
    terminal.sendline("quit")
    if terminal.expect([question, pexpect.EOF]) == 0:
        terminal.sendline("y")
        terminal.expect(pexpect.EOF)
    return terminal.wait()


def answer(command, *arguments, **options):
    return json.loads(run(command, "--json", *arguments, **options).stdout.splitlines()[-1])


def refusal(command, *arguments, **options):
    """One line and status 2; and the same as an object."""
    result = run(command, *arguments, status=2, **options)
    error = answer(command, *arguments, status=2, **options)["error"]
    assert (result.stdout, result.stderr) == ("", f"tensorloupe: {error['cause']}; {error['way_out']}\n")
    assert error["kind"]
    return result.stderr
