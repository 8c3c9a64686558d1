"""A training loop that has no mask and no NaN until its last step."""

import argparse
import time

import torch
from torch import nn

parser = argparse.ArgumentParser()
parser.add_argument("--fail-at", type=int)
parser.add_argument("--report", type=argparse.FileType("w"), default="-")
options = parser.parse_args()

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(256, 1024), nn.LayerNorm(1024), nn.GELU(), nn.Linear(1024, 32))
optimiser = torch.optim.AdamW(model.parameters())
start = time.perf_counter()
for step in range(options.fail_at + 1):
    loss = nn.functional.cross_entropy(model(torch.randn(256, 256)), torch.randint(32, (256,)))
    if step == options.fail_at:
        print("seconds", time.perf_counter() - start, file=options.report, flush=True)
        loss = loss + (loss - 100).log()
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
