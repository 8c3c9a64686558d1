"""A live process as a whole: core/host/process.h."""

from __future__ import annotations

import contextlib
import functools
import itertools
import re
from collections.abc import Iterator
from typing import Any

import gdb

from . import frames, xsave
from .listings import output_of
from .stops import STOPS

_TEXT = re.compile(r"^\s*(0x[0-9a-f]+) - 0x[0-9a-f]+ is \.text(?: in (.*))?$", re.MULTILINE)
_PROGRAM_SECTION = re.compile(r"^\s*(0x[0-9a-f]+) - (0x[0-9a-f]+) is \S+$", re.MULTILINE)
_serials = itertools.count(1)


def _serial(objfile: gdb.Objfile) -> int:
    return int(objfile.__dict__.setdefault("tensorloupe_serial", next(_serials)))


def _objfiles() -> list[gdb.Objfile]:
    """Without separate debug info, and without the vDSO and others that have no file."""
    return [one for one in gdb.objfiles() if one.owner is None and "/" in (one.filename or "")]


@contextlib.contextmanager
def _selected(thread_id: int) -> Iterator[None]:
    before = gdb.selected_thread()
    if before.ptid[1] == thread_id:
        yield
        return
    frame = gdb.selected_frame()
    frames.switch_to(thread_id)
    try:
        yield
    finally:
        before.switch()
        frame.select()


@functools.lru_cache(maxsize=1)
def _program_extent(_run_id: int) -> range:
    sections = _PROGRAM_SECTION.findall(output_of("info files"))
    ends = [int(address, 16) for section in sections for address in section]
    return range(min(ends, default=0), max(ends, default=0))


def _module_at(address: int) -> str:
    """Generated code has none, even if it has told GDB its symbols."""
    if library := gdb.solib_name(address):
        return str(library)
    is_in_program = address in _program_extent(STOPS.run_id(gdb.selected_inferior().pid))
    return (gdb.current_progspace().filename or "") if is_in_program else ""


def _describe(frame: gdb.Frame) -> list[Any]:
    place = frame.find_sal()
    pc = frame.pc()
    return [
        pc,
        frames.register("sp", frame),
        frame.name() or "",
        place.symtab.fullname() if place.symtab else "",
        place.line or 0,
        _module_at(pc),
        frame.type() == gdb.INLINE_FRAME,
    ]


class Process:
    def process_stop_number(self) -> int:
        return STOPS.stop_number

    def process_launch_variable(self, name: str) -> str | None:
        shown = output_of(f"show environment {name}").rstrip("\n")
        return shown.partition(" = ")[2] if shown.startswith(f"{name} = ") else None

    def process_set_launch_variable(self, name: str, value: str | None) -> None:
        output_of(f"unset environment {name}" if value is None else f"set environment {name}={value}")

    def process_modules(self) -> list[tuple[str, int]]:
        return [(one.filename, _serial(one)) for one in _objfiles()]

    def process_text_address(self, module: int) -> int | None:
        objfile = next(one for one in _objfiles() if _serial(one) == module)
        name = "" if objfile.filename == gdb.current_progspace().filename else objfile.username
        places = _TEXT.findall(output_of("info files"))
        return next((int(address, 16) for address, path in places if path == name), None)

    def process_threads(self) -> list[tuple[int, bool]]:
        current = gdb.selected_thread()
        return [
            (one.ptid[1], one == current or one.is_stopped()) for one in gdb.selected_inferior().threads()
        ]

    def process_backtrace(self, thread: int, limit: int) -> list[list[Any]]:
        found: list[list[Any]] = []
        # A stack may be damaged further out.
        with _selected(thread), contextlib.suppress(gdb.error):
            frame = gdb.newest_frame()
            while frame is not None and len(found) < limit:
                found.append(_describe(frame))
                frame = frame.older()
        return found

    def process_signal_code(self) -> int | None:
        with gdb.with_parameter("language", "c"), contextlib.suppress(gdb.error):
            return int(gdb.parse_and_eval("$_siginfo.si_code"))
        return None

    def process_float_register(self, thread: int, name: str) -> int:
        with _selected(thread):
            return int(gdb.newest_frame().read_register(name))

    def process_write_mxcsr(self, thread: int, value: int) -> None:
        with _selected(thread), gdb.with_parameter("language", "c"):
            if xsave.misread_area() is not None and xsave.write_mxcsr(thread, value):
                gdb.execute("maintenance flush register-cache", to_string=True)
                return
            try:
                gdb.parse_and_eval(f"$mxcsr = {value}")
            except gdb.error:  # Before 14, on a CPU with AMX.
                if not xsave.write_mxcsr(thread, value):
                    raise

    def process_vector_register(self, name: str) -> list[int]:
        try:
            return [] if xsave.is_in_doubt(name) else list(xsave.read(name, gdb.newest_frame()))
        except ValueError:
            return []


PROCESS = Process()
