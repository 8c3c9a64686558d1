"""tensorloupe for scripts in GDB or LLDB. Load the extension first.

A tensor is named as in a command, with any slices and view options: "p[3, :] --shape M,K". It is looked up in
`frame`, a gdb.Frame or an lldb.SBFrame, or else in the selected one.
"""

from __future__ import annotations

import io
import json
import sys
from typing import TYPE_CHECKING, Any, TypedDict, cast

if TYPE_CHECKING:
    import numpy

__all__ = ["Error", "Stats", "array", "stats"]


class Error(RuntimeError):
    """What the command would have said: the cause, and the way out."""


class Stats(TypedDict):
    """The keys of `tensor-stats --json` that are always there. None is what is undefined or left out."""

    dtype: str
    shape: list[int]
    strides: list[int] | None
    device: str
    address: int | None
    type: str
    count: int
    nan: int
    posinf: int
    neginf: int
    zeros: int
    first_nan: list[int] | None
    first_posinf: list[int] | None
    first_neginf: list[int] | None
    min: float | complex | None
    max: float | complex | None
    argmin: list[int] | None
    argmax: list[int] | None
    sum: float | complex
    mean: float | complex | None
    std: float | None
    l2: float
    mode: float | complex | None
    mode_count: int | None
    first: list[float | complex]
    last: list[float | complex]
    hash: str | None
    histogram: dict[str, list[float]] | None
    warnings: list[str]


def stats(tensor: str, frame: Any = None) -> Stats:
    """As `tensor-stats`, whose options may follow the tensor. Infinities and complex numbers are Python's."""
    found = json.loads(_call("run_for_script", "tensor-stats", f"--json {tensor}", frame))
    for measures in (found, *found.get("slices", ())):
        for key in measures.keys() & {"min", "max", "sum", "mean", "std", "l2", "mode"}:
            measures[key] = _number(measures[key])
    for key in ("first", "last"):
        found[key] = [_number(value) for value in found[key]]
    return cast(Stats, found)


def array(tensor: str, frame: Any = None) -> numpy.ndarray[Any, Any]:
    """A copy of the elements. A dtype that NumPy lacks is widened without loss, as in `tensor-save`."""
    try:
        import numpy
    except ImportError:
        raise Error("this debugger's Python has no NumPy; install it, or use tensor-save") from None
    values: numpy.ndarray[Any, Any] = numpy.load(io.BytesIO(_call("array_for_script", tensor, frame)))
    return values


def _number(value: Any) -> Any:
    if isinstance(value, list):
        return complex(*map(float, value))
    return float(value) if isinstance(value, str) else value


def _call(function: str, *arguments: Any) -> Any:
    front_end = sys.modules.get("tensorloupe_gdb.scripting") or sys.modules.get("tensorloupe_lldb")
    if front_end is None:
        raise Error("tensorloupe is not loaded; use this module inside GDB or LLDB, after loading it there")
    succeeded, result = getattr(front_end, function)(*arguments)
    if not succeeded:
        raise Error(result)
    return result
