"""What only cuda-gdb has."""

from __future__ import annotations

import functools
import re

import gdb

from .stops import STOPS

ADDRESS_SPACE = re.compile(r"@(\w+) ?")


def is_cuda_gdb() -> bool:
    return hasattr(gdb, "cuda")


@functools.lru_cache(maxsize=1)
def has_device(_stop: int) -> bool:
    return "No CUDA devices" not in gdb.execute("info cuda devices", to_string=True)


def _select_again(level: int) -> None:
    """In a kernel, a look at the device selects the innermost frame."""
    if gdb.selected_frame().level() != level:
        gdb.execute(f"select-frame level {level}", to_string=True)


def read_global(address: int, size: int) -> bytes | None:
    """Until CUDA has started, cuda-gdb's read succeeds, and gives whatever its own buffer held."""
    level = gdb.selected_frame().level()
    try:
        data = bytes(gdb.cuda.read_global_memory(address, size)) if has_device(STOPS.current()) else b""
    except RuntimeError:
        return None
    finally:
        _select_again(level)
    return data if len(data) == size else None


def is_private_to_kernel(type_name: str) -> bool:
    """Whether such a value is in an address space of its own, which no plain read reaches."""
    # What a pointer points to is said before its star, and where it is itself after it.
    spaces = ADDRESS_SPACE.findall(type_name.rpartition("*")[2])
    return any(space not in ("generic", "global", "managed_global") for space in spaces)
