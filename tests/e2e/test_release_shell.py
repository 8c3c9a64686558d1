"""The same promises for the `tensorloupe` program: its traces, reports and maps open, and answers hold."""

import json

import pytest
from programs import ROOT
from release import assert_keeps
from release_shell import ask
from shell import TOOL

ANSWERS = [
    pytest.param(path.parent, command, status, then, id=f"{path.parts[-3]} {command}")
    for path in sorted((ROOT / "tests" / "releases").glob("*/shell/answers.jsonl"))
    for command, status, then in map(json.loads, path.read_text().splitlines())
]
assert ANSWERS


@pytest.mark.parametrize(("samples", "command", "status", "then"), ANSWERS)
def test_it_answers_as_it_did(samples, command, status, then):
    assert_keeps(ask(TOOL, command, samples), [status, then], command)
