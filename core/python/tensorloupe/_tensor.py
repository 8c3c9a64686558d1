"""An open tensor, whose slices and operators only write a longer operand."""

from __future__ import annotations

import math
import numbers
import operator
from typing import TYPE_CHECKING, Any, Callable, Iterator, Literal, cast

from ._calls import Error, load, run, selected_frame
from ._results import Info, Ranking, number

if TYPE_CHECKING:
    import numpy

Function = Literal[
    "abs",
    "sqrt",
    "exp",
    "log",
    "multiply",
    "matmul",
    "softmax",
    "transpose",
    "reshape",
    "astype",
    "sum",
    "mean",
    "min",
    "max",
    "norm",
    "argmax",
]


def _binary(symbol: str, is_reflected: bool = False) -> Callable[[Tensor, Tensor | float], Tensor]:
    def apply(self: Tensor, other: Tensor | float) -> Tensor:
        if not isinstance(other, (Tensor, numbers.Real)):
            return cast(Tensor, NotImplemented)
        left, right = (other, self) if is_reflected else (self, other)
        return Tensor(f"({_term(left)} {symbol} {_term(right)})", frame_of(self, other))

    return apply


class Tensor:
    """From `tensorloupe.open`. It holds no elements: each use reads them as they are then, in its frame."""

    def __init__(self, operand: str, frame: Any) -> None:
        self.operand = operand
        self.frame = frame
        run("tensorloupe.open", operand, frame)

    @classmethod
    def open(cls, line: str, frame: Any) -> Tensor:
        found = run("tensorloupe.open", line, frame)
        if frame is None and found["is_in_program"]:
            frame = selected_frame()
        return cls(found["operand"], frame)

    @property
    def info(self) -> Info:
        return cast(Info, run("tensorloupe.open", self.operand, self.frame)["info"])

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.info["shape"])

    @property
    def dtype(self) -> str:
        return self.info["dtype"]

    @property
    def T(self) -> Tensor:
        return self.call("transpose")

    def call(self, function: Function, *arguments: Tensor | int | str) -> Tensor:
        """A function of expressions, with this as its first argument: `t.call("sum", -1)`."""
        terms = ", ".join(word if isinstance(word, str) else _term(word) for word in (self, *arguments))
        return Tensor(f"{function}({terms})", frame_of(self, *arguments))

    def top(self, count: int, axis: int | None = None) -> Ranking:
        return self._ranking(top=count, axis=axis)

    def bottom(self, count: int, axis: int | None = None) -> Ranking:
        return self._ranking(bottom=count, axis=axis)

    def item(self) -> float | complex:
        """The value of a tensor of one element."""
        return cast(
            "float | complex",
            number(run("tensor-print", f"reshape({self.operand}, [])", self.frame, json=True)["values"]),
        )

    def _ranking(self, **options: int | None) -> Ranking:
        def nested(values: Any) -> Any:
            return [nested(value) for value in values] if isinstance(values, list) else number(values)

        found = run("tensor-print", self.operand, self.frame, json=True, **options)
        return cast(Ranking, {**found, "values": nested(found["values"])})

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> numpy.ndarray[Any, Any]:
        if copy is False:
            raise ValueError("the elements are not in this process, so NumPy must copy them")
        values = load(self.operand, self.frame)
        return values if dtype is None else values.astype(dtype, copy=False)

    def __getitem__(self, key: Any) -> Tensor:
        indices = ", ".join(map(_index, key if isinstance(key, tuple) else (key,)))
        return Tensor(f"{self.operand}[{indices or '...'}]", self.frame)

    def __len__(self) -> int:
        if not (shape := self.shape):
            raise TypeError("a tensor of rank 0 has no length")
        return shape[0]

    def __iter__(self) -> Iterator[Tensor]:
        return (self[i] for i in range(len(self)))

    def __bool__(self) -> bool:
        return bool(self.item())

    def __repr__(self) -> str:
        return f"tensorloupe.open({self.operand!r})"

    def __neg__(self) -> Tensor:
        return Tensor(f"(-{self.operand})", self.frame)

    def __abs__(self) -> Tensor:
        return self.call("abs")

    __add__, __radd__ = _binary("+"), _binary("+", True)
    __sub__, __rsub__ = _binary("-"), _binary("-", True)
    __mul__, __rmul__ = _binary("*"), _binary("*", True)
    __truediv__, __rtruediv__ = _binary("/"), _binary("/", True)
    __matmul__ = _binary("@")
    __lt__, __le__, __gt__, __ge__ = _binary("<"), _binary("<="), _binary(">"), _binary(">=")
    __eq__, __ne__ = _binary("=="), _binary("!=")  # type: ignore[assignment]


def frame_of(*parts: object) -> Any:
    frames = [part.frame for part in parts if isinstance(part, Tensor) and part.frame is not None]
    if any(frame != frames[0] for frame in frames[1:]):
        raise Error(
            "these tensors are in different frames; take a snapshot of one with tensor-save, and open that"
        )
    return frames[0] if frames else None


def _term(value: Tensor | float) -> str:
    if isinstance(value, Tensor):
        return value.operand
    if isinstance(value, numbers.Integral):
        return f"({int(value)})"
    if math.isfinite(value):
        return f"({float(value)!r})"
    return f"({0.0 if math.isnan(value) else math.copysign(1, value)} / 0)"


def _index(key: Any) -> str:
    if key is None or key is Ellipsis:
        return "None" if key is None else "..."
    if isinstance(key, slice):
        return ":".join(
            "" if part is None else str(operator.index(part)) for part in (key.start, key.stop, key.step)
        )
    if isinstance(key, bool):
        raise TypeError("a bool is a mask to NumPy, and no index; use numpy.asarray first")
    return str(operator.index(key))
