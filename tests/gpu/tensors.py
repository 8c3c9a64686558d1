"""PyTorch's tensors on the device that is named, for check.py."""

import json
import os
import signal
import sys
import time

import torch

plain = (torch.arange(24.0, device=sys.argv[1]) * 37 % 101 / 4 - 9).reshape(2, 3, 4)
turned = plain[1, :, 1:].T
halves = plain.half()
large = torch.rand(1 << 26 if plain.is_cuda else 1 << 10, device=plain.device)


def say(entry: dict[str, object]) -> None:
    with open(os.environ["ORACLE"], "a") as oracle:
        print(json.dumps(entry), file=oracle)


def expect(name: str) -> None:
    copy = globals()[name].cpu().contiguous().numpy()
    say(
        {
            "expression": f"py:{name}",
            "dtype": copy.dtype.name,
            "shape": copy.shape,
            "hex": copy.tobytes().hex(),
        }
    )


for name in ("plain", "turned", "halves"):
    expect(name)
say({"measure": "py:large"})
start = time.perf_counter()
large.cpu()
print(f"time: cpu(), {1e3 * (time.perf_counter() - start):.0f} ms", flush=True)
signal.raise_signal(signal.SIGTRAP)

if plain.is_cuda:
    expect("plain")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        doubled = plain * 2
        signal.raise_signal(signal.SIGTRAP)
    graph.replay()
    assert torch.equal(doubled, plain + plain)
