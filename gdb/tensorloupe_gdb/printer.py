"""Decides which values get one of our pretty-printers."""

from __future__ import annotations

import functools
import re

import gdb

from .core import Core
from .declarations import is_local
from .health import IS_IDE, HealthLookup
from .pane import HANDLES, Listing, Printer, declined, deferred
from .stops import STOPS
from .types import RECORD_CODES, REFERENCE_CODES, canonical_name

_CANDIDATE_CODES = (*RECORD_CODES, gdb.TYPE_CODE_ARRAY)

# SummaryPlan, of core/pane/budget.h.
_DEFER, _SKIP = 1, 2

# Then a summary, and its scan, wait until they are asked for.
_MAY_HIDE_TEXT = IS_IDE and not hasattr(gdb, "ValuePrinter")


class PrinterLookup:
    """GDB calls this for every value that it prints, so it declines without entering the core."""

    name = "tensorloupe"

    def __init__(self, core: Core, patterns: list[list[str]], deferral: str) -> None:
        self.enabled = True
        self._core = core
        self._patterns = patterns
        self._deferral = deferral
        self._use_of = functools.lru_cache(maxsize=4096)(self._match)
        self._health = HealthLookup(core, deferral)

    def set_patterns(self, patterns: list[list[str]]) -> None:
        self._patterns = patterns
        self._use_of.cache_clear()
        self._health.forget_types()

    def _match(self, type_name: str) -> str | None:
        return next((use for pattern, use in self._patterns if re.match(pattern, type_name)), None)

    def __call__(self, value: gdb.Value) -> Printer | None:
        declared = value.type
        type_ = declared.strip_typedefs()
        if type_.code == gdb.TYPE_CODE_INT:
            return HANDLES.printer(value)
        # GDB would ask again about what a reference refers to, but not if that type is only declared.
        if type_.code in REFERENCE_CODES:
            declared = type_.target()
            type_ = declared.strip_typedefs()
        if type_.code == gdb.TYPE_CODE_PTR:
            return self._for_pointer(value, type_.target())
        return self._printer(value, canonical_name(declared), "") if type_.code in _CANDIDATE_CODES else None

    def _for_pointer(self, value: gdb.Value, target: gdb.Type) -> Printer | None:
        name = canonical_name(target) + " *" if target.strip_typedefs().code in RECORD_CODES else None
        if name is None or self._use_of(name) is None:
            return None
        try:
            is_reference = value.type.strip_typedefs().code in REFERENCE_CODES
            address = int(value.referenced_value() if is_reference else value)
        except gdb.error:  # Optimized out, or unreadable.
            return None
        return self._printer(value, name, f"{address:#x} ") if address else declined(value)

    def _printer(self, value: gdb.Value, type_name: str, prefix: str) -> Printer | None:
        use = self._use_of(type_name)
        if IS_IDE and use in (None, "guarded") and (health := self._health.printer(value, type_name)):
            return health
        if use is None:
            return None
        plan = self._core.plan(STOPS.current(), is_local(value))
        if plan == _SKIP:
            return declined(value)
        if plan == _DEFER:
            return None if use == "guarded" else deferred(self._core, value, prefix + self._deferral)
        listing = Listing.of(self._core, value)
        lines = listing.lines(with_texts=use == "guarded" or not _MAY_HIDE_TEXT)
        if not lines:
            return declined(value)
        # A container gets only the mark. Its children are for another printer, once it is constructed.
        mark = lines[0].text
        return Printer(lambda: mark) if use == "guarded" else listing.printer(0, lines[0], prefix)

    def register(self) -> None:
        gdb.pretty_printers.insert(0, self)
        self._go_first()
        gdb.events.new_objfile.connect(self._go_first)

    def _go_first(self, _event: object = None) -> None:
        """Printers of an objfile outrank global ones, and libstdc++'s would claim a vector of halves."""
        for objfile in gdb.objfiles()[:1]:
            if self not in objfile.pretty_printers:
                objfile.pretty_printers.insert(0, self)
