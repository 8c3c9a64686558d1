"""A fused kernel that writes a mask. Its third call takes the root of a negative number."""

import math

import torch


@torch.compile
def scores(x):
    return (x - 2).sqrt().masked_fill(x > 4, -math.inf)


for _ in range(2):
    scores(torch.tensor([3.0, 5, 4])).softmax(0)
scores(torch.tensor([3.0, 5, 1]))  # FAULT
