"""Runs commands in the debugger that has loaded us, or else on files alone."""

from __future__ import annotations

import ctypes
import importlib
import json
import sys
from typing import TYPE_CHECKING, Any

from ._results import with_python_numbers

if TYPE_CHECKING:
    import numpy

_Allocate = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.POINTER(ctypes.c_void_p))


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
    arrays: list[numpy.ndarray[Any, Any]] = []
    failures: list[BaseException] = []

    def allocate(outline: bytes, address: Any) -> None:
        try:
            arrays.append(numpy.empty(**json.loads(outline)))
            address[0] = arrays[0].__array_interface__["data"][0]
        except (MemoryError, ValueError) as error:
            failures.append(Error(f"NumPy cannot hold it ({error}); slice the tensor"))
        except KeyboardInterrupt as error:  # ctypes would print it, and drop it.
            failures.append(error)

    callback = _Allocate(allocate)
    outcome = _front_end().array_for_script(line, ctypes.cast(callback, ctypes.c_void_p).value, frame)
    if failures:
        raise failures[0]
    _result(outcome)
    return arrays.pop()  # The callback, and so the list, lasts until a garbage collection.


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
    name = f"{__package__}._without_debugger"
    return loaded or sys.modules.get(name) or importlib.import_module(name)


def _result(outcome: tuple[bool, Any]) -> Any:
    succeeded, result = outcome
    if not succeeded:
        raise Error(result)
    return result
