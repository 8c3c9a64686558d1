"""The tree under a tensor, as pretty-printers.

A child must be a gdb.Value, and a row of a tensor is none. So each line is a handle: a number of a type that
no program's value has, which our own printer look-up resolves.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple

import gdb

from .core import Core
from .host import Host
from .outlines import OUTLINES
from .stops import STOPS
from .types import LASTING_TYPES, RECORD_CODES, REFERENCE_CODES, address_of, bare

# From GDB 14, this base tells the DAP server that it may ask for `num_children`.
_Base: Any = getattr(gdb, "ValuePrinter", object)

# A place is known by the names of the lines that lead to it, as GDB knows it.
ROOT = ("[tensor]",)


class Line(NamedTuple):
    name: str
    text: str
    child_count: int
    kind: str


class Child(NamedTuple):
    name: str
    has_children: bool
    value: Callable[[], gdb.Value]


def place_of(value: gdb.Value) -> Hashable:
    return value.type.name or str(value.type), address_of(value)


_value_ids = itertools.count(1)


class Listing(NamedTuple):
    """The core's lines at one path under a value."""

    core: Core
    value: gdb.Value
    value_id: int
    path: tuple[int, ...]
    names: tuple[str, ...]

    @classmethod
    def of(cls, core: Core, value: gdb.Value, names: tuple[str, ...] = ()) -> Listing:
        return cls(core, value, next(_value_ids), (), names)

    def lines(self, with_texts: bool, position: int | None = None) -> list[Line]:
        """Empty if the value is no tensor."""
        # By hand, which takes a tenth of the encoder's time.
        request = (
            f'{{"op":"inspect","value":{self.value_id},"path":{list(self.path)},"stop":{STOPS.current()},'
            f'"revision":{STOPS.revision},"texts":{"true" if with_texts else "false"},'
            f'"position":{"null" if position is None else position}}}'
        )
        return [
            Line(*line) for line in self.core.call(request, Host(self.value, LASTING_TYPES))["children"] or []
        ]

    def printer_at(self, position: int) -> Printer:
        return self.printer(position, next(iter(self.lines(False, position)), Line("", "", 0, "raw")))

    def printer(self, position: int, line: Line, prefix: str = "") -> Printer:
        def text() -> str:
            return "".join(prefix + found.text for found in self.lines(True, position))

        names = (*self.names, line.name)
        if line.kind == "raw":
            return Parent(
                self.value, names, lambda: "", None, lambda: list(members(self.value)), has_summary=False
            )
        if line.child_count == 0:
            return Printer(text)
        below = Listing(self.core, self.value, self.value_id, (*self.path, position), names)
        return Parent(
            self.value, names, text, line.child_count, below.children, has_summary=line.kind == "value"
        )

    def children(self) -> list[Child]:
        return [
            Child(
                line.name,
                line.child_count != 0 or line.kind == "raw",
                functools.partial(HANDLES.add, self.printer_at, position),
            )
            for position, line in enumerate(self.lines(with_texts=False))
        ]


class Printer(_Base):  # type: ignore[misc]
    def __init__(self, text: Callable[[], str]) -> None:
        self._text = text

    def to_string(self) -> str:
        return self._text()


class TwoFacedPrinter(Printer):
    """GDB has one protocol for `print` and for variable objects, so the order of its calls must tell."""

    def __init__(self, text: Callable[[], str]) -> None:
        super().__init__(text)
        self._first_calls: list[str] = []

    def note(self, call: str) -> None:
        if len(self._first_calls) < 2:
            self._first_calls.append(call)

    @property
    def is_printing(self) -> bool:
        return self._first_calls == ["hint", "text"]

    @property
    def hides_text(self) -> bool:
        """An older GDB shows "{...}" for a variable object with children, and never asks for the text."""
        return "text" not in self._first_calls


class Parent(TwoFacedPrinter):
    def __init__(
        self,
        value: gdb.Value,
        names: tuple[str, ...],
        text: Callable[[], str],
        count: int | None,
        children: Callable[[], list[Child]],
        has_summary: bool,
    ) -> None:
        super().__init__(text)
        self._value = value
        self._names = names
        self._count = count
        self._children = children
        self._has_summary = has_summary
        self._hints = 0
        self._is_dap = False
        self._has_walked = False

    def display_hint(self) -> None:
        self.note("hint")
        self._hints += 1

    def to_string(self) -> str:
        self.note("text")
        return self._text()

    def num_children(self) -> int | None:
        self._is_dap = True
        return self._count

    def children(self) -> Iterator[tuple[str, gdb.Value]]:
        self.note("children")
        if self.is_printing:  # It would walk the whole tree.
            return
        is_first_walk, self._has_walked = not self._has_walked, True
        hints = self._hints

        shown: list[Child] = []
        if self._has_summary and self.hides_text:
            shown.append(Child("[summary]", False, lambda: HANDLES.add(Printer, self._text)))
            yield shown[0].name, shown[0].value()

        children = shown + self._children()
        parting = (
            None
            if self._is_dap
            else OUTLINES.parting((place_of(self._value), self._names), [child[:2] for child in children])
        )
        for position in range(len(shown), len(children)):
            # For a new variable object, GDB takes one child and then asks for the hint. An update does not.
            if position == parting and is_first_walk and self._hints == hints:
                return
            yield children[position].name, children[position].value()


def deferred(core: Core, value: gdb.Value, text: str) -> Printer:
    """For a value that there is no time for. Nothing is read until its one child is shown."""
    child = Child("[tensor]", True, lambda: HANDLES.add(Listing.of(core, value, ROOT).printer_at, 0))
    return Parent(value, ROOT, lambda: text, 1, lambda: [child], has_summary=False)


def declined(value: gdb.Value) -> Printer | None:
    """None, unless a variable object has shown the value as a tensor: GDB would abort on its old children."""
    if (place_of(value), ROOT) not in OUTLINES:
        return None
    return Parent(
        value,
        ROOT,
        lambda: str(value.format_string(raw=True)),
        None,
        lambda: list(members(value)),
        has_summary=False,
    )


def members(value: gdb.Value) -> Iterator[Child]:
    """With those of the bases, any of which could be a tensor again."""
    while bare(value.type).code in (gdb.TYPE_CODE_PTR, *REFERENCE_CODES):
        value = value.referenced_value()
    type_ = bare(value.type)
    for field in type_.fields() if type_.code in RECORD_CODES else []:
        if field.is_base_class:
            yield from members(value.cast(field.type))
        elif hasattr(field, "bitpos") and not field.artificial:
            yield Child(field.name or "<anonymous>", False, functools.partial(value.__getitem__, field))


class Handles:
    """A handle lasts until the program runs. By then GDB has its printer, and lists the children anew."""

    _FIRST = 0xFE4501_0000000000

    def __init__(self) -> None:
        self._numbers = itertools.count(self._FIRST)
        self._makers: dict[int, Callable[[], Printer]] = {}
        self._stop_id = -1

    def add(self, make: Callable[[Any], Printer], argument: Any) -> gdb.Value:
        if self._stop_id != STOPS.stop_id:
            self._stop_id = STOPS.stop_id
            self._makers.clear()
        number = next(self._numbers)
        self._makers[number] = lambda: make(argument)
        handle = gdb.Value(number)
        return handle.cast(handle.type.const().volatile())

    def printer(self, value: gdb.Value) -> Printer | None:
        """For a value of an integer type. It reads nothing from the program."""
        type_ = value.type
        if (
            not self._makers
            or type_ != type_.const().volatile()
            or value.address is not None
            or value.is_optimized_out
        ):
            return None
        make = self._makers.get(int(value))
        return make() if make else None


HANDLES = Handles()
