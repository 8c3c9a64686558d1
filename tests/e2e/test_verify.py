"""hunt --verify and --save-case in PyTorch."""

import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from debuggers import Gdb, Lldb, environment
from files import run_script
from hidden_device import hidden_device
from hunting import CommandLine, hunting, marked_line, script, users_line
from library_programs import ONNX_RUNTIME_MODEL
from programs import PYTHON_WITH_FORMATS, PYTHON_WITH_MODELS, PYTHON_WITH_TORCH
from shell import answer, engine, refusal, run

pytestmark = pytest.mark.conda
SLOW = pytest.mark.older
BACKENDS = {"cpu": "cpu", "hidden": "privateuseone:0"}


@dataclass
class Verified:
    status: int
    printed: list
    said: str
    findings: list
    summary: dict

    @property
    def wrong(self):
        return [found for found in self.findings if found["cause"] == "wrong"]

    @property
    def record(self):
        return self.summary["verification"]

    @property
    def unchecked(self):
        return {name: group["reason"] for group in self.summary["unchecked"] for name in group["names"]}

    def calls(self, op, key="verified"):
        return sum(row[key] for row in self.record["rows"] if row["op"] == op)


def variables_for(program, package=PYTHON_WITH_TORCH):
    """With a damaged heap, the program ends at once."""
    return {"MALLOC_PERTURB_": "165"} | (hidden_device(package) if "hidden" in program.words else {})


def verified(folder, program, *options, package=PYTHON_WITH_TORCH):
    log = Path(folder, f"log{len(list(folder.iterdir()))}")
    command = ("hunt", "--verify", "--no-stop", "--log", log, *options, "--", *program.words)
    said = run(*command, status=None, timeout=1100, **variables_for(program, package))
    assert "Traceback" not in said.stderr, said.stderr
    lines = [json.loads(line) for line in log.read_text().splitlines()]
    findings = [line["hunt"] | {"text": line["text"]} for line in lines if line["event"] == "finding"]
    return Verified(said.returncode, said.stdout.splitlines(), said.stderr, findings, lines[-1]["hunt"])


def plain(program, package=PYTHON_WITH_TORCH):
    variables = environment(**variables_for(program, package))
    return subprocess.check_output(program.words, env=variables, text=True).splitlines()


def kernels(device, *scenes):
    return script("wrong_kernels.py", device, *scenes)


@pytest.fixture(scope="module", params=BACKENDS)
def faults(request, tmp_path_factory):
    """The device, the hunt, and for each fault its finding with what the program has printed."""
    folder = tmp_path_factory.mktemp("faults")
    hunted = verified(folder, kernels(request.param, "all"), "--save-case", folder / "cases")
    planted = [json.loads(line) for line in hunted.printed]
    assert [found["op"] for found in hunted.findings] == [fault["op"] for fault in planted]
    named = {
        fault["fault"]: found | {"oracle": fault["expected"]}
        for fault, found in zip(planted, hunted.findings, strict=True)
    }
    return request.param, hunted, named


def test_each_planted_fault_is_named(faults):
    device, hunted, named = faults
    assert (hunted.status, len(named), hunted.unchecked) == (1, 22, {})
    for name, found in named.items():
        assert (found["cause"], found["backend"]) == ("wrong", BACKENDS[device])
        if name != "index_in_a_byte":
            assert users_line(found["python"]) == marked_line("wrong_kernels.py", "# CALL")
        right, mismatch = np.array(found["oracle"][found["bad_output"]]), found["mismatch"]
        row, *rest = found["bad_element"] or [()]
        # Of a large result, only the last rows are printed.
        place = (row - found["reference"]["shape"][0], *rest) if right.ndim else ()
        assert float(mismatch["expected"]) == pytest.approx(right[place], rel=1e-9), name
        assert float(mismatch["error"]) > mismatch["bound"]


def test_a_finding_has_its_pattern_and_its_strides(faults):
    _, hunted, named = faults
    looks = {name: [one["text"] for one in found["mismatch"]["patterns"]] for name, found in named.items()}
    assert looks["dropped_columns"] == ["wrong only in columns 64:67, the last tile (64 is a multiple of 64)"]
    assert looks["added_twice"] == ["wrong only in row 2999"]
    assert looks["shifted"][0].startswith("shifted by one along axis 1")
    assert looks["unbiased_variance"][0].endswith(f"times {(767 / 768) ** 0.5:.4f}")
    counts = [
        named[name]["mismatch"]["count"] for name in ("dropped_columns", "stale_tile", "swapped_indices")
    ]
    assert counts == [40 * 3, 16 * 16, 2]
    assert named["strided"]["inputs"][2]["strides"] == [4, 128]
    assert re.search(r"@in2 mat2 .*float32\[32, 24\] +\[4, 128\] bytes", named["strided"]["text"])
    (before, _), (after,) = named["added_twice"]["inputs"], named["added_twice"]["outputs"]
    assert (before["std"], after["std"]) == (pytest.approx(1, 0.01), pytest.approx(2**0.5, 0.05))
    assert re.search(r"\n  aten::mv +float16 .* 5\d\.\d dB +[\d.]+ +1 +1\n", hunted.said)


def test_a_saved_case_fails_only_with_its_fault(faults):
    device, _, named = faults
    folder = named["dropped_columns"]["case"]
    replayed = [
        json.loads(line) for line in plain(kernels(device, "replay", folder, *named)) if line[0] == "["
    ]
    assert replayed == [[name, 1, 0] for name in named]
    saved = answer("stats", f"{named['stale_tile']['case']}/operands.safetensors#reference")
    assert saved["mean"] == pytest.approx(np.mean(named["stale_tile"]["oracle"]))


@pytest.mark.parametrize("device", BACKENDS)
def test_what_rounding_and_ties_explain_is_no_finding(device, tmp_path):
    program = kernels(device, "innocent", "custom")
    hunted = verified(tmp_path, program)
    assert (hunted.findings, hunted.printed) == ([], plain(program))
    assert (hunted.calls("aten::sort"), hunted.calls("aten::topk"), hunted.calls("own::each")) == (3, 1, 1)
    assert "own::noisy" in hunted.record["random"]
    assert (hunted.status, list(hunted.unchecked)) == (2, ["own::silent", "own::anywhere"])
    assert hunted.record["not_verified"] == sum(hunted.record["random"].values()) + 2


def test_one_call_in_a_hundred_and_a_sample_of_a_large_product(tmp_path):
    hunted = verified(tmp_path, kernels("cpu", "repeated"), "--verify-every", 100)
    assert (hunted.status, hunted.calls("aten::tanh"), hunted.record["left_out"]) == (0, 6, 494)
    hunted = verified(tmp_path, kernels("hidden", "large", "attention", "under_vmap"))
    product, attention, batched = hunted.findings
    assert (product["mismatch"]["count"], product["reference"]["shape"]) == (64, [1024, 1030])
    assert (hunted.calls("aten::mm"), hunted.calls("aten::mm", "sampled")) == (2, 1)
    assert "1 of those only on sampled rows and columns" in hunted.said
    assert (attention["op"], batched["op"]) == ("aten::scaled_dot_product_attention", "aten::exp")
    assert hunted.unchecked == {}


def test_the_users_limits_replace_the_bounds(tmp_path):
    program = kernels("cpu", "other_gelu", "unbiased_variance", "dropped_terms")
    for options, ops in [
        (("--rtol", 0.01, "--atol", 0.001), ["aten::bmm"]),
        (("--snr", 70), ["aten::native_layer_norm", "aten::_to_copy", "aten::bmm"]),
        (("--ignore", "gelu", "--ignore", "wrong_kernels.py:1"), ["aten::native_layer_norm", "aten::bmm"]),
    ]:
        assert [found["op"] for found in verified(tmp_path, program, *options).findings] == ops


@pytest.mark.parametrize("kind", [Gdb, pytest.param(Lldb, marks=SLOW)])
def test_at_the_prompt(kind):
    with hunting(kind, kernels("cpu", "dropped_columns"), "--verify") as hunt:
        found = hunt.first()
        advice = re.search(r"try +(tensor-diff .*?);", found["text"]).group(1)
        compared = hunt.debugger.json(f"{advice} --atol 1e-3")
        assert (compared["mismatches"], compared["reference"]["dtype"]) == (120, "float64")
        assert "kill the program" in hunt.debugger.attempt("tensor-hunt --verify")["text"]


@pytest.mark.parametrize(
    ("name", "device", "package"),
    [
        ("agent", "cpu", None),
        ("gdb", "cpu", None),
        ("agent", "hidden", PYTHON_WITH_TORCH),
        pytest.param("lldb", "cpu", PYTHON_WITH_TORCH, marks=SLOW),
    ],
)
def test_a_nan_is_saved_with_its_arguments(name, device, package, tmp_path):
    program = script("bad_arguments.py", device, package=package)
    command = ("hunt", *engine(name), "--no-stop", "--save-case", tmp_path / "cases", "--", *program.words)
    called = run(*command, status=1, **variables_for(program)).stdout.splitlines()
    program = script("bad_arguments.py", device, tmp_path / "cases", package=package)
    assert [line for line in plain(program) if not line.startswith("the result")] == called
    assert len(called) == 8


def test_what_cannot_be_verified_is_refused_at_once(tmp_path):
    assert "only the agent" in refusal("hunt", "--verify", "--debugger", "gdb", "--", "true")
    assert "add --against DIR, or --verify" in refusal("hunt", "--rtol", 1, "--", "true")
    (tmp_path / "mine").touch()
    for folder in (tmp_path, tmp_path / "mine"):
        assert "no empty folder" in refusal("hunt", "--save-case", folder, "--", "true")
    assert (
        "cannot write" in run("hunt", "--save-case", tmp_path / "mine" / "x", "--", "true", status=2).stderr
    )


def test_a_library_with_no_reference_gets_no_all_clear(tmp_path):
    run_script("onnx_model.py", tmp_path, package=PYTHON_WITH_FORMATS)
    hunted = verified(
        tmp_path, CommandLine(ONNX_RUNTIME_MODEL.path, (tmp_path / "model.onnx",)), "--ignore", "*"
    )
    assert (hunted.status, hunted.record["verified"]) == (2, 0)
    assert hunted.record["not_verified"] == hunted.summary["checked"]
    assert "not verified" in hunted.unchecked["Sqrt"]


def test_an_old_release(tmp_path):
    hunted = verified(tmp_path, script("placed.py", "healthy", package=None))
    assert (hunted.status, hunted.findings) == (0, [])
    (worst,) = (row for row in hunted.record["rows"] if row["op"] == "aten::addmm")
    assert 120 < worst["snr_db"] < 150
    assert worst["where"].startswith(("blocks.", "head"))


@pytest.mark.parametrize("names", [["t5", "llama"], pytest.param(["all"], marks=SLOW)], ids=["few", "all"])
def test_stock_models_have_no_finding(names, tmp_path):
    program = script("stock_models.py", "healthy", *names, package=PYTHON_WITH_MODELS)
    hunted = verified(tmp_path, program)
    assert hunted.findings == []
    assert {"float32", "bfloat16", "float16"} <= {row["dtype"] for row in hunted.record["rows"]}
    assert set(hunted.unchecked) <= {"aten::_grouped_mm"}
    assert hunted.record["verified"] > 0.9 * hunted.summary["checked"]
    assert hunted.printed == plain(program)


def test_a_fault_of_pytorchs_own():
    """Its layer norm sums the bias's gradient in bfloat16."""
    code = (
        "import torch; x, w, b = (torch.randn(*shape).bfloat16() for shape in ((4096, 8), (8,), (8,)));"
        "torch.nn.functional.layer_norm(x, [8], w, b.requires_grad_()).sum().backward()"
    )
    found = answer("hunt", "--verify", "--", kernels("cpu").path, "-c", code, status=1)
    assert (found["name"], found["mismatch"]["expected"]) == ("NativeLayerNormBackward0", 4096)


# In narrow dtypes, PyTorch's own kernels overflow inside, or compute a bicubic's weights in that dtype.
WRONG_WHEN_NARROW = "linalg_matrix_exp|soft_margin_loss|grid_sampler"


@SLOW
@pytest.mark.parametrize(
    ("device", "dtype"),
    [
        *(("cpu", name) for name in ("float32", "bfloat16", "float16", "int64", "complex64")),
        ("hidden", "float32"),
    ],
)
def test_the_samples_of_pytorchs_own_tests(device, dtype, tmp_path):
    program = script("every_operator.py", device, dtype, 30)
    hunted = verified(tmp_path, program)
    known = WRONG_WHEN_NARROW if dtype.endswith("float16") else "^$"
    assert [found["op"] for found in hunted.wrong if not re.search(known, found["op"])] == []
    assert hunted.record["verified"] > 5000
    assert hunted.printed == plain(program)
