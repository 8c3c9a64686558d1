"""Arrays, standard containers and wrappers, with each compiler and standard library."""

import pytest
from both import stopped
from oracle import check_program
from programs import CLANG, CLANG_LIBCXX, GCC, Program

BUILDS = {"gcc": GCC, "clang": CLANG, "clang-libc++": CLANG_LIBCXX}


@pytest.fixture(scope="module", params=BUILDS)
def both(request):
    with stopped(Program("containers", BUILDS[request.param])) as debuggers:
        yield debuggers


def test_every_tensor_matches_its_accessors(both):
    check_program(both)


@pytest.mark.parametrize("side", range(2), ids=["gdb", "lldb"])
def test_an_operator_of_the_program_is_the_debuggers_to_call(both, side):
    both.each[side].skip_without_calls('table["a b"]')
    assert both.each[side].json('tensor-print table["a b"]')["values"] == [7, 8]


def test_halves_get_a_summary(both):
    assert both.show("halves") == "float16[4] [0.2798, -65504, 0, 1]"
    assert both.show("half_vector") == "float16[4] [0.2798, -65504, 0, 1]"


@pytest.mark.parametrize("name", ["cube", "vector", "u16", "nested", "span", "valarray", "layers"])
def test_other_containers_keep_the_debuggers_look(both, name):
    for debugger in both.each:
        ours = debugger.show(name)
        debugger.run("tensor-config summaries off")
        theirs = debugger.show(name)
        debugger.run("tensor-config summaries on")
        assert ours == theirs


def test_summaries_can_be_turned_off(both):
    with both.configured("summaries", "off"):
        assert all("float16[" not in debugger.show("half_vector") for debugger in both.each)
    assert both.show("half_vector").startswith("float16[4]")


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("nothing", "the optional is empty"),
        ("no_owner", "the pointer is null"),
        ("layers[0].bias", "the pointer is null"),
        ("ragged", r"row \[1\] has 2 elements, and the first has 1; pick one row with \[i\]"),
        ("ragged[2]", "index 2 is out of range for a sequence of length 2"),
        ("layers[0]", "Layer is not a tensor"),
        ("own_halves", "give --dtype"),
        ("extended", "long double.* give --dtype"),
    ],
)
def test_refusals(both, expression, cause):
    both.refuses(f"tensor-print {expression}", cause)


@pytest.mark.parametrize("compiler", [GCC, CLANG], ids=["gcc", "clang"])
def test_a_variable_length_is_right_or_asked_for(compiler):
    with stopped(Program("containers", compiler), "variable length") as both:
        gdb, lldb = both.each
        assert gdb.json("tensor-print square")["values"] == [[0, 1], [2, 3]]
        for operand in ("row", "square", "square[1]"):
            assert "give --shape" in lldb.error(f"tensor-print {operand}")
        assert both.json("tensor-print row[:n]")["values"] == [2, 3]
        assert both.json("tensor-print square --shape n,n")["values"] == [[0, 1], [2, 3]]
