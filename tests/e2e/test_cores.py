"""Core files, whole and otherwise. What one lacks is never shown as zeros."""

import os
import resource
import shutil
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from debuggers import DEBUGGERS, Gdb, environment
from oracle import check_program
from programs import DEBIAN_EIGEN, GCC, Program, build_tree

DUMPED = Program("dumped", ("gcc",), suffix=".c")
COUNT = 1 << 18
WEIGHTS = np.arange(COUNT, dtype="float32") - 5
each_debugger = pytest.mark.parametrize("kind", DEBUGGERS)


@dataclass
class Dump:
    core: Path
    weights: Path


def weights_in(folder):
    WEIGHTS.tofile(folder / "weights")
    return folder / "weights"


@pytest.fixture
def dump(tmp_path, request):
    """As the kernel writes it."""
    weights = weights_in(tmp_path)
    most = resource.getrlimit(resource.RLIMIT_CORE)[1]
    subprocess.run(
        [DUMPED.path],
        cwd=tmp_path,
        env=environment(DATA=str(weights)),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (most, most)),
    )
    if not (cores := list(tmp_path.glob("core*"))):
        pytest.skip(f"{request.node.nodeid} needs a kernel that writes a core file into the working folder")
    return Dump(cores[0], weights)


def loaded(debugger, core):
    debugger.load_core(core)
    return debugger


@each_debugger
def test_the_same_values_as_when_it_ran(kind, tmp_path):
    program = Program("portable", GCC, DEBIAN_EIGEN)
    with Gdb(program) as live, kind(program) as debugger:
        live.start("main").save_core(tmp_path / "core")
        check_program(loaded(debugger, tmp_path / "core"), live.oracle_path)
        assert "cannot read memory at" in debugger.error("tensor-print guarded[:4]")


@pytest.mark.parametrize("direct", ["on", "off"])
@each_debugger
def test_memory_of_each_kind(kind, dump, direct):
    with kind(DUMPED) as debugger:
        loaded(debugger, dump.core).run(f"tensor-config direct-read {direct}")
        assert debugger.json("tensor-print changed")["values"] == [1, 7, 1, 1]
        assert debugger.json("tensor-stats constants")["sum"] == 10
        assert debugger.json(f"tensor-stats activations[:{COUNT}]")["max"] == 999999 + COUNT
        weights = debugger.json(f"tensor-stats weights[:{COUNT}]")
        assert (weights["sum"], weights["argmax"]) == (WEIGHTS.sum(dtype="float64"), [COUNT - 1])
        assert f"they come from {dump.weights} as it is now" in weights["note"]
        assert "the core file leaves out the memory at 0x" in debugger.error("tensor-print secret[:4]")
        assert "may not read it" in debugger.error("tensor-print guarded[:4]")


@pytest.mark.parametrize("fate", ["deleted", "rewritten"])
@each_debugger
def test_a_weights_file_that_cannot_stand_in(kind, dump, fate):
    if fate == "deleted":
        dump.weights.unlink()
    else:
        (WEIGHTS + 1).tofile(dump.weights)
        os.utime(dump.weights, (0, dump.core.stat().st_mtime + 1))
    with kind(DUMPED) as debugger:
        message = loaded(debugger, dump.core).error("tensor-print weights[:4]")
        assert f"{dump.weights} is missing, or newer than the core" in message


@each_debugger
def test_a_truncated_core(kind, dump):
    start = dump.core.read_bytes().index(np.float32([-12345, 1000001]).tobytes())
    os.truncate(dump.core, start + 4 * 1002)
    with kind(DUMPED) as debugger:
        address = loaded(debugger, dump.core).json("tensor-print activations[:1]")["address"]
        found = debugger.json("tensor-print activations[1000:1004]")
        assert (found["values"], found["complete"]) == ([1001000, 1001001, None, None], False)
        message = debugger.error(f"tensor-stats activations[:{COUNT}]")
        assert f"truncated, and lacks the memory at {address + 4 * 1002:#x}" in message


@each_debugger
def test_a_variable_that_is_left_out_does_not_get_its_initial_value(kind, dump):
    with kind(DUMPED) as debugger:
        assert "the core file leaves out" in loaded(debugger, dump.core).error("tensor-print hidden")


def test_a_variable_that_is_cut_off_does_not_get_its_initial_value(dump):
    os.truncate(dump.core, dump.core.read_bytes().index(np.float32([1, 7, 1, 1]).tobytes()) - 8)
    with Gdb(DUMPED) as debugger:
        assert "the core file is truncated" in loaded(debugger, dump.core).error("tensor-print changed")


@each_debugger
def test_a_core_that_was_replaced_is_not_read(kind, dump, tmp_path):
    with Gdb(DUMPED, DATA=str(dump.weights)) as other, kind(DUMPED) as debugger:
        loaded(debugger, dump.core)
        other.run("run")
        other.save_core(tmp_path / "other")
        shutil.move(tmp_path / "other", dump.core)
        assert "was replaced after the debugger loaded it" in debugger.error("tensor-print changed")


@each_debugger
@pytest.mark.parametrize("fate", ["deleted", "moved"])
def test_a_core_that_is_gone_gives_no_zeros(kind, dump, fate):
    with kind(DUMPED) as debugger:
        loaded(debugger, dump.core)
        dump.core.unlink() if fate == "deleted" else dump.core.rename(dump.core.with_name("moved"))
        if kind is Gdb:
            assert debugger.json("tensor-print activations[1:3]")["values"] == [1000001, 1000002]
        message = debugger.error("tensor-print secret[:4]")
        assert ("leaves out the memory" if kind is Gdb else "moved or deleted") in message


def test_a_short_run_of_the_fuzzer(tmp_path):
    """The seed has a segment, a thread, the address of the random bytes, and a mapped file."""
    contents = {1: bytes(64), 6: struct.pack("<4Q", 25, 0x1000, 0, 0)}
    contents[0x46494C45] = struct.pack("<5Q", 1, 4096, 0x2000, 0x4000, 0) + b"seed\0\0\0\0"
    notes = b"".join(
        struct.pack("<3I", 5, len(data), kind) + b"CORE\0\0\0\0" + data for kind, data in contents.items()
    )
    header = b"\x7fELF\2\1\1".ljust(16, b"\0") + struct.pack(
        "<2HI3QI6H", 4, 62, 1, 0, 64, 0, 0, 64, 56, 2, 0, 0, 0
    )
    segments = struct.pack("<2I6Q", 4, 0, 176, 0, 0, len(notes), 0, 4)
    segments += struct.pack("<2I6Q", 1, 6, 176 + len(notes), 0x1000, 0, 16, 0x1000, 1)
    (tmp_path / "seed").write_bytes(header + segments + notes + bytes(16))
    command = [build_tree("asan") / "fuzz_core_file", "-seed=1", "-runs=30000", tmp_path]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert result.returncode == 0, result.stderr[-4000:]
