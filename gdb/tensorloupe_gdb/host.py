"""Answers the core's questions about the program. gdb/remote_ports.cpp asks them."""

from __future__ import annotations

import ctypes
import locale
import os
import re
from typing import Any

import gdb

from . import cuda, fortran, frames, targets, values
from .calls import CALLS
from .declarations import declaration
from .listings import output_of
from .locations import corrections, with_true_reasons, with_true_registers
from .notices import NOTICES
from .probes import PROBES
from .process import PROCESS
from .stops import STOPS
from .types import TypeTable, bare, byte_order

# The name under which the core asks for the argument of a function.
SUBJECT = "$tensor"

_OWNERS = {"probe": PROBES, "hidden": PROBES.hidden, "process": PROCESS, "notice": NOTICES, "calls": CALLS}

_FAULT_ADDRESS = re.compile(r"at address (0x[0-9a-f]+)")
_SYMBOL_ADDRESS = re.compile(r" at (?:address )?(0x[0-9a-f]+)")
_SYMBOL_START = re.compile(r"(?!.* \+ \d+ in section )(.+?) in section ")


class Host:
    """Lives for one command or summary, as do the type handles that it gives out."""

    def __init__(self, subject: gdb.Value | None = None, types: TypeTable | None = None) -> None:
        self._subject = subject
        self._types = types or TypeTable()
        self._frames = frames.FrameTable()

    def answer(self, question: list[Any]) -> Any:
        """A question is the name of a method, and then its arguments."""
        operation, *arguments = question
        prefix = operation.partition("_")[0]
        owner = self._types if prefix == "type" else _OWNERS.get(prefix, self)
        return getattr(owner, operation)(*arguments)

    def read(self, address: int, destination: int, size: int) -> int:
        """Returns how many bytes came before the first fault."""
        try:
            data = gdb.selected_inferior().read_memory(address, size)
        except gdb.error as error:
            readable = _bytes_before_fault(error, address, size)
            return self.read(address, destination, readable) if readable else 0
        ctypes.memmove(destination, ctypes.addressof(ctypes.c_char.from_buffer(data)), size)
        return size

    def read_gpu(self, address: int, destination: int, size: int) -> bool:
        data = cuda.read_global(address, size)
        if data is not None:
            ctypes.memmove(destination, data, size)
        return data is not None

    def region_at(self, address: int) -> tuple[int, int, bool] | None:
        return targets.region_at(address)

    def is_constant(self, address: int) -> bool | None:
        return targets.is_constant(address)

    def write(self, address: int, source: int, size: int) -> int:
        """Returns how many bytes came before the first fault."""
        try:
            gdb.selected_inferior().write_memory(address, ctypes.string_at(source, size))
        except gdb.error as error:
            return _bytes_before_fault(error, address, size)
        return size

    def program(self) -> dict[str, Any] | None:
        thread = gdb.selected_thread()
        if thread is None:
            return None
        inferior = gdb.selected_inferior()
        # cuda-gdb adds " + cuda".
        kind = inferior.connection.type.partition(" ")[0] if inferior.connection else ""
        return {
            "running": _is_running(thread),
            "little_endian": byte_order() == "little",
            "pointer_size": gdb.Value(0).type.pointer().sizeof,
            "local_pid": thread.ptid[0] if kind == "native" else None,
            "live": kind not in ("", "core"),
            "gpu": hasattr(getattr(gdb, "cuda", None), "read_global_memory"),
            "core_path": targets.core_path() if kind == "core" else "",
            "thread_id": thread.ptid[1],
            "run_id": STOPS.run_id(inferior.pid),
            "launch_id": STOPS.launch_id,
        }

    def declared_at(self, _expression: str, value: gdb.Value) -> dict[str, int] | None:
        return declaration(value)

    @with_true_reasons()
    def evaluate(self, expression: str) -> dict[str, Any] | None:
        if expression == SUBJECT and self._subject is not None:
            return values.describe(
                self._subject, self._types, values.corrections_of_value(self._subject), lambda _value: None
            )
        corrected = values.corrections_of_expression(expression)
        value = gdb.parse_and_eval(with_true_registers(expression))
        if ":" in expression.partition("(")[2] and (element := fortran.element_of(value.type)) is not None:
            return {
                "type": self._types.fortran_array(fortran.SECTION, element),
                "declaration": None,
                "address": 0,
            }
        found = values.describe(
            value, self._types, corrected, lambda value: self.declared_at(expression, value)
        )
        if (
            found
            and bare(value.type).code == gdb.TYPE_CODE_PTR
            and expression.isidentifier()
            and value.address
        ):
            found["stored_at"] = int(value.address)
        return found

    def evaluate_without_calls(self, expression: str) -> dict[str, Any] | None:
        """A macro may hide an assignment too."""
        with gdb.with_parameter("may-call-functions", False), gdb.with_parameter("may-write-memory", False):
            return self.evaluate(expression)

    def expression_type(self, expression: str) -> int | None:
        """An object of that type at address 0 is never read."""
        try:
            return self._types.handle(gdb.parse_and_eval(f"{{typeof({expression})}} 0").type)
        except gdb.error:
            return None

    def frame(self, level: int | None) -> dict[str, Any] | None:
        return self._frames.describe(level, self._types)

    def globals(self, level: int) -> list[dict[str, Any]]:
        return self._frames.describe_globals(level, self._types)

    def select_thread(self, thread: int | None) -> None:
        self._frames.select_thread(thread)
        STOPS.on_change()

    @with_true_reasons()
    def local(self, number: int) -> dict[str, Any] | None:
        frame, symbol = self._frames.local(number)
        declared_at = (lambda _value: None) if symbol.is_argument else declaration
        return values.describe(symbol.value(frame), self._types, corrections(symbol, frame), declared_at)

    def current_call(self) -> dict[str, Any]:
        return frames.current_call(self._types)

    def register(self, name: str) -> int | None:
        return frames.register(name)

    def find_symbol(self, name: str) -> int | None:
        """Not by an expression, whose syntax would depend on the frame's language."""
        found = _SYMBOL_ADDRESS.search(output_of(f"info address {name}"))
        return int(found.group(1), 16) if found else None

    def symbol_at(self, address: int) -> str | None:
        found = _SYMBOL_START.match(output_of(f"info symbol {address:#x}"))
        return found.group(1) if found else None

    def subject(self) -> dict[str, Any] | None:
        if self._subject is None:
            return None
        return values.describe(self._subject, self._types, values.corrections_of_value(self._subject))

    def interrupted(self) -> bool:
        return False

    def progress(self, text: str) -> None:
        if _has_terminal():
            # Not through GDB's streams, so that it stays out of logs and captured output.
            os.write(2, text.encode())

    def supports_unicode(self) -> bool:
        return {locale.nl_langinfo(locale.CODESET), gdb.host_charset()} == {"UTF-8"}

    def terminal(self) -> dict[str, Any]:
        columns = os.get_terminal_size(1).columns if _has_terminal() else 0
        return {"columns": columns or None, "color": _has_terminal() and bool(gdb.parameter("style enabled"))}


def _is_running(thread: gdb.InferiorThread) -> bool:
    """In a breakpoint's `stop`, GDB says so until it has decided. A thread that does run has no frame."""
    if not thread.is_running():
        return False
    try:
        gdb.newest_frame()
    except gdb.error:
        return True
    return False


def _bytes_before_fault(error: Exception, address: int, size: int) -> int:
    """Only the message says where a transfer stopped."""
    found = _FAULT_ADDRESS.search(str(error))
    count = int(found.group(1), 16) - address if found else 0
    return count if 0 < count < size else 0


def _has_terminal() -> bool:
    return os.isatty(1) and os.isatty(2)
