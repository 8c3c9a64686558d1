"""Tensors on the lazy device, and with HIDDEN_DEVICE on that one too. It makes its own copies after the stop.

Its status tells whether a copy has left any trace.
"""

import json
import os
import signal

import torch
import torch._lazy.ts_backend
from torch.utils._python_dispatch import TorchDispatchMode

torch.manual_seed(0)
torch._lazy.ts_backend.init()
values = (torch.arange(24.0) * 37 % 101 / 4 - 9).reshape(2, 3, 4)
pending = values.to("lazy") * 2 + 1
row = pending[1].t()
pending.add_(0.5)
names = ["pending", "row"]
in_use = int
if "HIDDEN_DEVICE" in os.environ:
    import hidden_device

    in_use = hidden_device.library.hidden_bytes_in_use
    plain = values.to("hidden")
    turned = plain[1, :, 1:].T
    halves = plain.half()
    model = torch.nn.Linear(4, 2).to("hidden")
    model(plain).sum().backward()
    weight, gradient = model.weight, model.weight.grad
    large = torch.arange(2.0**20).reshape(1024, 1024).to("hidden")
    column = large[::100, 7]
    names += ["plain", "turned", "halves", "weight", "gradient", "column"]


class Witness(TorchDispatchMode):
    seen = 0

    def __torch_dispatch__(self, function, _types, arguments=(), keywords=None):
        Witness.seen += 1
        return function(*arguments, **(keywords or {}))


def state():
    return in_use(), torch.is_grad_enabled(), [globals()[name]._version for name in names]


with Witness():
    before = state()
    signal.raise_signal(signal.SIGTRAP)
    assert (state(), Witness.seen) == (before, 0)
    values.neg()
    assert Witness.seen == 1
with open(os.environ["ORACLE"], "w") as oracle:
    for name in names:
        copy = globals()[name].cpu().detach().contiguous().numpy()
        entry = {"expression": f"py:{name}", "dtype": copy.dtype.name, "shape": copy.shape}
        print(json.dumps({**entry, "hex": copy.tobytes().hex()}), file=oracle)
if "HIDDEN_DEVICE" in os.environ:
    hidden_device.library.hidden_break()
    before = state()
    signal.raise_signal(signal.SIGTRAP)
    assert state() == before
