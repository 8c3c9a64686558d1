"""The programs under tests/programs/libraries.

Run as a script, this prints the flags under which clang-tidy can parse the named one.
"""

import functools
import sys
from dataclasses import dataclass

from programs import GCC, SOURCES, Program, debian_tree


@dataclass(frozen=True)
class HalideProgram(Program):
    """Its package is only unpacked, since installing it would bring all of LLVM's headers."""

    stem: str = "libraries/halide"
    with_compiler: bool = False

    def all_flags(self):
        home = debian_tree("libhalide14-0-dev libhalide14-0") / "usr"
        (library,) = home.glob("lib/*/libHalide14.so")
        linked = ("-DCOMPILER", str(library), f"-Wl,-rpath,{library.parent}") if self.with_compiler else ()
        return (f"-isystem{home}/include/halide14", *linked, *self.flags)


@dataclass(frozen=True)
class OpenVinoProgram(Program):
    """Its package has the libraries only under their versioned names."""

    stem: str = "libraries/openvino"
    conda_package: str = "libopenvino=2026.4.0"

    def all_flags(self):
        version = self.conda_package.partition("=")[2]
        libraries = (f"-l:lib{name}.so.{version}" for name in ("openvino", "openvino_c"))
        return Program(
            self.stem, flags=(*libraries, *self.flags), conda_package=self.conda_package
        ).all_flags()


@dataclass(frozen=True)
class UnstableProgram(Program):
    """For a library that only Debian's unstable suite has. It runs on that suite's C library."""

    packages: str = ""

    def all_flags(self):
        home = debian_tree(f"{self.packages} libc6 libstdc++6 libgcc-s1", "unstable") / "usr"
        (loader,) = home.glob("lib/*/ld-linux*")
        found = f"--disable-new-dtags,-rpath,{loader.parent}:{home}/lib"
        linker = f"--dynamic-linker={loader},{found},--allow-shlib-undefined"
        # The linker gets no folder to search, where it would find that C library too.
        libraries = (str(next(home.rglob(f"lib{flag[2:]}.so"))) for flag in self.flags if flag[:2] == "-l")
        others = (flag for flag in self.flags if flag[:2] != "-l")
        include = (f"-isystem{home}/include{folder}" for folder in ("", "/kokkos"))
        return (*include, *libraries, f"-Wl,{linker}", *others, *self.clang_flags())

    def clang_flags(self):
        if "-fopenmp" not in self.flags or self.compiler == GCC:
            return ()
        home = debian_tree("libomp-19-dev libomp5-19") / "usr/lib/llvm-19/lib"
        # Otherwise its debug info at -O2 leaves out the lengths of some views, which are then refused.
        whole = ("-Xclang", "-fexperimental-assignment-tracking=disabled")
        return (f"-idirafter{home}/clang/19/include", f"-L{home}", f"-Wl,-rpath,{home}", *whole)


@dataclass(frozen=True)
class PythonArrays(Program):
    """A stock Python that runs a function of arrays.py."""

    stem: str = "libraries/stop"
    function: str = ""

    @property
    def path(self):
        return (self.prefix / "bin" / "python3").resolve()

    @functools.cached_property
    def arguments(self):
        library = self.build("stop.so", "-shared", "-fPIC")
        return (str(SOURCES / "libraries" / "arrays.py"), self.function, str(library))


MLX = Program("libraries/mlx", GCC, ("-lmlx",), "mlx=0.31.1")
ONEDNN = Program("libraries/onednn", GCC, ("-ldnnl",))
OPENVINO = OpenVinoProgram()
HALIDE = HalideProgram()
KOKKOS = Program(
    "libraries/kokkos", GCC, ("-std=c++17", "-isystem/usr/include/trilinos", "-ltrilinos_kokkoscore")
)
KOKKOS_5 = UnstableProgram(
    KOKKOS.stem, GCC, ("-lkokkoscore", "-fopenmp"), packages="libkokkos-dev libkokkos5.2 libgomp1"
)
TVM = UnstableProgram(
    "libraries/tvm", GCC, ("-ltvm_ffi",), packages="libtvm-ffi-dev libtvm-ffi0 libdlpack-dev libbacktrace0"
)
ARROW = Program("libraries/arrow", GCC, ("-larrow",), "libarrow=25.0.0=*cpu")
BOOST = Program("libraries/boost")
GSL = Program("libraries/gsl", GCC, ("-lgsl", "-lgslcblas"))
SIMD = Program("libraries/simd", GCC, ("-march=haswell", "-maes"))
MLX_IN_PYTHON = PythonArrays(conda_package=f"{MLX.conda_package} python=3.12 numpy", function="mlx_arrays")


def jax_program(version="0.10.2"):
    return PythonArrays(
        conda_package=f"python=3.12 jax={version} jaxlib={version}=cpu*", function="jax_arrays"
    )


if __name__ == "__main__":
    programs = {each.stem: each for each in (MLX, ONEDNN, HALIDE, KOKKOS, ARROW, BOOST, GSL, TVM, SIMD)}
    flags = programs[sys.argv[1]].all_flags() if sys.argv[1] in programs else ()
    print(*(flag for flag in flags if not flag.startswith(("-l", "-L", "-Wl,", "/"))), sep="\n")
