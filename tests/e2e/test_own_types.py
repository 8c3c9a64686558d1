"""Structs that no adapter knows, descriptions of them, nested containers, mdspan and SIMD vectors."""

import re

import numpy as np
import pytest
from both import stopped
from debuggers import DEBUGGERS
from ides import LldbDap, Mi
from library_programs import builds_of
from oracle import check_program, check_tensor
from programs import CLANG_LIBCXX, Program

PROGRAM = Program("own_types")
# With this tracking, clang -O2 drops the place of objects that stay in memory.
UNTRACKED = ("-Xclang", "-fexperimental-assignment-tracking=disabled")
WITH_MDSPAN = [
    pytest.param(Program("own_types", CLANG_LIBCXX, ("-std=c++23", level, *UNTRACKED)), id=f"libc++{level}")
    for level in ("-O0", "-O2")
]
DATA = np.float32([(i * 37 % 101) / 4 - 9 for i in range(24)])
TYPES = """\
# Größen
[[type]]
name = "own::Coded"
data = "buffer->bytes"
shape = "layout.lengths"
rank = "layout.count"
byte_strides = "layout.steps"
offset = "start"
own_name = "label"
dtype = "kind"
dtypes = { Single = "float32", 1 = "i16" }

[[type]]
name = "own::T*"
data = "at"
shape = ["$1", "width"]
order = "F"
dtype = "$0"
"""
CODED = DATA[2:14].reshape(3, 4)[:, :2].T


@pytest.fixture(scope="module", params=[*builds_of(PROGRAM), *WITH_MDSPAN])
def both(request):
    with stopped(request.param) as debuggers:
        yield debuggers


def test_what_needs_no_description(both):
    check_program(both)
    assert both.run("tensor-print strided").endswith(
        "note: took ptr for the data, dims and ndim for the shape, and strides for strides in elements\n"
    )
    assert {"plain", "several[1]", "grid", "rows", "ragged[2]"} <= {
        tensor["name"] for tensor in both.each[0].json("tensor-list")["tensors"]
    }
    both.refuses("tensor-print short_of_data", "storage is too small")
    both.refuses("tensor-print in_bytes", "strides may count bytes")
    both.refuses("tensor-print ragged", r"row \[2\] has 3 elements, and the first has 4")
    both.refuses("tensor-print table --shape 4,4", r"row \[3\] is null")
    both.refuses("tensor-print starts --shape 5,4", "only 4 rows")


def test_rows_that_lie_apart_can_be_loaded(both):
    both.run("tensor-load planes[0][:, 1:3] --from rows[::-1, :2]")
    expected = DATA[:12].reshape(3, 4).copy()
    expected[:, 1:3] = expected[::-1, :2]
    assert [both.values(f"planes[0][{row}]") for row in range(3)] == expected.tolist()


def test_an_ambiguous_struct_gets_a_description_to_fill_in(both, tmp_path):
    message = both.each[0].error("tensor-print pair")
    assert "any of values, gradients" in message
    (tmp_path / "pair.toml").write_text(message[message.index("type = ") :].replace("?", "gradients"))
    both.run(f"tensor-config types {tmp_path}/pair.toml")
    check_tensor(both, "pair", DATA[6:12].reshape(2, 3), "float32")


def test_a_described_type_gets_summaries(both, tmp_path):
    assert "float32" not in both.each[0].show("coded") + both.each[1].show("coded")
    (tmp_path / "my types.toml").write_text(TYPES)
    both.run(f"tensor-config types {tmp_path}/my types.toml")
    check_tensor(both, "coded", CODED, "float32")
    check_tensor(both, "shorts", DATA.view("int16")[1:5], "int16")
    check_tensor(both, "tile", DATA[:6].reshape(3, 2).T, "float32")
    assert both.show("coded") == "float32[2, 3] [[9.5, -4, 7.75], [-6.5, 5.25, -8.25]] 'attn.q'"
    both.refuses("tensor-print odd", r"kind = Odd, which .*types.toml:2 does not list")


@pytest.mark.parametrize("kind", [Mi, LldbDap])
def test_a_described_type_opens_in_a_pane(kind, tmp_path):
    (tmp_path / "a.toml").write_text(TYPES)
    with kind(PROGRAM, "main") as ide:
        ide.console(f"tensor-config types {tmp_path}/a.toml")
        texts = ide.texts(ide.watch("tile"))
        assert (texts["[shape]"], texts["[1]"]) == ("[2, 3]", "float32[3] [0.25, -6.5, 12]")


def test_a_frame_that_lldb_has_misplaced_gives_no_numbers():
    with stopped(Program("own_types", flags=("-O2",))) as both:
        gdb, lldb = both.each
        check_program(gdb)
        assert "misplaced the frame" in lldb.error("tensor-print grid")


@pytest.mark.parametrize("kind", DEBUGGERS)
def test_the_users_folder_and_files_as_windows_saves_them(kind, tmp_path):
    folder = tmp_path / ".config" / "tensorloupe"
    folder.mkdir(parents=True)
    (folder / "a.toml").write_text("[[type]]\nname = 3 3\n")
    (folder / "b.toml").write_text(TYPES)
    with kind(PROGRAM, HOME=str(tmp_path)) as debugger:
        assert debugger.start("main").show("tile").startswith("float32[2, 3] ")
        assert re.search(r"tensorloupe: \S+/a.toml:2: ", debugger.log())
        for encoding in ("utf-8-sig", "utf-16", "cp1252"):
            (tmp_path / f"{encoding}.toml").write_text(TYPES, encoding, newline="\r\n")
            debugger.run(f"tensor-config types ~/{encoding}.toml")
            assert f"own::Coded ({tmp_path}/{encoding}.toml:2)" in debugger.run("tensor-config types")
            check_tensor(debugger, "coded", CODED, "float32")


def test_errors_give_the_file_the_line_and_the_cause(tmp_path):
    path = tmp_path / "a.toml"
    with stopped(PROGRAM) as both:
        for old, new, cause in (
            ('rank = "layout.count"', 'rnak = "layout.count"', ":6: unknown key 'rnak'"),
            ('"start"', '"start 2"', ":8: 'start 2' is no path"),
            ('"start"', '"system(1)"', ":8: .* is no path"),
            ('"i16"', '"i17"', ":11: unknown dtype"),
            ('data = "at"\n', "", ":13: .*has no data"),
            ('"own::T*"', '"(a+)+"', ":14: name is no type's name"),
            ('order = "F"', "order = F", ":17: "),
            ("# Größen", "name = 1", ":1: 'name' stands outside"),
            ('dtype = "$0"', 'dtype = "width"', ":18: 'width' is no dtype"),
        ):
            path.write_text(TYPES.replace(old, new))
            both.refuses(f"tensor-config types {path}", f"a.toml{cause}")
        assert both.run("tensor-config types") == "no type descriptions are loaded\n"
        path.write_text(TYPES.replace("layout.count", "layout.rank"))
        both.run(f"tensor-config types {path}")
        both.refuses("tensor-print coded", "does not fit .*a.toml:2: .* has no member rank")
