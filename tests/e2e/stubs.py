"""A program under gdbserver, lldb-server or qemu-user, with a debugger connected to it."""

import contextlib
import re
import subprocess
from pathlib import Path

from debuggers import environment, polled


@contextlib.contextmanager
def _served(debugger, command, *arguments, **variables):
    server = subprocess.Popen(
        [*command, debugger.program.path, *arguments],
        env=environment(ORACLE=str(debugger.oracle_path), **variables),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    with server:
        try:
            yield server
            debugger.attempt("kill")
        finally:
            server.kill()


@contextlib.contextmanager
def remote(kind, program, wrapper=(), relay=lambda port: port, **variables):
    """`wrapper` starts the stub's command line. `relay` gives the port to use in place of the stub's."""
    with (
        kind(program) as debugger,
        _served(debugger, (*wrapper, *kind.server_command), **variables) as server,
    ):
        debugger.connect(relay(kind.port_of(server.stdout)))
        debugger.continue_to("main")
        yield debugger


@contextlib.contextmanager
def remote_at_entry(kind, program, *arguments):
    with kind(program) as debugger, _served(debugger, kind.server_command, *arguments) as server:
        debugger.connect(kind.port_of(server.stdout))
        yield debugger


@contextlib.contextmanager
def emulated(kind, program, qemu, **variables):
    with kind(program) as debugger:
        socket = debugger.folder / "stub"
        with _served(debugger, (qemu, "-g", socket), **variables):
            # A trial connection would use up the only one that qemu takes.
            listening = re.compile(rf"(?m) 00010000 .* {re.escape(str(socket))}$")
            polled(lambda: listening.search(Path("/proc/net/unix").read_text()))
            debugger.connect(socket)
            debugger.continue_to("main")
            yield debugger
