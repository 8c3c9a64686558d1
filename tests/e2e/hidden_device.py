"""Builds tests/programs/hidden_device.cpp: a PyTorch device whose memory the host cannot read."""

import functools

from programs import CLANG, PYTHON_WITH_TORCH, Program


def hidden_device_program(package=PYTHON_WITH_TORCH):
    return Program("hidden_device", CLANG, ("-g0", "-shared", "-fPIC", "-ltorch_cpu", "-lc10"), package)


@functools.cache
def hidden_device(package=PYTHON_WITH_TORCH):
    """The variables under which a script in tests/programs can `import hidden_device`."""
    return {"HIDDEN_DEVICE": str(hidden_device_program(package).build("libhidden_device.so"))}
