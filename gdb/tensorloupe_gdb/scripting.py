"""Runs commands for the `tensorloupe` module."""

from __future__ import annotations

import ctypes

import gdb

from . import frames
from .core import Core
from .hits import HitHost

CORES: list[Core] = []  # The one that is installed.


def _call(request: dict[str, str | int], frame: gdb.Frame | None) -> tuple[bool, str]:
    if frame and not frame.is_valid():
        return False, "that frame has returned, or its thread is not selected; open the tensor again"
    selected = gdb.selected_frame() if frame else None
    try:
        if frame:
            frame.select()
        # A script may call while GDB decides whether to stop.
        return True, CORES[0].call(request, HitHost())["output"]
    except gdb.GdbError as error:
        return False, str(error)
    finally:
        if selected:
            selected.select()


def run_for_script(name: str, line: str, frame: gdb.Frame | None) -> tuple[bool, str]:
    return _call({"op": "run", "name": name, "line": line}, frame)


def array_for_script(line: str, allocate: int, frame: gdb.Frame | None) -> tuple[bool, str]:
    return _call({"op": "array", "line": line, "allocate": allocate}, frame)


def library_for_script() -> ctypes.CDLL:
    return CORES[0].library


frame_for_script = frames.selected
