"""Variable panes, through the protocols that IDEs speak."""

import re
from pathlib import Path

import pytest
from debuggers import DEBUGGERS, Lldb
from ides import GdbDap, LldbDap, Mi, NewMi
from programs import CLANG, DEBIAN_EIGEN, DEBIAN_TORCH, GCC, Program

PROGRAM = Program("pane", GCC, DEBIAN_EIGEN)
KINDS = [LldbDap, Mi, *(pytest.param(kind, marks=pytest.mark.conda) for kind in (GdbDap, NewMi))]
MATRIX = "float32[2, 3] [[1, 2, 3], [4, 5, 6]]"
HEADER = ["[dtype]", "[shape]", "[strides]", "[device]", "[stats]"]


@pytest.fixture(scope="module", params=KINDS)
def ide(request):
    with request.param(PROGRAM, "main") as stopped:
        yield stopped


def names(ide, variable):
    """Only where the pane hides the summary does a child have it."""
    found = list(ide.children(variable))
    assert (found[0] == "[summary]") == (variable.value == "{...}")
    return [name for name in found if name != "[summary]"]


def test_the_summary_appears_everywhere(ide):
    variables = ide.locals()
    for name in ("matrix", "pointer", "reference", "shared"):
        assert ide.text(variables[name]) == MATRIX, name
    assert ide.text(ide.at(variables["layer"], "weights")) == MATRIX
    assert (
        ide.text(list(ide.children(variables["matrices"]).values())[1])
        == "float32[2, 3] [[2, 4, 6], [8, 10, 12]]"
    )
    for context in ("watch", "hover"):
        for expression in ("matrix", "layer.weights"):
            assert ide.texts(ide.watch(expression, context))["[1]"] == "float32[3] [4, 5, 6]"


def test_a_tensor_expands_down_to_decoded_numbers(ide):
    halves = ide.locals()["halves"]
    assert names(ide, halves) == [*HEADER, "[0]", "[1]", "[raw]"]
    assert ide.texts(halves) == {
        "[dtype]": "float16",
        "[shape]": "[2, 3]",
        "[strides]": "[6, 2] bytes",
        "[device]": "cpu",
        "[0]": "float16[3] NaN=1 [0.2798, 1, nan]",
        "[1]": "float16[3] [-4, 0, 8]",
    }
    assert ide.texts(ide.at(halves, "[0]")) == {"[0]": "0.2798", "[1]": "1", "[2]": "nan"}
    assert ide.children(ide.at(halves, "[0]", "[0]")) == {}
    measures = ide.texts(ide.at(halves, "[stats]"))
    assert (measures["NaN"], measures["+Inf"]) == ("1 of 6 (16.67%), first at [0, 2]", "0")
    assert measures["min"] == "-4 at [1, 0] (of the finite values)"


def test_strided_rows_and_pointers(ide):
    for name in ("matrix", "pointer", "reference"):
        variable = ide.locals()[name]
        assert ide.texts(ide.at(variable, "[1]")) == {"[0]": "4", "[1]": "5", "[2]": "6"}
        assert ide.at(variable, "[raw]", "m_storage", "m_cols").value == "3"
    assert "0.2798" in [child.value for child in ide.children(ide.locals()["half_vector"]).values()]


def pages_touched(ide):
    """Reading fresh memory maps the zero page, which takes page tables."""
    command = "python print(gdb.selected_inferior().pid)" if ide.show_command == "print" else "process status"
    pid = re.search(r"\d+", ide.console(command)).group()
    return int(re.search(r"VmPTE:\s+(\d+)", Path(f"/proc/{pid}/status").read_text()).group(1))


def test_a_billion_elements_open_in_ranges_and_are_scanned_whole_only_on_demand(ide):
    ide.console("tensor-config summary-scan-time 0")
    before = pages_touched(ide)
    billion = ide.locals()["billion"]
    assert ide.text(billion) == "int8[1000000000] [0, 0, 0, ..., 0, 0, 0] (not scanned)"
    assert names(ide, billion) == [
        *HEADER,
        *(f"[{i * 10**8}..{(i + 1) * 10**8 - 1}]" for i in range(10)),
        "[raw]",
    ]
    last = ide.at(
        billion,
        "[100000000..199999999]",
        "[123000000..123999999]",
        "[123450000..123459999]",
        "[123456700..123456799]",
    )
    assert ide.text(last) == "int8[100] min=0 max=7 mean=0.07 std=0.6965 [0, 0, 0, ..., 0, 0, 0]"
    assert {name: text for name, text in ide.texts(last).items() if text != "0"} == {"[123456789]": "7"}
    opened = pages_touched(ide)
    assert ide.texts(ide.at(billion, "[stats]"))["max"] == "7 at [123456789]"
    assert opened - before < pages_touched(ide) - opened

    ide.console("tensor-config summary-scan-time 100000")
    ranges = ide.texts(ide.locals()["billion"])
    assert [name for name, text in ranges.items() if "max=7" in text] == ["[100000000..199999999]"]
    assert ide.text(ide.locals()["billion"]).endswith("(not scanned)")


def test_the_console(ide):
    assert ide.console(f"{ide.show_command} matrix").endswith(f" = {MATRIX}")
    assert "m_cols = 3" in ide.console(f"{ide.show_command} matrix.m_storage")
    raw = "print -raw-values on --" if ide.show_command == "print" else "frame variable --raw"
    assert "m_cols = 3" in ide.console(f"{raw} matrix")
    assert ide.console("tensor-print matrix[1]") == "float32[3] cpu\n[4., 5., 6.]"
    assert re.fullmatch(r"[^\x1b\r]+", ide.console("tensor-stats billion --bins 2"))


def test_what_is_no_tensor_keeps_its_own_children(ide):
    variables = ide.locals()
    assert [name.split("<")[0] for name in ide.children(variables["block_of_sum"])] == ["Eigen::BlockImpl"]
    assert ide.at(variables["layer"], "version").value == "3"


def test_a_subscript_is_never_taken_for_the_position_of_a_child():
    with LldbDap(PROGRAM, "main") as ide:
        ide.children(ide.locals()["wide"])
        for index in (0, 5):
            with pytest.raises(AssertionError, match="'success': False"):
                ide.watch(f"wide[{index}]")


@pytest.mark.parametrize("kind", KINDS)
def test_values_follow_the_program(kind):
    with kind(PROGRAM, "main") as ide:

        def second_row():
            matrix = ide.locals()["matrix"]
            return (
                ide.text(matrix),
                ide.text(ide.at(matrix, "[1]", "[1]")),
                ide.texts(ide.at(matrix, "[stats]"))["min"],
            )

        assert second_row() == (MATRIX, "5", "1 at [0, 0]")
        ide.console(
            ("set var " if ide.show_command == "print" else "expression ") + "matrix.m_storage.m_data[3] = 0"
        )
        assert second_row() == (MATRIX.replace("5", "0"), "0", "0 at [1, 1]")
        for _ in range(2):
            ide.step()
        assert second_row() == (MATRIX.replace("5", "-50"), "-50", "-50 at [1, 1]")

        ide.continue_to("thread")
        assert ide.text(ide.locals()["mine"]) == "float32[2] [50, 60]"
        ide.select_main_thread("inner")
        assert (ide.text(ide.locals()["mine"]), ide.text(ide.locals()["argument"])) == (
            "float32[2] [30, 40]",
            MATRIX,
        )
        ide.select_main_thread("main")
        assert ide.texts(ide.locals()["matrix"])["[0]"] == "float32[1] [9]"


@pytest.mark.parametrize("kind", [Mi, pytest.param(NewMi, marks=pytest.mark.conda)])
def test_variable_objects_are_updated_in_place(kind):
    with kind(PROGRAM, "main") as ide:
        matrix = ide.watch("matrix")
        element = ide.at(matrix, "[1]", "[1]")
        least = ide.at(matrix, "[stats]", "min")

        def changes():
            return {each["name"]: each for each in ide.request("-var-update --all-values *")["changelist"]}

        assert changes() == {}
        for _ in range(2):
            ide.step()
        changed = changes()
        assert (changed[element.reference]["value"], changed[least.reference]["value"]) == (
            "-50",
            "-50 at [1, 1]",
        )
        for _ in range(2):
            ide.step()
        changes()
        assert names(ide, matrix) == [*HEADER, "[0]", "[raw]"]
        assert ide.texts(matrix)["[0]"] == "float32[1] [9]"
        assert list(ide.children(ide.at(matrix, "[raw]"))) == ["m_storage"]
        assert names(ide, ide.watch("matrix")) == [*HEADER, "[0]", "[raw]"]

        ide.console("tensor-config summaries off")
        changes()
        assert list(ide.children(matrix)) == ["m_storage"]


@pytest.mark.parametrize("kind", [Mi, pytest.param(NewMi, marks=pytest.mark.conda)])
def test_an_open_pointer_may_become_null_or_point_to_more_rows(kind):
    with kind(PROGRAM, "main") as ide:
        pointer = ide.watch("pointer")
        ide.children(ide.at(pointer, "[raw]"))
        for target, expected in (
            ("&wide", [*HEADER, "[0..99]", "[100..199]", "[200..299]", "[raw]"]),
            ("0", ["m_storage"]),
        ):
            ide.console(f"set var *(const void**)&pointer = {target}")
            ide.request("-var-update --all-values *")
            assert [name for name in ide.children(pointer) if name != "[summary]"] == expected


@pytest.mark.parametrize("kind", DEBUGGERS)
def test_a_rerun_starts_afresh(kind):
    with kind(PROGRAM) as debugger:
        debugger.start("main").run("p matrix.m_storage.m_data[0] = 77")
        assert debugger.show("matrix") == MATRIX.replace("1,", "77,")
        debugger.run("kill")
        assert debugger.start("main").show("matrix") == MATRIX


@pytest.mark.parametrize("kind", KINDS)
def test_the_last_pass_of_a_loop_leaves_nothing_that_looks_valid(kind):
    with kind(PROGRAM, "loop") as ide:
        variables = ide.locals()
        assert (
            ide.text(variables["fixed"]) == ide.text(ide.at(variables["pair"], "second")) == "<uninitialized>"
        )
        assert names(ide, variables["fixed"]) == ["[raw]"]
        items = variables["items"]
        assert ide.text(ide.at(items, "[0]") if kind is LldbDap else items) == "<uninitialized>"


@pytest.mark.parametrize("kind", KINDS)
def test_a_stop_has_one_budget(kind):
    with kind(PROGRAM, "many") as ide:
        ide.console("tensor-config summary-time 1")
        page = list(ide.children(ide.locals()["crowd"], count=200).values())
        assert len(page) == 200
        assert list(ide.children(page[-1])) == ["[tensor]"]
        assert ide.texts(ide.at(page[-1], "[tensor]"))["[1]"] == "2"
        assert ide.text(ide.watch("last")) == "float32[2] [3, 4]"


@pytest.mark.parametrize("kind", KINDS)
def test_summaries_off_gives_the_debuggers_own_pane(kind):
    with kind(PROGRAM, "main") as ide:
        ide.console("tensor-config summaries off")
        matrix = ide.locals()["matrix"]
        assert "float32" not in matrix.value
        assert [name.split("<")[0] for name in ide.children(matrix)] == ["Eigen::PlainObjectBase"]


@pytest.mark.parametrize("kind", DEBUGGERS)
def test_other_peoples_printers_keep_working(kind, tmp_path):
    script = tmp_path / "theirs.py"
    with kind(PROGRAM) as debugger:
        if kind is Lldb:
            path = "".join(
                f".GetChildMemberWithName('{name}')" for name in ("weights", "m_storage", "m_cols")
            )
            script.write_text(f"def summary(layer, _): return layer{path}.GetValue() + ' columns'")
            debugger.run(f"command script import {script}")
            debugger.run("type summary add Layer -F theirs.summary")
        else:
            script.write_text(
                "class Theirs:\n"
                "    def __init__(self, layer): self.storage = layer['weights']['m_storage']\n"
                "    def to_string(self): return str(self.storage['m_cols']) + ' columns'\n"
                "def look_up(value): return Theirs(value) if str(value.type) == 'const Layer' else None\n"
                "gdb.pretty_printers.append(look_up)"
            )
            debugger.run(f"source {script}")
        assert debugger.start("main").show("layer") == "3 columns"
        assert debugger.show("matrix") == MATRIX


@pytest.mark.parametrize("kind", [LldbDap, Mi])
def test_other_libraries(kind):
    with kind(Program("executorch"), "main") as ide:
        variables = ide.locals()
        assert ide.texts(variables["integer"])["[value]"] == "-42"
        assert ide.texts(variables["optionals"])["[0]"] == "None"
        assert ide.text(ide.at(variables["optionals"], "[3]", "[0]", "[0]")) == "0.2798"
        assert names(ide, variables["empty"]) == [*HEADER, "[raw]"]
    with kind(Program("torch_declared", CLANG, DEBIAN_TORCH), "main") as ide:
        tensor = ide.watch("t")
        assert ide.texts(ide.at(tensor, "[1]"))["[0]"] == "int64[3] [6, 7, 8]"
