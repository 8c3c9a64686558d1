"""A program under gdbserver, lldb-server or qemu-user, with a debugger connected to it."""

import contextlib
import socket
import subprocess
import time
from pathlib import Path

from debuggers import TIMEOUT, environment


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
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with kind(program) as debugger, _served(debugger, (qemu, "-g", str(port)), **variables):
        # A trial connection would use up the only one that qemu takes.
        deadline = time.monotonic() + TIMEOUT
        while f":{port:04X} 00000000:0000 0A" not in Path("/proc/net/tcp").read_text():
            assert time.monotonic() < deadline
            time.sleep(0.02)
        debugger.connect(port)
        debugger.continue_to("main")
        yield debugger
