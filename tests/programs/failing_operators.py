"""Makes each operator of PyTorch's own test database fail, where it can.

Usage: failing_operators.py find FILE [STRIDE]   saves calls that make a bad value from finite tensors
       failing_operators.py run FILE             repeats them, each from a file name of its own
"""

import contextlib
import itertools
import pickle
import sys
import types
import unittest
import warnings
from concurrent.futures import ThreadPoolExecutor

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

# The database needs only a base class from this package, which no distribution has.
sys.modules["expecttest"] = types.SimpleNamespace(TestCase=unittest.TestCase)
from torch.testing._internal.common_methods_invocations import op_db  # noqa: E402

SAMPLES = 12
CHANGES = {
    "huge": lambda x: torch.full_like(x, torch.finfo(x.dtype).max * 0.9),
    "wide": lambda x: x.sign() * torch.finfo(x.dtype).max * 0.9,
    "zero": torch.zeros_like,
    "negative": lambda x: -x.abs() - 1,
    "same": torch.clone,
}
# Their results are whatever the memory held.
ALLOCATIONS = ("empty", "new_empty", "resize")


def is_float(value):
    return isinstance(value, torch.Tensor) and (value.is_floating_point() or value.is_complex())


def is_bad(values):
    def has_bad(value):
        if isinstance(value, (float, complex)):
            return value - value != 0
        return is_float(value) and not value.detach().to_dense().to(torch.cdouble).isfinite().all()

    return any(map(has_bad, tree_leaves(values)))


class FirstBad(TorchDispatchMode):
    """Names the first operator that gives a bad value, or leaves one in an argument."""

    name = None

    def __torch_dispatch__(self, operator, _, arguments=(), keywords=None):
        result = operator(*arguments, **(keywords or {}))
        name = str(operator)
        if not self.name and not operator.is_view and "empty" not in name and is_bad((result, arguments)):
            self.name = name
        return result


def function_of(info, form):
    return info.inplace_variant if form == "in place" else info.op


def call(function, form, values):
    """Gives all that the call makes or changes."""
    torch.manual_seed(0)
    first, arguments, keywords = values
    if form != "backward":
        return function(first, *arguments, **keywords), values
    leaves = [value.requires_grad_() for value in tree_leaves(first) if is_float(value)]
    results = [value for value in tree_leaves(function(first, *arguments, **keywords)) if is_float(value)]
    gradients = [torch.full_like(value, torch.finfo(value.dtype).max * 0.9) for value in results]
    return torch.autograd.grad(results, leaves, gradients, allow_unused=True)


def attempts(info):
    forms = ["plain"] + ["in place"] * bool(info.inplace_variant)
    forms += ["out"] * info.supports_out + ["backward"] * info.supports_autograd
    dtype = next((one for one in (torch.half, torch.float) if one in info.supported_dtypes("cpu")), None)
    samples = list(info.sample_inputs("cpu", dtype)) if dtype else []
    chosen = samples[:: max(1, len(samples) // SAMPLES)]
    for sample, change, form in itertools.product(chosen, CHANGES.values(), forms):
        with contextlib.suppress(Exception):
            values = tree_map(
                lambda x, change=change: change(x.detach()) if is_float(x) else x,
                (sample.input, sample.args, dict(sample.kwargs)),
            )
            if form == "out":
                like = info.op(values[0], *values[1], **values[2])
                like = tuple(like) if isinstance(like, tuple) else like
                values[2]["out"] = tree_map(torch.zeros_like, like)
            if not is_bad(values):
                yield form, pickle.dumps(values)


def find(stride):
    for number, info in list(enumerate(op_db))[::stride]:
        seen = set()
        for form, values in attempts(info) if not info.name.startswith(ALLOCATIONS) else ():
            with contextlib.suppress(Exception):
                if not is_bad(call(function_of(info, form), form, pickle.loads(values))):
                    continue
                loaded = pickle.loads(values)
                with FirstBad() as first:
                    call(function_of(info, form), form, loaded)
                if first.name not in seen:
                    seen.add(first.name)
                    yield f"case {info.full_name}, {form}, {first.name}", number, form, values


def repeat(name, number, form, values):
    function = function_of(op_db[number], form)
    names = {"call": call, "function": function, "form": form, "values": pickle.loads(values)}
    return names, eval(compile("call(function, form, values)", name, "eval"), names)


def main(action, path, stride="1"):
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    if action == "find":
        cases = list(find(int(stride)))
        with open(path, "wb") as file:
            pickle.dump(cases, file)
        print("\n".join(case[0] for case in cases))
        return
    with open(path, "rb") as file:
        cases = pickle.load(file)
    # A finding is quick in a thread whose frames hold little. The list keeps each case's memory its own.
    with ThreadPoolExecutor() as pool:
        pool.submit(list, itertools.starmap(repeat, cases)).result()


main(*sys.argv[1:])
