"""Trains PyTorch's TransformerEncoder with AdamW, a causal mask and padding. It prints a step's seconds."""

import argparse
import statistics
import time

import torch
from torch import nn

parser = argparse.ArgumentParser()
parser.add_argument("--steps", type=int)
parser.add_argument("--width", type=int)
parser.add_argument("--length", type=int)
parser.add_argument("--compile", action="store_true")
options = parser.parse_args()
width, length = options.width, options.length

torch.manual_seed(0)
layer = nn.TransformerEncoderLayer(width, 4, 4 * width, dropout=0, batch_first=True)
model = nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)
optimiser = torch.optim.AdamW(model.parameters())
run = torch.compile(model) if options.compile else model
causal = torch.ones(length, length, dtype=torch.bool).triu(1)
padding = torch.zeros(4, length, dtype=torch.bool)
padding[1, -2:] = True
taken = []
for _ in range(options.steps):
    start = time.perf_counter()
    loss = run(torch.randn(4, length, width), causal, padding).square().mean()
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    if len(taken) < 2000:
        taken.append(time.perf_counter() - start)
print("seconds", statistics.median(taken), "mean", statistics.mean(taken))
with open("/proc/self/status") as status:
    print(next(line for line in status if line.startswith("VmHWM")))
