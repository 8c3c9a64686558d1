"""The front end for a Python that is no debugger's."""

from __future__ import annotations

import ctypes
import os
from pathlib import Path

_Receive = ctypes.CFUNCTYPE(None, ctypes.c_bool, ctypes.c_void_p, ctypes.c_size_t)

# It lies beside this package. A wheel has it under the prefix of the installation instead.
_places = [
    folder / inner / "libtensorloupe-python.so"
    for folder in (Path(__file__).resolve().parents[1], *Path(__file__).absolute().parents)
    for inner in ("", "libexec/tensorloupe")
]
_library = ctypes.PyDLL(str(next((place for place in _places if place.exists()), _places[0])))
_library.tensorloupe_run_on_files.argtypes = [ctypes.c_char_p, ctypes.c_char_p, ctypes.c_void_p, _Receive]
_library.tensorloupe_run_on_files.restype = None


def _call(name: bytes | None, line: str) -> tuple[bool, str | bytes]:
    # ctypes drops an exception in a callback.
    outcomes: list[tuple[bool, str | bytes]] = [(False, "interrupted, or out of memory")]

    def receive(succeeded: bool, source: int, size: int) -> None:
        data = bytes((ctypes.c_char * size).from_address(source))
        outcomes.append((succeeded, data if succeeded else data.decode()))

    check_signals = ctypes.cast(ctypes.pythonapi.PyErr_CheckSignals, ctypes.c_void_p)
    _library.tensorloupe_run_on_files(name, os.fsencode(line), check_signals, _Receive(receive))
    return outcomes[-1]


def run_for_script(name: str, line: str, _frame: None) -> tuple[bool, str | bytes]:
    return _call(name.encode(), line)


def array_for_script(line: str, _frame: None) -> tuple[bool, str | bytes]:
    return _call(None, line)


def frame_for_script() -> None:
    return None


def library_for_script() -> ctypes.CDLL:
    return _library
