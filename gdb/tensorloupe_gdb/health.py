"""In an IDE, gives arrays, containers and structs of numbers a summary. They keep their own children."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from typing import Any

import gdb

from .core import Core
from .declarations import is_local
from .host import Host
from .outlines import OUTLINES
from .pane import HANDLES, ROOT, Printer, TwoFacedPrinter, members, place_of
from .stops import STOPS
from .types import LASTING_TYPES, REFERENCE_CODES, bare

# GDB tells Python nothing of its interpreter.
with open("/proc/self/cmdline", "rb") as _words:
    IS_IDE = bool(re.search(rb"\0--?(i[a-z]*|ui)[=\0](mi|dap)", _words.read()))


class HealthLookup:
    def __init__(self, core: Core, deferral: str) -> None:
        self._core = core
        self._deferral = deferral
        self._answers: dict[str, bool] = {}
        self._is_standing_back = False

    def forget_types(self) -> None:
        self._answers.clear()

    @contextlib.contextmanager
    def standing_back(self) -> Iterator[None]:
        was, self._is_standing_back = self._is_standing_back, True
        try:
            yield
        finally:
            self._is_standing_back = was

    def printer(self, value: gdb.Value, type_name: str) -> Printer | None:
        if self._is_standing_back:
            return None
        if type_name not in self._answers:
            try:
                self._answers[type_name] = self._core.call({"op": "wants_health"}, Host(value))["answer"]
            except gdb.GdbError:  # Optimized out.
                return None
        # GDB would abort on the old children of a variable object that lost its printer.
        if not self._answers[type_name] and not (OUTLINES and (place_of(value), ROOT) in OUTLINES):
            return None
        if bare(value.type).code in REFERENCE_CODES:
            value = value.referenced_value()
        with self.standing_back():
            theirs = gdb.default_visualizer(value)
        return _Health(self, value, theirs)

    def text(self, value: gdb.Value) -> str | None:
        if self._core.plan(STOPS.current(), is_local(value)):
            return self._deferral
        request = {"op": "inspect", "health": True, "value": 0, "path": [], "texts": True, "position": None}
        request.update(stop=STOPS.current(), revision=STOPS.revision)
        lines = self._core.call(request, Host(value, LASTING_TYPES))["children"]
        return str(lines[0][1]) if lines else None


class _Health(TwoFacedPrinter):
    """`print` gets what it would without us. `theirs` is the printer that it would use, if any."""

    def __init__(self, lookup: HealthLookup, value: gdb.Value, theirs: Any) -> None:
        super().__init__(lambda: lookup.text(value) or "")
        self._lookup = lookup
        self._value = value
        self._theirs = theirs
        self._is_array = bare(value.type).code == gdb.TYPE_CODE_ARRAY

    def display_hint(self) -> str | None:
        self.note("hint")
        if self._theirs is None:
            return "array" if self._is_array else None
        hint: str | None = getattr(self._theirs, "display_hint", lambda: None)()
        return hint

    def to_string(self) -> Any:
        self.note("text")
        if not self.is_printing and (text := self._text()):
            return text
        if self._theirs is not None:
            return getattr(self._theirs, "to_string", lambda: None)()
        with self._lookup.standing_back():
            return self._value.format_string() if self.is_printing else ""

    def children(self) -> Iterator[tuple[str, gdb.Value]]:
        self.note("children")
        if not self.is_printing:
            OUTLINES.parting((place_of(self._value), ROOT), [])
        if self.hides_text:
            yield "[summary]", HANDLES.add(Printer, self._text)
        if self._theirs is not None:
            yield from getattr(self._theirs, "children", tuple)()
        elif not self.is_printing and self._is_array:
            first, last = bare(self._value.type).range()
            yield from ((str(index), self._value[index]) for index in range(first, last + 1))
        elif not self.is_printing:
            yield from ((member.name, member.value()) for member in members(self._value))
