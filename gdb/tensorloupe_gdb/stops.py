"""Counts the events after which nothing that was read from the program can be trusted."""

from __future__ import annotations

import gdb


class Stops:
    def __init__(self) -> None:
        self.stop_id = 0  # Changes when the program has run, or another one is selected.
        self.revision = 0  # Changes then too, and after a write or a change of settings.
        self.launch_id = 0  # Changes when the last process has ended.
        self.stop_number = 0  # Changes when the program goes on after a stop.
        self.is_calling = False  # A function of the program, which GDB does not count as running.
        self.is_copying = False  # Then the program runs for us alone, which is no move.
        self.last_stop: gdb.StopEvent | None = None
        self.last_stopped_thread: gdb.InferiorThread | None = None
        self._has_stopped = False
        self._images: dict[int, int] = {}  # For each pid, how often its program was replaced in this launch.

    def connect(self) -> None:
        events = gdb.events
        for event in (
            events.cont,
            events.stop,
            events.exited,
            events.inferior_call,
            events.new_objfile,
            events.new_thread,
        ):
            event.connect(self._on_run)
        for event in (events.memory_changed, events.register_changed):
            event.connect(self.on_change)
        events.inferior_call.connect(self._on_call)
        events.stop.connect(self._on_stop)
        events.cont.connect(self._on_resume)
        events.exited.connect(self._on_exit)
        events.clear_objfiles.connect(self._on_new_program)

    def current(self) -> int:
        return self.stop_id << 16 | int(gdb.selected_inferior().num) % (1 << 16)

    def run_id(self, pid: int) -> int:
        """A stub may give each run the same pid."""
        return (self.launch_id % (1 << 16) << 16 | self._images.get(pid, 0) % (1 << 16)) << 32 | pid

    def on_change(self, _event: object = None) -> None:
        self.revision += 1

    def _on_call(self, event: object) -> None:
        self.is_calling = isinstance(event, gdb.InferiorCallPreEvent)

    def _on_stop(self, event: gdb.StopEvent) -> None:
        if not self.is_copying:
            self._has_stopped = True
            self.last_stop, self.last_stopped_thread = event, gdb.selected_thread()

    def _on_resume(self, _event: object) -> None:
        """A new thread also counts as one, even between a hit and its stop."""
        if not self.is_copying:
            self.stop_number += self._has_stopped
            self._has_stopped = False

    def _on_exit(self, event: gdb.ExitedEvent) -> None:
        if not any(inferior.pid for inferior in gdb.inferiors() if inferior != event.inferior):
            self.launch_id += 1
            self._images.clear()

    def _on_new_program(self, event: gdb.ClearObjFilesEvent) -> None:
        """All that GDB tells of an exec."""
        for inferior in gdb.inferiors():
            if inferior.pid and inferior.progspace == event.progspace:
                self._images[inferior.pid] = self._images.get(inferior.pid, 0) + 1

    def _on_run(self, _event: object) -> None:
        self.stop_id += not self.is_copying
        self.revision += 1


STOPS = Stops()
