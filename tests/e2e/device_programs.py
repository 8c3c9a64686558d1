"""The programs whose tensors are on a device, and the variables that give them one."""

import functools
from dataclasses import dataclass, replace
from pathlib import Path

from debuggers import Gdb
from library_programs import GGML, OPENCV
from programs import SOURCES, Program, conda_prefix

GGML_VULKAN = replace(GGML, stem="ggml_vulkan", flags=("-lggml-base", "-lggml-vulkan"))
GGML_DEVICES = replace(GGML, stem="ggml_devices", flags=("-lggml", "-lggml-base"))
GGML_FAULTS = replace(GGML, stem="ggml_faults", flags=("-lggml", "-lggml-base", "-lggml-cpu"))
OPENCV_DEVICES = replace(OPENCV, stem="opencv_devices")


def vulkan():
    """Mesa's software driver."""
    driver = next(Path("/usr/share/vulkan/icd.d").glob("lvp_icd*"))
    return {"VK_ICD_FILENAMES": str(driver), "GGML_VK_VISIBLE_DEVICES": "0"}


def opencl():
    """PoCL."""
    return {"OPENCV_OPENCL_DEVICE": ":CPU:", "OPENCV_OPENCL_CACHE_ENABLE": "0"}


@functools.cache
def stand_in_driver():
    return str(Program("stand_in_driver").build("libcuda.so.1", "-shared", "-fPIC"))


def host_memory_as_device():
    """For the programs whose tensors only claim to be on a GPU."""
    return {"LD_PRELOAD": stand_in_driver(), "ANY_ADDRESS": "1"}


def copied_program():
    return Program("copied", flags=(stand_in_driver(),))


@dataclass(frozen=True)
class OnDevices:
    package: str = ""

    arguments = (str(SOURCES / "on_devices.py"),)

    @property
    def path(self):
        return ((conda_prefix(self.package) if self.package else Path("/usr")) / "bin" / "python3").resolve()


def status_at_end(debugger):
    """It stays at _exit, since GDB may lose a process that ends while it is still resuming the threads."""
    debugger.attempt("delete" if isinstance(debugger, Gdb) else "breakpoint delete --force")
    debugger.run("b _exit")
    debugger.run("continue")
    assert "_exit" in debugger.run("bt 1")
    return int(debugger.run("print (int) $rdi").split()[-1])
