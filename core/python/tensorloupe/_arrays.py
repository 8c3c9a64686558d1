"""Lends the core this process's own arrays, for one call."""

from __future__ import annotations

import contextlib
import ctypes
import itertools
from typing import Any, Iterator, Protocol, Union

from ._calls import Error, lend
from ._tensor import Tensor


class Exporter(Protocol):
    def __dlpack_device__(self) -> Any: ...


Operand = Union[str, Tensor, Exporter]

_HOST_DEVICES = (1, 3, 11)  # DLPack's CPU, and the pinned memory of CUDA and of ROCm.

_numbers = itertools.count()


@contextlib.contextmanager
def named(tensor: Operand) -> Iterator[str]:
    """The text of an operand."""
    if isinstance(tensor, (str, Tensor)):
        yield tensor if isinstance(tensor, str) else tensor.operand
        return
    is_numpy = hasattr(tensor, "__array_interface__") and hasattr(tensor, "dtype")
    description, _owner = _from_numpy(tensor) if is_numpy else _from_capsule(tensor)
    name = f"_array{next(_numbers)}"
    try:
        lend(name, description)
        yield f"@{name}"
    finally:
        lend(name, None)


def _from_numpy(array: Any) -> tuple[dict[str, Any], object]:
    """NumPy's DLPack refuses a dtype of ml_dtypes, the other byte order, and a view of a record's field."""
    if hasattr(array, "mask"):
        raise Error("a masked array's memory holds the masked values too; give its .data or .compressed()")
    interface = array.__array_interface__
    return {
        "address": interface["data"][0],
        "dtype": array.dtype.name,
        "item_size": array.itemsize,
        "is_swapped": not array.dtype.isnative,
        "shape": array.shape,
        "strides": array.strides,
    }, interface


def _from_capsule(tensor: Any) -> tuple[dict[str, Any], object]:
    if not hasattr(tensor, "__dlpack__"):
        raise Error(
            f"a {type(tensor).__name__} is no tensor; give an operand, a NumPy array or a DLPack tensor"
        )
    try:
        if tensor.__dlpack_device__()[0] not in _HOST_DEVICES:
            raise BufferError("it is on a device")
        # PyTorch exports no tensor that has a gradient, and may drop a sign that it has yet to apply.
        for step in ("detach", "resolve_conj", "resolve_neg"):
            tensor = getattr(tensor, step, lambda same=tensor: same)()
        capsule = tensor.__dlpack__()
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise Error(f"the tensor cannot be read in place: {error}; make a dense copy on the CPU") from None
    pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address = pointer_in(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    return {"address": address, "type": "DLManagedTensor"}, capsule
