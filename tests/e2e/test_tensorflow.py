"""tensorflow::Tensor and TensorProto from TensorFlow as shipped, with no debug info."""

import oracle
import pytest
from both import stopped
from library_programs import TensorFlowProgram
from programs import CLANG

pytestmark = pytest.mark.conda

BUILDS = [
    pytest.param(TensorFlowProgram(), id="2.19.1-g++"),
    pytest.param(TensorFlowProgram(compiler=CLANG), id="2.19.1-clang++"),
    *(
        pytest.param(
            TensorFlowProgram(conda_package=f"libtensorflow_cc={version}=cpu*"),
            id=version,
            marks=pytest.mark.older,
        )
        for version in ("2.12.1", "2.15.0", "2.17.0")
    ),
]


@pytest.fixture(scope="module", params=BUILDS)
def both(request):
    with stopped(request.param) as debuggers:
        yield debuggers


def test_every_tensor_and_message_is_what_tensorflow_makes_of_it(both):
    oracle.check_program(both)


def test_strings(both):
    for name in ("strings", "string_list", "string_content"):
        assert both.values(name) == ["small", "L" * 200, "a view"]


def test_an_allocator_that_we_do_not_know(both):
    found = both.json("tensor-print custom")
    assert (found["device"], found["values"]) == ("unknown", [5, 42])


def test_summaries(both):
    assert both.show("scalar") == "float32[] [2.5]"
    assert both.show("string_list").startswith("string[3] [b'small', ")


def test_what_cannot_be_read_says_why(both):
    both.cannot_read(
        [
            ("on_gpu", "in device memory", "float32[2, 3] gpu <"),
            ("variant", "DT_VARIANT", "<dtype 21"),
            ("destroyed", "not point to a live TensorBuffer", "<uninitialized>"),
        ]
    )
