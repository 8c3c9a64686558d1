"""tensor-hunt --to and --against."""

import json

import numpy as np
import pytest
from debuggers import DEBUGGERS, Gdb
from hunting import ENDED, Hunt, llama, llama_model, marked_line, script, users_line
from programs import ROOT, Program
from shell import answer, run


def model(*changes):
    return script("checkpointed.py", *changes, package=None)


def records(folder):
    return [json.loads(line) for line in (folder / "trace.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("kind", DEBUGGERS)
def test_an_extra_or_a_missing_operation_shifts_nothing(kind, tmp_path):
    with kind(model()) as debugger:
        assert list(Hunt(debugger, model(), f"--to {tmp_path} --values")) == []
        layers = [record["hit"] for record in records(tmp_path) if record["op"] == "aten::addmm"]
        assert len(layers) == 4

        hunt = Hunt(debugger, model("extra", "missing", "scaled"), f"--against {tmp_path}")
        (found,) = hunt
        assert (found["cause"], found["op"], found["index"]) == ("differs", "aten::addmm", layers[2])
        assert users_line(found["python"]) == marked_line("checkpointed.py", "layer(x)")
        assert (hunt.last()["only_in_run"], hunt.last()["only_in_reference"]) == (1, 1)


def steps(*names):
    return "--", Program("executorch_kernels").path, *names


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reference")
    run("hunt", "--to", folder, *steps("log", "root"))
    return folder


@pytest.mark.parametrize(
    ("names", "status", "op", "extra", "missing"),
    [
        (("log", "clone", "root"), 0, None, ["clone_out"], []),
        (("log", "clone"), 1, "clone_out", ["clone_out"], ["root_out"]),
        (("log",), 1, "root_out", [], ["root_out"]),
    ],
)
def test_outputs_with_no_partner_differ_unless_the_runs_agree_again(
    names, status, op, extra, missing, reference
):
    result = answer("hunt", "--against", reference, *steps(*names), status=status)
    assert (result.get("op"), result["unchecked"]) == (op, [])
    assert (result["names_only_in_run"], result["names_only_in_reference"]) == (extra, missing)


@pytest.mark.parametrize(("rest", "status"), [(("log",), 0), (("other", "log"), 1)])
def test_a_replaced_operation_passes_only_if_what_follows_from_it_agrees(rest, status, tmp_path):
    run("hunt", "--to", tmp_path, *steps("root", *rest))
    result = answer("hunt", "--against", tmp_path, *steps("half_power", *rest), status=status)
    assert result.get("op") == ("half_power_out" if status else None)
    assert (result["names_only_in_run"], result["names_only_in_reference"]) == (
        ["half_power_out"],
        ["root_out"],
    )


def test_a_reference_that_is_cut_short_is_no_all_clear(reference, tmp_path):
    (tmp_path / "trace.jsonl").write_text((reference / "trace.jsonl").read_text()[:-9])
    (group,) = answer("hunt", "--against", tmp_path, *steps("log", "root"), status=2)["unchecked"]
    assert (group["count"], group["names"], "cut short" in group["reason"]) == (1, ["root_out"], True)


def test_statistics_alone_do_not_prove_that_values_are_close(reference):
    result = answer("hunt", "--against", reference, "--rtol", 1e-4, *steps("log", "swap", "root"), status=2)
    assert [(group["names"], "--values" in group["reason"]) for group in result["unchecked"]] == [
        (["root_out"], True)
    ]


def test_a_name_leaves_the_rest_of_the_reference_out(reference):
    run("hunt", "--against", reference, "--name", "log*", *steps("log", "root"))


def test_a_name_that_matches_nothing_is_no_all_clear():
    said = run("hunt", "--name", "lgo_*", *steps("log", "root"), status=2).stderr
    assert "2 not checked (log_out, root_out): --name lgo_* matches none of them" in said


@pytest.mark.conda
@pytest.mark.parametrize("kind", DEBUGGERS)
def test_the_table_points_to_the_layer(kind, tmp_path):
    good = llama(llama_model(tmp_path, "good", "F16"), tokens=1)
    quantised = llama(llama_model(tmp_path, "q8", "Q8_0"), tokens=1)
    broken = llama(llama_model(tmp_path, "broken", "Q8_0", "blk.1.ffn_gate:all=0.1"), tokens=1)
    with kind(good) as debugger:
        assert list(Hunt(debugger, good, f"--to {tmp_path}/good --values")) == []
        assert list(Hunt(debugger, quantised, f"--against {tmp_path}/good --cosine 0.99")) == []

        hunt = Hunt(
            debugger, broken, f"--against {tmp_path}/good --snr 20 --no-stop --to {tmp_path}/bad --values"
        )
        assert list(hunt) == []
        assert "SNR, dB" in hunt.text.rpartition(ENDED)[2]
        assert hunt.last()["name"] == "ffn_gate-1"
        rows = debugger.json("tensor-hunt --table")["rows"]
    assert next(row["name"] for row in rows if not row["close"]) == "ffn_gate-1"
    for row, *pair in zip(rows, records(tmp_path / "bad"), records(tmp_path / "good"), strict=True):
        actual, expected = (
            np.load(tmp_path / folder / record["values"]).astype(float)
            for folder, record in zip(("bad", "good"), pair, strict=True)
        )
        if not row["identical"]:
            snr = 10 * np.log10((expected**2).sum() / ((actual - expected) ** 2).sum())
            assert row["snr_db"] == pytest.approx(snr)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--last", "there has been no hunt"),
        ("main", "it takes no location and no tensor"),
        ("--snr 20", "--snr does not apply here; add --against DIR"),
        ("--against /missing", "/missing"),
        (f"--against {ROOT}/tests/releases/5393ecf/trace", "tensor-trace"),
    ],
)
def test_what_cannot_be_done_says_why(options, cause):
    with Gdb(Program("executorch_kernels")) as gdb:
        assert cause in gdb.error(f"tensor-hunt {options}")
