"""Goes through all operators of PyTorch's dispatcher.

Usage: skipped_operators.py watched FILE   under a hunt: saves which have a breakpoint
       skipped_operators.py prove FILE     prints those of the others that might make a bad value
"""

import contextlib
import ctypes
import itertools
import json
import re
import sys
import warnings
from pathlib import Path

import torch
from torch.utils._pytree import tree_leaves

# They give memory as it is, or the operator's own argument, or leave the work to copy_.
ALLOCATIONS = re.compile(
    r"_*(new_)?empty|_*resize|set_?$|_*pin_memory|_unsafe_view|unsafe_split|_reshape_copy|lift|_lazy_clone"
    r"|_efficientzerotensor|_new_zeros_with|_?_test_|_foobar|_functional_assert|as_strided_scatter"
    r"|_make_dep_token|_sparse_\w+_with_dims$|sparse_coo_tensor$|sparse_resize|_coalesced_|record_stream"
    r"|_nested_get_jagged_dummy|(split|split_with_sizes|unbind)_copy"
)
NUMBERS = (0, 1, 2, 70000)
LENGTHS = ("n", "m", "row", "col")


def watched(path):
    """A debugger's breakpoint is an int3 in our own memory."""
    library = ctypes.CDLL("libtorch_cpu.so")
    first_bytes = {
        name: ctypes.c_ubyte.in_dll(library, symbol).value
        for name, symbol in json.loads(path.read_text()).items()
    }
    path.write_text(json.dumps({name: byte == 0xCC for name, byte in first_bytes.items()}))


def only_calls_others(name, operator):
    def has(key):
        return torch._C._dispatch_has_kernel_for_dispatch_key(name, key)

    return not has("CPU") and (has("CompositeImplicitAutograd") or torch.Tag.generated in operator.tags)


def writes_nothing(operator):
    schema = operator._schema
    made = [item for item in schema.returns if "Tensor" in str(item.type) and not item.alias_info]
    is_view = {torch.Tag.view_copy, torch.Tag.inplace_view} & set(operator.tags)
    return bool(is_view) or not (made or schema.is_mutable)


def choices(name, argument, dtype):
    def tensor(*values, dtype=dtype):
        return lambda: torch.tensor(values).to(dtype)

    tensors = [tensor(65000, -65000, 0, 1), tensor(0, 0.5, 1, 1), tensor(0, 1, 1, 2, dtype=torch.int64)]
    if dtype == torch.int64:
        tensors += [tensor([1, 1], [1, 1], dtype=torch.int8), tensor(1, 0, dtype=torch.bool)]
        tensors += [
            lambda: torch.tensor(70000),
            lambda: torch.quantize_per_tensor(torch.ones(4), 1, 0, torch.qint8),
        ]
    kind = str(argument.real_type)
    if argument.is_out:
        empty = [lambda one=one: torch.zeros(0, dtype=one) for one in (torch.half, torch.int64, torch.bool)]
        return [*empty, tensor([0, 0], [0, 0], dtype=torch.int32)]
    if kind == "Tensor" and "_convert_indices" in name:
        return [tensor(0, 1, 1, 2, dtype=torch.int64)]
    if kind == "Tensor":
        return tensors
    if kind == "List[Tensor]":
        return [lambda: [tensors[0]()]]
    if argument.name == "dtype":
        return [lambda: dtype]
    if argument.name in ("dim", "size") and kind in ("int", "List[int]"):
        # A size that is too small for the indices corrupts the heap.
        number = 0 if argument.name == "dim" else 3
        return [lambda: number if kind == "int" else [number]]
    if kind in ("number", "int", "float", "SymInt"):
        return [lambda number=number: number for number in NUMBERS[: 3 if argument.name in LENGTHS else 4]]
    if argument.has_default_value():
        return [lambda: argument.default_value]
    return [lambda: None if kind.startswith("Optional") else [2] if kind.startswith("List") else 0]


def outcomes(operator):
    """Whether each call that the operator accepts has given finite values."""
    arguments = operator._schema.arguments
    for dtype in (torch.half, torch.int64):
        for makers in itertools.product(
            *(choices(operator.name(), argument, dtype) for argument in arguments)
        ):
            with contextlib.suppress(RuntimeError, IndexError, ValueError, TypeError):
                values = {argument.name: make() for argument, make in zip(arguments, makers, strict=True)}
                results = tree_leaves((operator(**values), values))
                yield all(
                    one.isfinite().all()
                    for one in results
                    if torch.is_tensor(one) and one.is_floating_point()
                )


def prove(path):
    is_watched = json.loads(path.read_text())
    report = {"watched composites": [], "not proven": [], "proven": 0}
    for name in torch._C._dispatch_get_all_op_names():
        packet, _, overload = name.removeprefix("aten::").partition(".")
        key = f"{packet}_{overload}" if overload else packet
        if not name.startswith("aten::") or key not in is_watched:
            continue  # Only a boxed call can reach it, and all those are checked.
        operator = getattr(getattr(torch.ops.aten, packet), overload or "default")
        if is_watched[key]:
            if only_calls_others(name, operator) and torch.Tag.generated not in operator.tags:
                report["watched composites"].append(key)
        elif not (only_calls_others(name, operator) or writes_nothing(operator) or ALLOCATIONS.match(packet)):
            if set(outcomes(operator)) == {True}:
                report["proven"] += 1
            else:
                report["not proven"].append(key)
    print(json.dumps(report))


warnings.simplefilter("ignore")
{"watched": watched, "prove": prove}[sys.argv[1]](Path(sys.argv[2]))
