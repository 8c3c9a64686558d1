"""Random expressions, each with what NumPy makes of it."""

import operator
from dataclasses import dataclass

import numpy as np
import oracle
from stage import DTYPES

ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul}
COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


@dataclass
class Node:
    text: str
    values: np.ndarray
    is_exact: bool = True  # Then no order of summing changes it, and it may decide a comparison.

    def __post_init__(self):
        values = np.asarray(self.values)
        self.kind = values.dtype.kind.replace("u", "i")
        self.values = values.astype(
            {"b": bool, "i": np.int64, "f": np.float64, "c": np.complex128}[self.kind]
        )

    @property
    def real(self):
        return self.values if self.kind == "c" else self.values.astype(np.float64)


class Formulas:
    """`put(stored, dtype)` gives an array a name. With complex numbers, all values stay finite."""

    def __init__(self, seed, put, has_complex=False):
        self.random = np.random.default_rng(seed)
        self.put = put
        self.has_complex = has_complex

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def length(self, least=0):
        return max(least, self.pick(0, 1, 1, 2, 2, 3, 3, 3, 4, 4, 5, 5, 7, 7, 19))

    def shape(self):
        return tuple(self.length() for _ in range(self.pick(0, 1, 1, 2, 2, 2, 3)))

    def leaf(self, shape):
        dtype = self.pick(
            "bfloat16", "float32", *(d for d in DTYPES if self.has_complex or "complex" not in d)
        )
        kind = "f" if dtype == "bfloat16" else np.dtype(dtype).kind
        values = self.random.integers(0 if kind in "bu" else -20, 2 if kind == "b" else 21, shape)
        if kind in "fc":
            values = values / 8 + (self.random.integers(-3, 4, shape) * 1j if kind == "c" else 0)
        if kind == "f" and not self.has_complex and self.pick(True, False, False):
            special = self.random.choice([np.nan, np.inf, -np.inf], shape)
            values = np.where(self.random.random(shape) < 0.1, special, values)
        stored = np.asarray(values).astype("float32" if dtype == "bfloat16" else dtype)
        if dtype == "bfloat16":
            stored = np.asarray(stored.view(np.uint32) >> 16).astype(np.uint16)
        return Node(self.put(stored, dtype), oracle.decoded(stored, dtype))

    def tree(self, shape, depth):
        """Views do not count for the depth."""
        if len(shape) < 4 and np.prod(shape) < 500 and self.pick(True, False, False):
            return self.pick(self.sliced, self.transposed, self.reshaped)(shape, depth)
        if depth == 0:
            return self.leaf(shape)
        steps = (
            self.binary,
            self.binary,
            self.unary,
            self.converted,
            self.softmax,
            self.reduced,
            self.product,
        )
        with np.errstate(all="ignore"):
            return self.pick(*steps[: 5 if len(shape) > 3 or np.prod(shape) > 2000 else 7])(shape, depth - 1)

    def sliced(self, shape, depth):
        if 0 in shape or not shape:
            whole = self.tree((3, *shape), depth)
            return Node(f"{whole.text}[-2]", whole.values[-2], whole.is_exact)
        steps = [self.pick(1, 2, -1, -2) for _ in shape]
        whole = self.tree(tuple(n * abs(step) for n, step in zip(shape, steps, strict=True)), depth)
        text = ", ".join(f"::{step}" for step in steps)
        return Node(
            f"{whole.text}[{text}]", whole.values[tuple(slice(None, None, s) for s in steps)], whole.is_exact
        )

    def transposed(self, shape, depth):
        if len(shape) < 3:
            inner = self.tree(shape[::-1], depth)
            return Node(f"{inner.text}.T", inner.values.T, inner.is_exact)
        inner = self.tree((shape[2], shape[0], shape[1]), depth)
        return Node(f"transpose({inner.text}, 1, -1, 0)", inner.values.transpose(1, 2, 0), inner.is_exact)

    def reshaped(self, shape, depth):
        inner = self.tree(self.pick((int(np.prod(shape)),), shape[::-1], (1, *shape[1:], *shape[:1])), depth)
        return Node(f"reshape({inner.text}, {list(shape)})", inner.values.reshape(shape), inner.is_exact)

    def narrower(self, shape):
        return tuple(self.pick(n, n, 1) for n in shape[self.random.integers(len(shape) + 1) :])

    def binary(self, shape, depth):
        left = self.tree(shape, depth)
        number = self.pick(2, -3, 0.5, 0, None, None, None, None, None, None, None, None)
        if self.pick(True, False, False, False) and not self.has_complex:
            right = self.leaf(self.narrower(shape))
            return Node(f"({left.text} / {right.text})", left.real / right.real, False)
        right = self.tree(self.narrower(shape), depth) if number is None else Node(str(number), number)
        # After a number, brackets would apply to a pointer.
        if number is None and self.pick(True, False):
            left, right = right, left
        is_exact = left.is_exact and right.is_exact
        choices = {
            **ARITHMETIC,
            **(COMPARISONS if is_exact and not self.has_complex and self.pick(True, False) else {}),
        }
        symbol = self.pick(*(s for s in choices if s != "-" or (left.kind, right.kind) != ("b", "b")))
        return Node(
            f"({left.text} {symbol} {right.text})", choices[symbol](left.values, right.values), is_exact
        )

    def unary(self, shape, depth):
        inner = self.tree(shape, depth)
        name = self.pick(
            "abs", "-", *(("sqrt", "log", "exp") if inner.is_exact and not self.has_complex else ())
        )
        if name == "-" and inner.kind != "b":
            return Node(f"(-{inner.text})", -inner.values, inner.is_exact)
        if name in ("abs", "-"):
            return Node(f"abs({inner.text})", abs(inner.values), inner.is_exact and inner.kind != "c")
        if name == "exp":
            return Node(
                f"exp(-abs({inner.text}) / 2)" if inner.kind != "b" else f"exp({inner.text} / -2)",
                np.exp(-abs(inner.real) / 2),
                False,
            )
        return Node(f"{name}({inner.text})", getattr(np, name)(inner.real), False)

    def converted(self, shape, depth):
        inner = self.tree(shape, depth)
        if not inner.is_exact:
            return inner
        dtype = self.pick(
            *{"c": ["complex64"], "f": ["float16", "float32", "bool"]}.get(
                inner.kind, ["int8", "uint8", "float32"]
            )
        )
        return Node(f"astype({inner.text}, {dtype})", inner.values.astype(dtype))

    def softmax(self, shape, depth):
        inner = self.tree(shape, depth)
        if not shape or 0 in shape or inner.kind == "c":
            return inner
        axis = int(self.random.integers(-len(shape), len(shape)))
        powers = np.exp(inner.real - inner.real.max(axis, keepdims=True))
        return Node(f"softmax({inner.text}, {axis})", powers / powers.sum(axis, keepdims=True), False)

    def reduced(self, shape, depth):
        name = self.pick(
            "sum", "sum", "mean", "norm", *(() if self.has_complex else ("min", "max", "argmax"))
        )
        length = self.length(0 if name in ("sum", "norm") or (name == "mean" and not self.has_complex) else 1)
        axis = None if not shape and self.pick(True, False) else int(self.random.integers(len(shape) + 1))
        inner = self.tree((length, 3) if axis is None else (*shape[:axis], length, *shape[axis:]), depth)
        if name == "argmax" and not inner.is_exact:
            name = "max"
        if name == "norm":
            values = np.sqrt((abs(inner.real) ** 2).sum(axis))
        else:
            values = (
                inner.real.sum(axis) / (length * 3 if axis is None else length)
                if name == "mean"
                else getattr(np, name)(inner.values, axis)
            )
        text = f"{name}({inner.text}{'' if axis is None else f', {self.pick(axis, axis - len(shape) - 1)}'})"
        return Node(text, values, inner.is_exact and name not in ("mean", "norm"))

    def product(self, shape, depth):
        inner = self.length()
        shapes = [((*shape, inner), (inner,))]
        if shape:
            shapes.append(((inner,), (*shape[:-1], inner, shape[-1])))
        if len(shape) > 1:
            shapes += [((*shape[:-1], inner), (*self.narrower(shape[:-2]), inner, shape[-1]))] * 4
        left, right = (self.tree(one, depth) for one in self.pick(*shapes))
        text = self.pick("({} @ {})", "matmul({}, {})").format(left.text, right.text)
        return Node(text, left.values @ right.values, left.is_exact and right.is_exact)
