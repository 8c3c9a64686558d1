"""The manual's examples. Others run in test_terminal.py (the README's) and test_breakpoint_examples.py."""

import itertools
import re
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest
import shell
from debuggers import DEBUGGERS, Gdb, environment
from device_programs import copied_program
from hunting import llama, llama_model, script
from library_programs import Extension
from PIL import Image
from programs import DEBIAN_EIGEN, GCC, ROOT, SOURCES, Program
from transcripts import matches

PAGES = {path.name: path.read_text() for path in (ROOT / "README.md", *(ROOT / "docs").glob("*.md"))}
CONTAINERS = Program("containers")
EXPRESSIONS = Program("expressions", GCC, DEBIAN_EIGEN)
DEMO = Program("transformer", GCC, DEBIAN_EIGEN)

# The program for each of a page's transcripts.
PROGRAMS = {
    "commands.md": [EXPRESSIONS, CONTAINERS],
    "devices.md": [copied_program()],
    "expressions.md": [EXPRESSIONS],
    "files.md": [CONTAINERS],
    "own-types.md": [Program("own_types")],
    "python.md": [Extension(binder="pybind11")],
    "styles.md": [Program("pypto")],
}
SNAPSHOTS = {
    "t": np.float16([[1, 2, np.nan], [4, 5.5, 6]]),
    "ref": np.float32([[1, 2.01, 3], [4, 5, np.inf]]),
}


def tagged_blocks(page):
    found = re.findall(r"(?ms)^( *)```(\w*)\n(.*?)^\1```", PAGES[page])
    return [(tag, re.sub(rf"(?m)^{indent}", "", text)) for indent, tag, text in found]


def blocks(page, language):
    return [text for tag, text in tagged_blocks(page) if tag == language]


def transcripts(page):
    return [text for text in blocks(page, "") if text.startswith("(gdb) ")]


def comparable(text):
    return re.sub(r"^\$\d+ = (0x\w+ )?|0x[0-9a-f]{6,}|ptr=\d+| +$", "", text.rstrip("\n"), flags=re.MULTILINE)


def steps(transcript, prompt="(gdb) "):
    """Each command, with what it is shown to print."""
    return [step.partition("\n")[::2] for step in transcript.split(prompt)[1:]]


def check_output(shown, output, **tolerance):
    assert matches(comparable(shown), comparable(output), **tolerance), output


def test_no_transcript_is_left_out():
    counts = {page: len(transcripts(page)) for page in PAGES if transcripts(page)}
    assert counts == {"README.md": 2, "breakpoints.md": 2, "hunting.md": 2, "tutorial.md": 5} | {
        page: len(each) for page, each in PROGRAMS.items()
    }


@pytest.mark.parametrize("kind", DEBUGGERS)
@pytest.mark.parametrize(
    ("page", "number"), [(page, n) for page, each in PROGRAMS.items() for n in range(len(each))]
)
def test_a_transcript(page, number, kind, tmp_path):
    with kind(PROGRAMS[page][number]) as debugger:
        debugger.start("main")
        for name, values in SNAPSHOTS.items():
            np.save(tmp_path / name, values)
            debugger.run(f"tensor-save file:{tmp_path}/{name}.npy --to @{name}")
        for command, shown in steps(transcripts(page)[number]):
            verb, _, operand = command.partition(" ")
            output = debugger.show(operand) if verb == "print" else debugger.attempt(command)["text"]
            check_output(shown, output)


def check_session(kind, program, transcript, folder, **tolerance):
    with kind(program) as debugger:
        debugger.run(f"{debugger.python_command} import os; os.chdir('{folder}')")
        for command, shown in steps(transcript):
            check_output(shown, debugger.resume(command), **tolerance)


@pytest.mark.parametrize("kind", DEBUGGERS)
def test_the_tutorial(kind, tmp_path):
    """In the page's order. Transcripts that follow each other are one session of the debugger."""
    source = tmp_path / "attention.c"
    source.write_text((ROOT / "docs" / "examples" / source.name).read_text())
    for language, group in itertools.groupby(tagged_blocks("tutorial.md"), key=lambda block: block[0]):
        text = "".join(text for _, text in group)
        if language == "console":
            for command, shown in steps(text, "$ "):
                check_output(shown, subprocess.check_output(command.split(), cwd=tmp_path, text=True))
        elif language == "diff":
            before, after = (re.sub(rf"(?m)^[{other}].*\n|^.", "", text) for other in "+-")
            source.write_text(source.read_text().replace(before, after))
        else:
            check_session(kind, SimpleNamespace(path=tmp_path / "attention"), text, tmp_path)


@pytest.mark.parametrize("kind", DEBUGGERS)
def test_the_fast_hunt(kind, tmp_path):
    check_session(kind, Program("trapped", GCC, DEBIAN_EIGEN), transcripts("hunting.md")[0], tmp_path)


@pytest.mark.conda
@pytest.mark.parametrize("kind", DEBUGGERS)
def test_the_hunt_against_a_good_run(kind, tmp_path):
    llama_model(tmp_path, "q8", "Q8_0", "blk.1.ffn_gate:all=0.1")
    program = llama(llama_model(tmp_path, "f16", "F16"))
    check_session(kind, program, transcripts("hunting.md")[1], tmp_path, rel_tol=0.1, abs_tol=0.02)


@pytest.mark.conda
@pytest.mark.parametrize(("number", "status"), [(0, 0), (1, 1)])
def test_the_programs_transcripts(number, status, checkpoints):
    command, _, shown = blocks("program.md", "console")[number].partition("\n")
    check_output(shown, shell.run(*command.split()[2:], status=status, cwd=checkpoints).stdout)


@pytest.mark.parametrize(("number", "status"), [(0, 1), (1, 0)])
def test_the_transcripts_of_findings(number, status):
    command, _, shown = blocks("findings.md", "console")[number].partition("\n")
    said = shell.run(*command.split()[2:], status=status, cwd=SOURCES, PATH="/usr/bin")
    check_output(shown, said.stderr, rel_tol=0.01)


@pytest.mark.conda
def test_the_transcript_of_a_wrong_kernel():
    command, _, shown = blocks("verifying.md", "console")[0].partition("\n")
    path = script("wrong_kernels.py").path.parent
    check_output(
        shown, shell.run(*command.split()[2:], status=1, cwd=SOURCES, PATH=str(path)).stderr, rel_tol=0.01
    )


def test_the_slices_of_a_map(tmp_path):
    values = np.arange(24.0).reshape(2, 3, 4)
    np.savez(tmp_path / "a", x=values[1, :, ::2].T, y=values)
    np.savez(tmp_path / "b", x=values, y=values[0, -1])
    table = (
        '[[entry]]\nname = "x"\nreference_slice = "1, ..., ::2"\ntranspose = true\n[[entry]]\nname = "y"\n'
    )
    for text, status in (("[0, -1]", 0), ("[1, -1]", 1), ("[0, n]", 2), ("[0][1]", 2)):
        (tmp_path / "map.toml").write_text(f'{table}slice = "{text}"')
        said = shell.run("diff", "a.npz", "b.npz", "--map", "map.toml", cwd=tmp_path, status=status)
        assert ("slice is no list of indices" in said.stderr) == (status == 2)


def test_the_map(tmp_path):
    (tmp_path / "map.toml").write_text(*blocks("program.md", "toml"))
    values = np.arange(6.0).reshape(2, 3)
    np.savez(tmp_path / "a", **{"blocks.3.wq": values.T * 1.005})
    np.savez(tmp_path / "b", **{"layers.3.q_proj.weight": values})
    assert shell.answer("diff", "a.npz", "b.npz", "--map", "map.toml", cwd=tmp_path)["close"]


def test_the_readmes_picture(tmp_path):
    with Gdb(DEMO) as gdb:
        gdb.start("block").run(f"tensor-show t --png {tmp_path}/map.png")
    assert np.array_equal(
        *(np.asarray(Image.open(path)) for path in (tmp_path / "map.png", ROOT / "docs" / "heat-map.png"))
    )


@pytest.mark.parametrize(
    ("number", "program", "operands", "shape"),
    [
        (0, "own_types", ("coded",), [2, 3]),
        (1, "bare_pointers", ("model.weights.keys", "model.weights.qkv[1, :8]"), [8, 8]),
    ],
)
def test_a_type_description(tmp_path, number, program, operands, shape):
    (tmp_path / "own.toml").write_text(blocks("own-types.md", "toml")[number])
    with Gdb(Program(program)) as gdb:
        gdb.start("main").run(f"tensor-config types {tmp_path}/own.toml")
        assert [gdb.json(f"tensor-print {operand}")["shape"] for operand in operands] == [shape] * len(
            operands
        )


def test_the_reference_is_the_help():
    written = subprocess.check_output([ROOT / "scripts" / "reference"], env=environment(), text=True)
    assert written == PAGES["reference.md"], "run: scripts/reference > docs/reference.md"


def test_the_worked_adapter_is_the_real_one():
    source = (ROOT / "core" / "libraries" / "thrust" / "thrust.cpp").read_text()
    assert [excerpt in source for excerpt in blocks("contributing.md", "cpp")] == [True] * 3


def test_links_lead_somewhere():
    def anchors(page):
        return {
            re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
            for title in re.findall(r"(?m)^#+ (.*)", PAGES[page])
        }

    for page, text in PAGES.items():
        folder = ROOT if page == "README.md" else ROOT / "docs"
        for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", text):
            assert (folder / path).exists(), (page, path)
            assert not anchor or anchor in anchors(path.rpartition("/")[2] or page), (page, path, anchor)


def test_the_architecture_lists_the_builds_layers():
    built = (
        re.search(r"set\(layers ([^)]*)\)", (ROOT / "core" / "CMakeLists.txt").read_text()).group(1).split()
    )
    assert re.findall(r"(?m)^\| `core/(\w+)` \|", PAGES["architecture.md"]) == [
        "python",
        "cli",
        "agent",
        *reversed(built),
    ]
    assert {path.name for path in (ROOT / "core").iterdir() if path.is_dir()} == {
        "python",
        "cli",
        "agent",
        *built,
    }
