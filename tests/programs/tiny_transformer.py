"""Trains a small transformer with all that looks bad and is not: masks, padding, empty buffers, a NaN fill.

It reports how long the loop took, and a hash of its weights.
"""

import argparse
import hashlib
import math
import time

import torch
from torch import nn

parser = argparse.ArgumentParser()
parser.add_argument("--dtype", default="float32")
parser.add_argument("--steps", type=int, default=2)
parser.add_argument("--width", type=int, default=16)
parser.add_argument("--length", type=int, default=8)
parser.add_argument(
    "--fail-at", type=int, help="the step at which the loss takes the log of a negative number"
)
parser.add_argument("--report", type=argparse.FileType("w"), default="-")
options = parser.parse_args()
dtype, width, length = getattr(torch, options.dtype), options.width, options.length


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(32, width, padding_idx=0)
        self.norm = nn.LayerNorm(width)
        self.qkv = nn.Linear(width, 3 * width)
        self.block = nn.TransformerEncoderLayer(width, 2, 2 * width, dropout=0.1, batch_first=True)
        self.head = nn.Linear(width, 32)
        self.register_buffer("causal", torch.full((length, length), -math.inf).triu(1))

    def forward(self, tokens):
        x = self.embed(tokens)
        q, k, v = self.qkv(self.norm(x)).chunk(3, -1)
        # A cache, of which only a part is ever written.
        cache = torch.empty(len(x), 2 * length, width, dtype=dtype).fill_(math.nan)
        cache[:, :length] = v
        scores = q @ k.transpose(1, 2) / math.sqrt(width) + self.causal
        scores = scores.masked_fill((tokens == 0)[:, None], torch.finfo(dtype).min)
        x = x + scores.softmax(-1) @ cache[:, :length]
        return self.head(self.block(x, src_mask=self.causal))


torch.manual_seed(0)
model = Model().to(dtype)
optimiser = torch.optim.AdamW(model.parameters(), lr=1e-3, eps=1e-3)
tokens = torch.randint(1, 32, (4, length))
tokens[1, -2:] = 0
start = time.perf_counter()
for step in range(options.steps):
    loss = nn.functional.cross_entropy(model(tokens).flatten(0, 1).float(), tokens.flatten(), ignore_index=0)
    if step == options.fail_at:
        print("seconds", time.perf_counter() - start, file=options.report, flush=True)
        loss = loss + (loss - 100).log()
    optimiser.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimiser.step()
print("seconds", time.perf_counter() - start, file=options.report)
weights = b"".join(p.detach().float().numpy().tobytes() for p in model.parameters())
print("weights", hashlib.sha256(weights).hexdigest(), file=options.report, flush=True)
