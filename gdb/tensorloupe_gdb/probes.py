"""Breakpoints and watchpoints that ask the core whether to stop: core/host/breakpoints.h."""

from __future__ import annotations

from typing import Any, Callable

import gdb


class _Probe(gdb.Breakpoint):  # type: ignore[misc]
    def __init__(self, spec: str, decide: Callable[[], bool], **options: Any) -> None:
        super().__init__(spec, **options)
        self._decide = decide

    def stop(self) -> bool:
        return self._decide()


class Probes:
    def __init__(self) -> None:
        self._on_hit: Callable[[int, bool], bool] = lambda _probe, _is_return: True
        self._owners: dict[int, _Probe] = {}
        self._returns: dict[tuple[int, int], _Probe] = {}

    def connect(self, on_hit: Callable[[int, bool], bool]) -> None:
        self._on_hit = on_hit
        gdb.events.breakpoint_deleted.connect(self._on_deleted)
        # At the next run these addresses may hold anything.
        gdb.events.exited.connect(lambda _event: self._drop_returns())

    def probe_add(self, location: str, probe: int) -> dict[str, Any]:
        added = self._owners[probe] = _Probe(location, lambda: self._on_hit(probe, False))
        return {"number": added.number, "pending": added.pending}

    def probe_add_return(self, address: int, probe: int) -> None:
        if (probe, address) not in self._returns:
            self._returns[probe, address] = _Probe(
                f"*{address:#x}",
                lambda: self.probe_exists(probe) and self._on_hit(probe, True),
                internal=True,
            )

    def probe_watch(self, address: int, c_type: str, probe: int) -> int:
        scalar, bracket, length = c_type.partition("[")
        expression = f"*({scalar} (*){bracket}{length}) {address:#x}"
        added = _Probe(
            expression, lambda: self._on_hit(probe, False), type=gdb.BP_WATCHPOINT, wp_class=gdb.WP_WRITE
        )
        if added.type != gdb.BP_HARDWARE_WATCHPOINT:
            added.delete()
            raise gdb.GdbError("the target has no hardware watchpoint for it")
        self._owners[probe] = added
        return int(added.number)

    def probe_remove(self, probe: int) -> None:
        if self.probe_exists(probe):
            self._owners[probe].delete()

    def probe_exists(self, probe: int) -> bool:
        return probe in self._owners

    def _on_deleted(self, breakpoint_: gdb.Breakpoint) -> None:
        # GDB may be going through its breakpoints now, so no other is deleted here.
        for probe in [probe for probe, owner in self._owners.items() if owner is breakpoint_]:
            del self._owners[probe]
            for (owner, _), helper in self._returns.items():
                if owner == probe:
                    helper.enabled = False

    def _drop_returns(self) -> None:
        for helper in self._returns.values():
            if helper.is_valid():
                helper.delete()
        self._returns.clear()


PROBES = Probes()
