"""Describes frames and calls in the terms of core/host/debugger.h."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import gdb

from .listings import output_of
from .types import TypeTable, bare

_UNREAL = (gdb.INLINE_FRAME, gdb.TAILCALL_FRAME)


class FrameTable:
    def __init__(self) -> None:
        self._locals: list[tuple[gdb.Frame, gdb.Symbol]] = []
        self._last: gdb.Frame | None = None
        self._selected: tuple[gdb.InferiorThread, gdb.Frame] | None = None

    def select_thread(self, thread: int | None) -> None:
        self._last = None
        self._selected = self._selected or (gdb.selected_thread(), gdb.selected_frame())
        if thread is None:
            self._selected[0].switch()
            self._selected[1].select()
        else:
            switch_to(thread)

    def describe(self, level: int | None, types: TypeTable) -> dict[str, Any] | None:
        frame = gdb.selected_frame() if level is None else self._at(level)
        if frame is None:
            return None
        return {
            "level": frame.level(),
            "function": frame.name() or "??",
            "inlined": frame.type() == gdb.INLINE_FRAME,
            "locals": self._described(frame, list(variables(frame)), types),
        }

    def describe_globals(self, level: int, types: TypeTable) -> list[dict[str, Any]]:
        frame = self._at(level)
        source = frame.find_sal().symtab if frame is not None else None
        if frame is None or source is None:
            return []
        symbols = [
            symbol
            for block in (source.global_block(), source.static_block())
            for symbol in block
            if symbol.is_variable
            and symbol.addr_class in (gdb.SYMBOL_LOC_STATIC, gdb.SYMBOL_LOC_COMPUTED)
            and symbol.symtab.filename == source.filename
        ]
        return self._described(frame, symbols, types)

    def _described(
        self, frame: gdb.Frame, symbols: list[gdb.Symbol], types: TypeTable
    ) -> list[dict[str, Any]]:
        first = len(self._locals)
        self._locals += [(frame, symbol) for symbol in symbols]
        return [
            {
                "name": symbol.name,
                "argument": symbol.is_argument,
                "automatic": symbol.needs_frame
                or symbol.is_constant
                or symbol.addr_class == gdb.SYMBOL_LOC_OPTIMIZED_OUT,
                "type": types.handle(symbol.type),
                "number": number,
            }
            for number, symbol in enumerate(symbols, first)
        ]

    def local(self, number: int) -> tuple[gdb.Frame, gdb.Symbol]:
        return self._locals[number]

    def is_empty(self) -> bool:
        """Whether no frame was described yet, and no other thread selected."""
        return not self._locals and self._selected is None

    def _at(self, level: int) -> gdb.Frame | None:
        """The core asks for one level after the other."""
        self._last = at_level(level, self._last)
        return self._last


def selected() -> gdb.Frame | None:
    try:
        return gdb.selected_frame()
    except gdb.error:
        return None


def at_level(level: int, near: gdb.Frame | None) -> gdb.Frame | None:
    frame = near if near is not None and near.level() <= level else gdb.newest_frame()
    while frame is not None and frame.level() < level:
        frame = frame.older()
    return frame


def switch_to(thread: int) -> None:
    next(one for one in gdb.selected_inferior().threads() if one.ptid[1] == thread).switch()


def _is_variable(symbol: gdb.Symbol) -> bool:
    """An optimiser may leave a constant in the place of one."""
    is_folded = symbol.is_constant and symbol.type.code != gdb.TYPE_CODE_ENUM
    return bool(symbol.is_variable or symbol.is_argument or is_folded)


def variables(frame: gdb.Frame) -> Iterator[gdb.Symbol]:
    try:
        block = frame.block()
    except RuntimeError:  # No debug info here.
        return
    while block is not None and not block.is_static and not block.is_global:
        symbols = [symbol for symbol in block if _is_variable(symbol)]
        # Only a function's own block keeps its symbols in order.
        yield from (
            symbols if block.function else sorted(symbols, key=lambda symbol: (symbol.line, symbol.name))
        )
        block = None if block.function else block.superblock


def register(name: str, frame: gdb.Frame | None = None) -> int | None:
    try:
        value = (frame or gdb.newest_frame()).read_register(name)
    except ValueError:
        return None
    if value.type.code == gdb.TYPE_CODE_UNION:
        is_x86 = any(field.name == "v2_int64" for field in value.type.fields())
        value = value["v2_int64"][0] if is_x86 else value["d"]["u"][0]
    return int(value) % (1 << 8 * int(value.type.sizeof))


def _runs_in_reverse() -> bool:
    connection = gdb.selected_inferior().connection
    can = gdb.current_recording() is not None or (connection is not None and "remote" in connection.type)
    return can and "Reverse" in output_of("show exec-direction")


def current_call(types: TypeTable) -> dict[str, Any]:
    if _runs_in_reverse():
        raise gdb.GdbError(
            "the program runs in reverse, so this call's return has gone by; "
            "continue forwards, or break on a line after the call"
        )
    frame = _real(gdb.newest_frame())
    caller = frame.older() if frame is not None else None
    while caller is not None and caller.type() == gdb.TAILCALL_FRAME:
        caller = caller.older()
    if frame is None or caller is None:
        raise gdb.GdbError("the function has no caller to return to; leave out --on-return")
    function = frame.function()
    result = function.type.target() if function is not None else None
    return {
        "return_address": caller.pc(),
        "stack_pointer": register("sp", frame),
        "caller_stack_pointer": register("sp", caller),
        "return_type": None
        if result is None or bare(result).code == gdb.TYPE_CODE_VOID
        else types.handle(result),
    }


def _real(frame: gdb.Frame | None) -> gdb.Frame | None:
    while frame is not None and frame.type() in _UNREAL:
        frame = frame.older()
    return frame
