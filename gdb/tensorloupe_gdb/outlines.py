"""Keeps GDB/MI's variable objects in step with a tensor whose shape changes.

-var-update gives each old child the new value at its position, and keeps the child's name and type. So a row
could show under the name of another line, or abort GDB. So the children end early, where the old and the new
ones part. GDB then deletes the rest, and makes them anew when it next lists them.
"""

from __future__ import annotations

from collections.abc import Hashable

from .stops import STOPS

_MAX_REMEMBERED = 4096


class Outlines:
    def __init__(self) -> None:
        # For each place: its last outline, and when and where that parted from the one before.
        self._known: dict[Hashable, tuple[list[tuple[str, bool]], int, int | None]] = {}

    def __contains__(self, place: Hashable) -> bool:
        return place in self._known

    def __bool__(self) -> bool:
        return bool(self._known)

    def parting(self, place: Hashable, outline: list[tuple[str, bool]]) -> int | None:
        """Records the outline: each child's name, and whether it has children.

        Several variable objects may show one place, and each gets the same answer.
        """
        old, stop_id, position = self._known.pop(place, (outline, -1, None))
        if old != outline or stop_id != STOPS.stop_id:
            position = next((i for i, (was, now) in enumerate(zip(old, outline)) if was != now), None)
        self._known[place] = (outline, STOPS.stop_id, position)
        if len(self._known) > _MAX_REMEMBERED:
            del self._known[next(iter(self._known))]
        return position


OUTLINES = Outlines()
