"""A model of 12 layers. Writes into the current folder what tests/programs/layers.cpp and its hunts need.

loud.bin      an input, and weights so large that float16 overflows
exported.bin  an input and the model's weights, one of them transposed by mistake
model.pt      the model's state
reference/    each layer's output, from a hook
"""

import itertools
from pathlib import Path

import numpy as np
import torch
from report import report


class Layer(torch.nn.Linear):
    def forward(self, x):
        return x + super().forward(x).relu()


def export(path, tensors):
    Path(path).write_bytes(b"".join(tensor.detach().half().numpy().tobytes() for tensor in tensors))


random = np.random.default_rng(0)
x = torch.tensor(random.normal(size=(8, 32))).half().float()
model = torch.nn.Sequential(*(Layer(32, 32, bias=False) for _ in range(12)))
for layer in model:
    layer.weight.data = torch.tensor(random.normal(size=(32, 32)) / 32).half().float()

Path("reference").mkdir()
count = itertools.count()
for layer in model:
    layer.register_forward_hook(lambda _, __, out: np.save(f"reference/{next(count)}.npy", out.detach()))
model(x)
torch.save(model.state_dict(), "model.pt")
export("exported.bin", [x, *(layer.weight.T if i == 7 else layer.weight for i, layer in enumerate(model))])
export("loud.bin", [x, *(32 * layer.weight for layer in model)])

for layer in model:
    x = (x + (x @ (32 * layer.weight.data).T).relu()).half().float()
    report("loud", "float32", x.shape, x.numpy().tobytes())
