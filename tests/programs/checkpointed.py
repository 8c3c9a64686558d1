"""Runs a small model. Usage: checkpointed.py [CHANGE]...

nan-weight, nan-batch   a value is bad from the start
extra, missing          one operation more, or one fewer, which changes no number
scaled                  the third layer's weight is 1% too large
"""

import sys

import numpy as np
import torch
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(*(nn.Linear(8, 8) for _ in range(4)))
batch = torch.rand(5, 8)
if "nan-weight" in sys.argv:
    model[2].weight.detach().numpy()[3, 1] = np.nan
if "nan-batch" in sys.argv:
    batch.numpy()[4, 0] = np.nan
if "scaled" in sys.argv:
    model[2].weight.detach().numpy()[:] *= 1.01


def forward(x):
    for depth, layer in enumerate(model):
        if depth == 1 and "extra" in sys.argv:
            x = x * 1
        if depth != 1 or "missing" not in sys.argv:
            x = x + 0
        x = layer(x).tanh()
    return x


with torch.no_grad():
    forward(batch)
