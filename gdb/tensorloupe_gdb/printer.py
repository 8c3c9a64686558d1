"""Summaries, as a GDB pretty-printer."""

from __future__ import annotations

import functools
import re

import gdb

from .core import Core
from .host import Host
from .types import RECORD_CODES, REFERENCE_CODES, canonical_name

_CANDIDATE_CODES = (*RECORD_CODES, gdb.TYPE_CODE_ARRAY)


class _Printer:
    def __init__(self, summary: str) -> None:
        self._summary = summary

    def to_string(self) -> str:
        return self._summary


class PrinterLookup:
    """GDB calls this for every value that it prints, so it declines without entering the core."""

    name = "tensorloupe"

    def __init__(self, core: Core, patterns: list[str]) -> None:
        self.enabled = True
        self._core = core
        self._matches = functools.lru_cache(maxsize=4096)(re.compile("|".join(patterns)).match)

    def __call__(self, value: gdb.Value) -> _Printer | None:
        type_ = value.type.strip_typedefs()
        # GDB would ask again about what a reference refers to, but not if that type is only declared.
        if type_.code in REFERENCE_CODES:
            type_ = type_.target().strip_typedefs()
        if type_.code == gdb.TYPE_CODE_PTR:
            return self._for_pointer(value, type_.target().strip_typedefs())
        if type_.code not in _CANDIDATE_CODES or not self._matches(canonical_name(type_)):
            return None
        return self._printer(value, "")

    def _for_pointer(self, value: gdb.Value, target: gdb.Type) -> _Printer | None:
        if target.code not in RECORD_CODES or not self._matches(canonical_name(target) + " *"):
            return None
        try:
            address = int(
                value.referenced_value() if value.type.strip_typedefs().code in REFERENCE_CODES else value
            )
        except gdb.error:  # Optimized out, or unreadable.
            return None
        return self._printer(value, f"{address:#x} ") if address else None

    def _printer(self, value: gdb.Value, prefix: str) -> _Printer | None:
        summary = self._core.call({"op": "summarize"}, Host(value))["summary"]
        return None if summary is None else _Printer(prefix + summary)

    def register(self) -> None:
        gdb.pretty_printers.insert(0, self)
        self._go_first()
        gdb.events.new_objfile.connect(self._go_first)

    def _go_first(self, _event: object = None) -> None:
        """Printers of an objfile outrank global ones, and libstdc++'s would claim a vector of halves."""
        for objfile in gdb.objfiles()[:1]:
            if self not in objfile.pretty_printers:
                objfile.pretty_printers.insert(0, self)
