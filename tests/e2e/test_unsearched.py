"""An all-clear of tensor-list or `tensorloupe core` covers only what was looked at, and says so."""

import subprocess

import pytest
import shell
from both import stopped
from debuggers import DEBUGGERS, environment
from programs import Program

UNSEARCHED = Program("unsearched")


def unchecked(listed):
    assert listed["not_searched"] == sum(group["count"] for group in listed["unchecked"])
    return {name for group in listed["unchecked"] for name in group["names"]}


def test_structs_of_numbers_are_searched_or_named():
    with stopped(UNSEARCHED, "structs") as both:
        listed = both.json("tensor-list --bad")
        assert [row["name"] for row in listed["tensors"]] == [
            "cloud",
            "samples.score",
            "pose",
            "origin",
            "*boxed",
        ]
        assert unchecked(listed) == {"options", "first", "maybe", "an outer twice"}
        assert both.run("tensor-list --bad").endswith(
            "5 of 6 tensors are bad; 4 more places were not searched\n"
        )
        for name in ("options", "first", "maybe"):
            assert unchecked(both.json(f"tensor-list {name} --bad")) == {name}
        assert both.json("tensor-list samples --bad")["tensors"][0]["first_nan"] == [1]
        assert both.values("*boxed") == ["nan", 0]
        assert unchecked(both.json("tensor-list twice --bad --name nothing")) == {"nothing"}


def test_a_large_variable_hides_nothing():
    with stopped(UNSEARCHED, "large") as both:
        listed = both.json("tensor-list --bad")
        assert [tensor["name"] for tensor in listed["tensors"]] == ["joints[16900].angles", "last"]
        assert (unchecked(listed), listed["remarks"]) == (set(), ["2 of 17002 tensors are bad"])
        lines = both.each[0].run("tensor-list").splitlines()
        assert [line[:12].strip() for line in lines[-4:-1]] == ["! joints[1", "healthy", "! last"]
        assert lines[-1].startswith("  and 615 more, which are checked")


def core_command(kind, program, folder, *arguments):
    dump = ["gdb", "-nx", "-batch", "-ex", "run", "-ex", f"gcore {folder}/core", "--args", program.path]
    subprocess.run([*dump, *arguments], env=environment(ORACLE="/dev/null"), capture_output=True, check=True)
    return ("core", "--debugger", kind.name, program.path, folder / "core")


@pytest.mark.parametrize("kind", DEBUGGERS)
def test_the_globals_of_a_core(kind, tmp_path):
    bad = shell.answer(*core_command(kind, UNSEARCHED, tmp_path, "abort", "spoilt"), status=1)["tensors"]
    assert [row["name"] for row in bad] == ["totals", "cache", "history", "model::scales"]


@pytest.mark.parametrize("kind", DEBUGGERS)
@pytest.mark.parametrize(("flags", "name"), [((), "options"), (("-g0",), "frames of unsearched")])
def test_a_core_with_places_that_were_not_searched(kind, flags, name, tmp_path):
    core = core_command(kind, Program("unsearched", flags=flags), tmp_path, "abort")
    assert unchecked(shell.answer(*core, status=2)) == {name}
    assert name in shell.run(*core, status=2).stderr
    assert f"not searched: {name};" in shell.run(*core, "--allow-unchecked").stdout
