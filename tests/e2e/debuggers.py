"""One set of verbs for real GDB and LLDB processes."""

import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import advice
import pytest
from programs import EXTENSION, conda_prefix

DRIVER = Path(__file__).with_name("driver.py")
TIMEOUT = 180


def environment(**extra):
    """The same for every user: no symbol downloads, and a UTF-8 locale."""
    kept = {name: os.environ[name] for name in ("PATH", "HOME", "TMPDIR") if name in os.environ}
    return {
        **kept,
        "LC_ALL": "C.UTF-8",
        "TERM": "dumb",
        "DEBUGINFOD_URLS": "",
        "PYTHONDONTWRITEBYTECODE": "1",
        **extra,
    }


def polled(condition):
    """Its first true value. Only for what /proc shows, for which there is no event to wait on."""
    deadline = time.monotonic() + TIMEOUT
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return value


class Debugger:
    def __init__(self, program, **variables):
        self.program = program
        self.folder = Path(tempfile.mkdtemp(prefix="tensorloupe-"))
        self.oracle_path = self.folder / "oracle.jsonl"
        ours, theirs = socket.socketpair()
        ours.settimeout(TIMEOUT)
        with ours, theirs, (self.folder / "log").open("w") as log:
            self.process = subprocess.Popen(
                self.batch_command(program, [self.load_command, self.serve_command]),
                env=environment(
                    ORACLE=str(self.oracle_path), DRIVER_SOCKET=str(theirs.fileno()), **variables
                ),
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
            self.channel = ours.makefile("rw", encoding="utf-8")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.channel.close()
        try:
            status = self.process.wait(TIMEOUT)
        finally:
            self.process.kill()
            log = self.log()
            shutil.rmtree(self.folder)
        assert status == 0, log
        assert "Traceback" not in log, log

    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    def attempt(self, command):
        self.channel.write(json.dumps(command) + "\n")
        self.channel.flush()
        reply = self.channel.readline()
        assert reply, f"the debugger died on {command!r}:\n{self.log()}"
        return json.loads(reply)

    def run(self, command):
        reply = self.attempt(command)
        assert reply["ok"], f"{command}: {reply['text']}"
        return reply["text"]

    def json(self, command):
        text = self.run(command + " --json")
        assert text.count("\n") == 1
        return json.loads(text)

    def error(self, command):
        """Every failure is one line of ASCII, with a cause and a way out that leads somewhere."""
        reply = self.attempt(command)
        assert not reply["ok"], f"{command} succeeded: {reply['text']}"
        assert re.fullmatch(r"tensor-[ -~]+; [ -~]+", reply["text"]), reply["text"]
        assert "internal error" not in reply["text"]
        advice.follow(self, command, reply["text"])
        return reply["text"]

    def skip_without_calls(self, call):
        if "write extended state" in self.attempt(f"print {call}")["text"]:
            pytest.skip(
                f"{os.environ['PYTEST_CURRENT_TEST']}: GDB before 14 cannot call functions on a CPU with AMX"
            )

    def start(self, label):
        self.run(self.break_command(self.program, label))
        self.run(shlex.join(["run", *self.program.arguments]))
        return self

    def resume(self, command="continue"):
        """All that it prints. LLDB sends what is said at a hit to its own output."""
        before = len(self.log())
        return self.run(command) + self.log()[before:]

    def python(self, code):
        """What the code prints."""
        with tempfile.NamedTemporaryFile("r") as output:
            redirected = (
                f"import contextlib\nwith open({output.name!r}, 'w') as out, contextlib.redirect_stdout(out):"
                f" exec({code!r}, globals())"
            )
            self.run(f"{self.python_command} exec({redirected!r})")
            return output.read()

    def pid(self):
        return int(re.search(r"[Pp]rocess (\d+)", self.run(self.process_command)).group(1))

    def line(self):
        return int(re.search(r"\.(?:cpp|c|h):(\d+)", self.run("bt 1")).group(1))

    def continue_to(self, label):
        self.run(self.break_command(self.program, label))
        self.run("continue")


class Gdb(Debugger):
    name = "gdb"
    python_command = "python"
    show_command = "print"
    process_command = "info proc"
    load_command = f"source {EXTENSION}/tensorloupe-gdb.py"
    serve_command = f"source {DRIVER}"
    server_command = ("gdbserver", "--once", "127.0.0.1:0")
    executable = (
        os.environ.get("GDB", "gdb"),
        "-nx",
        "-q",
        "-iex",
        "set pagination off",
        "-iex",
        "set confirm off",
        "-iex",
        "set breakpoint pending on",
    )

    @classmethod
    def batch_command(cls, program, commands):
        return [
            *cls.executable,
            "-batch",
            *(word for command in commands for word in ("-ex", command)),
            program.path,
        ]

    @staticmethod
    def break_command(program, label):
        return f"tbreak {program.source.name}:{program.line_of(label)}"

    def show(self, expression):
        """What the debugger's own printing gives, without the name or the type."""
        return re.sub(r"^\$\d+ = (0x[0-9a-f]+ )?", "", self.run(f"{self.show_command} {expression}")).rstrip(
            "\n"
        )

    def save_core(self, path):
        self.run(f"gcore {path}")

    def load_core(self, path):
        self.run(f"core-file {path}")

    @staticmethod
    def port_of(server_output):
        return int(next(line for line in server_output if b"Listening on port" in line).split()[-1])

    def connect(self, where):
        """To a port, or to the path of a socket."""
        self.run("set sysroot /")
        self.run(f"target remote {where if isinstance(where, Path) else f'127.0.0.1:{where}'}")


class Lldb(Debugger):
    name = "lldb"
    python_command = "script"
    show_command = "frame variable --"
    process_command = "process status"
    load_command = f"plugin load {EXTENSION}/libtensorloupe-lldb.so"
    serve_command = f"command script import {DRIVER}"
    server_command = ("lldb-server-19", "gdbserver", "--named-pipe", "/dev/stdout", "127.0.0.1:0", "--")
    executable = (
        os.environ.get("LLDB") or shutil.which("lldb-19") or "lldb",
        *("--no-lldbinit", "--no-use-colors"),
        # A container may forbid it, and LLDB would then refuse to launch.
        *("-O", "settings set target.disable-aslr false"),
        *("-O", "settings set target.preload-symbols false"),
    )

    @classmethod
    def batch_command(cls, program, commands):
        return [
            *cls.executable,
            "--batch",
            *(word for command in commands for word in ("-o", command)),
            program.path,
        ]

    @staticmethod
    def break_command(program, label):
        return f"breakpoint set --one-shot true --file {program.source.name} --line {program.line_of(label)}"

    def show(self, expression):
        text = self.run(f"{self.show_command} {expression}")
        return re.sub(r"^\(.*\) \S+ = (0x[0-9a-f]{16} )?", "", text, count=1).rstrip("\n")

    def load_core(self, path):
        self.run(f"target create {self.program.path} --core {path}")

    @staticmethod
    def port_of(server_output):
        return int(b"".join(iter(lambda: server_output.read(1).strip(b"\0"), b"")))

    def connect(self, where):
        url = f"unix-connect://{where}" if isinstance(where, Path) else f"connect://127.0.0.1:{where}"
        self.run(f"process connect --plugin gdb-remote {url}")


DEBUGGERS = (Gdb, Lldb)


def started_as(kind, *words):
    return type(kind.__name__, (kind,), {"executable": (*map(str, words), *kind.executable[1:])})


def gdb_from_conda(package, name="gdb"):
    return started_as(Gdb, conda_prefix(package) / "bin" / name)
