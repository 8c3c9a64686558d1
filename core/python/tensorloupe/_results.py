"""The commands' JSON, with types. None is what is undefined or left out."""

from __future__ import annotations

from typing import Any, TypedDict

_MEASURES = {"min", "max", "sum", "mean", "std", "l2", "mode"}
_MEASURES |= {"max_abs", "mean_abs", "max_rel", "rel_l2", "snr_db", "cosine"}
_LISTS = {"first", "last", "first_values", "worst_values"}


class Info(TypedDict):
    """The keys that describe every tensor."""

    dtype: str
    shape: list[int]
    strides: list[int] | None
    device: str
    address: int | None
    type: str


class Tally(Info):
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


class Stats(Tally):
    """The keys of `tensor-stats --json` that are always there."""

    mode: float | complex | None
    mode_count: int | None
    first: list[float | complex]
    last: list[float | complex]
    hash: str | None
    histogram: dict[str, list[float]] | None
    warnings: list[str]


class Ranking(Info):
    """Along an axis, `values` and `indices` are nested by the other axes."""

    nan: int
    values: list[Any]
    indices: list[Any]


class Pattern(TypedDict):
    kind: str
    text: str


class Diff(Info):
    close: bool
    count: int | None
    mismatches: int | None
    first_mismatch: list[int] | None
    worst_mismatch: list[int] | None
    first_values: list[float | complex] | None
    worst_values: list[float | complex] | None
    nan_only_in_tensor: int | None
    nan_only_in_reference: int | None
    inf_only_in_tensor: int | None
    inf_only_in_reference: int | None
    finite: int | None
    max_abs: float | None
    mean_abs: float | None
    max_rel: float | None
    rel_l2: float | None
    max_ulps: int | None
    snr_db: float | None
    cosine: float | None
    rtol: float
    atol: float
    patterns: list[Pattern]
    reference: Info


class Listed(Tally, total=False):
    """One that cannot be read has `error`, and none of a Tally's keys."""

    name: str
    frame: int | None
    function: str | None
    bad: bool
    warnings: list[str]
    error: str


class Unchecked(TypedDict):
    reason: str
    count: int
    names: list[str]


class Inventory(TypedDict):
    tensors: list[Listed]
    remarks: list[str]
    not_searched: int
    unchecked: list[Unchecked]


class Place(TypedDict):
    file: str | None
    line: int | None
    function: str | None


class Finding(TypedDict, total=False):
    """`found` is always there."""

    found: bool
    cause: str
    op: str
    name: str | None
    index: int
    outputs: list[Stats]
    inputs: list[Stats]
    python: list[Place]
    native: list[Place]
    rank: int


def with_python_numbers(found: dict[str, Any]) -> dict[str, Any]:
    """For `json.loads`. JSON has words for what is not finite, and a list for a complex number."""
    for key in found.keys() & _MEASURES:
        found[key] = number(found[key])
    for key in found.keys() & _LISTS:
        found[key] = found[key] and [number(value) for value in found[key]]
    return found


def number(value: Any) -> Any:
    if isinstance(value, list):
        return complex(*map(float, value))
    return float(value) if isinstance(value, str) else value
