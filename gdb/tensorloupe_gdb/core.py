"""Calls into the C++ core over the C ABI in gdb/bridge.h, and carries exceptions across it."""

from __future__ import annotations

import ctypes
import json
import sys
from typing import Any, Protocol

import gdb

_Ask = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_void_p)
_Read = ctypes.CFUNCTYPE(
    None, ctypes.c_uint64, ctypes.c_void_p, ctypes.c_int64, ctypes.POINTER(ctypes.c_int64)
)


_ENCODER = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":"))


def _encode(message: Any) -> bytes:
    return _ENCODER.encode(message).encode("utf-8", "replace")


class Answerer(Protocol):
    def answer(self, question: list[Any]) -> Any: ...
    def read(self, address: int, destination: int, size: int) -> int: ...


class Core:
    def __init__(self, library_path: str) -> None:
        # PyDLL keeps the GIL, as GDB expects of a command.
        self.library = ctypes.PyDLL(library_path)
        self.library.tensorloupe_call.argtypes = [ctypes.c_char_p, _Ask, _Read]
        self.library.tensorloupe_call.restype = ctypes.c_void_p
        self.library.tensorloupe_reply.argtypes = [ctypes.c_void_p, ctypes.c_char_p]
        self.library.tensorloupe_reply.restype = None
        self.library.tensorloupe_free.argtypes = [ctypes.c_void_p]
        self.library.tensorloupe_free.restype = None
        self.plan = self.library.tensorloupe_plan
        self.plan.argtypes = [ctypes.c_uint64, ctypes.c_bool]
        self.plan.restype = ctypes.c_int
        self._hosts: list[Answerer] = []  # Calls may nest.
        self._callbacks = (_Ask(self._ask), _Read(self._read))

    @property
    def is_busy(self) -> bool:
        return bool(self._hosts)

    def _ask(self, question: bytes, reply: int) -> None:
        try:
            answer = {"answer": self._hosts[-1].answer(json.loads(question.decode()))}
        except (RuntimeError, ValueError, gdb.GdbError) as error:
            answer = {"error": str(error)}
        self.library.tensorloupe_reply(reply, _encode(answer))

    def _read(self, address: int, destination: int, size: int, copied: Any) -> None:
        copied[0] = self._hosts[-1].read(address, destination, size)

    def call(self, request: dict[str, Any] | str, host: Answerer) -> Any:
        """The request may be JSON already. Raises gdb.GdbError if the reply is an error."""
        # Ctrl-C can raise on entry to a callback, before any `try` of ours. ctypes hands what escapes to
        # this hook, the core sees no answer and unwinds, and the exception is raised again out here.
        escaped: list[BaseException | None] = []
        previous_hook = sys.unraisablehook
        depth = len(self._hosts)
        try:
            self._hosts.append(host)
            sys.unraisablehook = lambda unraisable: escaped.append(unraisable.exc_value)
            encoded = request.encode() if isinstance(request, str) else _encode(request)
            text = self.library.tensorloupe_call(encoded, *self._callbacks)
        finally:
            del self._hosts[depth:]
            sys.unraisablehook = previous_hook
        try:
            if escaped:
                raise escaped[0] or KeyboardInterrupt
            data = ctypes.string_at(text) if text else b'{"error": "out of memory"}'
        finally:
            self.library.tensorloupe_free(text)
        reply = {} if data == b"{}" else json.loads(data.decode())
        if "error" in reply:
            raise gdb.GdbError(reply["error"])
        return reply
