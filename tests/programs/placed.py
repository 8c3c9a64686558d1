"""Trains a small model, in which something goes wrong. Usage: placed.py SCENE

With `diverge` and `ranges`, it prints what hooks have seen, as JSON.
"""

import json
import sys

import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

scene = sys.argv[1]
step = 0


class Root(nn.Module):
    def forward(self, x):
        if step < 2:
            return x
        if scene == "forward":
            return (x - 100).sqrt()  # FORWARD
        return x + (x - x.detach()).sqrt()  # BACKWARD


class Block(nn.Module):
    def __init__(self, is_faulty):
        super().__init__()
        self.linear = nn.Linear(8, 8)
        self.last = Root() if is_faulty else nn.Identity()

    def forward(self, x):
        return self.last(self.linear(x))


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        is_faulty = scene in ("forward", "backward", "checkpoint")
        self.blocks = nn.ModuleList([Block(False), Block(is_faulty)])
        self.head = nn.Linear(8, 1)

    def forward(self, x):
        for block in self.blocks:
            x = (
                checkpoint(block, x.requires_grad_(), use_reentrant=True)
                if scene == "checkpoint"
                else block(x)
            )
        return self.head(x)


torch.manual_seed(0)
model = Model()
optimiser = torch.optim.SGD(model.parameters(), 1e-3)
data = torch.randn(40, 3, 8)
data[:, 0] *= 1e-8
if scene == "batch":
    data[21, 1, 5] = float("nan")
seen = {}


def note(name, tensor):
    seen.setdefault(name, {})[step] = tensor.detach().numpy().ravel().tolist()


if scene in ("diverge", "ranges"):
    for path, module in model.named_modules():
        if isinstance(module, nn.Linear):
            module.register_forward_hook(lambda _, __, out, path=path: note(path, out))
for step in range(300 if scene == "diverge" else 4):
    optimiser.param_groups[0]["lr"] = 1e-3 if step < 200 else 2.0
    batch = data[8 * step % 40 :][:8]
    loss = (model(batch) - 1).square().mean()
    optimiser.zero_grad()
    loss.backward()  # LOSS
    optimiser.step()
    if seen:
        note("loss", loss)
        for path, parameter in model.named_parameters():
            note(path, parameter)
            note(path + ".grad", parameter.grad)
        print(json.dumps({name: values[step] for name, values in seen.items()}), flush=True)
