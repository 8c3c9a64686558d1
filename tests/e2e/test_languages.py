"""Fortran and Rust, from Debian's compilers."""

import functools
import tomllib
from dataclasses import dataclass, replace

import numpy as np
import pytest
from both import Both, stopped
from debuggers import Gdb, gdb_from_conda
from oracle import check_program, check_tensor, read_expectations
from programs import BUILD, Program, compiled, debian_tree


@dataclass(frozen=True)
class Foreign(Program):
    @property
    def path(self):
        return compiled(self.stem, [*self.compiler, "-g", *self.flags, str(self.source)], [self.source])


@dataclass(frozen=True)
class WithCrates(Foreign):
    """Only Debian's unstable suite has these, and Debian's own rustc is too old for them."""

    conda_package: str = "rust=1.96.0"
    suffix: str = ".rs"
    crates: tuple = ()  # Each comes after those that it needs.

    @functools.cached_property
    def path(self):
        tree = debian_tree(" ".join(f"librust-{crate}-dev" for crate in reversed(self.crates)), "unstable")
        rustc = [f"{self.prefix}/bin/rustc", "-g", "-Clinker=gcc"]
        for crate in self.crates:
            (folder,) = tree.glob(f"usr/share/cargo/registry/{crate}-[0-9]*")
            source, name = folder / "src" / "lib.rs", crate.replace("-", "_")
            edition = tomllib.loads((folder / "Cargo.toml").read_text())["package"].get("edition", "2015")
            features = ['--cfg=feature="std"', '--cfg=feature="cgemm"', f"--edition={edition}"]
            as_library = ["--crate-type=rlib", f"--crate-name={name}", *features, "--cap-lints=allow"]
            built = compiled(f"lib{name}.rlib", [*rustc, *as_library, str(source)], [source])
            rustc += [f"--extern={name}={built}", f"-L{built.parent}"]
        return compiled(self.stem, [*rustc, "--edition=2021", *self.flags, str(self.source)], [self.source])


CANDLE = Foreign("candle", ("/usr/bin/rustc", "--edition=2021", "--crate-name=candle_core"), suffix=".rs")
NUMBERS = ("rawpointer", "num-traits", "num-integer", "num-complex", "matrixmultiply")
NDARRAY = WithCrates("ndarrays", crates=(*NUMBERS, "ndarray"))
NALGEBRA = WithCrates("matrices", crates=(*NUMBERS, "num-rational", "typenum", "approx", "simba", "nalgebra"))


@pytest.mark.parametrize("package", [None, pytest.param("gdb=18.1", marks=pytest.mark.conda)])
def test_fortran(package):
    whole = np.add.outer(10 * np.arange(4), np.arange(2, 5)).astype("float32")
    kind = gdb_from_conda(package) if package else Gdb
    with kind(Foreign("arrays", ("gfortran",), (f"-J{BUILD}",), suffix=".f90")) as gdb:
        both = Both([gdb.start("main")])
        check_tensor(gdb, "shaped", whole[::2], "float32")
        check_tensor(gdb, "bounded", whole.ravel("F")[:6], "float32")
        both.refuses("tensor-print sized", "assumed size does not know its last extent")
        gdb.run("up")
        for operand, values in {
            "whole": whole,
            "whole[1:, 2]": whole[1:, 2],
            "backwards": whole[::-2, ::-1],
            "empty": np.float32([]),
            "waves": np.array([1 + 2j, 3 - 4j]),
            "flags": np.int32([1, 0, 1]),
            "net(2)%weights": whole,
            "net(2)%fixed": whole[:2].astype("int32"),
        }.items():
            check_tensor(gdb, operand, values, values.dtype.name)
        assert "note: indices count from 0 here, and from (0, 2) in the program" in gdb.run(
            "tensor-print whole"
        )
        for name in ("absent", "loose", "net(1)%weights"):
            both.refuses(f"tensor-print {name}", "not allocated or associated")
        both.refuses("tensor-print backwards(1:2,2:3)", "slice it with brackets")
        both.refuses("tensor-print net", "array of layer, .* name a component")
        rows = {row["name"]: row for row in gdb.json("tensor-list")["tensors"]}
        assert (rows["backwards"]["shape"], rows["backwards"]["mean"]) == ([2, 3], 23)
        gdb.run("set language c")
        both.refuses("tensor-print backwards", "set language fortran")


def test_rust():
    vector = np.float32([1.5, -2, np.nan, 4])
    expected = {
        "vector": vector,
        "slice": vector[1:3],
        "borrowed": vector,
        "empty": np.int64([]),
        "boxed": np.array([0.25, 8]),
        "rows": np.uint8([[1, 2], [3, 200]]),
        "pairs": np.int8([[1, -2], [3, 4]]),
        "changing": np.array([True, False]),
    }
    with stopped(Foreign("slices", ("/usr/bin/rustc",), suffix=".rs")) as both:
        for debugger in both.each:
            for name, values in expected.items():
                check_tensor(debugger, name, values, values.dtype.name)
            assert set(expected) - {"borrowed"} <= {
                row["name"] for row in debugger.json("tensor-list")["tensors"]
            }


def test_a_stand_in_for_candle():
    with stopped(CANDLE) as both:
        check_tensor(both, "turned", np.arange(12, dtype="float32").reshape(3, 4)[1:, 1:].T, "float32")
        check_tensor(both, "weight", np.uint16([0x3F80, 0xC000]), "bfloat16")
        assert both.show("weight") == "bfloat16[2] [1, -2]"
        both.refuses("tensor-print beyond", "storage is too small")
        both.refuses("tensor-print mixed", "its storage has another dtype")
        both.refuses("tensor-print packed", "how candle stores F4")
    with stopped(replace(CANDLE, flags=('--cfg=feature="cuda"',))) as both:
        both.refuses("tensor-print turned", "has a GPU backend")


@pytest.mark.conda
@pytest.mark.older
def test_the_crate_ndarray():
    with stopped(NDARRAY) as both:
        check_program(both)
        both.refuses("tensor-print words", "--dtype")
        for debugger in both.each:
            assert {"plain", "deep"} <= {row["name"] for row in debugger.json("tensor-list")["tensors"]}


@pytest.mark.conda
@pytest.mark.older
def test_the_crate_nalgebra():
    with stopped(NALGEBRA) as both:
        check_program(both)
        expected = read_expectations(both.oracle_path)
        assert both.values("dynamic[3, 1]") == expected["dynamic"][0][3, 1]
        assert both.show("fixed").startswith("float32[2, 3] ")
        for debugger in both.each:
            listed = {row["name"] for row in debugger.json("tensor-list")["tensors"]}
            assert {"fixed", "stepped", "turn", "pose.rotation", "several[0]"} <= listed
