"""Describes a gdb.Value in the terms of core/host/debugger.h, without fetching it if it has an address."""

from __future__ import annotations

import re
from typing import Any, Callable

import gdb

from . import fortran, frames
from .declarations import declaration
from .locations import Correction, corrections, is_caller
from .types import INTEGER_CODES, RECORD_CODES, REFERENCE_CODES, TypeTable, address_of, bare, byte_order

_NAME = re.compile(r"(?<![\w.$])(?<!->)(?<!::)[A-Za-z_]\w*")


def corrections_of_expression(expression: str) -> list[Correction]:
    """Raises if GDB would compute with a variable that it misreads."""
    frame = frames.selected()
    if frame is None:
        return []
    names = set(_NAME.findall(expression))
    for symbol in frames.variables(frame):
        if symbol.name not in names and symbol.name != "this":
            continue
        found = corrections(symbol, frame)
        if found and symbol.name == expression:
            return found
        if found and (symbol.name in names or any(gdb.lookup_symbol(name)[1] for name in names)):
            if any(part.data is None for part in found):
                raise gdb.GdbError(f"{symbol.name} is optimized out; build this file with -O0")
            raise gdb.GdbError(f"GDB misreads {symbol.name}; name it alone, with brackets or options")
        names.discard(symbol.name)  # It hides those of outer blocks.
    return []


def corrections_of_value(value: gdb.Value) -> list[Correction]:
    """A gdb.Value does not know its variable, so this looks for one that GDB reads alike."""
    frame = frames.selected()
    address = address_of(value)
    if frame is None or (address is not None and not is_caller(frame)):
        return []
    for symbol in frames.variables(frame):
        is_same_type = symbol.type == value.type
        if address is not None and not is_same_type:
            continue
        try:
            found, error = corrections(symbol, frame), None
        except gdb.GdbError as reason:
            found, error = [], reason
        if not (found or error) or address_of(whole := symbol.value(frame)) != address:
            continue
        if address is None and repr(_bytes(value))[1:-1] not in repr(_bytes(whole)):
            continue
        if error:
            raise error
        return found if is_same_type else [Correction(0, value.type.sizeof, None)]
    return []


def describe(
    value: gdb.Value,
    types: TypeTable,
    corrected: list[Correction],
    declared_at: Callable[[gdb.Value], dict[str, int] | None] = declaration,
) -> dict[str, Any] | None:
    """None if the value is optimized out."""
    if any(part.data is None and part.size >= value.type.sizeof for part in corrected):
        return None
    declared = declared_at(value)
    if bare(value.type).code in REFERENCE_CODES:
        if value.is_optimized_out:
            return None
        value = value.referenced_value()
    if (element := fortran.element_of(value.type)) is not None:
        name, first = fortran.located(value)
        return {"type": types.fortran_array(name, element), "declaration": None, "address": first}
    description = {"type": types.handle(value.type), "declaration": declared}
    # Their addresses mislead: a bit-field has that of its word, and GDB gives `p + 1` that of `p`.
    if bare(value.type).code in (*INTEGER_CODES, gdb.TYPE_CODE_PTR):
        if value.is_optimized_out or corrected or _is_synthetic_pointer(value):
            return None
        size = value.type.sizeof
        return {**description, "bytes": list((int(value) % 256**size).to_bytes(size, byte_order()))}
    address = address_of(value)
    if address is not None and not _is_outdated(value, address):
        return {**description, "address": address}
    data = _bytes(value)
    for part in corrected:
        for i in range(min(part.size, len(data) - part.offset)):
            data[part.offset + i] = None if part.data is None else part.data[i]
    return {**description, "bytes": data} if any(byte is not None for byte in data) else None


def _is_outdated(value: gdb.Value, address: int) -> bool:
    """Whether it is a record of bytes that have changed since, as `$1` or a watchpoint's old value may be."""
    if value.is_lazy or value.type.sizeof == 0 or value.is_optimized_out:
        return False
    try:
        now = gdb.Value(gdb.selected_inferior().read_memory(address, value.type.sizeof), value.type)
    except gdb.error:
        return True
    if bare(value.type).code in RECORD_CODES:
        return bool(now != value)
    # Arrays would be compared as pointers.
    texts = {one.format_string(raw=True, format="x", max_elements=0, max_depth=-1) for one in (now, value)}
    return len(texts) == 2


def _is_synthetic_pointer(value: gdb.Value) -> bool:
    """One that exists only in the debug info. It reads as 0."""
    return int(value) == 0 and "synthetic" in value.format_string(raw=True)


def _bytes(value: gdb.Value) -> list[int | None]:
    """Of a value in registers or in pieces. A byte that is optimized out is None."""
    size = value.type.sizeof
    if size == 0:
        return []
    type_ = bare(value.type)
    if type_.code == gdb.TYPE_CODE_ARRAY:  # A cast would copy it into the program, and give the pointer.
        low, high = type_.range()
        data = [byte for i in range(low, high + 1) for byte in _bytes(value[i])]
        return data + [None] * (size - len(data))  # A SIMD vector of three is padded.
    if type_.code not in RECORD_CODES and value.is_optimized_out:  # A newer GDB would not cast it.
        return [None] * size
    value.fetch_lazy()  # After the cast, it would be fetched from the wrong address space.
    # GDB takes what an implicit value leaves out for a synthetic pointer, and reads it as zeros.
    has_gaps = value.address is None and "<synthetic pointer>" in value.format_string(
        raw=True, max_elements=0
    )
    array = value.cast(gdb.lookup_type("unsigned char").array(size - 1))
    elements = (array[i] for i in range(size))
    known = [None if element.is_optimized_out else int(element) for element in elements]
    return [byte or None for byte in known] if has_gaps else known
