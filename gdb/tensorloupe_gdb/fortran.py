"""Gives a Fortran array as a record, whose name says where its elements are: see core/libraries/fortran."""

from __future__ import annotations

import gdb

NAME = "fortran::array"
SECTION = f"{NAME}<section>"  # GDB misplaces one of an array with a negative stride.


def _is_current_language() -> bool:
    return "fortran" in gdb.execute("show language", to_string=True)


def element_of(type_: gdb.Type) -> gdb.Type | None:
    """None unless the type is that of a Fortran array."""
    if type_.strip_typedefs().code != gdb.TYPE_CODE_ARRAY:
        return None
    while type_.strip_typedefs().code == gdb.TYPE_CODE_ARRAY:
        type_ = type_.strip_typedefs().target()
    return type_ if "(kind=" in (type_.name or "") or _is_current_language() else None


def _ranges(type_: gdb.Type) -> list[tuple[int, int]]:
    """The last axis comes first."""
    type_ = type_.strip_typedefs()
    return [type_.range(), *_ranges(type_.target())] if type_.code == gdb.TYPE_CODE_ARRAY else []


def _address(array: gdb.Value, indices: list[int]) -> int:
    for index in indices:
        array = array[index]
    return int(array.address)


def located(array: gdb.Value) -> tuple[str, int]:
    """The record's name, and its address. Only the addresses of elements tell the strides."""
    if not _is_current_language():  # GDB then finds some arrays at another address.
        return f"{NAME}<language>", 0
    spelling = str(array.type)
    if "(:" in spelling:
        return f"{NAME}<unallocated>", 0
    if spelling.endswith("*)"):
        return f"{NAME}<assumed_size>", 0
    if not array.is_lazy:
        return f"{NAME}<copy>", 0
    ranges = _ranges(array.type)
    lows = [low for low, _ in ranges]
    is_empty = any(high < low for low, high in ranges)
    # That is its lowest address, which under a negative stride is not the first element's.
    first = 0 if is_empty else int(array.address)
    axes = []
    for axis, (low, high) in enumerate(ranges):
        step = [index + (at == axis) for at, index in enumerate(lows)]
        stride = _address(array, step) - _address(array, lows) if high > low and not is_empty else 0
        first -= min(stride, 0) * (high - low)
        axes.append(f"{low}, {max(high - low + 1, 0)}, {stride}")
    return f"{NAME}<{', '.join(reversed(axes))}>", first
