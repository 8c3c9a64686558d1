"""$tensor_nans and the like, in GDB's own expressions."""

import numpy as np
import pytest
from debuggers import Gdb
from hunted import AT_END, STEPPED, scene


def test_their_values_are_numpys(stage):
    gdb = stage.both.each[0]
    values = np.float32([[1.5, np.nan, -np.inf], [-4, np.inf, 0.25]])
    stage.put(values)
    finite = values[np.isfinite(values)]
    for call, expected in {
        '$tensor_nans("@t")': 1,
        '$tensor_infs("@t")': 2,
        '$tensor_infs("@t", 1)': 1,
        '$tensor_min("@t")': finite.min(),
        '$tensor_max("@t[:, 1:]")': 0.25,
        '$tensor_mean("@t")': finite.mean(),
        '$tensor_at("@t", 0, -1)': -np.inf,
        '$tensor_at("@t --dtype u32", 0, 0)': values.view("uint32")[0, 0],
    }.items():
        assert float(gdb.show(call)) == expected, call
    stage.put(np.uint64([2**64 - 1]))
    assert gdb.show('$tensor_max("@t")') == str(2**64 - 1)
    stage.put(values)
    for call, cause in {
        '$tensor_max("@t[:, 1]")': "no value is finite",
        '$tensor_at("@t", 0)': "one for each axis",
        "$tensor_nans()": "wrong arguments",
        "$tensor_nans(data)": "no shape",
    }.items():
        reply = gdb.attempt(f"print {call}")
        assert (reply["ok"], cause in reply["text"]) == (False, True), reply


@pytest.mark.parametrize(
    ("place", "condition"),
    [
        (STEPPED, "$tensor_nans(out) > 0"),
        (STEPPED, "$tensor_at(out, 0) == $tensor_min(in) + 5"),
        (AT_END, '$tensor_nans("out[1] --shape rows,4")'),
    ],
)
def test_in_a_condition(place, condition):
    with scene(Gdb, "steps") as gdb:
        gdb.run(f"break {place} if {condition}")
        gdb.resume()
        assert gdb.show("step") == "5"


def test_a_literal_runs_no_code_in_the_program(stage):
    gdb = stage.both.each[0]
    stage.put(np.float32([np.nan]))
    gdb.run("python calls = []; gdb.events.inferior_call.connect(calls.append)")
    assert gdb.show('$tensor_nans("@t")') == "1"
    assert gdb.json("tensor-print {1, 2}")["values"] == [1, 2]
    assert gdb.json("tensor-print {{0.5, -2.0}, {3.0, 4.0}}")["values"] == [[0.5, -2], [3, 4]]
    assert gdb.run("python print(calls)") == "[]\n"
