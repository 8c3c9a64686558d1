"""The samples of a release's `tensorloupe` program: what it stores, and what it answers."""

import json
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from debuggers import TIMEOUT, environment
from programs import SOURCES

STEPS = SOURCES / "released_steps.py"
MAP = """\
[[entry]]
name = "blocks.*.wq"
reference = "layers.*.q_proj.weight"
transpose = true

[[entry]]
name = "scale"
rtol = 0.5

[[entry]]
name = "step"
ignore = true
"""

# Each is asked in the folder of the samples.
COMMANDS = (
    "list ours.safetensors",
    "list theirs.npz --name layers.* --no-stats",
    "list sick.npz --bad",
    "list ours.safetensors --bad",
    "stats ours.safetensors#blocks.1.wq[:,1:]",
    "print theirs.npz#scale",
    "diff ours.safetensors theirs.npz --map map.toml",
    "diff ours.safetensors theirs.npz",
    "diff sick.npz theirs.npz --common",
    "diff trace-with-values trace-with-values",
    "diff other-trace trace",
    "diff other-trace trace-with-values --snr 5",
    "report ranks",
    "report healthy-ranks",
    "report finding.json",
    *(f"hunt --against {trace} -- STEPS same" for trace in ("trace", "trace-with-values")),
    "hunt --against trace-with-values -- STEPS differ",
    "hunt -- STEPS nan",
)

# Their keys stay. Their values are words, or tell of one machine, or of how much a release checks.
UNSTABLE = {"text", "remarks", "explanation", "notes", "address", "python", "native", "time"}
UNSTABLE |= {"checked", "stops", "index"}


def without_unstable(answer):
    if isinstance(answer, dict):
        return {key: None if key in UNSTABLE else without_unstable(value) for key, value in answer.items()}
    return [without_unstable(item) for item in answer] if isinstance(answer, list) else answer


def ask(tool, command, folder, steps=STEPS, **variables):
    """Its status, and its object."""
    name, *rest = shlex.split(command.replace("STEPS", f"/usr/bin/python3 {steps}"))
    result = subprocess.run(
        [tool, name, "--json", *rest],
        cwd=folder,
        env=environment(**variables),
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
    )
    assert result.stdout, result.stderr
    return result.returncode, without_unstable(json.loads(result.stdout.splitlines()[-1]))


def write_shell_samples(tool, folder):
    folder.mkdir()
    weights = np.arange(12, dtype=np.float32).reshape(2, 2, 3)
    theirs = {f"layers.{i}.q_proj.weight": weights[i] for i in range(2)} | {"scale": np.float16([2, 4])}
    ours = {f"blocks.{i}.wq": weights[i].T for i in range(2)} | {"scale": np.float16([2, 5]), "step": [7]}
    (folder / "map.toml").write_text(MAP)
    with tempfile.TemporaryDirectory() as scratch:
        checkpoints = {"ours.safetensors": ours, "theirs.npz": theirs, "sick.npz": {"scale": [2, np.nan]}}
        for name, tensors in checkpoints.items():
            np.savez(Path(scratch, "given.npz"), **tensors)
            subprocess.run([tool, "save", Path(scratch, "given.npz"), "--to", folder / name], check=True)
        # A report has the script's path in it.
        steps = shutil.copy(STEPS, scratch)
        for options, mode in (
            ("--to trace", "same"),
            ("--to trace-with-values --values", "same"),
            ("--to other-trace --values", "differ"),
            ("--report finding.json", "nan"),
        ):
            ask(tool, f"hunt {options} -- STEPS {mode}", folder, steps)
        for name, modes in (("ranks", ("same", "nan")), ("healthy-ranks", ("same", "same"))):
            for rank, mode in enumerate(modes):
                hunt = f"hunt --grace 0 --report {name}/ -- STEPS {mode}"
                ask(tool, hunt, folder, steps, RANK=str(rank), WORLD_SIZE="2")
    lines = (
        json.dumps([command, *ask(tool, command, folder)], separators=(",", ":")) for command in COMMANDS
    )
    (folder / "answers.jsonl").write_text("\n".join(lines) + "\n")
