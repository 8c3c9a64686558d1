"""Importing this gives PyTorch the device "hidden". HIDDEN_DEVICE names the library of hidden_device.cpp."""

import ctypes
import os
import types

import torch

library = ctypes.CDLL(os.environ["HIDDEN_DEVICE"], ctypes.RTLD_GLOBAL)
for counter in (library.hidden_waits, library.hidden_bytes_to_host, library.hidden_bytes_in_use):
    counter.restype = ctypes.c_long
library.hidden_write.argtypes = library.hidden_all_reduce.argtypes = ctypes.c_void_p, ctypes.c_float

module = types.ModuleType("torch.hidden")
vars(module).update(
    is_available=lambda: True,
    is_initialized=lambda: True,
    device_count=lambda: 1,
    current_device=lambda: 0,
    manual_seed_all=lambda seed: None,
    get_rng_state=lambda device=None: torch.empty(0, dtype=torch.uint8),
    set_rng_state=lambda state, device=None: None,
    get_amp_supported_dtype=lambda: [torch.bfloat16],
    _is_in_bad_fork=lambda: False,
)
torch.utils.rename_privateuse1_backend("hidden")
torch._register_device_module("hidden", module)
