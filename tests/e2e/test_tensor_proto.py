"""TensorProto from real releases of protobuf, with and without debug info for the generated code."""

import oracle
import pytest
from both import stopped
from library_programs import ProtoProgram
from programs import CLANG, CLANG_LIBCXX, GCC, Program


def build(version, described, compiler=GCC, package="tensorflow", marks=(), linked_in=False):
    program = ProtoProgram(
        compiler=compiler,
        conda_package=version and f"libprotobuf={version}",
        package=package,
        described=described,
        linked_in=linked_in,
    )
    form = "linked" if linked_in else "described" if described else "stripped"
    name = f"{version or 'debian'}-{compiler[0]}-{package}-{form}"
    return pytest.param(program, id=name, marks=[*marks, *([pytest.mark.conda] if version else [])])


OLDER = ("3.9.2", "3.20.3", "4.24.4", "4.25.3", "5.28.3", "6.31.1", "7.34.1")
BUILDS = [
    build("", described=True),
    build("", described=True, linked_in=True),
    build("", described=True, linked_in=True, compiler=CLANG),
    build("", described=True, compiler=CLANG, package="tensorboard"),
    build("5.29.3", described=True, package="tensorboard"),
    build("", described=True, package="tensorboard"),
    build("", described=False, package="tensorboard"),
    build("5.29.3", described=True),
    build("7.35.1", described=True),
    build("7.35.1", described=False),
    *(
        build(version, described=True, compiler=compiler, linked_in=True, marks=[pytest.mark.older])
        for version in ("3.20.3", "5.29.3", "7.35.1")
        for compiler in (GCC, CLANG)
    ),
    *(
        build(version, described, marks=[pytest.mark.older])
        for version in OLDER
        for described in (True, False)
    ),
]


@pytest.fixture(scope="module", params=BUILDS)
def both(request):
    with stopped(request.param) as debuggers:
        yield debuggers


def test_content_and_every_list(both):
    oracle.check_program(both)
    assert both.values("fp8") == [1, 448, 448]


def test_a_few_values_fill_a_vast_shape(both):
    found = both.json("tensor-stats vast")
    assert (found["count"], found["min"], found["sum"]) == (10**12, 2.5, 2.5e12)
    found = both.json("tensor-stats long_tail")
    assert (found["count"], found["argmin"], found["sum"], found["strides"]) == (
        3 * 10**6,
        [0, 1],
        3 * 10**6 + 2,
        None,
    )
    assert both.values("long_tail[::2, 1::500000]") == [[-3, 1], [1, 1]]


def test_strings(both):
    odd = b"\xff\0\x1b[2J\n"
    assert both.values("strings") == [["it's", {"hex": odd.hex()}], ["x" * 300] * 2]
    assert both.values("one_string") == ["café"]
    assert both.values("encoded[::-1]") == ["y" * 130, "", "ab"]
    assert both.run("tensor-print strings[0]") == "string[2] cpu\n" + repr([b"it's", odd]) + "\n"
    assert both.run("tensor-print strings[1, 0]") == f"string[] cpu\n{b'x' * 256}...\n"
    assert both.json("tensor-print strings")["complete"] is False
    assert both.show("encoded") == f"string[3] [b'ab', b'', {b'y' * 40}...]"
    assert both.run("tensor-print strings[1] --style runs").endswith(f"[]={{[0...1]={b'x' * 300}}}\n}}\n")
    assert both.run("tensor-print encoded[:2] --style executorch") == 'tensor(sizes=[2], ["ab", ""])\n'
    for command in (
        "tensor-stats strings",
        "tensor-print strings --dtype u8",
        "tensor-stats strings --style marian",
    ):
        both.refuses(command, "it holds strings, not numbers")


def test_what_cannot_be_read_says_why(both):
    both.cannot_read(
        [
            ("short_content", "has 5 bytes, where 24 are needed", "float32[2, 3] cpu <its tensor_content"),
            ("short_strings", "is not as long as its strings", "string[2] cpu <its tensor_content"),
            ("unknown_length", r"\[-1, 3\] has an unknown length", "<its shape"),
            ("unknown_rank", "its rank is unknown", "<its rank"),
            ("unknown_dtype", "cannot decode dtype 77; give --dtype", "?[24] cpu <cannot decode"),
            ("variant", "DT_VARIANT", "<dtype 21"),
        ]
    )


def test_strings_of_libcxx_short_and_long():
    with stopped(Program("libcxx_strings", CLANG_LIBCXX)) as both:
        assert [both.values(f"protos[{length}]") for length in range(40)] == [
            "b" * length for length in range(40)
        ]
        assert both.values('named[""]') == [7]
