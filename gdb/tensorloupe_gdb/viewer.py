"""Runs the viewer's tasks on GDB's thread: see core/viewer/debugger_queue.h."""

from __future__ import annotations

import contextlib
import os
import signal
import threading

import gdb

from .core import Core
from .host import Host
from .stops import STOPS


class FrameLevel(gdb.Function):  # type: ignore[misc]
    """The level of the frame in which it is evaluated, for an IDE that wants to select that."""

    def __init__(self) -> None:
        super().__init__("_tensor_frame")

    def invoke(self) -> int:
        return int(gdb.selected_frame().level())


class ViewerTaskRunner:
    def __init__(self, core: Core, wakeup_fd: int) -> None:
        self._core = core
        self._wakeup_fd = wakeup_fd
        self._is_posted = False
        self._is_exiting = False
        self._stops = 0  # GDB reports none for a call in an expression.

    def start(self) -> None:
        gdb.events.gdb_exiting.connect(self._on_exit)
        gdb.events.stop.connect(self._on_stop)
        # A new thread inherits the mask, and must not take the signals that GDB waits for.
        before = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        try:
            threading.Thread(target=self._listen, name="tensor-viewer", daemon=True).start()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)

    def _listen(self) -> None:
        while os.read(self._wakeup_fd, 4096):
            if not self._is_posted:
                self._is_posted = True
                if not self._is_exiting:
                    gdb.post_event(self._serve)
        os.close(self._wakeup_fd)

    def _serve(self) -> None:
        self._is_posted = False
        if self._core.is_busy:
            return
        thread = gdb.selected_thread()
        is_running = STOPS.is_calling or any(one.is_running() for one in gdb.selected_inferior().threads())
        selection = None
        if thread is not None and not is_running:
            with contextlib.suppress(gdb.error):
                selection = (thread.global_num, gdb.selected_frame().level())
        request = {
            "op": "serve_viewer",
            "is_running": is_running,
            "stop": 0 if is_running else self._stops,
            "revision": 0 if is_running else hash((STOPS.current(), STOPS.revision, selection)) % (1 << 63),
        }
        # Ctrl-C at the prompt may land here. The page then asks again.
        with contextlib.suppress(KeyboardInterrupt):
            self._core.call(request, Host())

    def _on_stop(self, _event: object) -> None:
        self._stops += 1

    def _on_exit(self, event: gdb.GdbExitingEvent) -> None:
        self._is_exiting = True
        self._core.call({"op": "stop_viewer"}, Host())
        if self._is_posted:
            self._core.call({"op": "skip_destructors", "status": event.exit_code}, Host())
