"""Calls into the core while GDB decides whether to stop: from a probe, or from a function in a condition."""

from __future__ import annotations

import contextlib
import functools
import json
import struct
from typing import Any, ClassVar

import gdb

from . import frames
from .core import Core
from .deciding import take_interrupt
from .declarations import declaration
from .host import SUBJECT, Host
from .stops import STOPS
from .types import INTEGER_CODES, LASTING_TYPES, address_of, bare, byte_order

_MOST_DECLARATIONS = 4096


class _Site:
    """One probe at one address, in one run.

    A hit must cost little more than GDB's own, so it brings what the last hit asked for.
    """

    def __init__(self) -> None:
        self._byte_order = byte_order()
        # For each variable: its size if it comes as bytes, and its JSON up to the part that changes.
        self._symbols: dict[str, tuple[gdb.Symbol, int | None, str]] = {}
        self.frame = ""  # As JSON. It is the same at every hit.
        self.local_count = 0
        self.wants_call = False

    def learn(self, name: str, symbol: gdb.Symbol, description: dict[str, Any]) -> None:
        if not symbol.needs_frame or symbol.type.dynamic:
            return
        size = len(description["bytes"]) if "bytes" in description else None
        if size is None or bare(symbol.type).code in (*INTEGER_CODES, gdb.TYPE_CODE_PTR):
            fixed = {key: description[key] for key in ("type", "declaration") if description[key]}
            start = f'{json.dumps(name)}:{json.dumps(fixed)[:-1]},"{"bytes" if size else "address"}":'
            self._symbols[name] = (symbol, size, start)

    def variables(self, frame: gdb.Frame) -> str:
        found = []
        for symbol, size, start in self._symbols.values():
            try:
                value = symbol.value(frame)
                # The address of a reference is that of what it refers to.
                place = (
                    list((int(value) % 256**size).to_bytes(size, self._byte_order))
                    if size
                    else int(value.address)
                )
            except (gdb.error, TypeError):  # The core will ask, and learn why.
                continue
            found.append(f"{start}{place}}}")
        return ",".join(found)

    def answers(self, frame: gdb.Frame) -> str:
        """Written by hand, which takes a tenth of the encoder's time."""
        text = f'"variables":{{{self.variables(frame)}}}'
        if self.frame:
            text += f',"frame":{self.frame}'
        if self.wants_call:
            with contextlib.suppress(gdb.error, gdb.GdbError):  # The core will ask, and learn why.
                text += f',"call":{json.dumps(frames.current_call(LASTING_TYPES))}'
        return text


class HitHost(Host):
    declarations: ClassVar[dict[tuple[int, int, str], dict[str, int] | None]] = {}

    def __init__(self, subject: gdb.Value | None = None, site: _Site | None = None) -> None:
        super().__init__(subject, LASTING_TYPES)
        self._site = site
        self._owes_frame = site is not None and site.frame != ""

    def evaluate(self, expression: str) -> dict[str, Any] | None:
        found = super().evaluate(expression)
        if found and self._site and expression.isidentifier():
            symbol, is_member = gdb.lookup_symbol(expression)
            if symbol is not None and not is_member:
                self._site.learn(expression, symbol, found)
        return found

    def local(self, number: int) -> dict[str, Any] | None:
        self._number_brought_locals()
        found = super().local(number)
        _, symbol = self._frames.local(number)
        if found and self._site and symbol.is_argument and number < self._site.local_count:
            self._site.learn(f"#{number}", symbol, found)
        return found

    def select_thread(self, thread: int | None) -> None:
        self._number_brought_locals()
        super().select_thread(thread)

    def current_call(self) -> dict[str, Any]:
        if self._site:
            self._site.wants_call = True
        return super().current_call()

    def _number_brought_locals(self) -> None:
        """The frame that the hit brought has taken the first numbers."""
        if self._owes_frame:
            self._owes_frame = False
            self.frame(None)

    def interrupted(self) -> bool:
        return take_interrupt()

    def declared_at(self, expression: str, value: gdb.Value) -> dict[str, int] | None:
        key = (STOPS.run_id(gdb.selected_inferior().pid), gdb.selected_frame().pc(), expression)
        if key not in self.declarations:
            if len(self.declarations) == _MOST_DECLARATIONS:
                self.declarations.clear()
            STOPS.on_change()
            self.declarations[key] = declaration(value)
        return self.declarations[key]

    def frame(self, level: int | None) -> dict[str, Any] | None:
        self._number_brought_locals()
        STOPS.on_change()
        is_first = self._frames.is_empty()
        found = super().frame(level)
        if found and self._site and level is None and is_first:
            self._site.frame = json.dumps(found)
            self._site.local_count = len(found["locals"])
        return found


@functools.lru_cache(maxsize=1024)
def _site(*_key: int) -> _Site:
    return _Site()


def forget_sites(_event: object) -> None:
    """A library may take the place of another."""
    _site.cache_clear()
    HitHost.declarations.clear()


def on_hit(core: Core, probe: int, is_return: bool) -> bool:
    frame = gdb.selected_frame()
    pid, thread_id, _ = gdb.selected_thread().ptid
    run_id = STOPS.run_id(pid)
    pc = frame.pc()
    site = _site(probe, pc, run_id)
    stack = f',"sp":{frames.register("sp", frame)}' if is_return else ""
    request = (
        f'{{"op":"{"return" if is_return else "hit"}","probe":{probe},"run_id":{run_id},'
        f'"thread_id":{thread_id},"pc":{pc}{stack},{site.answers(frame)}}}'
    )
    verdict = core.call(request, HitHost(site=site))
    if verdict:
        gdb.write(verdict["text"])
    return bool(verdict and verdict["stop"])


def on_notice(core: Core, probe: int, notice: int) -> dict[str, Any]:
    verdict: dict[str, Any] = core.call({"op": "notice", "probe": probe, "notice": int(notice)}, HitHost())
    gdb.write(verdict["text"])
    return verdict


def register_function(core: Core, name: str, help_text: str) -> None:
    # GDB takes a function's help from the docstring of its class.
    type("TensorFunction", (_Function,), {"__doc__": help_text})(core, name)


class _Function(gdb.Function):  # type: ignore[misc]
    def __init__(self, core: Core, name: str) -> None:
        super().__init__(name)
        self._core = core
        self._name = name

    def invoke(self, *arguments: gdb.Value) -> int | float:
        if not arguments or any(bare(index.type).code not in INTEGER_CODES for index in arguments[1:]):
            raise gdb.GdbError(f"${self._name}: wrong arguments; give a tensor, and then any integer indices")
        tensor, *indices = arguments
        # A literal is an array of GDB's own. One in the program is never taken for text.
        type_ = bare(tensor.type)
        is_text = (
            type_.code == gdb.TYPE_CODE_ARRAY and type_.target().name == "char" and address_of(tensor) is None
        )
        request = {"op": "function", "name": self._name, "indices": [int(index) for index in indices]}
        reply = self._core.call({**request, "line": tensor.string() if is_text else SUBJECT}, HitHost(tensor))
        result: int | float = (
            reply["integer"] if "integer" in reply else struct.unpack("d", struct.pack("Q", reply["bits"]))[0]
        )
        return result
