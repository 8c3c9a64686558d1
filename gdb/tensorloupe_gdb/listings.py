"""What GDB tells only through a command."""

from __future__ import annotations

import gdb


def output_of(command: str, frame: gdb.Frame | None = None) -> str:
    """Empty if it fails.

    An error that reaches Python during a hit makes GDB show its prompt while the program runs on. `frame
    apply` swallows it first.
    """
    try:
        prefix = f"frame apply level {(frame or gdb.selected_frame()).level()} -q -s "
    except gdb.error:
        prefix = ""
    try:
        return str(gdb.execute(prefix + command, to_string=True))
    except (gdb.error, UnicodeError):
        return ""
