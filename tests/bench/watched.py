"""Runs a PyTorch script. Usage: watched.py plain|anomaly|mode|float64 SCRIPT [ARGUMENT]...

"anomaly" and "mode" are what a user has without us. "float64" computes each operation again, and prints
the median seconds of that for a step of the optimiser.
"""

import contextlib
import runpy
import statistics
import sys
import time

import torch
from torch.optim.optimizer import register_optimizer_step_post_hook
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten


class NanMode(TorchDispatchMode):
    nans = 0

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        result = function(*arguments, **(options or {}))
        for output in tree_leaves(result):
            if isinstance(output, torch.Tensor) and output.is_floating_point():
                self.nans += bool(output.isnan().any())
        return result


class Float64Mode(TorchDispatchMode):
    """It times only PyTorch's calls: the copies of the operands, and the operator."""

    def __init__(self):
        super().__init__()
        self.steps = [0.0]
        register_optimizer_step_post_hook(lambda *_: self.steps.append(0.0))

    def __exit__(self, *exception):
        print("references", statistics.median(self.steps[:-1]))
        return super().__exit__(*exception)

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        leaves, form = tree_flatten((arguments, options or {}))
        floats = [i for i, one in enumerate(leaves) if torch.is_tensor(one) and one.is_floating_point()]
        is_random = torch.Tag.nondeterministic_seeded in function.tags and "attention" not in str(function)
        computes = function._schema.is_mutable or "Tensor" in str(
            [one.type for one in function._schema.returns]
        )
        if floats and computes and not (function.is_view or is_random or "view" in str(function)):
            start = time.perf_counter()
            for i in floats:
                leaves[i] = leaves[i].double()
            self.steps[-1] += time.perf_counter() - start
            wide, wide_options = tree_unflatten(leaves, form)
            start = time.perf_counter()
            function(*wide, **wide_options)
            self.steps[-1] += time.perf_counter() - start
        return function(*arguments, **(options or {}))


how, *sys.argv = sys.argv[1:]
WAYS = {"anomaly": torch.autograd.detect_anomaly, "mode": NanMode, "float64": Float64Mode}
with WAYS.get(how, contextlib.nullcontext)():
    runpy.run_path(sys.argv[0])
