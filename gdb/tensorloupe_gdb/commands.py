"""The tensor-* commands."""

from __future__ import annotations

import gdb

from .core import Core
from .host import Host
from .printer import PrinterLookup
from .stops import STOPS
from .viewer import ViewerTaskRunner


def register_command(core: Core, lookup: PrinterLookup, name: str, help_text: str) -> None:
    # GDB takes a command's help from the docstring of its class.
    type("TensorCommand", (_Command,), {"__doc__": help_text})(core, lookup, name)


class _Command(gdb.Command):  # type: ignore[misc]
    def __init__(self, core: Core, lookup: PrinterLookup, name: str) -> None:
        super().__init__(name, gdb.COMMAND_DATA)
        self._core = core
        self._lookup = lookup
        self._name = name

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.dont_repeat()
        STOPS.on_change()
        try:
            reply = self._core.call({"op": "run", "name": self._name, "line": argument}, Host())
            if "patterns" in reply:
                self._lookup.set_patterns(reply["patterns"])
            if "viewer_wakeup" in reply:
                ViewerTaskRunner(self._core, reply["viewer_wakeup"]).start()
            gdb.write(reply["output"])
        except KeyboardInterrupt:
            raise gdb.GdbError(f"{self._name}: interrupted") from None

    def complete(self, text: str, word: str | None) -> list[str] | int:
        words = self._core.call({"op": "complete", "name": self._name, "line": text}, Host())["words"]
        if words is None:
            return int(gdb.COMPLETE_EXPRESSION)
        # GDB's word may start later than the core's, such as after a dash.
        skipped = len(text.replace("\t", " ").rpartition(" ")[2]) - len(word or "")
        return [whole[skipped:] for whole in words]
