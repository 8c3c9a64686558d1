"""Marian's tensors, nodes and items, on classes with the same names and members."""

import re

import oracle
import pytest
import routines
from both import stopped
from debuggers import DEBUGGERS
from programs import CLANG_LIBCXX, GCC, Program

BUILDS = {"g++": Program("marian"), "clang++": Program("marian", CLANG_LIBCXX)}


@pytest.fixture(scope="module", params=BUILDS)
def both(request):
    with stopped(BUILDS[request.param]) as debuggers:
        yield debuggers


def test_every_tensor_node_and_item(both):
    oracle.check_program(both)


def test_the_style_has_the_allocation_and_its_hash(both):
    expected = oracle.read_expectations(both.oracle_path)
    for debugger in both.each:
        address = debugger.json("tensor-print t")["address"]
        text = routines.marian(expected["t"][0], device="cpu3", address=address, size=256)
        assert debugger.run("tensor-print t --style marian") == text
        hash_line = f"hash: {expected['&hash --shape 1'][0][0]}\n"
        assert debugger.run("tensor-print t --style marian --hash") == text + hash_line
        assert (
            debugger.run("tensor-stats t --style marian --hash")
            == "".join(text.splitlines(True)[:2]) + hash_line
        )


@pytest.mark.parametrize("kind", DEBUGGERS)
def test_the_hash_takes_the_sign_of_char_from_the_program(kind):
    with kind(Program("marian", GCC, ("-funsigned-char",))) as debugger:
        found = debugger.start("main").run("tensor-stats t --style marian --hash").split()[-1]
        assert int(found) == oracle.read_expectations(debugger.oracle_path)["&hash --shape 1"][0][0]


def test_a_view_has_its_own_size(both):
    for operand, size in (("reshaped", 256), ("sliced --grad", 48), ("t[1]", 48), ("item", 96)):
        assert re.search(f" bytes={size}\n", both.run(f"tensor-print {operand} --style marian")), operand


def test_a_slice_stays_on_its_device(both):
    assert " device=cpu3 " in both.run("tensor-print t[1] --style marian")


def test_a_named_view_of_a_gradient(both):
    assert both.run("tensor-view g sliced --grad") == "@g = sliced --grad: float32[3, 4]\n"
    both.run("tensor-view v sliced")
    assert both.values("@g[1]") == both.values("@v[1] --grad") == both.values("nodes[1][1] --grad")


def test_summaries(both):
    assert both.show("half") == "float16[3] +Inf=1 [1, -2.5, inf]"
    assert both.show("indices") == "uint32[2] [3, 1]"
    assert both.show("base") == both.show("t")
    assert both.show("mapped").startswith("float32[1, 5] [")


def test_what_cannot_be_read_says_why(both):
    both.cannot_read(
        [
            ("null", "the pointer is null", "<null>"),
            ("on_gpu", r"\(float32\[2, 3\] gpu:1\): it is in device memory", "float32[2, 3] gpu:1 <"),
            ("packed", r"intgemm8avx2 \(0x11001\) is packed.*--dtype", "?[2, 2] cpu <type intgemm8avx2"),
            ("unknown", "cannot decode type 0x4004.*--dtype", "?[24] cpu <cannot decode"),
            ("too_large", "too small for it, with 256 bytes", "float32[100] cpu <storage freed>"),
            ("freed", "memory was freed", "float32[24] cpu <storage freed>"),
            ("pending", "the node has no value", "float32[5, 7] <undefined>"),
            ("other_view", "a view node of a class that we do not know", "<it is a view node"),
        ]
    )
    assert both.values("packed --dtype i8") == [[1, -2], [3, -4]]
    both.refuses("tensor-print circle", "lead in a circle")
    both.refuses("tensor-print best --grad", "the node has no gradient")
    for operand in ("t", "indices", "values", "bytes[:4]"):
        both.refuses(f"tensor-print {operand} --grad", "no gradient that we can find")
