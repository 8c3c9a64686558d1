"""A thread's x86 vector registers, past GDB. Its thread, on which we run, is the tracer.

Before 14, GDB takes the offsets that Intel's CPUs have in the XSAVE area for granted. On AMD's, what AVX-512
added lies 256 bytes lower. GDB then reads other registers' bytes, and overwrites them as it writes any.
"""

from __future__ import annotations

import ctypes
import re

import gdb

_GET_FXSAVE, _SET_FXSAVE, _GET_SET, _SET_SET, _XSTATE = 14, 15, 0x4204, 0x4205, 0x202
_MXCSR, _XMM, _ENABLED, _IN_USE, _YMM = 24, 160, 464, 512, 576
_AMD_MASKS, _AMD_ZMM, _AMD_HIGH_REGISTERS, _AMD_END, _INTEL_END = 832, 896, 1408, 2432, 2688
_AVX512_BITS = 0xE0
_NAME = re.compile(r"([xyz]mm|k)(\d+)")


def _is_old() -> bool:
    return int(gdb.VERSION.partition(".")[0]) < 14


def is_native() -> bool:
    connection = gdb.selected_inferior().connection
    # cuda-gdb adds " + cuda".
    return connection is not None and connection.type.partition(" ")[0] == "native"


def _area(thread: int) -> bytes:
    area = ctypes.create_string_buffer(1 << 14)
    vector = (ctypes.c_size_t * 2)(ctypes.addressof(area), len(area))
    failed = ctypes.CDLL(None).ptrace(_GET_SET, thread, ctypes.c_size_t(_XSTATE), vector)
    return b"" if failed else area.raw[: vector[1]]


def saved_area() -> bytes:
    """The selected thread's, for `restore_area`. Empty if it cannot be had."""
    return _area(gdb.selected_thread().ptid[1]) if is_native() else b""


def restore_area(thread: int, area: bytes) -> None:
    """GDB skips the write of a register that has the value already. So this spares it every write to the
    area, which before 14 fails on a CPU with AMX, and does harm on AMD's."""
    copy = ctypes.create_string_buffer(area, len(area))
    vector = (ctypes.c_size_t * 2)(ctypes.addressof(copy), len(copy))
    if area and ctypes.CDLL(None).ptrace(_SET_SET, thread, ctypes.c_size_t(_XSTATE), vector) == 0:
        gdb.execute("maintenance flush register-cache", to_string=True)
        gdb.newest_frame().read_register("mxcsr").fetch_lazy()


def misread_area() -> bytes | None:
    """The selected thread's area, if GDB has its layout wrong."""
    area = _area(gdb.selected_thread().ptid[1]) if _is_old() and is_native() else b""
    return area if _AMD_END <= len(area) < _INTEL_END and area[_ENABLED] & _AVX512_BITS else None


def is_in_doubt(name: str) -> bool:
    """A stub of GDB's own age may have the same fault, and does not tell the CPU."""
    found = _NAME.fullmatch(name)
    return bool(found and (found[1] in ("zmm", "k") or int(found[2]) >= 16)) and _is_old() and not is_native()


def read(name: str, frame: gdb.Frame) -> bytes:
    """A vector or a mask register. Raises ValueError or gdb.error if the target does not give it."""
    if (area := misread_area()) is not None:
        return _register_in(area, name)
    value = frame.read_register(name)
    size = value.type.sizeof
    if name.startswith("k"):
        return bytes((int(value) % 256**size).to_bytes(size, "little"))
    return bytes(int(value[f"v{size}_int8"][i]) % 256 for i in range(size))


def _register_in(area: bytes, name: str) -> bytes:
    def part(component: int, start: int, size: int, number: int) -> bytes:
        is_in_use = area[_IN_USE] >> component & 1
        return area[start + size * number :][:size] if is_in_use else bytes(size)

    kind = name.rstrip("0123456789")
    number = int(name[len(kind) :])
    if kind == "k":
        return part(5, _AMD_MASKS, 8, number)
    if number >= 16:
        whole = part(7, _AMD_HIGH_REGISTERS, 64, number - 16)
    else:
        whole = part(1, _XMM, 16, number) + part(2, _YMM, 16, number) + part(6, _AMD_ZMM, 32, number)
    return whole[: {"xmm": 16, "ymm": 32, "zmm": 64}[kind]]


def corrected(expression: str) -> str:
    """With a convenience variable in the place of each register that GDB would misread."""

    def replace(found: re.Match[str]) -> str:
        name = found[1]
        area = misread_area() if gdb.selected_thread() is not None else None
        if area is None:
            return found[0]
        type_ = gdb.newest_frame().read_register(name).type
        gdb.set_convenience_variable(f"_tensorloupe_{name}", gdb.Value(_register_in(area, name), type_))
        return f"$_tensorloupe_{name}"

    return re.sub(r"\$([xyz]mm(?:[12]?\d|3[01])|k[0-7])\b", replace, expression)


def write_mxcsr(thread: int, value: int) -> bool:
    """It leaves the rest of the area alone."""
    ptrace = ctypes.CDLL(None).ptrace
    area = (ctypes.c_uint32 * 128)()
    if not is_native() or ptrace(_GET_FXSAVE, thread, None, area) != 0:
        return False
    area[_MXCSR // 4] = value
    return bool(ptrace(_SET_FXSAVE, thread, None, area) == 0)
