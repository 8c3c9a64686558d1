"""Hunts PyTorch programs on a device, and compares with the CPU and with plain runs. Usage: hunt.py [--time]

It needs only a Python whose PyTorch has CUDA. scripts/gpu runs it, and the tests run ANY_DEVICE on theirs.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import traceback
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests" / "programs"
HUNT = (ROOT / "build" / "bin" / "tensorloupe", "hunt")
SCENES = "device_scenes.py"


@dataclass
class Outcome:
    status: int
    printed: str
    findings: list
    summary: dict

    @property
    def reasons(self):
        return [group["reason"] for group in self.summary["unchecked"]]


@dataclass(frozen=True)
class Device:
    name: str
    python: str = sys.executable
    variables: dict = field(default_factory=dict)

    def command(self, script, *arguments):
        return [self.python, "-B", PROGRAMS / "on_device.py", self.name, PROGRAMS / script, *arguments]

    def run(self, *command):
        variables = os.environ | self.variables
        return subprocess.run(
            list(map(str, command)), env=variables, capture_output=True, text=True, timeout=600
        )

    def plain(self, *words):
        return self.run(*self.command(*words)).stdout

    def hunt(self, *words, options=()):
        with tempfile.TemporaryDirectory() as folder:
            said = self.run(
                *HUNT, "--no-stop", "--log", f"{folder}/log", *options, "--", *self.command(*words)
            )
            lines = [json.loads(line) for line in Path(folder, "log").read_text().splitlines()]
        assert "Traceback" not in said.stderr, said.stderr
        findings = [line["hunt"] for line in lines if line["event"] == "finding"]
        return Outcome(said.returncode, said.stdout, findings, lines[-1]["hunt"])


def users_line(frames):
    return next((frame["line"] for frame in frames or () if frame["is_users"]), None)


def line_of(scene):
    lines = (PROGRAMS / SCENES).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"# {scene}"))


def essence(found):
    """An optimiser takes a device's parameters as one list, and the CPU's one by one."""
    places = users_line(found["python"]), users_line(found["forward"]), found["op"].replace("_foreach_", "")
    keys = "name module step cause explanation bad_element outcome"
    return places, *(found[key] for key in keys.split()), found["outputs"][found["bad_output"]]["nan"]


def agree(device, *words, options=()):
    there, here = (one.hunt(*words, options=options) for one in (device, replace(device, name="cpu")))
    assert there.reasons == [], there.reasons
    assert here.findings
    assert list(map(essence, there.findings)) == list(map(essence, here.findings))
    return there.findings, here.findings


def named_in(device, ops, options=()):
    hunted = device.hunt(SCENES, *ops, options=options)
    found = {users_line(one["python"]): one for one in hunted.findings}
    assert {line: one["op"] for line, one in found.items()} == {line_of(s): op for s, op in ops.items()}
    assert (len(hunted.findings), hunted.reasons) == (len(ops), []), hunted.reasons
    return {scene: found[line_of(scene)] for scene in ops}


def each_fault_is_named_where_it_was_made(device):
    ops = {
        "overwritten": "aten::log",
        "in_a_list": "aten::_foreach_sqrt_",
        "narrow": "aten::_to_copy",
        "complex_pole": "aten::reciprocal",
        "boxed": "aten::sqrt",
        "custom_operator": "aten::sqrt_",
        "transformed": "aten::sqrt",
        "to_the_host": "aten::sqrt",
        "from_the_host": "aten::sqrt",
    }
    found = named_in(device, ops)
    assert all("reached the program" in one["outcome"] for one in found.values())
    (before,), (after,) = found["overwritten"]["inputs"], found["overwritten"]["outputs"]
    assert (before["min"], before["max"], after["nan"], after["neginf"]) == (-1, 4, 1, 1)
    assert after["device"] == ("cuda:0" if device.name == "cuda" else "privateuseone:0")
    assert (found["in_a_list"]["bad_output"], found["in_a_list"]["bad_element"]) == (5, [70_000])


def harm_is_followed_as_on_the_cpu(device):
    scenes = """read_as_number printed_after_a_nansum given_to_numpy greedy_token half_discarded
    overflowing_norm in_the_loss root_behind_where log_behind_where in_the_optimisers_state under_a_scaler"""
    agree(device, "suspects.py", *scenes.split())


def a_mask_hides_no_fault(device):
    scenes = "masks", "masked_row", "overflow_beside_a_mask", "narrowed_beside_a_mask"
    there, _ = agree(device, SCENES, *scenes)
    assert [users_line(found["python"]) for found in there] == list(map(line_of, scenes[1:]))


def what_is_discarded_is_no_finding(device):
    hunted = device.hunt("suspects.py", "harmless")
    assert (hunted.status, [place["count"] for place in hunted.summary["discarded"]]) == (0, [2] * 13)


def a_backward_node_has_its_module_and_its_history(device):
    (there,), (here,) = agree(device, "placed.py", "checkpoint")
    assert (there["name"], there["module"], there["step"]) == ("SqrtBackward0", "blocks.1.last", 2)
    assert {point["name"] for point in there["timeline"]} == {point["name"] for point in here["timeline"]}


def a_healthy_program_gives_what_it_gives_alone(device):
    scenes = (SCENES, "forked", "training", "under_a_mode")
    hunted = device.hunt(*scenes)
    (trained, *rest), (alone, *plain) = hunted.printed.splitlines(), device.plain(*scenes).splitlines()
    assert (hunted.status, hunted.reasons) == (0, [])
    assert (json.loads(trained)["result"], rest) == (json.loads(alone)["result"], plain)
    return hunted.summary["checked"], json.loads(trained)


def a_capture_is_left_alone_and_its_replay_is_unchecked(device):
    hunted = device.hunt(SCENES, "captured")
    assert (hunted.status, hunted.printed) == (2, device.plain(SCENES, "captured"))
    assert [group["names"] for group in hunted.summary["unchecked"]] == [
        ["aten::sqrt", "aten::add"],
        ["a graph's replay"],
    ]


ANY_DEVICE = [
    each_fault_is_named_where_it_was_made,
    harm_is_followed_as_on_the_cpu,
    a_mask_hides_no_fault,
    what_is_discarded_is_no_finding,
    a_backward_node_has_its_module_and_its_history,
    a_capture_is_left_alone_and_its_replay_is_unchecked,
]


def large_tensors_are_not_kept_for_long(device):
    found = named_in(device, {"large_in_place": "aten::log"})["large_in_place"]
    assert found["outputs"][0]["nan"] == 40 << 20
    assert json.loads(device.hunt(SCENES, "temporaries").printed)["most"] < 700 << 20


def other_streams_are_awaited(device):
    named_in(device, {"on_a_stream": "aten::sqrt"})


def compiled_kernels_are_unchecked(device):
    hunted = device.hunt(SCENES, "compiled")
    assert (hunted.status, hunted.printed) == (2, device.plain(SCENES, "compiled"))
    assert any("Triton" in reason for reason in hunted.reasons), hunted.reasons


def collectives_count(device):
    """NCCL takes one rank for each GPU."""
    launch = (device.python, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1")
    for backend, ranks in (("nccl", 1), ("gloo", 2)):
        job = replace(device, variables={"BAD_RANK": str(ranks - 1), "BACKEND": backend})
        script = device.command("ranks.py", "allgather")[2:]
        said = job.run(*HUNT, "--json", "--", *launch, f"--nproc-per-node={ranks}", *script)
        found = json.loads(said.stdout[said.stdout.index("{") :])
        assert (found["op"], found["rank"], found["step"]) == ("aten::log", ranks - 1, 2), said.stderr
        assert found["collectives_before"] >= 4


def wrong_kernels_are_named_and_right_ones_are_not(device):
    def wrong_in(*command):
        with tempfile.TemporaryDirectory() as folder:
            said = device.run(*HUNT, "--verify", "--no-stop", "--log", f"{folder}/log", "--", *command)
            lines = [json.loads(line) for line in Path(folder, "log").read_text().splitlines()]
        assert "Traceback" not in said.stderr, said.stderr
        assert lines[-1]["hunt"]["verification"]["verified"] > 50
        return said.stdout, [line["hunt"]["op"] for line in lines if line["hunt"].get("cause") == "wrong"]

    printed, named = wrong_in(device.python, "-B", PROGRAMS / "wrong_kernels.py", device.name, "all")
    assert named == [json.loads(line)["op"] for line in printed.splitlines()], named
    for command in (
        (device.python, "-B", PROGRAMS / "wrong_kernels.py", device.name, "innocent"),
        device.command(SCENES, "training"),
    ):
        _, named = wrong_in(*command)
        assert named == [], named


def passes(check):
    try:
        check(Device("cuda"))
        print("ok:", check.__name__)
        return True
    except (AssertionError, LookupError, ValueError, subprocess.TimeoutExpired):
        print("WRONG:", check.__name__, traceback.format_exc())
        return False


def time_training(*model):
    def seconds(how, *before):
        script = ROOT / "tests/bench/watched.py", how, ROOT / "tests/gpu/training.py"
        said = Device("cuda").run(*before, sys.executable, *script, *model)
        assert said.returncode == 0, said.stderr
        return float(re.search(r"seconds (\S+)", said.stdout).group(1))

    plain = seconds("plain")
    mode, agent = seconds("mode") / plain, seconds("plain", *HUNT, "--") / plain
    print(
        f"time: {model[0]}, {plain * 1e3:.1f} ms a step; a dispatch mode {mode:.2f}x; the agent {agent:.2f}x"
    )


if __name__ == "__main__":
    checks = [*ANY_DEVICE, a_healthy_program_gives_what_it_gives_alone, large_tensors_are_not_kept_for_long]
    checks += [other_streams_are_awaited, compiled_kernels_are_unchecked, collectives_count]
    checks += [wrong_kernels_are_named_and_right_ones_are_not]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        passed = list(pool.map(passes, checks))
    print(f"{sum(passed)} of {len(passed)} hunts passed")
    for model in (("llama", 16), ("resnet", 96)) if "--time" in sys.argv else ():
        time_training(*model)
    sys.exit(not all(passed))
