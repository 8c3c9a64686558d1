"""Computes until it is told to end. It answers each line of its input with 0 divided by that number."""

import os
import select
import signal
import sys

import torch

# A handler may run inside print, which cannot be entered twice.
for number in (signal.SIGUSR1, signal.SIGINT):
    signal.signal(number, lambda number, _frame: os.write(1, f"{signal.Signals(number).name}\n".encode()))
matrix = torch.ones(256, 256)
print("ready", flush=True)
while True:
    matrix.add_(1)
    if select.select([sys.stdin], [], [], 0.02)[0]:
        line = sys.stdin.readline()
        if not line:
            break
        print(float(torch.ones(1) * 0 / float(line)), flush=True)
