"""What keeps the core's parts apart."""

import re
import subprocess

from programs import BUILD, ROOT

LIBRARIES = ROOT / "core" / "libraries"
# These names are no ordinary words, and no example in the help needs them.
UNNAMED = "marian|executorch|pypto|shortfin|iree|thrust|dlpack|xtensor|armadillo|tensorflow"


def compiles(layer, header):
    command = ["g++", "-std=c++20", "-E", "-xc++", f"-I{BUILD}/layers/{layer}", "-"]
    source = f'#include "{header}"\n'.encode()
    return subprocess.run(command, input=source, cwd=BUILD, capture_output=True).returncode == 0


def test_an_include_that_points_up_does_not_build():
    assert compiles("tensor", "core/dtype/dtype.h")
    assert not compiles("dtype", "core/tensor/axes.h")


def test_a_library_is_one_folder_and_one_line():
    listed = re.findall(r"(?m)^    (\w+)", (LIBRARIES / "CMakeLists.txt").read_text().partition(")")[0])
    assert sorted(listed) == sorted(path.name for path in LIBRARIES.iterdir() if path.is_dir())
    for path in (path for top in ("core", "gdb", "lldb_plugin") for path in (ROOT / top).rglob("*.[ch]*")):
        text = path.read_text()
        own = path.parent.name if path.is_relative_to(LIBRARIES) else None
        assert set(re.findall(r"core/libraries/(\w+)/", text)) <= {
            own,
            own and own.removesuffix("runtime"),
        }, path
        assert own or not re.search(f"(?i){UNNAMED}", re.sub("//.*", "", text)), path


def included_by(path, found):
    """Every header of the project that the file reaches."""
    for name in set(re.findall(r'#include "(core/.*)"', path.read_text())) - found:
        found.add(name)
        included_by(ROOT / name, found)
    return found


def test_the_judge_knows_no_debugger_and_no_report():
    """It is also to run inside the hunted program."""
    allowed = re.compile(
        r"core/((base|dtype|tensor|scan|format|io|adapters|trace|hunt/judge)/.*"
        r"|host/(memory|type|symbols|console|stack_frame)\.h|target/value\.h|syntax/glob\.h|operations/operation\.h)"
    )
    reached = set()
    for path in (ROOT / "core" / "hunt" / "judge").iterdir():
        included_by(path, reached)
    assert "core/host/memory.h" in reached
    assert [name for name in sorted(reached) if not allowed.fullmatch(name)] == []
