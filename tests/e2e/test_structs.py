"""Small structs of numbers, and sequences of them, from glm, PCL, Ceres, Eigen and OpenCV as shipped."""

import re

import numpy as np
import pytest
from both import stopped
from ides import GdbDap, LldbDap, Mi, NewMi
from library_programs import WithPclAndCeres
from oracle import check_program, read_expectations
from programs import CLANG, GCC

STRUCTS = [WithPclAndCeres("structs", compiler) for compiler in (GCC, CLANG)]
each_compiler = pytest.mark.parametrize("program", STRUCTS, ids=["gcc", "clang"])


def listed_summary(stored):
    return str(stored.tolist()).replace(".0,", ",").replace(".0]", "]")


@each_compiler
def test_commands(program, tmp_path):
    with stopped(program) as both:
        check_program(both)
        expected = {name: stored for name, (stored, _) in read_expectations(both.oracle_path).items()}
        rich = expected["rich.points"]
        for operand, values in (
            ("rich.points[1:6:2, 2:7]", rich[1:6:2, 2:7]),
            ("rich.points[::-1, 7]", rich[::-1, 7]),
            ("rich.points[4]", rich[4]),
            ("rich.points.T", rich.T),
            ("rich.points.normal_y[-2:]", rich[-2:, 4]),
            ("particles.at.y[1]", expected["particles.at"][1, 1]),
            ("particles.speed[2]", expected["particles.speed"][2]),
            ("first --shape 2,2,3", expected["first[:4]"].reshape(2, 2, 3)),
            ("first[3]", expected["first[:4]"][3]),
            ("grid --dtype f32", expected["grid"].reshape(2, 12)),
            ("corners --dtype c64", expected["corners"]),
            ("view @ view", expected["view"] @ expected["view"]),
            ("picture->pixels[2:6]", expected["picture->pixels --shape picture->h,picture->w"].ravel()[2:]),
        ):
            assert both.values(operand) == values.tolist(), operand

        # The padding between the members stays as it is.
        np.save(tmp_path / "negated.npy", -rich)
        both.run(f"tensor-load rich.points --from {tmp_path}/negated.npy")
        assert both.values("rich.points") == (-rich).tolist()
        assert both.values("rich.points[2].data_n") == [*(-rich[2, 3:6]).tolist(), "nan"]

        for operand in ("halves", "tuples", "layer", "bounded", "particles", "coloured.points"):
            both.refuses(f"tensor-print {operand}", "not a tensor")
        assert "may be longer" in both.json("tensor-print picture->pixels")["note"]
        assert both.show("pose") == f"float64[4, 4] {listed_summary(expected['poses'][1])}"
        assert both.show("turn") == "float64[4] (x=1, y=2, z=3, w=0.5)"
        assert (
            both.show("depth") == "float32[480, 640] NaN=1 min=1 max=1 mean=1 std=0 [1, 1, 1, ..., 1, 1, 1]"
        )

        for debugger in both.each:
            listed = debugger.json("tensor-list")
            rows = {row["name"]: row for row in listed["tensors"]}
            bad = {name for name, row in rows.items() if row["bad"]}
            assert bad == {
                "vectors",
                "features.angle",
                "origin",
                "particles.mass",
                "numbers",
                "array",
                "depth",
            }
            assert {"view", "jet", "jets", "plain.points", "coloured.points.z", "layer.bias"} <= set(rows)
            for name, row in rows.items():
                if "error" not in row:
                    assert debugger.json(f"tensor-stats {name}")["max"] == row["max"], name
            assert {name for group in listed["unchecked"] for name in group["names"]} >= {
                "first",
                "tuples",
                "coloured.points.rgb",
                "what may follow picture->pixels[0]",
            }


@pytest.mark.parametrize(
    "kind", [LldbDap, Mi, *(pytest.param(k, marks=pytest.mark.conda) for k in (GdbDap, NewMi))]
)
@each_compiler
def test_health_in_a_pane(program, kind):
    summaries = {
        "numbers": "float32[3] NaN=1 [1, nan, 3]",
        "array": "float64[12] +Inf=1 min=1 max=12 mean=6.545 std=3.602 [1, 2, 3, ..., 10, 11, 12]",
        "origin": "float32[3] NaN=1 (x=1, y=nan, z=3)",
        "spin": "float32[4] (x=1, y=2, z=3, w=0.5)",
        "view": "float32[4, 4] [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [7, 8, 9, 1]]",
        "colours": "uint8[2, 3] [[1, 2, 3], [250, 251, 252]]",
        "jet": "float64[3] [15, 5, 3]",
    }
    with kind(program, "main") as ide:

        def own_children(name):
            return {
                key: each.value
                for key, each in ide.children(ide.locals()[name]).items()
                if key != "[summary]"
            }

        def printed():
            return [
                ide.console(f"output {name}")
                for name in summaries
                if name not in ("colours", "jet") and kind is not LldbDap
            ]

        variables = ide.locals()
        assert {name: ide.text(variables[name]) for name in summaries} == summaries
        assert ide.text(variables["vectors"]).startswith("float64[5, 3] NaN=1 ")
        assert ide.text(ide.at(variables["vectors"], "[0]")).startswith("float64[3] [")
        assert ide.text(ide.at(variables["plain"], "points")).startswith("float32[6, 3] min=")
        for name in ("text", "halves", "layer"):
            assert "[summary]" not in ide.children(variables[name])
            assert not re.match(r"\w+\[", variables[name].value)
        with_us = [own_children(name) for name in ("numbers", "array", "origin")], printed()

        ide.console("tensor-config summaries off")
        assert "float32" not in ide.locals()["numbers"].value
        assert ([own_children(name) for name in ("numbers", "array", "origin")], printed()) == with_us

        ide.console("tensor-config summaries on")
        for _ in range(3):
            ide.step()
        assert ide.text(ide.locals()["numbers"]) == "float32[4] [1, 2, 3, 4]"


@pytest.mark.parametrize("kind", [Mi, pytest.param(NewMi, marks=pytest.mark.conda)])
def test_open_variable_objects_outlive_their_summaries(kind):
    with kind(STRUCTS[0], "main") as ide:
        numbers, origin, array = map(ide.watch, ("numbers", "origin", "array"))
        for each in (numbers, origin, array):
            ide.children(each)
        ide.request(f"-var-assign {ide.at(origin, 'y').reference} 2")
        assert ide.text(ide.watch("origin")) == "float32[3] (x=1, y=2, z=3)"
        ide.console("tensor-config summaries off")
        for _ in range(3):
            ide.step()
            ide.request("-var-update --all-values *")
        assert [ide.at(numbers, f"[{i}]").value for i in range(4)] == ["1", "2", "3", "4"]
        assert (ide.at(origin, "z").value, ide.at(array, "11").value) == ("3", "12")


def test_a_formatter_of_the_users_comes_first():
    with LldbDap(STRUCTS[0], "main") as ide:
        ide.console("type summary add Point --summary-string mine")
        assert ide.locals()["origin"].value == "mine"
