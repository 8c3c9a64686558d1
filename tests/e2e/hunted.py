"""Runs a scene of tests/programs/hunted.cpp."""

import contextlib
import subprocess

from programs import CLANG, DEBIAN_EIGEN, GCC, Program

HUNTED = Program("hunted", GCC, DEBIAN_EIGEN)
OPTIMIZED = Program("hunted", CLANG, (*DEBIAN_EIGEN, "-O2"))
AT_END = f"hunted.cpp:{HUNTED.line_of('kernel')}"
STEPPED = f"hunted.cpp:{HUNTED.line_of('stepped')}"


@contextlib.contextmanager
def scene(kind, name, program=HUNTED, **variables):
    """Stopped before the scene. It stops again after it, with the checksum that a plain run has."""
    with kind(program, SCENE=name, **variables) as debugger:
        debugger.start("main")
        debugger.run(debugger.break_command(program, "end"))
        yield debugger
        if debugger.oracle_path.exists():
            plain = {"SCENE": name, "ORACLE": "/dev/stdout", **variables}
            assert debugger.oracle_path.read_bytes() == subprocess.check_output([program.path], env=plain)


def is_at_end(debugger):
    return debugger.line() == HUNTED.line_of("end")


def reports(debugger):
    """The first line of each report, until the scene ends."""
    lines = []
    for _ in range(40):
        found = [line for line in debugger.resume().splitlines() if line.startswith("tensor-")]
        lines += [line.split(", ", 1)[1] for line in found]
        if is_at_end(debugger):
            return lines
        assert found, "it stopped and did not say why"
    raise AssertionError(lines)
