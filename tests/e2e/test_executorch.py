"""ExecuTorch's tensors and EValues, on classes with the same names and members."""

import numpy as np
import oracle
import pytest
import routines
from both import stopped
from programs import CLANG, GCC, Program

BUILDS = {
    "g++": Program("executorch"),
    "clang++": Program("executorch", CLANG),
    "old": Program("executorch", GCC, ("-DOLD",)),
}

SCALAR_TYPES = (
    *(
        "uint8",
        "int8",
        "int16",
        "int32",
        "int64",
        "float16",
        "float32",
        "float64",
        "complex32",
        "complex64",
        "complex128",
    ),
    *("bool", "int8", "uint8", "int32", "bfloat16", *["uint8"] * 6, "uint16"),
    *("float8_e5m2", "float8_e4m3fn", "float8_e5m2fnuz", "float8_e4m3fnuz", "uint16", "uint32", "uint64"),
)
PLAIN = "tensor(sizes=[2, 3], [-9., 0.25, 9.5, -6.5, 2.75, 12.])"
HALF = "tensor(sizes=[1, 7], [0.279785, 0.271484, 0.364746, ..., 0.150391, 0.836426, 0.019043])"


@pytest.fixture(scope="module", params=BUILDS)
def both(request):
    with stopped(BUILDS[request.param]) as debuggers:
        debuggers.is_old = request.param == "old"
        yield debuggers


def test_every_tensor(both):
    oracle.check_program(both)


def test_every_scalar_type_decodes(both):
    known = SCALAR_TYPES[:23] if both.is_old else SCALAR_TYPES
    for code, dtype in enumerate(known):
        assert both.json(f"tensor-stats of_each_type[{code}]")["dtype"] == dtype
        assert "unhandled" not in both.run(f"tensor-print of_each_type[{code}] --style executorch")
    both.refuses(
        f"tensor-print of_each_type[{len(known)}]", rf"scalar type {len(known)} \(Undefined\); give --dtype"
    )
    both.refuses("tensor-print of_each_type[31]", "cannot decode scalar type 31; give --dtype")
    assert both.values("of_each_type[31] --dtype f32") == both.values("plain")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("tensor", PLAIN),
        ("pointer", PLAIN),
        ("half", HALF),
        ("none", "None"),
        ("nothing", "None"),
        ("integer", "-42"),
        ("real", "3."),
        ("truth", "True"),
        ("text", r'"a \"b\" \\ \x1b[2J"'),
        ("bools", "(len=2)[True, False]"),
        ("doubles", "(len=7)[1., 0.5, 1e+06, ..., 1, 1., 7.]"),
        ("doubles --edge 4", "(len=7)[1., 0.5, 1e+06, -0., 1, 1., 7.]"),
        ("integers", "(len=2)[-42, 7]"),
        ("list", f"(len=2)[\n  [0]: {PLAIN},\n  [1]: {HALF},\n]"),
        ("one", f"(len=1)[{HALF}]"),
        ("no_tensors", "(len=0)[]"),
        ("optionals", f"(len=4)[\n  [0]: None,\n  [1]: {PLAIN},\n  [2]: None,\n  [3]: {HALF},\n]"),
        ("optionals[2]", "None"),
        ("scalars", "<Unknown EValue tag 10>"),
        ("inputs", f"(len=2)[\n  [0]: {PLAIN},\n  [1]: -42,\n]"),
        ("scalar", "tensor(sizes=[], [-9.])"),
        ("empty", "tensor(sizes=[0, 3], [])"),
    ],
)
def test_the_style_of_each_tag(both, name, text):
    assert both.run(f"tensor-print {name} --style executorch") == text + "\n"


def test_the_style_lists_memory_order_as_executorch_does(both):
    values = oracle.read_expectations(both.oracle_path)["channels_last"][0]
    in_memory = np.transpose(values, (0, 2, 3, 1)).reshape(values.shape)
    assert both.run("tensor-print channels_last --style executorch --full") == routines.executorch(
        in_memory, edge=99
    )
    assert both.run("tensor-print channels_last[...] --style executorch --full") == routines.executorch(
        values, edge=99
    )


def test_summaries(both):
    for name in ("plain", "impl", "pointer", "tensor"):
        assert both.show(name) == "float32[2, 3] [[-9, 0.25, 9.5], [-6.5, 2.75, 12]]"
    assert both.show("integers") == "int64[2] [-42, 7]"
    assert both.show("text") == r"""string[] [b'a "b" \\ \x1b[2J']"""
    assert both.show("optionals") == "list of 4 [None, float32[2, 3], None, ...]"


def test_what_cannot_be_read_says_why(both):
    both.cannot_read(
        [
            ("none", "the EValue is None", "None"),
            ("list", r"a list of 2 tensors, not a tensor; pick one element", "list of 2 ["),
            ("scalars", "tag 10", "<Unknown EValue tag 10>"),
            ("null", "has no TensorImpl", "<undefined>"),
            ("unplanned", "has no data", "float32[2, 3] cpu <null>"),
            ("miscounted", "element count disagree", "<uninitialized>"),
            ("disordered", r"dim order would be \[1, 1\]", "<uninitialized>"),
            ("resized", "may date from before a resize", "float32[2, 2] cpu <its strides"),
            ("mixed", "item 1 is no integer", "<uninitialized>"),
            *([] if both.is_old else [("on_gpu", "in device memory", "float32[2, 3] cuda:2 <")]),
        ]
    )
    both.refuses("tensor-print failure", "the Result holds error 0x12")
    both.refuses("tensor-print list[2]", "index 2 is out of range for a list of 2 tensors")
    both.refuses("tensor-print list[:1]", "cannot be sliced")


def test_a_tensor_impl_that_the_debug_info_only_declares():
    with stopped(Program("executorch", CLANG, ("-DUNDESCRIBED",))) as both:
        assert "incomplete type" in both.each[0].run("ptype impl")
        oracle.check_program(both)
        both.refuses("tensor-print miscounted", "element count disagree")
        # In an older release that byte is padding.
        assert both.json("tensor-print on_gpu")["device"] == "unknown"
