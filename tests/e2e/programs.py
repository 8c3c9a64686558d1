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
# The tests and the benchmark take an installation in place of the build, if this variable has its prefix.
INSTALLED = os.environ.get("INSTALLED")
EXTENSION = Path(INSTALLED, "lib", "tensorloupe") if INSTALLED else BUILD
SOURCES = ROOT / "tests" / "programs"

GCC = ("g++",)
CLANG = ("clang++-19",)
CLANG_LIBCXX = (*CLANG, "-stdlib=libc++")
# Debian lets one version of libc++ be installed, and the user's may be another.
LIBCXX_PACKAGES = "libc++-19-dev libc++1-19 libc++abi-19-dev libc++abi1-19 libunwind-19-dev libunwind-19"
# At -O2, LLDB 19 may lose the frame of a function whose cold part g++ has moved away.
UNSPLIT = "-fno-reorder-blocks-and-partition"


def cross(triple):
    return (*CLANG, f"--target={triple}", "-fuse-ld=lld", "-static")


DEBIAN_EIGEN = ("-isystem", "/usr/include/eigen3")
TORCH_LIBRARIES = ("-ltorch_cpu", "-lc10", "-Wl,--allow-shlib-undefined")
DEBIAN_TORCH = ("-std=c++17", *TORCH_LIBRARIES)
PYTHON_WITH_ML_DTYPES = "python=3.12 numpy ml_dtypes nanobind"
PYTHON_WITH_FORMATS = "python=3.12 numpy ml_dtypes safetensors gguf onnx tensorboard"
PYTHON_WITH_MODELS = (
    "python=3.13 pytorch=2.10.0=cpu* transformers=5.9 torchvision torchmetrics accelerate gguf ipython"
)
PYTHON_WITH_TORCH = "python=3.13 pytorch=2.14.1=cpu* numpy"


def made_once(path, is_fresh, make):
    """Test processes run side by side, and may want the same file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.with_name(path.name + ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not is_fresh():
            make()
    return path


@functools.cache
def build_tree(name):
    """The tree asan or aarch64, brought up to date. Only the tests that need one pay for it."""
    cross_tree = ["-S", "tests/cross", "-B", BUILD / name, "-G", "Ninja", f"-DCMAKE_CXX_COMPILER={CLANG[0]}"]

    def build():
        for step in (cross_tree if name == "aarch64" else ["--preset", name], ["--build", BUILD / name]):
            result = subprocess.run(["cmake", *step], cwd=ROOT, capture_output=True, text=True)
            assert result.returncode == 0, result.stdout + result.stderr

    return made_once(BUILD / name, lambda: False, build)


def conda_prefix(package):
    """`package` may be several, with spaces between them."""
    prefix = BUILD / "conda" / "".join(c for c in package if c.isalnum() or c == ".")
    done = prefix / "complete"

    def create():
        shutil.rmtree(prefix, ignore_errors=True)
        channel = ("--override-channels", "--channel", "conda-forge")
        subprocess.run(
            ["micromamba", "create", "--yes", "--quiet", "--prefix", prefix, *channel, *package.split()],
            check=True,
        )
        done.touch()

    return made_once(prefix, done.exists, create)


def debian_mirror():
    query = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
    return subprocess.check_output(query, text=True).split()[0]


def lists_of_suite(suite):
    """The options under which apt knows only that suite of this machine's mirror. Nothing is installed."""
    home = BUILD / "debian" / f"{suite}-lists"
    settings = {"Etc::sourcelist": home / "sources.list", "Etc::sourceparts": "-", "State::lists": home}
    options = [f"-oDir::{key}={value}" for key, value in {**settings, "Cache": home}.items()]

    def update():
        (home / "partial").mkdir(parents=True, exist_ok=True)
        (home / "sources.list").write_text(f"deb {debian_mirror()} {suite} main\n")
        subprocess.run(["apt-get", *options, "-oAPT::Get::List-Cleanup=no", "update", "-qq"], check=True)

    made_once(home, lambda: False, update)
    return options


def debian_tree(packages, suite=None):
    """For packages that cannot be installed beside those that the other tests use."""
    tree = BUILD / "debian" / packages.split()[0]
    done = tree / "complete"

    def unpack():
        shutil.rmtree(tree, ignore_errors=True)
        tree.mkdir()
        options = lists_of_suite(suite) if suite else []
        subprocess.run(["apt-get", *options, "download", "-qq", *packages.split()], cwd=tree, check=True)
        for package in tree.glob("*.deb"):
            subprocess.run(["dpkg-deb", "--extract", package, tree], check=True)
            package.unlink()
        done.touch()

    return made_once(tree, done.exists, unpack)


def libcxx_flags():
    home = debian_tree(LIBCXX_PACKAGES) / "usr/lib/llvm-19"
    # An RPATH, unlike a RUNPATH, also finds the libraries that libc++ needs.
    linked = (f"-L{home}/lib", f"-Wl,--disable-new-dtags,-rpath,{home}/lib")
    return (f"-stdlib++-isystem{home}/include/c++/v1", *linked)


def compiled(name, command, inputs):
    """Runs the compiler unless its output for the same command and input files is there."""
    if "-stdlib=libc++" in command:
        command = [*command, *libcxx_flags()]
    key = repr(command) + "".join(path.read_text() for path in (*inputs, *sorted(SOURCES.glob("*.h"))))
    path = BUILD / "programs" / hashlib.sha256(key.encode()).hexdigest()[:12] / name

    def compile_():
        subprocess.run([*command, "-o", f"{path}.new"], check=True)
        os.replace(f"{path}.new", path)

    return made_once(path, path.exists, compile_)


@dataclass(frozen=True)
class Program:
    stem: str
    compiler: tuple = GCC
    flags: tuple = ()
    conda_package: str = ""
    suffix: str = ".cpp"

    arguments = ()

    @property
    def source(self):
        return SOURCES / f"{self.stem}{self.suffix}"

    @property
    def prefix(self):
        return conda_prefix(self.conda_package) if self.conda_package else Path("/usr")

    def line_of(self, label):
        lines = self.source.read_text().splitlines()
        return next(number for number, line in enumerate(lines, 1) if f'stop_here("{label}")' in line)

    def all_flags(self):
        if not self.conda_package:
            return self.flags
        folders = ("", "/eigen3", "/opencv5", "/onnxruntime", "/onnxruntime/core/session")
        include = (f"-isystem{self.prefix}/include{folder}" for folder in folders)
        # A library path also swaps in conda's libstdc++, for which GDB has no printers.
        links = any(flag.startswith("-l") for flag in self.flags)
        return (
            *include,
            *((f"-L{self.prefix}/lib", f"-Wl,-rpath,{self.prefix}/lib") if links else ()),
            *self.flags,
        )

    def build(self, name, *more):
        standard = "-std=c++20" if self.suffix == ".cpp" else "-std=c11"
        command = [*self.compiler, standard, "-g", "-w", str(self.source), *more, *self.all_flags()]
        return compiled(name, command, [self.source])

    @functools.cached_property
    def path(self):
        return self.build(self.stem)
