"""Which bad value is the finding, and what that says of its place and its past."""

import json
import re
import sys

import numpy as np
import pytest
from browser import Page
from debuggers import Gdb
from hunting import Hunt, by_agent, marked_line, script, users_line
from programs import PYTHON_WITH_TORCH
from shell import answer, engine, refusal, run

NEWEST = pytest.param(PYTHON_WITH_TORCH, marks=pytest.mark.conda, id="newest")
BOTH_RELEASES = pytest.mark.parametrize("package", [pytest.param(None, id="debian"), NEWEST])
HARMFUL = {
    "read_as_number": ("aten::sqrt", "reached the program, through item()"),
    "printed_after_a_nansum": ("aten::sqrt", "or print()"),
    "given_to_numpy": ("aten::sqrt", "numpy()"),
    "black_picture": ("aten::sqrt", "turned into an integer"),
    "wrapped_integer": ("aten::sqrt", "turned into an integer"),
    "greedy_token": ("aten::sqrt", "through aten::argmax"),
    "half_discarded": ("aten::log", "reached the program"),
    "overflowing_norm": ("aten::mul", "vanished in aten::rsqrt"),
    "in_the_loss": ("aten::sqrt", "reached the loss"),
    "root_behind_where": ("aten::sqrt", "reached a parameter"),
    "log_behind_where": ("aten::div", "reached a parameter"),
    "in_the_optimisers_state": ("aten::addcmul_", "reached the optimiser"),
    "only_compared": ("aten::sqrt", "was compared"),
    "compared_after_a_norm": ("aten::sqrt", "was compared"),
    "compared_long_after_a_nansum": ("aten::sqrt", "was compared"),
    "never_used": ("aten::sqrt", "left to the program"),
}
HARMFUL_IN_NEWEST = {
    "in_attention": ("aten::sqrt", "vanished in aten::_scaled_dot_product"),
    "under_a_scaler": ("aten::div", "makes GradScaler skip"),
}


def suspects(*scenes, package=None):
    return script("suspects.py", *scenes, package=package)


def placed(scene, package=None):
    return script("placed.py", scene, package=package).words


@pytest.mark.parametrize("name", ["agent", "gdb"])
def test_what_is_discarded_is_no_finding_and_is_counted_by_place(name):
    said = answer("hunt", *engine(name), "--", *suspects("harmless").words)
    places = {place["python"][-1]["function"]: place for place in said["discarded"]}
    assert len(places) == 13
    assert {place["count"] for place in places.values()} == {2}
    assert (places["by_where"]["op"], places["by_where"]["by"]) == ("aten::log", "aten::where")


@pytest.mark.conda
def test_each_of_those_is_a_finding_with_immediate():
    program = suspects("harmless", package=PYTHON_WITH_TORCH)
    assert len(by_agent(program)[1]["discarded"]) == 13
    findings, summary = by_agent(program, "--immediate")
    assert (len(findings), summary["discarded"]) == (26, [])


@BOTH_RELEASES
def test_a_value_that_does_harm_is_reported_where_it_was_made(package):
    wanted = (HARMFUL_IN_NEWEST if package else {}) | HARMFUL
    findings, _ = by_agent(suspects(*wanted, package=package))
    by_scene = {
        next(frame["function"] for frame in found["python"] if frame["function"] in wanted): found
        for found in findings
    }
    assert len(findings) == len(by_scene) == len(wanted)
    for scene, (op, outcome) in wanted.items():
        assert by_scene[scene]["op"] == op, scene
        assert outcome in by_scene[scene]["outcome"], scene
    first = by_scene["read_as_number"]
    assert [link["op"] for link in first["trail"]] == ["aten::add", "aten::sum"]
    assert (first["inputs"][0]["element"], first["inputs"][0]["max"]) == (-1, 4)
    assert "aten::where at suspects.py" in by_scene["root_behind_where"]["text"]
    for scene in ("root_behind_where", "log_behind_where"):
        assert "still gets a gradient, of 0" in by_scene[scene]["text"]
        assert "where(ok, x, 1)" in by_scene[scene]["remedy"]
    assert "THPVariable" not in json.dumps(findings)


@pytest.mark.conda
def test_a_gradient_that_overflows_in_another_rank_is_skipped_too():
    python, source = script("scaled_ranks.py").words
    launch = (python, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1")
    said = answer("hunt", "--", *launch, "--nproc-per-node=2", source, GLOO_SOCKET_IFNAME="lo")
    assert {place["by"] for place in said["discarded"]} == {"GradScaler"}
    assert {place["backward"] for place in said["discarded"]} == {False, True}


def test_a_kill_loses_no_suspect():
    assert answer("hunt", "--", *suspects("killed").words, status=1)["op"] == "aten::sqrt"
    quiet = ("sh", "-c", '"$@"; true', "-", *suspects("killed_after_a_harmless_one").words)
    (group,) = answer("hunt", "--", *quiet, status=2)["unchecked"]
    assert "following a bad value" in group["reason"]


@pytest.mark.parametrize(
    ("name", "package", "scene"),
    [
        ("agent", None, "forward"),
        ("gdb", None, "backward"),
        ("lldb", None, "checkpoint"),
        *(
            pytest.param("agent", PYTHON_WITH_TORCH, one, marks=pytest.mark.conda)
            for one in ("backward", "checkpoint")
        ),
    ],
)
def test_the_module_the_step_and_the_forward_line(name, package, scene):
    found = answer("hunt", *engine(name), "--", *placed(scene, package), status=1)
    assert (found["module"], found["step"]) == ("blocks.1.last", 2)
    if scene == "forward":
        assert (found["forward"], users_line(found["python"])) == (
            None,
            marked_line("placed.py", "# FORWARD"),
        )
    else:
        assert users_line(found["forward"]) == marked_line("placed.py", "# BACKWARD")
        assert users_line(found["python"]) == marked_line("placed.py", "# LOSS")


def test_a_hunt_that_begins_late_claims_no_step():
    program = script("placed.py", "forward", package=None)
    with Gdb(program) as debugger:
        debugger.run("set breakpoint pending on")
        debugger.run("tbreak at::_ops::sqrt::call")
        debugger.resume(program.run_command)
        debugger.run("tensor-hunt")
        assert "a NaN" in debugger.resume()
        assert debugger.json("tensor-hunt --last")["step"] is None


def test_pythons_numbers():
    program = script("placed.py", "forward", package=None)
    with Gdb(program) as debugger:
        Hunt(debugger, program).first()
        for operand, dtype, value in [
            ("py:step", "int64", 2),
            ('py:optimiser.defaults["lr"]', "float64", 1e-3),
            ("py:model.training", "bool", 1),
        ]:
            said = debugger.json(f"tensor-stats {operand}")
            assert (said["dtype"], said["shape"], said["max"]) == (dtype, [], value)


def test_a_bad_batch_names_its_sample():
    found = answer("hunt", "--", *placed("batch"), status=1)
    assert (found["sample"], found["module"], found["step"]) == (5, "blocks.0.linear", 2)
    assert "which is data[21]" in found["text"]
    assert re.search(r"linear\.py:\d+ in Linear.forward, of torch\n +return F.linear", found["text"])


def test_ignore_repeats_and_takes_a_module_or_a_line():
    line = f"programs/placed.py:{marked_line('placed.py', '# FORWARD')}"
    for pattern in ("blocks.1", "*.last", line):
        said = answer("hunt", "--ignore", "exp", "--ignore", pattern, "--", *placed("forward"))
        assert "aten::sqrt" in [place["op"] for place in said["ignored"]]
    run("hunt", "--ignore", "blocks.0", "--ignore", "placed.py:1", "--", *placed("forward"), status=1)


def test_pytests_case(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import pytest, torch\n@pytest.mark.parametrize('x', [1.0, -1.0, 2.0])\n"
        "def test_log(x):\n    torch.tensor(x).log()\n"
    )
    found = answer("hunt", "--", sys.executable, "-m", "pytest", "-q", cwd=tmp_path, status=1)
    assert found["test"] == "test_it.py::test_log[-1.0]"


def hooked_and_hunted(*options, scene, status, package=None):
    *lines, last = run(
        "hunt", "--json", *options, "--", *placed(scene, package), status=status
    ).stdout.splitlines()
    return [json.loads(line) for line in lines], json.loads(last)


@BOTH_RELEASES
def test_the_history_is_what_hooks_have_seen(package):
    seen, found = hooked_and_hunted(scene="diverge", status=1, package=package)
    assert found["step"] == len(seen)
    points = [point for point in found["history"] + found["timeline"] if point["step"] < len(seen)]
    points = [point for point in points if point["name"] in seen[0]]
    for point in points:
        assert point["max_abs"] == np.abs(seen[point["step"]][point["name"]]).max(), point
    losses = [point["step"] for point in points if point["name"] == "loss"]
    assert (losses[0], losses[-40:], len(losses)) == (0, list(range(len(seen)))[-40:], 128)
    assert {grown["since"] for grown in found["grew"]} <= {200, 201, 202}
    assert any(point["name"].endswith(".grad") for point in points)
    assert re.search(r"loss +since step 20\d .* to .*\n", found["text"])
    assert "learning rate" in found["remedy"]


def test_ranges():
    seen, said = hooked_and_hunted("--ranges", scene="ranges", status=0)
    rows = {row["module"]: row for row in said["ranges"] if not row["backward"]}
    for path in ("blocks.0.linear", "blocks.1.linear", "head"):
        values = np.abs(np.concatenate([step[path] for step in seen]))
        assert rows[path]["max_abs"] == values.max()
        assert rows[path]["float16"]["headroom"] == pytest.approx(65504 / values.max())
        assert rows[path]["float8_e4m3fn"]["underflow"] == pytest.approx((values <= 2.0**-10).mean())
    assert "head" in [row["module"] for row in said["ranges"] if row["backward"]]
    assert re.search(
        r"\n  head +aten::addmm +[\d.]+ +\d+x +0%", run("hunt", "--ranges", "--", *placed("ranges")).stderr
    )


def test_a_trace_of_modules(tmp_path):
    run("hunt", "--to", tmp_path, "--modules", "--", *placed("healthy"))
    names = [json.loads(line)["own_name"] for line in (tmp_path / "trace.jsonl").read_text().splitlines()]
    block = [".linear", ".last", ""]
    assert names == [*(f"blocks.{n}{part}" for n in range(2) for part in block), "head", "Model"] * 4
    assert "blocks.1.linear" in run("list", tmp_path).stdout
    for name in ("agent", "gdb"):
        found = answer("hunt", *engine(name), "--against", tmp_path, "--", *placed("forward"), status=1)
        assert (found["name"], found["step"], found["cause"]) == ("blocks.1.last", 2, "differs")
    assert "add --to DIR" in refusal("hunt", "--modules", "--", "true")


@pytest.mark.conda
def test_a_report_as_a_page(browser, tmp_path):
    path = tmp_path / "report.html"
    path.write_text("<p>mine</p>")
    assert "no report of a hunt" in run("hunt", "--report", path, "--", *placed("healthy"), status=2).stderr
    path.unlink()
    run("hunt", "--report", path, "--", *placed("healthy"))
    with Page(browser, path.as_uri()) as page:
        page.says("#finding h2", "No finding")
    found = answer("hunt", "--report", path, "--", *placed("diverge"), status=1)
    with Page(browser, path.as_uri()) as page:
        page.says("#finding h2", found["title"])
        for part in (
            found["explanation"],
            found["where"],
            next(one for one in found["python"] if one["is_users"])["source"],
        ):
            page.says("#finding dl", part)
        page.expect("#finding svg").to_have_count(len({point["name"] for point in found["history"]}))
        page.says("#run-text", f"step {found['step']}")
