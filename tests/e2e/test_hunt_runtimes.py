"""tensor-hunt in llama.cpp and ONNX Runtime as shipped, and in a model of ExecuTorch's kernels.

The oracle is the place where a fault was planted.
"""

import json
import subprocess

import pytest
from debuggers import DEBUGGERS
from files import run_script
from hunting import LLAMA_CPP, CommandLine, Hunt, agent_agrees, hunting, llama, llama_model
from library_programs import ONNX_RUNTIME_MODEL
from more_programs import MLX
from programs import GCC, PYTHON_WITH_FORMATS, Program

pytestmark = pytest.mark.parametrize("kind", DEBUGGERS)

LONG_PROMPT = "x" * 40  # The BLAS backend takes the products of a batch of 32 or more.


@pytest.mark.conda
@pytest.mark.parametrize("dtype", ["F32", "F16", "BF16", "Q8_0"])
def test_a_healthy_llama_runs_to_its_end(kind, dtype, tmp_path):
    with hunting(kind, llama(llama_model(tmp_path, "good", dtype), LONG_PROMPT)) as hunt:
        assert [found["text"] for found in hunt] == []
        summary = hunt.last()
    agent_agrees(hunt.program, [], summary)
    assert summary["checked"] > 70
    assert (summary["unchecked"], summary["watching"]) == ([], ["ggml's nodes"])


@pytest.mark.conda
@pytest.mark.parametrize(("threads", "prompt"), [(1, "hello"), (4, "hello"), (2, LONG_PROMPT)])
def test_a_bad_weight_is_reported_by_name(kind, threads, prompt, tmp_path):
    """The weight's row 5 gives element 5 of each token."""
    model = llama_model(tmp_path, "bad", "F32", f"blk.0.ffn_up:{5 * 64 + 9}=nan")
    with hunting(kind, llama(model, prompt, threads)) as hunt:
        (found,) = hunt
        agent_agrees(hunt.program, [found], hunt.last())
    assert (found["cause"], found["op"], found["name"]) == ("input", "MUL_MAT", "ffn_up-0")
    assert found["bad_element"][-2:] == [0, 5]
    weight = found["inputs"][found["bad_input"]]
    assert (weight["name"], weight["first_nan"][-2:]) == ("blk.0.ffn_up.weight", [5, 9])


@pytest.mark.conda
@pytest.mark.parametrize(
    ("change", "op", "name"),
    [
        ("blk.1.attn_norm:all=3e38", "MUL", "attn_norm-1"),
        ("blk.0.attn_v:all=1e6", "SET_ROWS", "cache_v_l0"),
        ("blk.1.ffn_norm:all=1e25", "SWIGLU", "ffn_swiglu-1"),
        ("blk.0.ffn_down:all=3e38", "MUL_MAT", "ffn_out-0"),
    ],
)
def test_an_overflow_is_found_in_its_node(kind, change, op, name, tmp_path):
    with hunting(kind, llama(llama_model(tmp_path, "loud", "F32", change), threads=4)) as hunt:
        found = hunt.first()
        assert (found["cause"], found["op"]) == ("computed", op)
        assert found["name"].startswith(name)
        assert hunt.debugger.json("tensor-stats @out")["hash"] == found["outputs"][0]["hash"]
    agent_agrees(hunt.program, [found])
    assert "overflows" in found["explanation"]


@pytest.mark.conda
def test_onnx_runtime(kind, tmp_path):
    run_script("onnx_model.py", tmp_path, package=PYTHON_WITH_FORMATS)
    with hunting(kind, CommandLine(ONNX_RUNTIME_MODEL.path, (tmp_path / "model.onnx",))) as hunt:
        (found,) = hunt
        agent_agrees(hunt.program, [found], hunt.last())
    assert (found["op"], found["name"], found["bad_element"]) == ("Sqrt", "take_root", [1, 2])
    assert [(tensor["name"], tensor["element"]) for tensor in found["inputs"]] == [("room", -0.5)]


@pytest.mark.parametrize("flags", [(), ("-g0",)])
def test_executorch(kind, flags):
    with hunting(kind, CommandLine(Program("executorch_kernels", flags=flags).path)) as hunt:
        found = list(hunt)
        assert hunt.last()["unchecked"] == []
        agent_agrees(hunt.program, found, hunt.last())
    assert [(one["op"], one["bad_output"], one["bad_element"]) for one in found] == [
        ("log_out", 0, [2]),
        ("native_layer_norm_out", 1, [1]),
        ("sdpa_with_kv_cache_out", 0, [3]),
    ]


def test_a_delegate_counts_once_it_runs(kind):
    with hunting(kind, CommandLine(Program("executorch_kernels").path, ("delegate",)), "--no-stop") as hunt:
        assert list(hunt) == []
        (group,) = hunt.last()["unchecked"]
        agent_agrees(hunt.program, [], hunt.last())
    assert (group["count"], group["names"]) == (1, ["example::Backend::execute"])


@pytest.mark.conda
@pytest.mark.older
def test_a_runtime_that_is_not_followed_is_counted(kind):
    with hunting(kind, CommandLine(MLX.path), "--no-stop") as hunt:
        assert list(hunt) == []
        assert [group["names"] for group in hunt.last()["unchecked"]] == [
            ["mlx::core::eval", "mlx::core::async_eval"]
        ]


@pytest.mark.conda
def test_a_stripped_ggml_tells_masks_from_weights(kind, tmp_path):
    program = Program("ggml_masks", GCC, ("-g0", "-lggml-base", "-lggml-cpu"), LLAMA_CPP)
    for name in ("libggml-base.so.0", "libggml-cpu.so.0"):
        subprocess.run(["strip", program.prefix / "lib" / name, "-o", tmp_path / name], check=True)
    with kind(CommandLine(program.path), LD_LIBRARY_PATH=str(tmp_path)) as debugger:
        hunt = Hunt(debugger, CommandLine(program.path), f"--to {tmp_path}/trace --when nan")
        assert list(hunt) == []
        ops = [
            json.loads(line)["op"] for line in (tmp_path / "trace" / "trace.jsonl").read_text().splitlines()
        ]
        assert ops == ["ADD", "DIAG_MASK_INF", "SOFT_MAX", "SILU", "FILL"]
        hunt = Hunt(debugger, CommandLine(program.path))
        assert (list(hunt), hunt.last()["unchecked"]) == ([], [])
        (found,) = Hunt(debugger, CommandLine(program.path, ("bad",)))
        assert str(tmp_path) in found["native"][0]["module"]
    agent_agrees(CommandLine(program.path, ("bad",)), [found], LD_LIBRARY_PATH=str(tmp_path))
    assert (found["op"], found["inputs"][found["bad_input"]]["name"]) == ("ADD", "decay")
