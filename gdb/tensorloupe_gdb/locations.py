"""Finds the variables of optimised code for which GDB would show bytes that are not theirs."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from typing import NamedTuple

import gdb

from . import xsave
from .listings import output_of
from .types import RECORD_CODES, address_of, bare

_RANGE = re.compile(r"Range (0x[0-9a-f]+)-0x([0-9a-f]+): ")
_PIECE_SIZE = re.compile(r"(\d+)-byte piece")
_ENTRY_VALUE = re.compile(r"entry_value\n.*")
_VECTOR_REGISTER = re.compile(r"a variable in \$[xyz]mm(\d+)")
_REGISTER = re.compile(r"\$(\w+)")
_UNNAMED_REGISTER = re.compile(r"a variable in \$(?!\w)")
_OUTSIDE_MEMORY = re.compile(
    r"DWARF register|(than|of) 8 bytes|not located in memory|is in register|optimized out"
)
_VECTORS = r"[xyz]mm\d+|[vqdsz](?:[0-7]|1[6-9]|2\d|3[01])"

# The registers that a callee need not keep. GDB takes them for unchanged in its callers.
_SCRATCH = {
    "i386:x86-64": rf"r[acd]x|r[sd]i|r[89]|r1[01]|{_VECTORS}",
    "i386": rf"e[acd]x|{_VECTORS}",
    "aarch64": rf"x\d|x1[0-8]|{_VECTORS}",
}


class Correction(NamedTuple):
    """For a part of a variable. Its bytes are None if they are lost."""

    offset: int
    size: int
    data: list[int] | None


def corrections(symbol: gdb.Symbol, frame: gdb.Frame) -> list[Correction]:
    """Empty if GDB reads it rightly. Raises if a part is in a register that GDB cannot read."""
    size = symbol.type.sizeof
    whole = [Correction(0, size, None)]
    if symbol.is_constant:
        # clang records the one element that it knows as if it were the whole.
        return whole if not _is_from_gcc(symbol) and _has_several_numbers(symbol.type) else []
    if symbol.addr_class != gdb.SYMBOL_LOC_COMPUTED or not symbol.needs_frame:
        return []
    callee = _callee_kind(frame)
    lost = _lost_registers(symbol, frame, callee)
    if not lost and not _is_outside_memory(symbol, frame):
        return []
    if gdb.lookup_symbol(symbol.name, frame.block())[0].line != symbol.line:  # Another hides it.
        return whole if _is_outside_memory(symbol, frame) else []

    found, offset = [], 0
    for piece in _location(symbol, frame, frame.pc() - (callee == gdb.NORMAL_FRAME)).split(", and "):
        length = int(match.group(1)) if (match := _PIECE_SIZE.search(piece)) else size
        is_unnamed = _UNNAMED_REGISTER.search(piece)
        if lost and (is_unnamed or re.search(rf"\$(?:{lost})\b", _ENTRY_VALUE.sub("", piece))):
            found.append(Correction(offset, length, None))
        elif is_unnamed and length > 16:
            raise gdb.GdbError(
                "it is in one of the registers 16 to 31 of AVX-512, and GDB does not say which; "
                "name that register, as in $zmm16 --dtype f32, or stop where the value is in memory"
            )
        elif vector := _VECTOR_REGISTER.search(piece):
            found += _in_vector_register(frame, int(vector.group(1)), offset, length)
        if "-bit piece" in piece:
            return whole if found else []
        offset += length
    return found


def with_true_registers(expression: str) -> str:
    """Raises if it names a register that GDB may misread, and we cannot read."""
    for name in _REGISTER.findall(expression):
        _refuse_if_in_doubt(name)
    return xsave.corrected(expression)


@contextlib.contextmanager
def with_true_reasons() -> Iterator[None]:
    """These failures are not the user's, so they get another way out than the usual."""
    try:
        yield
    except gdb.error as error:
        if not _OUTSIDE_MEMORY.search(str(error)):
            raise
        raise gdb.GdbError(
            f"{str(error).rstrip('.')}; stop where it is in memory, or build this file with -O0"
        ) from None


def is_caller(frame: gdb.Frame) -> bool:
    return _callee_kind(frame) is not None


def _refuse_if_in_doubt(name: str) -> None:
    if xsave.is_in_doubt(name):
        raise gdb.GdbError(
            f"GDB before 14 misreads ${name} of an AMD CPU, and this target does not tell its CPU; "
            "use a newer GDB, or stop where the value is in memory"
        )


def _in_vector_register(frame: gdb.Frame, number: int, offset: int, size: int) -> list[Correction]:
    """The debug info names only the narrowest form. For more, GDB reads on into the next register."""
    if size <= 16 and number < 16:
        return []
    name = f"{'x' if size <= 16 else 'y' if size <= 32 else 'z'}mm{number}"
    _refuse_if_in_doubt(name)
    try:
        data = list(xsave.read(name, frame))
    except (ValueError, gdb.error):
        raise gdb.GdbError(
            f"it is in ${name}, which this target does not give; stop where the value is in memory"
        ) from None
    if size > 16 and not any(data[16:size]) and _follows_vzeroupper(frame):
        return [Correction(offset, size, None)]
    # GDB is right about these, and may then compute with them.
    return [] if size <= 32 and number < 16 else [Correction(offset, size, data[:size])]


def _follows_vzeroupper(frame: gdb.Frame) -> bool:
    """GCC's debug info takes no notice of it, and GCC puts it before a call or a return."""
    function = frame.block()
    while not function.superblock.is_static:
        function = function.superblock
    size = min(frame.pc() - function.start, 32)
    return size > 0 and b"\xc5\xf8\x77" in bytes(gdb.selected_inferior().read_memory(frame.pc() - size, size))


def _is_from_gcc(symbol: gdb.Symbol) -> bool:
    return symbol.symtab is None or (symbol.symtab.producer or "").startswith("GNU ")


def _is_outside_memory(symbol: gdb.Symbol, frame: gdb.Frame) -> bool:
    try:
        return address_of(symbol.value(frame)) is None
    except gdb.error:
        return False


def _has_several_numbers(type_: gdb.Type) -> bool:
    type_ = bare(type_)
    if type_.code in (gdb.TYPE_CODE_ARRAY, gdb.TYPE_CODE_COMPLEX):
        parts = [type_.target()]
    else:
        fields = type_.fields() if type_.code in RECORD_CODES else []
        parts = [field.type for field in fields if hasattr(field, "bitpos")]
    return bool(parts) and not any(
        part.sizeof == type_.sizeof and not _has_several_numbers(part) for part in parts
    )


def _callee_kind(frame: gdb.Frame) -> int | None:
    """None if the frame's own code is what runs."""
    callee = frame.newer()
    while callee is not None and callee.type() == gdb.INLINE_FRAME:
        callee = callee.newer()
    if callee is None or callee.type() == gdb.DUMMY_FRAME:
        return None
    return int(gdb.SIGTRAMP_FRAME if callee.type() == gdb.SIGTRAMP_FRAME else gdb.NORMAL_FRAME)


def _lost_registers(symbol: gdb.Symbol, frame: gdb.Frame, callee: int | None) -> str:
    """A pattern. GCC ends such a location before the call, unless it knows that the callee keeps it."""
    if callee == gdb.SIGTRAMP_FRAME:
        return _VECTORS
    return "" if callee is None or _is_from_gcc(symbol) else _SCRATCH.get(frame.architecture().name(), "")


def _location(symbol: gdb.Symbol, frame: gdb.Frame, pc: int) -> str:
    first, *ranges = _RANGE.split(output_of(f"info address {symbol.name}", frame))
    for at in range(0, len(ranges), 3):
        if int(ranges[at], 16) <= pc < int(ranges[at + 1], 16):
            return str(ranges[at + 2])
    return "" if ranges else str(first)
