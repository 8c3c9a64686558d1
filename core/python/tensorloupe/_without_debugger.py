"""The front end for a Python that is no debugger's."""

from __future__ import annotations

import ctypes
import os
from pathlib import Path

_Finish = ctypes.CFUNCTYPE(None, ctypes.c_bool, ctypes.c_char_p)
_check_signals = ctypes.cast(ctypes.pythonapi.PyErr_CheckSignals, ctypes.c_void_p)

# It lies beside this package. A wheel has it under the prefix of the installation instead.
_places = [
    folder / inner / "libtensorloupe-python.so"
    for folder in (Path(__file__).resolve().parents[1], *Path(__file__).absolute().parents)
    for inner in ("", "libexec/tensorloupe")
]
_library = ctypes.PyDLL(str(next((place for place in _places if place.exists()), _places[0])))
_library.tensorloupe_run_on_files.argtypes = [*[ctypes.c_char_p] * 2, *[ctypes.c_void_p] * 2, _Finish]
_library.tensorloupe_run_on_files.restype = None


def _call(name: bytes | None, line: str, allocate: int | None) -> tuple[bool, str]:
    # The callback runs no Python code, in which ctypes would drop a KeyboardInterrupt.
    outcomes = {False: b"out of memory"}
    finish = _Finish(outcomes.__setitem__)
    _library.tensorloupe_run_on_files(name, os.fsencode(line), allocate, _check_signals, finish)
    succeeded, text = outcomes.popitem()
    return succeeded, text.decode()


def run_for_script(name: str, line: str, _frame: None) -> tuple[bool, str]:
    return _call(name.encode(), line, None)


def array_for_script(line: str, allocate: int, _frame: None) -> tuple[bool, str]:
    return _call(None, line, allocate)


def frame_for_script() -> None:
    return None


def library_for_script() -> ctypes.CDLL:
    return _library
