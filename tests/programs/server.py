"""Computes until it is told to end. It answers each line of its input with 0 divided by that number."""

import select
import signal
import sys

import torch

for number in (signal.SIGUSR1, signal.SIGINT):
    signal.signal(number, lambda number, _frame: print(signal.Signals(number).name, flush=True))
matrix = torch.ones(256, 256)
print("ready", flush=True)
while True:
    matrix.add_(1)
    if select.select([sys.stdin], [], [], 0.02)[0]:
        line = sys.stdin.readline()
        if not line:
            break
        print(float(torch.ones(1) * 0 / float(line)), flush=True)
