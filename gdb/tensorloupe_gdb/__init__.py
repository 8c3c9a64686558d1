"""The GDB front end. It translates between GDB and the core, and knows nothing about tensors."""

from __future__ import annotations

import functools

from .commands import register_command
from .core import Core
from .host import Host
from .printer import PrinterLookup
from .stops import STOPS


@functools.lru_cache(maxsize=None)
def install(library_path: str) -> None:
    """Adds the commands and the summaries. A second call does nothing."""
    core = Core(library_path)
    description = core.call({"op": "describe"}, Host())
    for command in description["commands"]:
        register_command(core, command["name"], command["help"])
    STOPS.connect()
    PrinterLookup(core, description["patterns"], description["deferral"]).register()
