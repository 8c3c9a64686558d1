"""Runs inside GDB or LLDB: the statistics as a user would script them today."""

import ctypes
import sys

import numpy as np


def read_memory(address, size):
    if gdb := sys.modules.get("gdb"):
        return gdb.selected_inferior().read_memory(address, size)
    lldb = sys.modules["lldb"]
    return lldb.debugger.GetSelectedTarget().GetProcess().ReadMemory(address, size, lldb.SBError())


def baseline(address, size, dtype, expected_max):
    """Fewer results than tensor-stats gives, in the array's own precision, and with no masking of NaNs."""
    values = np.frombuffer(read_memory(address, size), dtype)
    with np.errstate(over="ignore"):
        results = (
            np.isnan(values).sum(),
            values.min(),
            values.max(),
            values.mean(),
            values.std(),
            np.linalg.norm(values),
        )
    assert results[2] == expected_max


def load_copier(path):
    global bare_copy
    bare_copy = ctypes.CDLL(str(path)).bare_copy
    bare_copy.argtypes = [ctypes.c_int, ctypes.c_int, ctypes.c_long, ctypes.c_long, ctypes.c_int]
    bare_copy.restype = ctypes.c_long


def copy_memory(pid, address, size, threads):
    assert bare_copy(pid, -1, address, size, threads) == size


def copy_file(path, size, threads):
    with open(path, "rb") as file:
        assert bare_copy(0, file.fileno(), 0, size, threads) == size


def allclose(address, size, path):
    reference = np.load(path)
    np.allclose(np.frombuffer(read_memory(address, size), reference.dtype), reference.ravel())
