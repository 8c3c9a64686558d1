"""A layer, and then the methods that are named. Usage: last_step.py METHOD..."""

import sys

import torch

torch.manual_seed(1)
values = torch.nn.Linear(3, 5)(torch.ones(2, 3))
for method in sys.argv[1:]:
    values = (
        values.sum(1)
        if method == "rows"
        else values.sum(0)
        if method == "columns"
        else getattr(values, method)()
    )
