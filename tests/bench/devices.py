"""tensor-stats --copy of 256 MiB on software Vulkan, beside ggml's own copy of the whole tensor."""

import statistics

from debuggers import DEBUGGERS
from device_programs import GGML_VULKAN, vulkan
from report import ROUNDS, heading, row, seconds, verdict

SIDE = 8192


def medians(kind: type) -> list[float]:
    """Each round is at a new stop, where no copy is kept."""
    with kind(GGML_VULKAN, **vulkan()) as debugger:
        debugger.run(f"b {GGML_VULKAN.source.name}:{GGML_VULKAN.line_of('timed')}")
        debugger.run(f"run {SIDE}")
        rounds = []
        for _ in range(2 * ROUNDS):
            own = [
                debugger.json(f"tensor-print (&{name}_seconds)[:1]")["values"][0]
                for name in ("fresh", "warm")
            ]
            ours = [
                seconds(debugger, f"{command} large --copy") for command in ("tensor-print", "tensor-stats")
            ]
            rounds.append([*ours, *own])
            debugger.run("continue")
        return [1e3 * statistics.median(times) for times in zip(*rounds, strict=True)]


def table() -> None:
    heading("`--copy`, 256 MiB on Vulkan", "against", "GDB", "LLDB", "target")
    times = [medians(kind) for kind in DEBUGGERS]
    for column, memory in ((2, "new"), (3, "used")):
        ratios = [one[1] / one[column] for one in times]
        cells = [f"{one[1]:.0f} / {one[column]:.0f} ms, {one[1] / one[column]:.2f}x" for one in times]
        target = verdict("1.5x", max(ratios) <= 1.5) if memory == "new" else ""
        row("`tensor-stats`", f"ggml's copy into {memory} memory", *cells, target)
    row("`tensor-print`", "", *(f"{one[0]:.0f} ms" for one in times), "")
