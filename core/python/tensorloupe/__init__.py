"""tensorloupe for scripts. In GDB or LLDB, load the extension first; elsewhere, it reads files.

A tensor is named as in a command, with any slices and view options: "p[3, :] --shape M,K". It is looked up in
`frame`, a gdb.Frame or an lldb.SBFrame, or else in the selected one.
`stats` and `diff` also take a NumPy array or a DLPack tensor, which they read in place.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, cast

from ._arrays import Operand, named
from ._calls import Error, load, run
from ._results import Diff as Diff
from ._results import Finding as Finding
from ._results import Info as Info
from ._results import Inventory as Inventory
from ._results import Ranking as Ranking
from ._results import Stats
from ._tensor import Tensor as Tensor
from ._tensor import frame_of

if TYPE_CHECKING:
    import numpy

# The other names would hide Python's own, or NumPy's, from a script that imports *.
__all__ = ["Error", "Stats", "array", "stats"]


def open(tensor: str, frame: Any = None) -> Tensor:
    """For slices, arithmetic and `numpy.asarray`. It stays with the frame."""
    return Tensor.open(tensor, frame)


def stats(tensor: Operand, frame: Any = None) -> Stats:
    """As `tensor-stats`, whose options may follow the tensor. Infinities and complex numbers are Python's."""
    with named(tensor) as text:
        return cast(Stats, run("tensor-stats", text, _frame(frame, tensor), json=True))


def array(tensor: str | Tensor, frame: Any = None) -> numpy.ndarray[Any, Any]:
    """A copy of the elements. A dtype that NumPy lacks is widened without loss, as in `tensor-save`."""
    with named(tensor) as text:
        return load(text, _frame(frame, tensor))


def diff(
    tensor: Operand,
    reference: Operand,
    frame: Any = None,
    *,
    rtol: float | None = None,
    atol: float | None = None,
) -> Diff:
    """As `tensor-diff`. View options follow the first tensor."""
    place = _frame(frame, tensor, reference)
    with named(tensor) as text, named(reference) as against:
        return cast(Diff, run("tensor-diff", text, place, json=True, against=against, rtol=rtol, atol=atol))


def list(
    under: str = "",
    frame: Any = None,
    *,
    name: str | None = None,
    bad: bool = False,
    all_frames: bool = False,
    all_threads: bool = False,
) -> Inventory:
    """As `tensor-list`: the tensors of the frame, or those under an object or in a file."""
    return cast(
        Inventory,
        run(
            "tensor-list",
            under,
            frame,
            json=True,
            name=name,
            bad=bad,
            all_frames=all_frames,
            all_threads=all_threads,
        ),
    )


def finding() -> Finding:
    """As `tensor-hunt --last`."""
    return cast(Finding, run("tensor-hunt", "", None, json=True, last=True))


def _frame(given: Any, *tensors: Operand) -> Any:
    own = frame_of(*tensors)
    return given if own is None else own
