"""Makes NaNs with calls that take every kind of argument. Usage: bad_arguments.py DEVICE [CASES]

It prints each call as PyTorch's dispatcher sees it. With CASES, it runs their scripts instead.
"""

import runpy
import sys
from pathlib import Path

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map

device, *cases = sys.argv[1:]
if device == "hidden":
    import hidden_device  # noqa: F401
aten = torch.ops.aten


def values(*rows, dtype=torch.float32):
    return torch.tensor(rows, dtype=dtype).to(device)


def described(value):
    if not torch.is_tensor(value):
        return value
    return value.dtype, value.device.type, value.stride(), value.shape, value.cpu().flatten()[:8].tolist()


class Printing(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        if function in CALLS:
            print(function, tree_map(described, (arguments, options)))
        return function(*arguments, **(options or {}))


ones, huge = values([1, 1], [1, 1]), values([3e38, 2], [3e38, 1])


def in_lists():
    kept = [ones * 2, ones * 3]
    torch._foreach_addcdiv_(kept, [ones, ones * 0], [ones, ones * 0], [2, 0.5])
    return kept[1]


CALLS = {
    aten.div.Tensor_mode: lambda: torch.div(values(0, 1).expand(3, 2), values(0, 2), rounding_mode="trunc"),
    aten.pow.Tensor_Scalar: lambda: torch.pow(values([-1, 2, 3], [4, 5, 6], dtype=torch.bfloat16).T, 0.5),
    aten.logit.default: lambda: aten.logit(values(2, 0.5), -3.5),
    aten.sum.dim_IntList: lambda: huge.sum([0], True, dtype=torch.float32),
    aten.native_layer_norm.default: lambda: torch.native_layer_norm(ones, [2], values(1, 2), None, -1.25)[0],
    aten._foreach_addcdiv_.ScalarList: in_lists,
    aten.index_put_.default: lambda: huge.clone().index_put_((values(0, 0, dtype=torch.long),), huge, True),
    aten.log_.default: lambda: torch.full((3 << 20,), -2.0).to(device).log_(),
}

if cases:
    del sys.argv[1:]
    for number in range(1, len(CALLS) + 1):
        with Printing():
            try:
                runpy.run_path(str(Path(cases[0], str(number) if number > 1 else "", "replay.py")))
            except SystemExit as end:
                status = end.code
        assert status == 1
else:
    for call in CALLS.values():
        with Printing():
            result = call()
        result.cpu().sum().item()
