"""tensor-break and tensor-watch."""

import re

import numpy as np
import pytest
from debuggers import DEBUGGERS, Gdb
from hunted import AT_END, HUNTED, OPTIMIZED, STEPPED, is_at_end, reports, scene

pytestmark = pytest.mark.parametrize("kind", DEBUGGERS)

NAN_AT_6 = "out float32[3, 4]: 1 of 12 elements (8.33%) match nonfinite; the first, [1, 2], is nan"
KERNEL = "--on-return --tensor out --shape rows,4"


def test_it_stops_only_at_the_bad_hit_and_shows_the_frame(kind):
    with scene(kind, "steps") as debugger:
        debugger.run(f"tensor-break {AT_END} --tensor out --shape rows,4")
        text = debugger.resume()
        assert f", hit 6: {NAN_AT_6}\n  in this frame:\n" in text
        assert re.search(r"\n    in +float32\[12\] +0 +0 +-9 +14.5 ", text)
        assert debugger.show("step") == "5"
        assert NAN_AT_6 in debugger.run("tensor-break")
        assert reports(debugger) == []


def test_it_is_an_ordinary_breakpoint(kind):
    with scene(kind, "steps") as debugger:
        number = re.search(
            r"tensor-break (\d+):", debugger.run(f"tensor-break kernel {KERNEL} --when x>-99")
        ).group(1)
        prefix = "" if kind is Gdb else "breakpoint "
        assert "hit 1:" in debugger.resume()
        listed = debugger.run("info breakpoints" if kind is Gdb else "breakpoint list")
        assert re.findall(r"^(-?\d+)[: ]", listed, re.MULTILINE) == [str(int(number) - 1), number]
        debugger.run(f"{prefix}disable {number}")
        debugger.continue_to("stepped")
        debugger.continue_to("kernel")
        debugger.run(f"{prefix}enable {number}")
        assert "hit 2:" in debugger.resume()
        debugger.continue_to("kernel")
        debugger.run(f"{prefix}delete {number}")
        assert reports(debugger) == []
        assert debugger.run("tensor-break") == "no tensor-break is set\n"


def test_the_other_conditions_and_a_second_run(kind):
    with scene(kind, "steps", DRIFT="0.5") as debugger:
        debugger.run(f"tensor-break {STEPPED} --tensor out[1::4] --when abs>=18")
        debugger.run("tensor-break kernel --tensor in --when changed")
        first = reports(debugger)
        assert first[0] == "hit 3: in float32[12]: changed since hit 2; the first, [5], went from 12 to 12.5"
        values = np.float32([(i * 37 % 101) / 4 - 9 for i in range(12)])[1::4] + np.float32([0, 0.5, 0])
        hits = [step + 1 for step in range(8) if (abs(values + step) >= 18).any()]
        assert [int(line.split()[1][:-1]) for line in first[1:]] == hits
        debugger.run("kill")
        debugger.start("main").run(debugger.break_command(HUNTED, "end"))
        assert reports(debugger) == first


@pytest.mark.parametrize("program", [HUNTED, OPTIMIZED], ids=["-O0", "-O2"])
def test_on_return_keeps_the_arguments_of_the_entry(kind, program):
    with scene(kind, "steps", program) as debugger:
        debugger.run(f"tensor-break kernel {KERNEL}")
        text = debugger.resume()
        assert f"hit 6: {NAN_AT_6}\n  its arguments, as they are now:\n" in text
        assert re.search(r"\n    in +float32\[12\] +0 +0 ", text)


def test_on_return_reads_results_members_and_globals_afresh(kind):
    cases = {
        "make_matrix --tensor $return --when x==-0.5": "hit 5: $return float32[2, 3]: 6 of 6",
        "make_vector --tensor $return[1:] --when x==-0.5": "hit 5: $return[1:] float32[2]: 2 of 2",
        "make_span --tensor $return --when x==-0.5": "hit 5: $return float32[1]: 1 of 1",
        "make_pointer --tensor $return[:1] --when x==-0.5": "hit 5: $return[:1] float32[1]: 1 of 1",
        "make_reference --tensor $return --when x==-0.5": "hit 5: $return float32[500]: 500 of 500",
        "make_reference --tensor data --when x==2.5": "hit 2: data float32[200]: 200 of 200",
        "fill --tensor out": "hit 3: out float32[300]: 1 of 300",
        "Layer::forward --tensor output[:length]": "hit 4: output[:length] float32[5]: 1 of 5",
        "move_global --tensor global[:1]": "hit 3: global[:1] float32[1]: 1 of 1",
        "descend --tensor out[:1]": "hit 5: out[:1] float32[1]: 1 of 1",
    }
    with scene(kind, "returns") as debugger:
        for line in cases:
            debugger.run(f"tensor-break {line} --on-return")
        assert sorted(line.partition(" elements")[0] for line in reports(debugger)) == sorted(cases.values())


def test_what_cannot_be_checked_stops_with_the_reason(kind):
    cases = {
        "kernel --on-return --tensor scratch": ("steps", "local of kernel.*gone when the function returns"),
        "kernel --tensor nothing": ("steps", "cannot evaluate 'nothing'"),
        "kernel --tensor out[:1000000000000]": ("steps", "cannot read memory"),
        "kernel --tensor in --name attn*": ("steps", "has no name of its own"),
        "kernel --on-return --tensor $return": ("steps", "returns nothing"),
        "by_value --on-return --tensor copy": ("returns", "in the function's own frame"),
        "folded --on-return --tensor out": ("returns", "is inlined here"),
    }
    for line, (name, reason) in cases.items():
        with scene(kind, name) as debugger:
            debugger.run(f"tensor-break {line}")
            assert re.search(f"hit 1: cannot check .*{reason}.*; ", text := debugger.resume()), text
            assert not is_at_end(debugger)


def test_bad_commands_set_nothing(kind):
    with kind(HUNTED) as debugger:
        for line, cause in {
            "kernel": "--tensor is missing",
            "--tensor out": "no location",
            "kernel --tensor out --when x=>3": "is no test",
            "kernel --tensor $return": "add --on-return",
            "kernel --tensor i++": "would change the program",
            "kernel if step>2 --tensor in": "no condition",
        }.items():
            assert cause in debugger.error(f"tensor-break {line}")
        assert debugger.run("tensor-break") == "no tensor-break is set\n"


def test_threads_return_each_to_their_own_call(kind):
    with scene(kind, "threads") as debugger:
        debugger.run(f"tensor-break kernel {KERNEL}")
        assert [line.partition(": ")[2] for line in reports(debugger)] == [NAN_AT_6]
        assert "after 60 hits" in debugger.run("tensor-break")


def test_a_library_that_is_not_loaded_yet(kind):
    library = HUNTED.build("libhunted.so", "-shared", "-fPIC", "-DLIBRARY")
    with scene(kind, "library", LIBRARY=str(library)) as debugger:
        assert "waits for a library" in debugger.run(f"tensor-break late_kernel {KERNEL}")
        assert reports(debugger) == [f"hit 6: {NAN_AT_6}"]


def test_a_watchpoint_decodes_both_values(kind):
    with scene(kind, "watched") as debugger:
        debugger.continue_to("watched")
        assert "not one element" in debugger.error("tensor-watch halves[1]")
        assert "halves[1, -1] float16, last read as 1.5" in debugger.run("tensor-watch halves[1, -1]")
        for change in ("new value -0.25, old value 1.5", "new value inf, old value -0.25"):
            debugger.resume()
            assert f": halves[1, -1] float16: {change} " in debugger.run("tensor-watch")
        debugger.run("delete" if kind is Gdb else "watchpoint delete 1")
        assert debugger.run("tensor-watch") == "no tensor-watch is set\n"
