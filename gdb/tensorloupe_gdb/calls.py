"""Calls functions of the program, for a copy from a device: core/host/caller.h."""

from __future__ import annotations

import contextlib
import ctypes
import enum
import os
import re
import signal
import threading
from collections.abc import Iterator

import gdb

from . import xsave
from .listings import output_of
from .stops import STOPS

_DUMMY_FRAME = re.compile(r"id=\{stack=(0x[0-9a-f]+),code=(0x[0-9a-f]+)")
_TGKILL = 234


class Outcome(enum.IntEnum):
    RETURNED = 0
    TIMED_OUT = 1
    INTERRUPTED = 2
    FAILED = 3


@contextlib.contextmanager
def _setting(name: str, value: str) -> Iterator[None]:
    """One that this GDB or this target lacks is left out."""
    try:
        before = gdb.parameter(name)
        gdb.execute(f"set {name} {value}", to_string=True)
    except (gdb.error, RuntimeError):
        yield
        return
    try:
        yield
    finally:
        with contextlib.suppress(gdb.error):
            shown = ("on" if before else "off") if isinstance(before, bool) else before
            gdb.execute(f"set {name} {shown}", to_string=True)


@contextlib.contextmanager
def _time_limit(seconds: float) -> Iterator[threading.Event]:
    """GDB before 15 has none for a call. A thread cannot block SIGSTOP, and the program never gets it."""
    pid, thread, _ = gdb.selected_thread().ptid
    is_native = xsave.is_native()
    is_over = threading.Event()

    def stop() -> None:
        is_over.set()
        if is_native:
            ctypes.CDLL(None).syscall(_TGKILL, pid, thread, signal.SIGSTOP)
        else:
            os.kill(os.getpid(), signal.SIGINT)

    timer = threading.Timer(seconds, stop)
    # GDB's signals are for its own thread.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    try:
        timer.start()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    try:
        yield is_over
    finally:
        timer.cancel()
        timer.join()


def _dummy_frames() -> list[tuple[str, str]]:
    return _DUMMY_FRAME.findall(output_of("maintenance print dummy-frames"))


def _refuse_other_stop(thread: gdb.InferiorThread) -> None:
    """GDB runs one thread or all. The one that stopped would go on, and take its signal."""
    other, event = STOPS.last_stopped_thread, STOPS.last_stop
    is_marked = isinstance(event, gdb.BreakpointEvent) or (
        isinstance(event, gdb.SignalEvent) and event.stop_signal not in ("SIGINT", "SIGSTOP")
    )
    if other is None or other == thread or not other.is_valid() or gdb.parameter("non-stop"):
        return
    if is_marked and other.inferior == thread.inferior:
        raise gdb.GdbError(
            f"thread {other.num} has stopped the program, and would go on during a copy; select that thread"
        )


class Calls:
    def __init__(self) -> None:
        self._undo = contextlib.ExitStack()

    def calls_move_count(self) -> int:
        return STOPS.current()

    def calls_begin(self) -> None:
        thread = gdb.selected_thread()
        if thread.is_running() or STOPS.is_copying:
            raise gdb.GdbError(
                "device memory cannot be copied while the debugger decides whether to stop; "
                "use an ordinary breakpoint whose commands run tensor-stats --copy"
            )
        if not gdb.parameter("may-call-functions"):
            raise gdb.GdbError("a copy calls the program, which GDB may not; set may-call-functions on")
        if gdb.current_recording() is not None:
            raise gdb.GdbError("a copy would become a part of the recording; use record stop first")
        _refuse_other_stop(thread)
        with contextlib.ExitStack() as undo:
            STOPS.is_copying = True
            undo.callback(setattr, STOPS, "is_copying", False)
            for name, value in (
                ("unwindonsignal", "on"),
                ("unwind-on-terminating-exception", "on"),
                ("print thread-events", "off"),
                ("follow-fork-mode", "parent"),
                ("detach-on-fork", "on"),
                ("stop-on-solib-events", "0"),
            ):
                undo.enter_context(_setting(name, value))
            for one in gdb.breakpoints():
                if one.enabled:
                    one.enabled = False
                    undo.callback(_enable, one)
            self._undo = undo.pop_all()

    def calls_end(self) -> None:
        self._undo.close()

    def calls_make(
        self, function: int, arguments: list[int], runs_others: bool, milliseconds: int
    ) -> tuple[Outcome, int, str]:
        thread, frame = gdb.selected_thread(), gdb.selected_frame()
        area, dummies = xsave.saved_area(), _dummy_frames()
        signals: list[str] = []

        def on_stop(event: gdb.StopEvent) -> None:
            signals.append(getattr(event, "stop_signal", ""))

        def on_call(event: object) -> None:
            if isinstance(event, gdb.InferiorCallPostEvent) and thread.is_valid():
                xsave.restore_area(thread.ptid[1], area)

        word = "unsigned long long"
        call = f"(({word} (*)()) {function:#x})({', '.join(f'{value:#x}ULL' for value in arguments)})"
        with contextlib.ExitStack() as undo:
            for event, handler in ((gdb.events.stop, on_stop), (gdb.events.inferior_call, on_call)):
                event.connect(handler)
                undo.callback(event.disconnect, handler)
            undo.enter_context(_setting("language", "c"))
            undo.enter_context(_setting("scheduler-locking", "off" if runs_others else "on"))
            undo.enter_context(_setting("suppress-cli-notifications", "on"))
            is_over = undo.enter_context(_time_limit(milliseconds / 1000))
            try:
                # cuda-gdb first warns of each error that the driver returns.
                said = gdb.execute(f"output/x {call}", to_string=True)
                return Outcome.RETURNED, int(said.split()[-1], 16), ""
            except gdb.error as error:
                # A newer GDB names the signal here, and has no event for one that it unwinds from.
                signals += re.findall(r"\bSIG[A-Z0-9]+", str(error))
                reason = next(filter(None, signals), str(error).partition("\n")[0].rstrip("."))
            except KeyboardInterrupt:
                reason = "SIGINT"
            if thread.is_valid():
                _return_to(thread, frame, [one for one in _dummy_frames() if one not in dummies])
        if is_over.is_set():
            return Outcome.TIMED_OUT, 0, ""
        return Outcome.INTERRUPTED if reason == "SIGINT" else Outcome.FAILED, 0, reason


def _enable(breakpoint_: gdb.Breakpoint) -> None:
    if breakpoint_.is_valid():
        breakpoint_.enabled = True


def _return_to(thread: gdb.InferiorThread, frame: gdb.Frame, dummies: list[tuple[str, str]]) -> None:
    """GDB leaves a call where it is if another thread has stopped. Its frames may not unwind, so the thread
    is put where it would have returned to. GDB knows that frame by rbp, and `return` pops it."""
    thread.switch()
    for stack, code in dummies:
        gdb.newest_frame().select()
        for assignment in (f"$pc = {code}", f"$rbp = {int(stack, 16) - 16}"):
            gdb.parse_and_eval(assignment)
        with _setting("confirm", "off"):
            gdb.execute("return", to_string=True)
    if frame.is_valid():
        frame.select()


CALLS = Calls()
