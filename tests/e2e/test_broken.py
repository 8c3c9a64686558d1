"""Damaged objects, bad memory, and values that are not there."""

import pytest
from both import stopped
from debuggers import DEBUGGERS
from oracle import check_program
from programs import CLANG, DEBIAN_EIGEN, GCC, Program

PROGRAM = Program("broken", GCC, DEBIAN_EIGEN)


@pytest.fixture(scope="module", params=[GCC, CLANG])
def both(request):
    with stopped(Program("broken", request.param, DEBIAN_EIGEN)) as debuggers:
        yield debuggers


@pytest.mark.parametrize(
    ("name", "cause", "summary"),
    [
        ("negative.object", r"not a valid Eigen::Matrix: its shape would be \[-3, 2\]", "<uninitialized>"),
        ("overflowing.object", "not a valid Eigen::Matrix", "<uninitialized>"),
        ("no_data.object", "a size but no data", "<uninitialized>"),
        ("empty_but_vast.object", "not a valid Eigen::Matrix", "<uninitialized>"),
        ("wild.object", "cannot read memory at 0xdead0000beef0", "<unreadable: uninitialized or freed>"),
        ("too_long.object", "its mapping ends after 4096", "<unreadable: uninitialized or freed>"),
        ("null_map", "the data pointer is null", "<null>"),
    ],
)
def test_damaged_matrices(both, name, cause, summary):
    both.refuses(f"tensor-stats {name}", cause)
    assert both.show(name) == summary


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("backwards", "do not belong together"),
        ("misaligned", "ends inside an element"),
        ("over_capacity", "capacity"),
    ],
)
def test_damaged_vectors(both, name, cause):
    both.refuses(f"tensor-stats {name}.object", f"not a valid std::vector: .*{cause}")


@pytest.mark.parametrize("direct", ["on", "off"])
def test_memory_that_the_program_cannot_read(both, direct):
    with both.configured("direct-read", direct):
        assert both.json("tensor-stats pages[:1024]")["sum"] == 1024
        both.refuses("tensor-stats pages[:3072]", "its mapping ends after 4096")
        for command in ("tensor-print", "tensor-stats"):
            both.refuses(f"{command} guarded[:4]", "the program may not read it")


@pytest.mark.parametrize("direct", ["on", "off"])
def test_a_tensor_that_is_partly_readable(both, direct):
    """Of five pages, the second is unmapped and the fourth is protected."""
    with both.configured("direct-read", direct):
        for debugger in both.each:
            first_bad = debugger.json("tensor-print pages[:1]")["address"] + 4096
            assert debugger.run("tensor-print pages[1022:1026]").startswith(
                "float32[4] cpu\n[1., 1.,  ?,  ?]\n"
                "note: it is incomplete, and 2 of the items shown are unreadable: "
                f"cannot read memory at {first_bad:#x}"
            )
            assert f"at {first_bad:#x}" in debugger.error("tensor-stats pages[:5120]")
            found = debugger.json("tensor-print pages --shape 5,1024 --full")
            assert found["values"] == [[value] * 1024 for value in (1, None, 1, None, 1)]
            assert not found["complete"]
            # Both ends are readable, and only the ends are printed.
            assert "note: it is incomplete: " in debugger.run("tensor-print pages[:3072]")


def test_a_local_is_not_trusted_before_its_declaration():
    with stopped(PROGRAM, "constructed") as both:
        assert both.show("fixed") == "float32[2, 2] [[1, 1], [1, 1]]"
        for debugger in both.each:
            debugger.continue_to("loop")
        # On the second pass, the stack still holds the first pass's objects.
        for step in ("next", "next"):
            both.refuses("tensor-print fixed", "not constructed yet")
            assert both.show("fixed") == "<uninitialized>"
            assert both.json("tensor-print (fixed)")["values"] == [[1, 1], [1, 1]]
            for debugger in both.each:
                debugger.run(step)
        assert both.show("inside") == "float32[2, 2] [[1, 1], [1, 1]]"
        assert both.show("fixed") == "<uninitialized>"


@pytest.mark.parametrize("kind", DEBUGGERS)
def test_no_process(kind):
    with kind(Program("containers")) as debugger:
        assert "there is no process" in debugger.error("tensor-print global_matrix")
        debugger.start("main")
        assert debugger.json("tensor-print global_matrix")["values"] == [[1, 2], [3, 4]]
        debugger.run("continue")
        assert "there is no process" in debugger.error("tensor-stats global_matrix")


@pytest.mark.parametrize("compiler", [GCC, CLANG], ids=["gcc", "clang"])
def test_optimized_code(compiler):
    with stopped(Program("optimized", compiler, ("-O2", *DEBIAN_EIGEN)), "kernel") as both:
        check_program(both)
        both.refuses("tensor-print gone[:2]", "optimized out")
        both.refuses("tensor-print partly", "optimized out")
