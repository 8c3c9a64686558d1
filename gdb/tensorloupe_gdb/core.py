"""Calls into the C++ core over the C ABI in gdb/bridge.h, and carries exceptions across it."""

from __future__ import annotations

import ctypes
import json
import sys
from typing import Any

import gdb

from .host import Host

_Ask = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_void_p)
_Read = ctypes.CFUNCTYPE(
    None, ctypes.c_uint64, ctypes.c_void_p, ctypes.c_int64, ctypes.POINTER(ctypes.c_int64)
)


def _encode(message: Any) -> bytes:
    return json.dumps(message, ensure_ascii=False).encode("utf-8", "replace")


class Core:
    def __init__(self, library_path: str) -> None:
        # PyDLL keeps the GIL, as GDB expects of a command.
        self._library = ctypes.PyDLL(library_path)
        self._library.tensorloupe_call.argtypes = [ctypes.c_char_p, _Ask, _Read]
        self._library.tensorloupe_call.restype = ctypes.c_void_p
        self._library.tensorloupe_reply.argtypes = [ctypes.c_void_p, ctypes.c_char_p]
        self._library.tensorloupe_reply.restype = None
        self._library.tensorloupe_free.argtypes = [ctypes.c_void_p]
        self._library.tensorloupe_free.restype = None
        self.defers = self._library.tensorloupe_defers
        self.defers.argtypes = [ctypes.c_uint64]
        self.defers.restype = ctypes.c_bool

    def call(self, request: dict[str, Any], host: Host) -> Any:
        """Returns the core's reply. Raises gdb.GdbError if that is an error."""

        def ask(question: bytes, reply: int) -> None:
            try:
                answer = {"answer": host.answer(json.loads(question))}
            except (RuntimeError, ValueError, gdb.GdbError) as error:
                answer = {"error": str(error)}
            self._library.tensorloupe_reply(reply, _encode(answer))

        def read(address: int, destination: int, size: int, copied: Any) -> None:
            copied[0] = host.read(address, destination, size)

        # Ctrl-C can raise on entry to a callback, before any `try` of ours. ctypes hands what escapes to
        # this hook, the core sees no answer and unwinds, and the exception is raised again out here.
        escaped: list[BaseException | None] = []
        previous_hook = sys.unraisablehook
        try:
            sys.unraisablehook = lambda unraisable: escaped.append(unraisable.exc_value)
            text = self._library.tensorloupe_call(_encode(request), _Ask(ask), _Read(read))
        finally:
            sys.unraisablehook = previous_hook
        try:
            if escaped:
                raise escaped[0] or KeyboardInterrupt
            reply = json.loads(ctypes.string_at(text)) if text else {"error": "out of memory"}
        finally:
            self._library.tensorloupe_free(text)
        if "error" in reply:
            raise gdb.GdbError(reply["error"])
        return reply
