"""What scripts and stored files rely on: today's build against the samples that each release wrote."""

import json

import pytest
from debuggers import DEBUGGERS
from programs import ROOT
from release import ENCODINGS, FORMATS, PROGRAM, TRACE, answer, assert_keeps, enter

# Operands for which a release was wrong, each with one that C++ takes to mean the same.
CORRECTED = {"first + (int)line[2]": "first + 2"}

pytestmark = [
    pytest.mark.parametrize("kind", DEBUGGERS),
    pytest.mark.parametrize(
        "samples", sorted((ROOT / "tests" / "releases").iterdir()), ids=lambda path: path.name
    ),
]


def test_commands_and_operands_give_the_same_answers(kind, samples):
    with kind(PROGRAM) as debugger:
        enter(debugger, samples)
        for line in (samples / "answers.jsonl").read_text().splitlines():
            command, then = json.loads(line)
            now = answer(debugger, command)
            # What was an error may get a meaning, but none has yet.
            assert_keeps(now, then, command)


def test_the_debuggers_operators_keep_their_meaning(kind, samples):
    with kind(PROGRAM) as debugger:
        enter(debugger, samples)
        lines = (samples / f"operators-{kind.name}.jsonl").read_text().splitlines()
        answers = dict(map(json.loads, lines))
        for operand in answers:
            values = answers[CORRECTED.get(operand, operand)]
            assert debugger.json(f"tensor-print {operand}")["values"] == values, operand


def test_saved_tensors_open_and_are_written_alike(kind, samples, tmp_path):
    with kind(PROGRAM) as debugger:
        enter(debugger, samples)
        for name in FORMATS:
            debugger.run(f"tensor-save cube --to {tmp_path}/cube.{name} --format {name}")
            if name != "npz":  # An archive has the time in it.
                assert (tmp_path / f"cube.{name}").read_bytes() == (samples / f"cube.{name}").read_bytes(), (
                    name
                )
            if name != "csv":
                found = debugger.json(
                    f"tensor-diff cube --against file:cube.{name} --format {name} --rtol 0 --atol 0"
                )
                assert (found["close"], found["count"]) == (True, 24), name


def test_traces_serve_as_references(kind, samples):
    with kind(PROGRAM) as debugger:
        enter(debugger, samples)
        for folder in ("trace", "trace-with-values"):
            debugger.run(f"{TRACE} --against {folder}")
        assert "tensor-trace" not in debugger.resume()
        assert debugger.run("tensor-trace").count("3 of 3 compared") == 2


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_type_descriptions_load(kind, samples, encoding):
    with kind(PROGRAM) as debugger:
        enter(debugger, samples).run(f"tensor-config types types-{encoding}.toml")
        assert debugger.json("tensor-print grid")["values"] == [[0, 2, 4], [1, 3, 5]]
