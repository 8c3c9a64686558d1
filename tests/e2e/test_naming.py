"""Slices, pointers, view options and named views."""

import numpy as np
import pytest
from both import stopped
from debuggers import DEBUGGERS
from numpy.lib.stride_tricks import as_strided
from oracle import check_tensor, read_expectations
from programs import Program

PROGRAM = Program("containers")


@pytest.fixture(scope="module")
def both():
    with stopped(PROGRAM) as debuggers:
        yield debuggers


@pytest.fixture(scope="module")
def flat(both):
    return read_expectations(both.oracle_path)["vector"][0]


@pytest.mark.parametrize(
    "subscripts",
    [
        "[0, :, 1:4:2]",
        "[..., -1]",
        "[1][:K-1][::-1]",
        "[::-1, ::-2, ::-1]",
        "[1, 2, 3]",
        "[-1, ..., None]",
        "[:, 1:1]",
        "[0, :100]",
        "[one, M - 1, -K:]",
        "[ 1 , :M*2-4 ]",
        "[(one), (K+2)-4]",
        "[0,]",
    ],
)
def test_slices_follow_numpy(both, flat, subscripts):
    expected = eval(f"cube{subscripts}", {"cube": flat.reshape(2, 3, 4), "one": 1, "M": 3, "K": 4})
    check_tensor(both, f"cube{subscripts}", np.asarray(expected), "float32")


VIEWS = {
    "p[:5]": lambda x: x[:5],
    "p[2:9:3]": lambda x: x[2:9:3],
    "p[7::-2]": lambda x: x[7::-2],
    "p[3]": lambda x: x[3],
    "p --shape M,K": lambda x: x[:12].reshape(3, 4),
    "--shape=M,K p[2, :]": lambda x: x[8:12],
    'p --shape "[2, 3]" --order F': lambda x: x[:6].reshape(2, 3, order="F"),
    "p --shape (2, M) --strides K*2,1": lambda x: x.reshape(3, 8)[:2, :3],
    "p --shape dims[0],dims[1]": lambda x: x.reshape(6, 4),
    "p --shape flags.pick,(config::height)": lambda x: x[:4].reshape(2, 2),
    "p --shape 3,2 --strides 0,1": lambda x: as_strided(x, (3, 2), (0, 4)),
    "p --shape []": lambda x: x[0],
    "p --shape 0,3": lambda x: x[:0].reshape(0, 3),
    "p + 23 --shape 2,3 --strides -3,-1": lambda x: x[:17:-1].reshape(2, 3),
    "&p[4] --shape 3": lambda x: x[4:7],
    "&vector[8][:3]": lambda x: x[8:11],
    "&cube[1] --shape 2,2": lambda x: x[12:16].reshape(2, 2),
    "row_pointers[1][:2]": lambda x: x[4:6],
    "*row_pointers[:3]": lambda x: x[:3],
    "opaque --shape 4 --dtype f32": lambda x: x[:4],
    "((float*)opaque)[1:3]": lambda x: x[1:3],
    "address[:4] --dtype i16": lambda x: x.view(np.int16)[:4],
    "vector --shape 4,-1": lambda x: x.reshape(4, 6),
    "vector --shape 2,3": lambda x: x[:6].reshape(2, 3),
    "vector[4:] --shape 2,3 --strides 5,2": lambda x: as_strided(x[4:], (2, 3), (20, 8)),
    "cube[1] --order f": lambda x: x[12:].reshape(3, 4, order="F"),
    "cube[:, 1] --dtype u8": lambda x: x.reshape(2, 3, 4)[:, 1].view(np.uint8),
    "cube[..., ::2] --dtype int32": lambda x: x.reshape(2, 3, 4)[..., ::2].view(np.int32),
    "vector --dtype c64 --shape -1,2": lambda x: x.view(np.complex64).reshape(6, 2),
}


@pytest.mark.parametrize("operand", VIEWS)
def test_views(both, flat, operand):
    expected = np.asarray(VIEWS[operand](flat))
    check_tensor(both, operand, expected, expected.dtype.name)


def test_a_literal_address(both, flat):
    for debugger in both.each:
        description = debugger.json("tensor-print vector[2:]")
        assert description["strides"] == [4]
        check_tensor(debugger, f"{description['address']:#x} --shape 2 --dtype f32", flat[2:4], "float32")


def test_a_lone_double_dash_ends_the_options(both):
    assert both.run("tensor-print --edge=1 -- p[:5]") == both.run("tensor-print p[:5] --edge 1")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "no tensor is named"),
        ("no_such_name", "cannot evaluate 'no_such_name'"),
        ("top->no_such_member", "cannot evaluate"),
        ("one", "int is not a tensor"),
        ("p", "a pointer has no shape.*; give --shape"),
        ("p[2:]", "a pointer has no shape"),
        ("p[-1]", "a pointer has no shape"),
        ("p --shape 2,-1", "only where the size is known"),
        ("p --shape 2,-3", "negative length"),
        ("p --shape 2,,3", "an item is missing"),
        ("p --shape 2, 3", "ends at the space"),
        ("p --shape 2 -1", "unexpected '-1'"),
        ("p --shape 1.5", "must be an integer"),
        ("p --shape 4294967296,4294967296", "overflows"),
        ("p --shape 99999999999999999999", "overflows"),
        ("p --shape 3 --strides 4611686018427387904", "overflows"),
        ("p --shape 2,3 --strides 1", "one stride for each axis"),
        ("p --shape 2 --strides 1 --order F", "give one of them"),
        ("p --shape " + ",".join("1" * 65), "rank 65 is over the limit"),
        ("p --shape 1000000000000 --where nan", "cannot read memory at"),
        ("p --shape 3000,3000 --strides 0,0 --full", "over the limit"),
        ("opaque --shape 2", "give --dtype"),
        ("0x1000 --shape 2", "give --dtype"),
        ("0 --shape 2 --dtype f32", "null"),
        ("null --shape 2", "the pointer is null"),
        ("wild --shape 2", "cannot read memory at 0xdead0000beef0"),
        ("vector --shape 5,5", "needs 100 bytes, but the tensor has 96"),
        ("vector --shape 5,-1", "no length in place of -1"),
        ("vector --strides -1", "before the start"),
        ("vector[::2] --shape 3,4", "not contiguous"),
        ("vector[:3] --dtype f64", "no whole number"),
        ("vector --dtype float", "unknown dtype 'float'; use one of .*float32"),
        ("vector --order X", "give C .* or F"),
        ("vector[24]", "index 24 is out of range for axis 0 of length 24; use -24 to 23"),
        ("vector[30:40]", "slice 30:40 is out of range"),
        ("vector[::0]", "step cannot be 0"),
        ("vector[0, 0]", "too many indices"),
        ("vector[]", "an item is missing"),
        ("vector[0", r"unmatched \["),
        ("cube[..., ...]", "only one '...'"),
        ("vector --egde 2", "unknown option --egde; use one of --edge"),
        ("vector --edge", "needs a value"),
        ("vector --edge 0", "1 or more"),
        ("vector --edge two", "whole number"),
        ("vector --edge 1 --edge 2", "given twice"),
        ("vector --full=yes", "takes no value"),
        ("vector --dtype \x1b[2J\u202e]", r"\\x1b\[2J\\xe2\\x80\\xae"),
        ("@missing", "no view @missing"),
    ],
)
def test_bad_input_gets_one_clear_error(both, arguments, cause):
    both.refuses(f"tensor-print {arguments}", cause)


@pytest.mark.parametrize(
    "operand",
    ["p = 0", "p++", "(++p)[:2]", "-- --p", "p[:(*p=1)]", "(p += 1)[:2]", "p --shape (address>>=1)"],
)
def test_side_effects_are_refused(both, flat, operand):
    both.refuses(f"tensor-print {operand}", "would change the program")
    check_tensor(both, "p[:24]", flat, "float32")


def test_named_views(both, flat):
    assert both.run("tensor-view a p --shape M,K") == "@a = p --shape M,K: float32[3, 4]\n"
    both.run("tensor-view row @a[one]")
    check_tensor(both, "@a[:, -1]", flat[3:12:4], "float32")
    check_tensor(both, "@row --shape 2,2", flat[4:8].reshape(2, 2), "float32")

    both.refuses("tensor-view a @row", "refers to itself")
    both.refuses("tensor-view a p --dtype nonsense", "unknown dtype")
    both.refuses("tensor-view a[0] p", "cannot name a view")
    assert both.run("tensor-view") == "@a = p --shape M,K\n@row = @a[one]\n"

    both.run("tensor-view a --delete")
    both.refuses("tensor-print @row", "no view @a")


@pytest.mark.parametrize("kind", DEBUGGERS)
def test_a_view_is_evaluated_afresh(kind):
    with kind(PROGRAM) as debugger:
        assert "not readable now" in debugger.run("tensor-view r rows --shape 3,4")
        debugger.start("callee")
        cube = read_expectations(debugger.oracle_path)["cube"][0]
        check_tensor(debugger, "@r", cube[1], "float32")
        debugger.run("print rows = rows - 1")
        check_tensor(debugger, "@r", cube.reshape(6, 4)[2:5], "float32")
        debugger.run("up")
        check_tensor(debugger, "cube", cube, "float32")
        assert "cannot evaluate 'rows'" in debugger.error("tensor-print @r")


def test_a_name_means_what_it_means_in_the_source():
    with stopped(PROGRAM, "method") as both:
        assert both.json("tensor-print global_matrix")["values"] == [-1, -2]
        assert both.json("tensor-print this->global_matrix")["values"] == [-1, -2]
        assert both.json("tensor-print ::global_matrix")["values"] == [[1, 2], [3, 4]]


def test_config(both):
    assert both.run("tensor-config edge") == "edge 3\n"
    assert "direct-read       on" in both.run("tensor-config")
    with both.configured("threshold", 5), both.configured("edge", 1), both.configured("precision", 1):
        assert both.run("tensor-print vector") == "float32[24] cpu\n[-9. , ...,  1.8]\n"
    both.refuses("tensor-config egde 1", "unknown setting 'egde'; use one of edge")
    both.refuses("tensor-config edge -1", "1 or more")
    both.refuses("tensor-config direct-read maybe", "give on or off")
    assert both.run("tensor-config edge") == "edge 3\n"
