"""Breakpoints and watchpoints that ask the core whether to stop: core/host/breakpoints.h."""

from __future__ import annotations

from typing import Any, Callable

import gdb

from .deciding import DecidingBreakpoint
from .hidden import HiddenBreakpoints
from .notices import NOTICES


class Probes:
    def __init__(self) -> None:
        self._on_hit: Callable[[int, bool], bool] = lambda _probe, _is_return: True
        self._owners: dict[int, DecidingBreakpoint] = {}
        self.hidden = HiddenBreakpoints(lambda probe: self.probe_exists(probe) and self._on_hit(probe, True))

    def connect(self, on_hit: Callable[[int, bool], bool]) -> None:
        self._on_hit = on_hit
        gdb.events.breakpoint_deleted.connect(self._on_deleted)
        self.hidden.connect()

    def probe_add(self, location: str, probe: int) -> dict[str, Any]:
        added = self._owners[probe] = DecidingBreakpoint(location, lambda: self._on_hit(probe, False))
        return {"number": added.number, "pending": added.pending}

    def probe_watch(self, address: int, c_type: str, probe: int) -> int:
        scalar, bracket, length = c_type.partition("[")
        expression = f"*({scalar} (*){bracket}{length}) {address:#x}"
        added = DecidingBreakpoint(
            expression, lambda: self._on_hit(probe, False), type=gdb.BP_WATCHPOINT, wp_class=gdb.WP_WRITE
        )
        # One in software runs the program step by step, which only the user may choose.
        if added.type != gdb.BP_HARDWARE_WATCHPOINT and gdb.parameter("can-use-hw-watchpoints"):
            added.delete()
            raise gdb.GdbError(
                "the target has no hardware watchpoint for it "
                "(`set can-use-hw-watchpoints 0` allows a slow one)"
            )
        self._owners[probe] = added
        return int(added.number)

    def probe_remove(self, probe: int) -> None:
        if probe == NOTICES.probe:
            NOTICES.unsubscribe()
        elif self.probe_exists(probe):
            self._owners[probe].delete()

    def probe_exists(self, probe: int) -> bool:
        return probe in self._owners or probe == NOTICES.probe

    def _on_deleted(self, breakpoint_: gdb.Breakpoint) -> None:
        # GDB may be going through its breakpoints now, so no other is deleted here.
        for probe in [probe for probe, owner in self._owners.items() if owner is breakpoint_]:
            del self._owners[probe]
            self.hidden.retire(probe)


PROBES = Probes()
