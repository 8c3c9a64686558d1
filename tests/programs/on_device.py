"""Runs a script that was written for the CPU on another device. Usage: on_device.py DEVICE SCRIPT..."""

import runpy
import sys

import torch

device = sys.argv[1]
if device == "hidden":
    import hidden_device  # noqa: F401
if device == "lazy":
    import torch._lazy.ts_backend

    torch._lazy.ts_backend.init()
to_numpy, scaler = torch.Tensor.numpy, torch.amp.GradScaler
torch.Tensor.numpy = lambda tensor: to_numpy(tensor.cpu())
torch.amp.GradScaler = lambda _=None, **options: scaler(device, **options)
torch.set_default_device(device)
sys.argv = sys.argv[2:]
runpy.run_path(sys.argv[0], run_name="__main__")
