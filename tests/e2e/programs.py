"""The programs under tests/programs, each built on first use for the compilers and libraries tested."""

import fcntl
import functools
import hashlib
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
SOURCES = ROOT / "tests" / "programs"

GCC = ("g++",)
CLANG = ("clang++-19",)
CLANG_LIBCXX = ("clang++-19", "-stdlib=libc++")
DEBIAN_EIGEN = ("-isystem", "/usr/include/eigen3")
TORCH_LIBRARIES = ("-ltorch_cpu", "-lc10", "-Wl,--allow-shlib-undefined")
DEBIAN_TORCH = ("-std=c++17", *TORCH_LIBRARIES)


def made_once(path, is_fresh, make):
    """Test processes run side by side, and may want the same file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.with_name(path.name + ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not is_fresh():
            make()
    return path


def conda_prefix(package):
    prefix = BUILD / "conda" / "".join(c for c in package if c.isalnum() or c == ".")
    done = prefix / "complete"

    def create():
        shutil.rmtree(prefix, ignore_errors=True)
        channel = ("--override-channels", "--channel", "conda-forge")
        subprocess.run(
            ["micromamba", "create", "--yes", "--quiet", "--prefix", prefix, *channel, package], check=True
        )
        done.touch()

    return made_once(prefix, done.exists, create)


@dataclass(frozen=True)
class Program:
    stem: str
    compiler: tuple = GCC
    flags: tuple = ()
    conda_package: str = ""

    @property
    def source(self):
        return SOURCES / f"{self.stem}.cpp"

    def line_of(self, label):
        lines = self.source.read_text().splitlines()
        return next(number for number, line in enumerate(lines, 1) if f'stop_here("{label}")' in line)

    @functools.cached_property
    def path(self):
        flags = self.flags
        if self.conda_package:
            prefix = conda_prefix(self.conda_package)
            include = ("-isystem", f"{prefix}/include", "-isystem", f"{prefix}/include/eigen3")
            # A library path also swaps in conda's libstdc++, for which GDB has no printers.
            links = any(flag.startswith("-l") for flag in flags)
            flags = (*include, *((f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib") if links else ()), *flags)
        command = [*self.compiler, "-std=c++20", "-g", "-w", str(self.source), *flags]
        inputs = repr(command) + self.source.read_text() + (SOURCES / "oracle.h").read_text()
        path = BUILD / "programs" / f"{self.stem}-{hashlib.sha256(inputs.encode()).hexdigest()[:12]}"

        def compile_():
            subprocess.run([*command, "-o", f"{path}.new"], check=True)
            os.replace(f"{path}.new", path)

        return made_once(path, path.exists, compile_)
