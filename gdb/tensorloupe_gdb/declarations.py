"""Finds the local variable that a value is, or is a part of. A gdb.Value does not know its variable."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import NamedTuple

import gdb

from . import frames
from .stops import STOPS
from .types import REFERENCE_CODES, address_of, bare

_MAX_FRAMES = 64
_MAX_STACK_BYTES = 1 << 23


class _Local(NamedTuple):
    start: int
    end: int
    line: int
    is_reference: bool  # Its address is then that of what it refers to.


class _Frame(NamedTuple):
    stack_pointer: int
    locals: list[_Local]
    current_line: int
    previous_line: int


def declaration(value: gdb.Value) -> dict[str, int] | None:
    """As in core/host/debugger.h. An IDE may ask about a frame that is not the selected one."""
    try:
        address = address_of(value)
        if address is None:
            return None
        is_reference = bare(value.type).code in REFERENCE_CODES
        for frame in _frames_near(address):
            # Two variables may share a place, and the one that is declared first is alive.
            lines = [
                local.line
                for local in frame.locals
                if local.start <= address < local.end and local.is_reference == is_reference
            ]
            if lines:
                return {
                    "line": min(lines),
                    "current_line": frame.current_line,
                    "previous_line": frame.previous_line,
                }
    except RuntimeError:  # No frame.
        pass
    return None


def is_local(value: gdb.Value) -> bool:
    """Whether it is the whole of a variable in the selected frame."""
    try:
        address = address_of(value)
        if address is None:
            return False
        extent = (address, address + max(value.type.sizeof, 1))
        return extent in _extents(STOPS.revision, gdb.selected_thread(), gdb.selected_frame().level())
    except RuntimeError:  # No frame.
        return False


@functools.lru_cache(maxsize=1)
def _extents(revision: int, thread: gdb.InferiorThread, level: int) -> set[tuple[int, int]]:
    return {local[:2] for local in _frame((revision, thread), level).locals}


def _frames_near(address: int) -> Iterator[_Frame]:
    """The selected frame, and then those whose part of the stack may hold the address."""
    key = (STOPS.revision, gdb.selected_thread())
    yield _frame(key, gdb.selected_frame().level())
    for level in range(_MAX_FRAMES):
        frame = _frame(key, level)
        if not 0 <= address - frame.stack_pointer < _MAX_STACK_BYTES:
            return
        yield frame


@functools.lru_cache(maxsize=2 * _MAX_FRAMES)
def _frame(_key: object, level: int) -> _Frame:
    frame = frames.at_level(level, gdb.selected_frame())
    if frame is None:
        return _Frame(-_MAX_STACK_BYTES, [], 0, 0)
    stack_pointer = int(frame.read_register("sp"))
    place = frame.find_sal()
    if place.symtab is None:
        return _Frame(stack_pointer, [], 0, 0)
    previous = gdb.find_pc_line(frame.pc() - 1)
    in_same_file = previous.symtab is not None and previous.symtab.fullname() == place.symtab.fullname()
    return _Frame(
        stack_pointer,
        list(_locals(frame, place.symtab.fullname())),
        place.line,
        previous.line if in_same_file else 0,
    )


def _locals(frame: gdb.Frame, file_name: str) -> Iterator[_Local]:
    block = frame.block()
    while block is not None:
        for symbol in block:
            if (symbol.is_variable or symbol.is_argument) and symbol.needs_frame:
                try:
                    value = symbol.value(frame)
                    start = address_of(value)
                except gdb.error:
                    continue
                if start is not None:
                    is_here = symbol.is_variable and symbol.symtab.fullname() == file_name
                    # A type that is only declared has no size.
                    yield _Local(
                        start,
                        start + max(value.type.sizeof, 1),
                        symbol.line if is_here else 0,
                        bare(value.type).code in REFERENCE_CODES,
                    )
        block = None if block.function else block.superblock
