"""No operator of PyTorch is trusted by its name. The oracles are the dispatcher and a dispatch mode."""

import json
import re
import subprocess

import pytest
from debuggers import Gdb, Lldb, environment
from hunting import agent_agrees, by_agent, hunting, marked_line, script
from programs import PYTHON_WITH_TORCH, conda_prefix
from shell import words

DISGUISED = {
    "gathered_gradient": ("aten::_index_put_impl_", "computed"),
    "scattered_product": ("aten::scatter", "computed"),
    "negative_determinant": ("aten::logdet", "computed"),
    "steep_window": ("aten::kaiser_window", "computed"),
    "coarse_quantisation": ("aten::fake_quantize_per_tensor_affine_cachemask", "computed"),
    "large_constant": ("aten::scalar_tensor", "computed"),
    "stored_number": ("aten::fill_", "computed"),
    "running_variance": ("aten::native_batch_norm", "computed"),
    "sparse_product": ("aten::_sparse_sparse_matmul", "computed"),
    "limited_input": ("aten::relu", "input"),
    "recurrent_weight": ("aten::mkldnn_rnn_layer", "input"),
    "loaded_parameter": ("aten::addmm", "input"),
    "frozen_parameter": ("aten::addmm", "input"),
    "loaded_factor": ("aten::mm", "input"),
    "summed_marker": ("aten::mean", "input"),
    "inside_a_subclass": ("aten::sqrt", "computed"),
    "inside_a_nested_tensor": ("aten::div", "computed"),
    "through_ops": ("aten::sqrt", "computed"),
    "list_through_ops": ("aten::_foreach_log_", "computed"),
    "traced": ("aten::log", "computed"),
    "custom": ("own::spoil", "computed"),
    "custom_of_operations": ("aten::log", "computed"),
    "opaque": ("aten::mul", "computed"),
}

# torch.masked fills with an infinity of its own; and float32's lowest values become a mask in float16.
MEANT = re.compile(r"masked\..*aten\.where|soft(max|min)\.with_dtype, backward")


def output_of(program):
    return subprocess.check_output(program.words, env=environment(), text=True)


def case_of(found):
    return [frame["function"] for frame in found["python"] if frame["function"] in DISGUISED][-1]


@pytest.mark.conda
@pytest.mark.parametrize("kind", [Gdb, pytest.param(Lldb, marks=pytest.mark.older)])
def test_a_disguised_fault_is_found_once(kind):
    program = script("disguised.py", "healthy", "healthy_in_new_releases", *DISGUISED)
    with hunting(kind, program) as hunt:
        findings = list(hunt)
        summary = hunt.last()
    assert [(case_of(found), (found["op"], found["cause"])) for found in findings] == list(DISGUISED.items())
    assert (findings[-1]["bad_element"], summary["unchecked"]) == ([1, 0], [])
    agent_agrees(program, findings, summary)


@pytest.mark.parametrize(
    "cases",
    [
        ("loaded_parameter", "frozen_parameter", "scattered_product", "traced", "opaque"),
        ("through_ops", "custom"),
    ],
)
def test_a_stripped_libtorch_has_its_boxed_calls_found(cases):
    with hunting(Gdb, script("disguised.py", "healthy", *cases, package=None)) as hunt:
        findings = list(hunt)
        assert ([case_of(found) for found in findings], hunt.last()["unchecked"]) == (list(cases), [])
        agent_agrees(hunt.program, findings, hunt.last())


@pytest.mark.conda
def test_a_compiled_kernel_is_named_with_the_users_line(tmp_path):
    program = script("compiled.py")
    (found,), summary = by_agent(program, TORCHINDUCTOR_CACHE_DIR=str(tmp_path))
    assert (found["cause"], found["bad_element"], summary["unchecked"]) == ("computed", [2], [])
    assert re.fullmatch(r"cpp_fused_\w*sqrt\w*", found["op"])
    lines = [frame["line"] for frame in found["python"] if frame["is_users"]]
    assert lines == [marked_line("compiled.py", "@torch.compile"), marked_line("compiled.py", "FAULT")]


@pytest.mark.conda
def test_what_has_no_breakpoint_cannot_make_a_bad_value(tmp_path):
    library = conda_prefix(PYTHON_WITH_TORCH) / "lib" / "libtorch_cpu.so"
    listed = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    symbols = {found[2]: found[1] for found in re.finditer(r" (_ZN2at4_ops\d+(\w+?)4callE\w+)", listed)}
    table = tmp_path / "operators.json"
    table.write_text(json.dumps(symbols))
    with hunting(Gdb, script("skipped_operators.py", "watched", table)) as hunt:
        assert list(hunt) == []
    report = json.loads(output_of(script("skipped_operators.py", "prove", table)))
    assert report["not proven"] == []
    assert report["proven"] > 100
    assert [
        key for key in report["watched composites"] if not re.match("logdet|linalg_cond|fbgemm|choose_q", key)
    ] == []


@pytest.mark.conda
@pytest.mark.older
def test_each_failure_in_the_database_of_operators_is_found(tmp_path):
    cases = output_of(script("failing_operators.py", "find", tmp_path / "cases")).splitlines()
    assert len(cases) > 500
    program = script("failing_operators.py", "run", tmp_path / "cases")
    said = subprocess.run(
        words("hunt", "--no-stop", "--", *program.words), env=environment(), capture_output=True, text=True
    ).stderr
    missed = set(cases) - set(re.findall(r"(case .*):1 in <module>", said))
    assert [case for case in missed if not MEANT.search(case)] == []
