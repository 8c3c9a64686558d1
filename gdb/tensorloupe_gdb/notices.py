"""Tells a probe that has subscribed what happens to the process: `Notice` in core/host/process.h."""

from __future__ import annotations

import enum
import re
from typing import Any, Callable

import gdb

from .listings import output_of

_FUNCTION = "_tensorloupe_signal"
_HOOK = "python import sys; sys.modules['{module}'].NOTICES.before_detach()"


class Notice(enum.IntEnum):
    CODE_LOADED = 0
    ARITHMETIC_SIGNAL = 1
    DETACHING = 2
    ENDED = 3


class _Decision(gdb.Function):  # type: ignore[misc]
    """Used by tensor-hunt --fast, in the condition of its catchpoint."""

    def __init__(self, decide: Callable[[], bool]) -> None:
        super().__init__(_FUNCTION)
        self._decide = decide

    def invoke(self) -> bool:
        return self._decide()


class Notices:
    def __init__(self) -> None:
        self._tell: Callable[[int, Notice], dict[str, Any]] = lambda _probe, _notice: {}
        self.probe: int | None = None
        self._catchpoint: gdb.Breakpoint | None = None
        self._is_prepared = False

    def connect(self, tell: Callable[[int, Notice], dict[str, Any]]) -> None:
        self._tell = tell

    def notice_subscribe(self, probe: int) -> None:
        if self.probe is None:
            gdb.events.new_objfile.connect(self._on_new_code)
            gdb.events.exited.connect(self._on_exit)
        self.probe = probe

    def notice_signals(self, probe: int) -> None:
        if not self._is_prepared:
            self._prepare()
        self.notice_subscribe(probe)
        self._catch()

    def notice_pass(self, passes: bool) -> None:
        gdb.execute(f"handle SIGFPE {'pass' if passes else 'nopass'}", to_string=True)

    def unsubscribe(self) -> None:
        self.probe = None
        gdb.events.new_objfile.disconnect(self._on_new_code)
        gdb.events.exited.disconnect(self._on_exit)
        catchpoint, self._catchpoint = self._catchpoint, None
        if catchpoint is not None and catchpoint.is_valid():
            catchpoint.delete()
        if catchpoint is not None and gdb.selected_thread() is None:
            self.notice_pass(True)

    def before_detach(self) -> None:
        if self._notify(Notice.DETACHING).get("stop"):
            raise gdb.GdbError("not detached")

    def _prepare(self) -> None:
        """GDB has no event before it detaches. A hook that the user has is kept."""
        self._is_prepared = True
        _Decision(self._on_signal)
        for command in ("detach", "disconnect"):
            own = re.sub(r"\AUser command .*\n", "", output_of(f"show user hook-{command}"))
            with gdb.with_parameter("confirm", False):
                gdb.execute(f"define hook-{command}\n{_HOOK.format(module=__name__)}\n{own}\nend")
        gdb.events.gdb_exiting.connect(lambda _event: self._notify(Notice.DETACHING))
        gdb.events.breakpoint_deleted.connect(self._on_deleted)

    def _catch(self) -> None:
        if self.probe is None:
            return
        gdb.execute("catch signal SIGFPE", to_string=True)
        self._catchpoint = gdb.breakpoints()[-1]
        self._catchpoint.condition = f"${_FUNCTION}()"

    def _on_deleted(self, deleted: gdb.Breakpoint) -> None:
        """Without it, the traps would end the program."""
        if deleted is self._catchpoint:
            gdb.post_event(self._catch)

    def _on_signal(self) -> bool:
        return bool(self._notify(Notice.ARITHMETIC_SIGNAL).get("stop"))

    def _on_new_code(self, _event: object) -> None:
        if gdb.selected_thread() is not None:
            self._notify(Notice.CODE_LOADED)

    def _on_exit(self, event: gdb.ExitedEvent) -> None:
        if not any(inferior.pid for inferior in gdb.inferiors() if inferior != event.inferior):
            self._notify(Notice.ENDED)

    def _notify(self, notice: Notice) -> dict[str, Any]:
        return {} if self.probe is None else self._tell(self.probe, notice)


NOTICES = Notices()
