"""What GDB knows of the target's memory, and tells only as text."""

from __future__ import annotations

import functools
import re

from .listings import output_of
from .stops import STOPS

_CORE = re.compile(r"^Local core dump file:\s+`(.*?)',\s+file type", re.MULTILINE | re.DOTALL)
_SECTION = re.compile(r"ALLOC LOAD( READONLY)?.*\n\s+Start: (0x[0-9a-f]+), End: (0x[0-9a-f]+)")
_MAPPING = re.compile(r"^\s*(0x\w+)\s+(0x\w+)\s+0x\w+\s+0x\w+\s+([r-][w-])[x-][ps]\b", re.MULTILINE)


@functools.lru_cache(maxsize=1)
def _files(_stop: int) -> str:
    return output_of("info files")


def core_path() -> str:
    found = _CORE.search(_files(STOPS.current()))
    return found.group(1) if found else ""


@functools.lru_cache(maxsize=1)
def _sections(_stop: int) -> list[tuple[int, int, bool]]:
    listing = output_of("maint info target-sections")
    return [(int(start, 16), int(end, 16), bool(flag)) for flag, start, end in _SECTION.findall(listing)]


def is_constant(address: int) -> bool | None:
    """None unless the address is in a section of the program or a library."""
    return next((flag for start, end, flag in _sections(STOPS.current()) if start <= address < end), None)


def region_at(address: int) -> tuple[int, int, bool] | None:
    """GDB lists permissions from version 12."""
    for start, end, rights in _MAPPING.findall(output_of("info proc mappings")):
        if int(start, 16) <= address < int(end, 16):
            return int(start, 16), int(end, 16), rights != "--"
    return None
