"""The GDB front end. It translates between GDB and the core, and knows nothing about tensors."""

from __future__ import annotations

import functools

import gdb

from .commands import register_command
from .core import Core
from .hits import forget_sites, on_hit, on_notice, register_function
from .host import Host
from .notices import NOTICES
from .printer import PrinterLookup
from .probes import PROBES
from .scripting import CORES
from .stops import STOPS
from .viewer import FrameLevel


def install(library_path: str) -> None:
    """Adds the commands, the functions and the summaries. A second call, from any copy, does nothing."""
    if CORES:
        return
    core = Core(library_path)
    CORES.append(core)
    description = core.call({"op": "start"}, Host())
    gdb.write(description["complaints"], gdb.STDERR)
    lookup = PrinterLookup(core, description["patterns"], description["deferral"])
    for command in description["commands"]:
        register_command(core, lookup, command["name"], command["help"])
    for function in description["functions"]:
        register_function(core, function["name"], function["help"])
    FrameLevel()
    STOPS.connect()
    PROBES.connect(functools.partial(on_hit, core))
    NOTICES.connect(functools.partial(on_notice, core))
    gdb.events.new_objfile.connect(forget_sites)
    lookup.register()
    # GDB refuses a larger value before it looks for a printer, and Eigen's fixed sizes go up to 128 KiB.
    if gdb.parameter("max-value-size") == 1 << 16:
        gdb.execute(f"set max-value-size {1 << 18}")
