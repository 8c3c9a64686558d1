"""The breakpoints at addresses that a probe sets for itself. None may outlive its code.

GDB would set one again wherever that address is mapped: after an exec, in the next run, in a library that
took another's place, and in every other inferior.
"""

from __future__ import annotations

from typing import Callable, NamedTuple

import gdb

from .deciding import DecidingBreakpoint

# One that is out of use is only disabled, which is faster to undo. Past this many, those are deleted.
_MOST_KEPT = 256


class _Hidden(NamedTuple):
    probe: int
    progspace: gdb.Progspace
    library: gdb.Objfile | None
    breakpoint: DecidingBreakpoint


def _library_at(address: int) -> gdb.Objfile | None:
    name = gdb.solib_name(address)
    return next((objfile for objfile in gdb.objfiles() if name and objfile.username == name), None)


class HiddenBreakpoints:
    def __init__(self, on_hit: Callable[[int], bool]) -> None:
        self._on_hit = on_hit
        self._all: dict[tuple[int, int, gdb.Progspace], _Hidden] = {}
        self._disabled = 0  # Since they were last deleted.

    def connect(self) -> None:
        events = gdb.events
        events.exited.connect(self._on_exit)
        events.clear_objfiles.connect(lambda event: self._drop(lambda one: one.progspace is event.progspace))
        events.new_objfile.connect(self._on_new_library)
        # Any later, GDB 18 would write the bytes that it has saved into the next library there.
        if hasattr(events, "free_objfile"):
            events.free_objfile.connect(lambda event: self._drop(lambda one: one.library is event.objfile))
        events.breakpoint_modified.connect(self._confine)

    def hidden_add(self, address: int, probe: int) -> None:
        progspace = gdb.current_progspace()
        known = self._all.get((probe, address, progspace))
        if known is not None and known.breakpoint.is_valid():
            self._disabled -= not known.breakpoint.enabled
            known.breakpoint.enabled = True
            return
        if self._disabled >= _MOST_KEPT:
            self._disabled = 0
            # GDB may still be going through those of this address.
            here = f"*{gdb.newest_frame().pc():#x}"
            self._drop(lambda one: not one.breakpoint.enabled and one.breakpoint.location != here)
        added = DecidingBreakpoint(f"*{address:#x}", lambda: self._on_hit(probe), internal=True)
        self._all[probe, address, progspace] = _Hidden(probe, progspace, _library_at(address), added)

    def hidden_remove(self, address: int, probe: int) -> None:
        known = self._all.get((probe, address, gdb.current_progspace()))
        if known is not None and known.breakpoint.is_valid():
            self._disabled += known.breakpoint.enabled
            known.breakpoint.enabled = False

    def hidden_clear(self, probe: int) -> None:
        self._drop(lambda one: one.probe == probe)

    def retire(self, probe: int) -> None:
        for one in self._all.values():
            if one.probe == probe and one.breakpoint.is_valid():
                self._disabled += one.breakpoint.enabled
                one.breakpoint.enabled = False

    def _drop(self, is_stale: Callable[[_Hidden], bool]) -> None:
        for key, one in list(self._all.items()):
            if not one.breakpoint.is_valid() or is_stale(one):
                del self._all[key]
                if one.breakpoint.is_valid():
                    one.breakpoint.delete()

    def _on_exit(self, event: gdb.ExitedEvent) -> None:
        """A child that GDB follows takes over its parent's program space."""
        alive = [other.progspace for other in gdb.inferiors() if other.pid and other != event.inferior]
        self._drop(lambda one: one.progspace not in alive)

    def _on_new_library(self, _event: object) -> None:
        self._drop(lambda one: one.library is not None and not one.library.is_valid())

    def _confine(self, modified: gdb.Breakpoint) -> None:
        """Switches off the places that GDB has added in other inferiors. Before GDB 13, only all can be."""
        if modified.visible or len(gdb.progspaces()) == 1:
            return
        for one in self._all.values():
            if one.breakpoint is not modified:
                continue
            if not hasattr(modified, "locations"):
                if modified.enabled and gdb.current_progspace() != one.progspace:
                    modified.enabled = False
                continue
            own = {inferior.num for inferior in gdb.inferiors() if inferior.progspace == one.progspace}
            for place in modified.locations:
                if place.enabled == own.isdisjoint(place.thread_groups):
                    place.enabled = not place.enabled
