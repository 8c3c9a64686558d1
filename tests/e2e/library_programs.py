"""The programs that need more than a compiler and flags: generated code, or a Python to load them.

Run as a script, this prints the flags under which clang-tidy can parse the named one.
"""

import functools
import hashlib
import subprocess
import sys
from dataclasses import dataclass, replace

import pytest
from programs import (
    BUILD,
    CLANG,
    DEBIAN_EIGEN,
    GCC,
    PYTHON_WITH_ML_DTYPES,
    PYTHON_WITH_TORCH,
    SOURCES,
    UNSPLIT,
    Program,
    compiled,
    debian_tree,
    made_once,
)


@dataclass(frozen=True)
class ProtoProgram(Program):
    """Its messages are in a library of their own, which has debug info only if `described`.

    With `linked_in` they are a part of the program, where a debugger meets them first as declarations.
    """

    stem: str = "tensor_proto"
    package: str = "tensorflow"
    described: bool = True
    linked_in: bool = False

    @functools.cached_property
    def generated(self):
        home = "tensorflow/core/framework"
        folder = "tensorboard/compat/proto" if self.package == "tensorboard" else home
        schemas = {
            f"{folder}/{path.name}": path.read_text()
            .replace(home, folder)
            .replace("tensorflow", self.package)
            for path in sorted((SOURCES / "proto" / home).iterdir())
        }
        root = BUILD / "programs" / hashlib.sha256(repr((schemas, self.prefix)).encode()).hexdigest()[:12]
        outputs = [root / name.replace(".proto", ".pb.cc") for name in schemas]

        def generate():
            (root / folder).mkdir(parents=True, exist_ok=True)
            for name, text in schemas.items():
                (root / name).write_text(text)
            subprocess.run([self.prefix / "bin" / "protoc", "--cpp_out=.", *schemas], cwd=root, check=True)

        made_once(root, lambda: all(path.exists() for path in outputs), generate)
        return root, outputs

    def all_flags(self):
        # Only the libraries of the messages need abseil's, which load with protobuf's.
        libraries = ("-lprotobuf", "-Wl,--unresolved-symbols=ignore-all,--no-as-needed")
        with_libraries = Program(self.stem, flags=(*libraries, *self.flags), conda_package=self.conda_package)
        return (
            "-DNDEBUG",
            f"-D{self.package.upper()}",
            "-isystem",
            str(self.generated[0]),
            *with_libraries.all_flags(),
        )

    @functools.cached_property
    def path(self):
        sources = self.generated[1]
        if self.linked_in:
            return self.build(self.stem, *map(str, sources))
        command = [*self.compiler, "-std=c++20", "-w", "-shared", "-fPIC", "-g" if self.described else "-s"]
        library = compiled("libmessages.so", [*command, *map(str, sources), *self.all_flags()], sources)
        return self.build(self.stem, str(library))


@dataclass(frozen=True)
class Extension(Program):
    """A stock Python that runs extension_caller.py. `binder` is "pybind11", "nanobind" or empty."""

    stem: str = "extension"
    binder: str = ""

    @property
    def path(self):
        return (self.prefix / "bin" / "python3").resolve()

    def _ask(self, expression, module):
        script = f"import {module}; print({expression})"
        return subprocess.check_output([self.path, "-c", script], text=True).strip()

    def all_flags(self):
        flags = ["-isystem", self._ask("sysconfig.get_path('include')", "sysconfig")]
        if self.binder == "nanobind":
            headers = self._ask("nanobind.include_dir()", "nanobind")
            flags += ["-isystem", headers, "-isystem", f"{headers}/../ext/robin_map/include"]
        return (*flags, *([f"-D{self.binder.upper()}"] if self.binder else []))

    @functools.cached_property
    def arguments(self):
        runtime = (
            [self._ask("nanobind.source_dir()", "nanobind") + "/nb_combined.cpp"]
            if self.binder == "nanobind"
            else []
        )
        module = self.build("extension.so", "-shared", "-fPIC", *runtime)
        return (str(SOURCES / "extension_caller.py"), str(module.parent))


@dataclass(frozen=True)
class TensorFlowProgram(Program):
    stem: str = "tensorflow"
    # Its headers also call into abseil, which loads with it.
    flags: tuple = (
        "-std=c++17",
        "-DNDEBUG",
        "-ltensorflow_framework",
        "-lprotobuf",
        "-Wl,--unresolved-symbols=ignore-all",
    )
    conda_package: str = "libtensorflow_cc=2.19.1=cpu*"

    def all_flags(self):
        bundled = self.prefix / "include" / "tensorflow" / "third_party"
        folders = (bundled, bundled / "xla", bundled / "xla" / "third_party" / "tsl")
        return (*(f"-isystem{folder}" for folder in folders), *super().all_flags())


@dataclass(frozen=True)
class CudaProgram(Program):
    """CUDA's headers under g++, with Thrust's backend for the CPU."""

    stem: str = "cuda"
    conda_package: str = (
        "cuda-cudart-dev_linux-64=13.1 cuda-crt-dev_linux-64=13.1 cuda-cccl_linux-64=13.1 dlpack=1.3"
    )

    def all_flags(self):
        headers = self.prefix / "targets" / "x86_64-linux" / "include"
        return (
            f"-isystem{headers}",
            f"-isystem{headers}/cccl",
            "-DTHRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP",
            *("-ffunction-sections", "-Wl,--gc-sections"),  # Unused code calls into CUDA's runtime.
            *super().all_flags(),
        )


CUDA = CudaProgram()
WITH_NANOBIND = Extension(conda_package=PYTHON_WITH_ML_DTYPES, binder="nanobind")


@dataclass(frozen=True)
class WithPclAndCeres(Program):
    """Installed, PCL and Ceres would bring hundreds of packages that their headers do not need."""

    def all_flags(self):
        pcl, ceres = (debian_tree(package) / "usr/include" for package in ("libpcl-dev", "libceres-dev"))
        folders = (*pcl.glob("pcl-*"), ceres, "/usr/include/opencv4")
        return (*DEBIAN_EIGEN, *(f"-isystem{folder}" for folder in folders), "-lopencv_core")


DLPACK = "dlpack=1.3"
NUMERIC = Program("numeric")
NEWEST_NUMERIC = replace(NUMERIC, conda_package="xtensor=0.27.1 armadillo=15.6.0")
OPENCV = Program(
    "opencv", flags=("-isystem/usr/include/opencv4", "-lopencv_core", "-Wl,--allow-shlib-undefined")
)
# Only DLPack is conda's, and a flag of -l would take every library from there.
INTERCHANGE = Program(
    "interchange", GCC, ("-DONNX_ML", "-DONNX_NAMESPACE=onnx", "-Wl,-lonnx_proto,-lprotobuf"), DLPACK
)
ONNX_RUNTIME = Program("onnxruntime", GCC, ("-lonnxruntime",), "onnxruntime-cpp=1.24.2=*cpu")
ONNX_RUNTIME_MODEL = replace(ONNX_RUNTIME, stem="onnxruntime_model")
GGML = Program("ggml", GCC, ("-lggml-base", "-lggml-cpu"), "llama.cpp=9222=cpu*")


def builds_of(program, levels=("-O0", "-O2")):
    """By both compilers, with and without optimisation."""
    return [
        pytest.param(
            replace(
                program,
                compiler=compiler,
                flags=(level, *([UNSPLIT] if compiler == GCC else []), *program.flags),
            ),
            id=f"{compiler[0]}{level}",
            marks=[pytest.mark.conda] if program.conda_package else [],
        )
        for compiler in (GCC, CLANG)
        for level in levels
    ]


if __name__ == "__main__":
    programs = {
        program.stem: program
        for program in (
            ProtoProgram(),
            TensorFlowProgram(),
            WITH_NANOBIND,
            NEWEST_NUMERIC,
            OPENCV,
            WithPclAndCeres("structs"),
            replace(OPENCV, stem="opencv_devices"),
            INTERCHANGE,
            ONNX_RUNTIME,
            ONNX_RUNTIME_MODEL,
            *(
                replace(GGML, stem=stem)
                for stem in (
                    "ggml",
                    "ggml_callback",
                    "ggml_devices",
                    "ggml_faults",
                    "ggml_masks",
                    "ggml_threads",
                    "ggml_vulkan",
                    "llama_generating",
                )
            ),
            CUDA,
            *(
                Program(stem, conda_package=PYTHON_WITH_TORCH)
                for stem in ("hidden_device", "torch_on_device")
            ),
        )
    }
    flags = programs[sys.argv[1]].all_flags()
    print(*(flag for flag in flags if not flag.startswith(("-l", "-L", "-Wl,"))), sep="\n")
