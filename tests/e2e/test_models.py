"""tensor-list names each tensor of a whole model, and the other commands take those names."""

import re

import oracle
import pytest
from both import stopped
from programs import CLANG, CLANG_LIBCXX, DEBIAN_TORCH, GCC, UNSPLIT, Program
from test_torch import OLDER
from test_torch import from_conda as tensors_from_conda

BUILDS = {"g++-O2": (GCC, ("-O2", UNSPLIT)), "clang": (CLANG, ()), "clang-libc++": (CLANG_LIBCXX, ())}
API = "include/torch/csrc/api/include"


class TorchProgram(Program):
    def all_flags(self):
        return (f"-isystem{self.prefix}/{API}", *super().all_flags())


def from_conda(version, compiler=GCC, marks=()):
    (program,) = tensors_from_conda(version, compiler).values
    program = TorchProgram("torch_module", compiler, program.flags, program.conda_package)
    return pytest.param(program, id=f"{version}-{compiler[0]}", marks=[pytest.mark.conda, *marks])


TORCH_BUILDS = [
    from_conda("2.14.1", CLANG),
    pytest.param(TorchProgram("torch_module", GCC, DEBIAN_TORCH), id="debian-g++", marks=pytest.mark.older),
    pytest.param(
        TorchProgram("torch_module", CLANG, ("-O2", "-fstandalone-debug", *DEBIAN_TORCH)),
        id="debian-debug-info",
        marks=pytest.mark.older,
    ),
    *(from_conda(version, marks=[pytest.mark.older]) for version in OLDER),
]


@pytest.fixture(
    scope="module", params=["g++-O2", "clang-libc++", pytest.param("clang", marks=pytest.mark.older)]
)
def both(request):
    with stopped(Program("models", *BUILDS[request.param])) as debuggers:
        yield debuggers


def test_containers_and_subclasses(both):
    expected = oracle.read_expectations(both.oracle_path)
    assert list(oracle.check_list(both, "model", expected)) == list(expected)
    assert both.json("tensor-list model")["remarks"][0].startswith("not searched: model.layers[4];")


def test_other_ways_to_the_same_tensors(both):
    expected = {
        name: values.tolist() for name, (values, _) in oracle.read_expectations(both.oracle_path).items()
    }
    for root, name, same in [
        ("as_layer", "as_layer->weight", "model.layers[0]->previous->weight"),
        ("blocks", "blocks[0][0].w", "model.maybe[0].w"),
        ("table", "table[0][4].w", "model.shared[4].w"),
    ]:
        assert both.json(f"tensor-list {root}")["tensors"][0]["name"] == name
        assert both.values(name) == expected[same]
    for debugger in both.each:
        for root in ("(Block*)bare", "bare --as Block"):
            (row,) = debugger.json(f"tensor-list {root}")["tensors"]
            assert debugger.json(f"tensor-print {row['name']}")["values"] == expected["model.maybe[0].w"]
    assert both.values("model.history[-1]") == expected["model.history[3]"]
    assert both.values("model.block.w") == expected["model.block->w"]
    both.refuses("tensor-print model.linked[2]", "index 2 is out of range for a sequence of length 2")
    both.refuses("tensor-print (model.history[-1])", "would not count model.history")
    both.refuses("tensor-print model.number", "is not a tensor")
    both.refuses("tensor-print ring[1]", "its nodes form a ring")


def test_a_hidden_member_is_named_by_a_cast(both):
    assert both.values("as_dense.weight") == [-2]
    for debugger in both.each:
        for root in ("hiding", "as_dense"):
            listed = debugger.json(f"tensor-list {root}")["tensors"]
            assert [debugger.json(f"tensor-stats {row['name']}")["max"] for row in listed] == [-2, -1]


def dotted(name):
    """As named_parameters() has it. A Block's member `cache` is not its buffer of that name."""
    name = re.sub(r"(\.|->)cache$", ".unregistered", name)
    return re.sub(r'\["?([^]"]*)"?\]', r".\1", name.replace("->", ".")).partition(".")[2]


@pytest.mark.parametrize("program", TORCH_BUILDS)
def test_a_torch_module(program):
    with stopped(program) as both:
        expected = oracle.read_expectations(both.oracle_path)
        listed = oracle.check_list(both, "model --grad", expected, dotted)
        assert 'model->layers[1]["down proj"][0].weight' in listed
        assert [name for name in map(dotted, listed) if not re.search("cache|unregistered", name)] == [
            name for name in expected if not re.search("cache|unregistered", name)
        ]
        assert both.json("tensor-list model")["not_searched"] == 0
        oracle.check_list(
            both, "base", {name: expected[name] for name in expected if "--" not in name}, dotted
        )
        oracle.check_tensor(both, "model.layers[-1].up.weight", *expected["layers.1.up.weight"])
        oracle.check_tensor(both, "linear->bias", *expected["head.bias"])
        both.refuses("tensor-print model->absent", "the torch::nn::Module has no part 'absent'")
        both.refuses("tensor-print empty->weight", "the pointer is null")


def test_a_torch_module_in_the_layout_of_libcxx():
    flags = (*DEBIAN_TORCH, "-no-pie", "-Wl,--unresolved-symbols=ignore-all")
    with stopped(TorchProgram("torch_libcxx", CLANG_LIBCXX, flags)) as both:
        oracle.check_list(both, "model", oracle.read_expectations(both.oracle_path))
