"""Runs commands in the debugger that has loaded us, or else on files alone."""

from __future__ import annotations

import importlib
import io
import json
import sys
from typing import TYPE_CHECKING, Any

from ._results import with_python_numbers

if TYPE_CHECKING:
    import numpy


class Error(RuntimeError):
    """What the command would have said: the cause, and the way out."""


def run(command: str, line: str, frame: Any, **options: str | float | None) -> Any:
    """An option that is True is a flag. One that is False or None is left out."""
    words = [
        "--" + name.replace("_", "-") + ("" if value is True else " " + _quoted(str(value)))
        for name, value in options.items()
        if value is not None and value is not False
    ]
    text = _result(_front_end().run_for_script(command, " ".join([*words, line]), frame))
    return json.loads(text, object_hook=with_python_numbers)


def load(line: str, frame: Any) -> numpy.ndarray[Any, Any]:
    try:
        import numpy
    except ImportError:
        raise Error("this Python has no NumPy; install it, or use tensor-save") from None
    values: numpy.ndarray[Any, Any] = numpy.load(
        io.BytesIO(_result(_front_end().array_for_script(line, frame)))
    )
    return values


def selected_frame() -> Any:
    return _front_end().frame_for_script()


def lend(name: str, description: dict[str, Any] | None) -> None:
    """See core/operand/lent.h."""
    text = json.dumps(description) if description else ""
    _front_end().library_for_script().tensorloupe_lend(name.encode(), text.encode())


def _quoted(value: str) -> str:
    return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _front_end() -> Any:
    loaded = sys.modules.get("tensorloupe_gdb.scripting") or sys.modules.get("tensorloupe_lldb")
    return loaded or importlib.import_module("._without_debugger", __package__)


def _result(outcome: tuple[bool, Any]) -> Any:
    succeeded, result = outcome
    if not succeeded:
        raise Error(result)
    return result
