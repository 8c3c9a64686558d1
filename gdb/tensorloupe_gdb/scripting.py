"""Runs commands for the `tensorloupe` module."""

from __future__ import annotations

import gdb

from .core import Core
from .hits import HitHost

CORES: list[Core] = []  # The one that is installed.


def run_for_script(name: str, line: str, frame: gdb.Frame | None) -> tuple[bool, str]:
    """It may be called while GDB decides whether to stop."""
    selected = gdb.selected_frame() if frame else None
    try:
        if frame:
            frame.select()
        return True, CORES[0].call({"op": "run", "name": name, "line": line}, HitHost())["output"]
    except gdb.GdbError as error:
        return False, str(error)
    finally:
        if selected:
            selected.select()
