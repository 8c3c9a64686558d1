"""Python's tensors, from a native extension in a stock CPython with no debug info."""

import shlex

import numpy as np
import oracle
import pytest
import routines
from both import stopped
from browser import Client, Prompt
from debuggers import DEBUGGERS, Gdb
from library_programs import WITH_NANOBIND, Extension

DEBIAN = Extension(binder="pybind11")


def from_conda(packages, *marks):
    return pytest.param(
        Extension(conda_package=f"{packages} numpy"), id=packages, marks=[pytest.mark.conda, *marks]
    )


BUILDS = [
    pytest.param(DEBIAN, id="debian"),
    pytest.param(WITH_NANOBIND, id="3.12-nanobind", marks=pytest.mark.conda),
    from_conda("python=3.13 pytorch=2.14.1=cpu*"),
    from_conda("python=3.14"),
    from_conda("python-freethreading=3.14"),
    from_conda("python=3.15"),
    from_conda("python=3.12.0", pytest.mark.older),
    from_conda("python-freethreading=3.13", pytest.mark.older),
    from_conda("pytorch=2.5.1=cpu*", pytest.mark.older),
]
ARGUMENT = np.float32([[1, np.nan, 3], [4, 5, 6]])


@pytest.fixture(scope="module", params=BUILDS)
def both(request):
    with stopped(request.param) as debuggers:
        debuggers.program = request.param
        yield debuggers


def test_every_object(both):
    expected = oracle.read_expectations(both.oracle_path)
    assert ("py:tensors[0]" in expected) == (
        both.program == DEBIAN or "pytorch" in both.program.conda_package
    )
    assert ("py:narrow[0]" in expected) == ("py:copied" in expected) == (both.program == WITH_NANOBIND)
    oracle.check_program(both)
    assert "note: unused is a variable of the enclosing outer()" in both.run("tensor-print py:unused")
    assert "note: a_global is a global" in both.run("tensor-print py:a_global")
    if "py:tensors[0]" in expected:
        both.refuses("tensor-print py:tensors[5]", "a wrapper with no data of its own")
    if "py:tensors[6]" in expected:
        assert "inside vmap: axis 1 is the batch" in both.run("tensor-print py:tensors[6]")


def under(both, root):
    return {
        name: values
        for name, values in oracle.read_expectations(both.oracle_path).items()
        if name.startswith(root)
    }


def test_a_list_of_objects(both):
    oracle.check_list(both, "py:odd", under(both, "py:odd"))
    assert both.json("tensor-list py:odd")["remarks"][0].startswith("not searched: py:odd[4];")
    for debugger in both.each:
        rows = debugger.json("tensor-list py:nameless")["tensors"]
        assert sorted(debugger.json(f"tensor-stats {row['name']}")["max"] for row in rows) == [1, 2, 3, 4]
    if under(both, "py:net"):
        oracle.check_list(both, "py:net --grad", under(both, "py:net"))
        oracle.check_list(both, "py:optimiser", under(both, "py:optimiser"))
        both.refuses("tensor-print py:net.layers[2]", "out of range for a ModuleList of length 2")


def test_a_list_of_frames(both):
    for debugger in both.each:
        names = {row["name"] for row in debugger.json("tensor-list")["tensors"]}
        assert {"first", "py:argument", "py:raw", "py:odd[1].loss", "py:dates"} <= names
        assert not any(name.endswith(".grad") for name in names)
        if both.program != DEBIAN:
            continue  # The others have debug info, which makes the native frames slow to search.
        rows = debugger.json("tensor-list --all-frames")["tensors"]
        outer = {row["name"]: row for row in rows if row["name"].startswith("py:") and row["frame"] > 0}
        assert {"py:(#1).shadowed", "py:unused", "py:(#2).unused", "py:a_global"} <= set(outer)
        for name, row in outer.items():
            assert debugger.json(f"tensor-stats {name}")["sum"] == row["sum"], name


def test_handles_and_summaries(both):
    for name in ("first", "handle") if both.program.binder else ("first",):
        assert both.show(name) == "float32[2, 3] NaN=1 [[1, nan, 3], [4, 5, 6]]"
        oracle.check_tensor(both, f"{name}[1]", ARGUMENT[1], "float32")
    for debugger in both.each:
        for name in ("nothing", "garbage", "args"):
            assert "<un" not in debugger.show(name)
            assert "list of" not in debugger.show(name)


def test_an_object_by_its_address(both):
    for debugger in both.each:
        address = debugger.json("tensor-print &first --shape 1 --dtype u64")["values"][0]
        assert debugger.json(f"tensor-print py:{address}")["type"] == "numpy.ndarray"


def test_a_freed_array():
    with stopped(DEBIAN) as both:
        for debugger in both.each:
            address = debugger.json("tensor-print py:freed")["values"][0]
            assert "the numpy.ndarray was freed" in debugger.error(f"tensor-print py:{address}")


def test_the_shortfin_style_names_the_class(both):
    expected = routines.shortfin(ARGUMENT, "py:argument", "<class 'numpy.ndarray'>")
    assert both.run("tensor-stats py:argument --style shortfin") == expected


def test_what_cannot_be_read_says_why(both):
    for operand, cause in [
        ("py:absent", "the innermost Python frame, outer.<locals>.inner, has no variable 'absent'"),
        ("py:later", r"'later' has no value yet in outer.<locals>.inner\(\)"),
        ("py:model", "it is a Python Model, not a tensor"),
        ("py:model.absent", "stores no attribute 'absent'"),
        ("py:opened.computed", "'computed' is a property of the Model"),
        ("py:cube[cube]", "is a Python numpy.ndarray; an index"),
        ("py:cube --grad", "no gradient"),
        ("py:batch['absent']", "the dict has no key 'absent'"),
        ("py:cube['key']", "is no dict"),
        ("py:arrays", "a Python list of length 24, not a tensor; pick one"),
        ("py:arrays[99]", "out of range"),
        ("py:cube.sum()", "runs no Python code"),
        ("py:", "names nothing"),
        ("py:dates", r"cannot decode dtype 21 \(numpy.datetime64\); give --dtype"),
        ("py:masked", "it is a masked array"),
        ("py:released", "the memoryview was released"),
        ("nothing", "it is a Python NoneType"),
        ("garbage", "there is no Python object at"),
        ("py:16", "there is no Python object at 0x10"),
        *([("py:unconstructed", "its Python object holds none")] if both.program == WITH_NANOBIND else []),
    ]:
        both.refuses(f"tensor-print {operand}", cause)


@pytest.mark.conda
@pytest.mark.parametrize("kind", DEBUGGERS)
def test_the_viewer_lists_pythons_variables(kind):
    program = Extension(conda_package="python=3.14 numpy")
    with Prompt(kind, program, ORACLE="/dev/null") as prompt:
        client = Client(prompt.stop_at("main", shlex.join(["run", *program.arguments])).viewer())
        (frame,) = client.ask("list")["groups"]
        signatures = {row["key"]: row.get("signature") for row in frame["rows"]}
        assert (signatures["first"], signatures["py:odd[1].logits"]) == ("float32[2, 3]", "float32[1]")
        assert client.ask("statistics", key="py:argument")["places"]["NaN"] == [0, 1]


def test_a_native_thread_borrows_the_only_python_frame():
    with stopped(DEBIAN, "worker") as both:
        assert both.values("py:a_global") == [0, 1, 2, 3, 4]


@pytest.mark.conda
def test_an_old_python_has_objects_but_no_names():
    with stopped(Extension(conda_package="python=3.10 numpy")) as both:
        oracle.check_tensor(both, "args[0]", ARGUMENT, "float32")
        both.refuses("tensor-print py:argument", r"3.11 to 3.15, and this is older; give the object's id\(\)")


def test_names_are_found_in_a_core_file_and_from_any_language(tmp_path):
    with Gdb(DEBIAN) as gdb:
        gdb.start("main").save_core(tmp_path / "core")
        gdb.run("set language rust")
        oracle.check_tensor(gdb, "py:argument", ARGUMENT, "float32")
    for kind in DEBUGGERS:
        with kind(DEBIAN) as debugger:
            debugger.load_core(tmp_path / "core")
            oracle.check_tensor(debugger, "py:argument", ARGUMENT, "float32")
