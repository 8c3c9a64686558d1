"""Runs a PyTorch script. Usage: watched.py plain|anomaly|mode SCRIPT [ARGUMENT]...

"anomaly" and "mode" are what a user has without us.
"""

import contextlib
import runpy
import sys

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves


class NanMode(TorchDispatchMode):
    nans = 0

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        result = function(*arguments, **(options or {}))
        for output in tree_leaves(result):
            if isinstance(output, torch.Tensor) and output.is_floating_point():
                self.nans += bool(output.isnan().any())
        return result


how, *sys.argv = sys.argv[1:]
with {"anomaly": torch.autograd.detect_anomaly, "mode": NanMode}.get(how, contextlib.nullcontext)():
    runpy.run_path(sys.argv[0])
