"""tensor-print over a stub whose replies are delayed."""

import contextlib
import re
import socket
import threading
import time

from debuggers import DEBUGGERS
from programs import DEBIAN_EIGEN, GCC, Program
from report import heading, row, seconds, verdict
from stubs import remote

PROGRAM = Program("large", GCC, DEBIAN_EIGEN)
DELAY = 0.01
ROWS_SHOWN = 6


class Relay:
    """Counts the debugger's packets. It delays them only once it is told to."""

    def __init__(self):
        self.packets = 0
        self.delay = 0

    def __call__(self, port):
        listener = socket.create_server(("127.0.0.1", 0))
        threading.Thread(target=self._serve, args=(listener, port), daemon=True).start()
        return listener.getsockname()[1]

    def _serve(self, listener, port):
        with listener, listener.accept()[0] as near, socket.create_connection(("127.0.0.1", port)) as far:
            threading.Thread(target=self._pass, args=(far, near, False), daemon=True).start()
            self._pass(near, far, True)

    def _pass(self, source, sink, is_request):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                if is_request:
                    self.packets += len(re.findall(rb"#[0-9a-f]{2}", data))
                    time.sleep(self.delay)
                sink.sendall(data)


def table():
    heading(
        "debugger",
        "`tensor-print`, 10 ms a round trip",
        "time",
        "round trips",
        "of them, the header",
        "target",
    )
    for kind in DEBUGGERS:
        relay = Relay()
        with remote(kind, PROGRAM, relay=relay) as debugger:
            debugger.run("tensor-print f16[0, 0]")
            relay.delay = DELAY

            def trips(operand, debugger=debugger, relay=relay):
                before = relay.packets
                return seconds(debugger, f"tensor-print {operand}"), relay.packets - before

            for case, operand in (("rows of 1 KiB", "f32 --shape -1,256"), ("rows of 128 KiB", "four_gib")):
                header = trips(operand.split()[0] + "[:0]")[1]
                taken, count = trips(operand)
                target = verdict(f"{ROWS_SHOWN} + header", count <= ROWS_SHOWN + header)
                row(debugger.name, case, f"{taken * 1e3:.0f} ms", str(count), str(header), target)
            relay.delay = 0
