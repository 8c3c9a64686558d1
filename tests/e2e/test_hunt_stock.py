"""Hunts in other people's models, as they are shipped."""

import json
import re

import pytest
from hunting import CommandLine, by_agent, llama, llama_model, script
from programs import PYTHON_WITH_MODELS
from shell import answer, engine, run

pytestmark = pytest.mark.conda
FEW = ["t5", "llama", "mixtral"]
SLOW = pytest.mark.older


def stock(*arguments):
    return script("stock_models.py", *arguments, package=PYTHON_WITH_MODELS)


def python(*arguments):
    return CommandLine(stock().path, arguments).words


def finding_after_text(*arguments):
    """llama.cpp is stopped in the middle of a line."""
    printed = run("hunt", "--json", *arguments, status=1).stdout
    return json.loads(printed[printed.index("{") :])


def hunt_for_long(program, folder):
    """What the program has printed, the findings, and the summary."""
    folder.mkdir(exist_ok=True)
    command = ("hunt", "--no-stop", "--log", folder / "log", "--", *program.words)
    said = run(*command, status=None, timeout=1100)
    lines = [json.loads(line) for line in (folder / "log").read_text().splitlines()]
    findings = [line["hunt"] for line in lines if line["event"] == "finding"]
    assert said.returncode == (1 if findings else 0), said.stderr
    return said.stdout.splitlines(), findings, lines[-1]["hunt"]


@pytest.mark.parametrize("names", [FEW, pytest.param(["all"], marks=SLOW)], ids=["few", "all"])
def test_healthy_training_has_no_finding(names, tmp_path):
    printed, findings, summary = hunt_for_long(stock("healthy", *names), tmp_path)
    assert findings == []
    assert len(printed) >= 6 * (40 if names == ["all"] else len(names))
    assert {"GradScaler", "aten::where"} <= {place["by"] for place in summary["discarded"]}


@pytest.mark.parametrize(
    "names", [[*FEW, "bert", "vit", "squeezenet1_1"], pytest.param(["all"], marks=SLOW)], ids=["few", "all"]
)
def test_a_planted_fault_is_named_with_its_module_and_step(names, tmp_path):
    printed, findings, _ = hunt_for_long(stock("faulty", *names), tmp_path)
    planted = [json.loads(line) for line in printed]
    first_of_step = {found["step"]: found for found in reversed(findings)}
    assert {step: found["module"] for step, found in first_of_step.items()} == {
        fault["step"]: fault["module"] for fault in planted
    }
    for fault in planted:
        assert (first_of_step[fault["step"]]["forward"] is not None) == (fault["fault"] == "backward")


@pytest.mark.parametrize("scene", ["generate", "distributions"])
def test_sampling_has_no_finding(scene):
    findings, summary = by_agent(stock(scene))
    assert (findings, summary["unchecked"]) == ([], [])
    assert summary["discarded"]


def test_a_metric_that_divides_safely():
    code = (
        "import torch, torchmetrics.functional as F;"
        "F.f1_score(*torch.ones(2, 3).long(), 'multiclass', num_classes=3, average='macro').item()"
    )
    assert answer("hunt", "--", *python("-c", code))["discarded"]


def test_a_notebooks_cell(tmp_path):
    cells = ["import torch", "def root(x):\n    return x.sqrt()  # MINE", "root(torch.tensor(-1.0)).item()"]
    code = (
        "from IPython import InteractiveShell as S\n"
        f"for cell in {cells!r}: S.instance().run_cell(cell, store_history=True)"
    )
    found = answer("hunt", "--", *python("-c", code), status=1, IPYTHONDIR=str(tmp_path))
    assert re.search(r"In\[2\]:2 in root\n +return x.sqrt\(\)  # MINE\n +In\[3\]:1 in", found["text"])


def test_a_mask_is_neither_a_match_nor_a_cause():
    build = (
        "import torch, stock_models as s; model = s.build('llama')[0]; model.set_attn_implementation('{}');"
    )
    for attention in ("eager", "sdpa"):
        code = f"{build.format(attention)} model(**s.padded_batch())"
        run("hunt", "--when", "abs>2e3", "--", *python("-B", "-c", code), cwd=stock().arguments[0].parent)
    code = (
        "import torch; q = (torch.randn(4, 4, 16, 8) * 1e6).requires_grad_();"
        "mask = torch.ones(16, 16).tril() > 0;"
        "torch.nn.functional.scaled_dot_product_attention(q, q.flip(0), q, mask).mean().backward()"
    )
    assert "huge: query" in answer("hunt", "--", *python("-c", code), status=1)["explanation"]


def test_a_port_pairs_with_its_original(tmp_path):
    good = llama_model(tmp_path, "good", "F32")
    bad = llama_model(tmp_path, "bad", "F32", "blk.1.ffn_gate:5=3")

    def original(model):
        return script("llama_original.py", model, package=PYTHON_WITH_MODELS).words

    def port(model):
        return [word for word in llama(model, tokens=1).words if word != "--no-warmup"]

    run("hunt", "--to", tmp_path / "original", "--modules", "--", *original(good))
    for model in (good, bad):
        run("hunt", "--to", tmp_path / model.stem, "--modules", "--", *port(model))
    for pair in (("good", "original"), ("original", "good")):
        entries = answer("diff", *pair, cwd=tmp_path)["entries"]
        assert [entry["close"] for entry in entries] == [True] * 23
    entries = answer("diff", "bad", "original", cwd=tmp_path, status=1)["entries"]
    first = next(entry for entry in entries if not entry["close"])
    assert (first["name"], first["reference_name"]) == ("blk.1.ffn_gate", "model.layers.1.mlp.gate_proj")

    run("hunt", "--against", tmp_path / "original", "--", *port(good))
    for name in ("agent", "gdb"):
        found = finding_after_text(*engine(name), "--against", tmp_path / "original", "--", *port(bad))
        assert (found["name"], found["layer"], found["position"]) == ("ffn_gate-1", 1, 8)
    found = answer("hunt", "--against", tmp_path / "good", "--", *original(bad), status=1)
    assert found["module"] == "model.layers.1.mlp.gate_proj"


def test_the_layer_the_token_and_the_graph_in_llama_cpp(tmp_path):
    row, width = 3 + ord("e"), 64
    model = llama_model(tmp_path, "bad", "F32", f"token_embd:{row * width}=nan")
    found = finding_after_text("--", *llama(model).words)
    assert (found["position"], found["step"]) == (
        [1, *"\N{LOWER ONE EIGHTH BLOCK}hello".encode()].index(ord("e")),
        0,
    )


def test_rows_have_modules_and_printing_is_no_part(tmp_path):
    def variant(change):
        code = (
            "import torch, stock_models as s; torch.manual_seed(0); model = s.build('llama')[0].eval();"
            f"{change}; print(model(torch.arange(8)[None]).logits[0, -1, :4])"
        )
        return ("--", *python("-B", "-c", code))

    here = {"cwd": stock().arguments[0].parent}
    run("hunt", "--to", tmp_path, "--values", *variant("pass"), **here)
    assert "masked_select" not in (tmp_path / "trace.jsonl").read_text()
    changed = variant("model.model.layers[1].post_attention_layernorm.variance_epsilon = 0.5")
    found = answer("hunt", "--against", tmp_path, *changed, status=1, **here)
    assert re.search(r"aten::add model.layers.1.post_attention_layernorm .*DIFFER", found["text"])
