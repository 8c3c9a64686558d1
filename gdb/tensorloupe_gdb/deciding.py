"""A breakpoint that decides whether to stop, and that Ctrl-C cannot make miss a hit."""

from __future__ import annotations

import signal
from collections.abc import Iterator
from typing import Any, Callable

import gdb

# Whoever has started GDB with it blocked wants it to stay so.
_CTRL_C = {signal.SIGINT}.difference(signal.pthread_sigmask(signal.SIG_BLOCK, ()))


def take_interrupt() -> bool:
    """During a decision: whether Ctrl-C was pressed since the last call."""
    return bool(_CTRL_C & signal.sigpending()) and signal.sigwait(_CTRL_C) == signal.SIGINT


def _decisions(decide: Callable[[], bool]) -> Iterator[bool]:
    """Ctrl-C may raise as a function is entered, before any `try`. A generator is resumed inside one."""
    stop = is_due = False
    while True:
        try:
            while True:
                if is_due:
                    try:
                        signal.pthread_sigmask(signal.SIG_BLOCK, _CTRL_C)
                        stop, is_due = _guarded(decide) or stop, False
                    finally:
                        signal.pthread_sigmask(signal.SIG_UNBLOCK, _CTRL_C)
                is_due = True
                yield stop
                stop = False
        except KeyboardInterrupt:
            stop = True


def _guarded(decide: Callable[[], bool]) -> bool:
    """An exception would end the generator."""
    try:
        return decide()
    except (Exception, KeyboardInterrupt) as error:  # noqa: BLE001
        gdb.write(f"tensorloupe: this hit was not checked: {error!r}\n")
        return True


class DecidingBreakpoint(gdb.Breakpoint):  # type: ignore[misc]
    def __init__(self, spec: str, decide: Callable[[], bool], **options: Any) -> None:
        super().__init__(spec, **options)
        self.stop = _decisions(decide).__next__
        self.stop()
