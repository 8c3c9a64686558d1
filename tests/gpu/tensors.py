"""PyTorch's tensors on the device that is named, for check.py."""

import json
import os
import signal
import sys

import torch

plain = (torch.arange(24.0, device=sys.argv[1]) * 37 % 101 / 4 - 9).reshape(2, 3, 4)
turned = plain[1, :, 1:].T
halves = plain.half()
large = torch.rand(1 << 26 if plain.is_cuda else 1 << 10, device=plain.device)
with open(os.environ["ORACLE"], "w") as oracle:
    for name in ("plain", "turned", "halves"):
        copy = globals()[name].cpu().contiguous().numpy()
        entry = {"expression": f"py:{name}", "dtype": copy.dtype.name, "shape": copy.shape}
        print(json.dumps({**entry, "hex": copy.tobytes().hex()}), file=oracle)
    print(json.dumps({"measure": "py:large"}), file=oracle)
if plain.is_cuda:
    torch.cuda.synchronize()
signal.raise_signal(signal.SIGTRAP)
