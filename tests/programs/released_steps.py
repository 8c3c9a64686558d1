"""Whole numbers and halves, which every CPU computes alike. `differ` and `nan` each spoil one operation."""

import sys

import torch

mode = sys.argv[1]
x = torch.arange(6.0).reshape(2, 3)
weights = torch.full((3, 2), 0.5)
for step in range(2):
    hidden = torch.relu(x @ weights - 3)
    hidden = hidden * (3 if mode == "differ" and step == 1 else 2)
    x = torch.cat([hidden, hidden.sum(1, keepdim=True)], 1)
x = x / (x if mode == "nan" else 2)
