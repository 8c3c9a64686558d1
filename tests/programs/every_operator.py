"""Calls each operator on PyTorch's own samples. Usage: every_operator.py DEVICE DTYPE COUNT [NAME...]

It takes COUNT of each, also with strides, and goes backward too. It prints a hash of the random state.
"""

import contextlib
import itertools
import sys
import types
import unittest
import warnings

import torch
from torch.utils._pytree import tree_leaves

# Only the base class of PyTorch's tests is from there.
sys.modules["expecttest"] = types.SimpleNamespace(TestCase=unittest.TestCase, ACCEPT=False)
from torch.testing._internal.common_methods_invocations import op_db  # noqa: E402

device, dtype, count, *names = sys.argv[1:]
dtype = getattr(torch, dtype)
if device == "hidden":
    import hidden_device  # noqa: F401
warnings.simplefilter("ignore")


def call(operator, sample):
    if device != "cpu":
        sample = sample.transform(lambda x: x.to(device) if torch.is_tensor(x) else x)
    results = tree_leaves(operator(sample.input, *sample.args, **sample.kwargs))
    results = [one for one in results if torch.is_tensor(one) and one.requires_grad]
    torch.autograd.backward(results, [torch.randn_like(one) for one in results])


for operator in op_db:
    if not operator.supports_dtype(dtype, "cpu") or (names and operator.name not in names):
        continue
    has_gradient = operator.supports_autograd and dtype in operator.supported_backward_dtypes("cpu")
    samples = operator.sample_inputs("cpu", dtype, requires_grad=has_gradient)
    for number, sample in enumerate(itertools.islice(samples, int(count))):
        with contextlib.suppress(RuntimeError, TypeError, AssertionError):
            call(operator, sample.noncontiguous() if number % 2 else sample)
print(hash(tuple(torch.get_rng_state().tolist())))
