"""What keeps the core's parts apart."""

import re
import subprocess

from programs import BUILD, ROOT

LIBRARIES = ROOT / "core" / "libraries"
NAMES = {path.name for path in LIBRARIES.iterdir() if path.is_dir()}
# Outside their folders these are languages, a kind of device, or plain words. Their types are still checked.
HOMONYMS = {"arrow", "cuda", "fortran", "python", "standard"}
COMMENT = {".py": r'#.*|"""(?s:.*?)"""', ".h": "//.*", ".cpp": "//.*"}
LITERAL = r"""R"\((?s:.*?)\)"|"(?:\\.|[^"\\\n])*"|(?<!\w)'(?:\\.|[^'\\\n])*'"""


def sources():
    paths = (path for top in ("core", "gdb", "lldb_plugin") for path in (ROOT / top).rglob("*"))
    return [path for path in paths if path.suffix in COMMENT]


def owner(path):
    return path.parent.name if path.is_relative_to(LIBRARIES) else None


def code_and_literals(text, suffix):
    """Without the comments, and without prose: a literal of three words or more is a message or help."""
    pattern = f"{COMMENT[suffix]}|({LITERAL})"
    literals = [literal for literal in re.findall(pattern, text) if len(literal.split()) < 3]
    return re.sub(pattern, " ", text), " ".join(literals)


def libraries_named(text):
    """As in torch_tensor, kTorchFormat, "/Eigen/" or a mangled name, but not rust in trust."""
    return {
        name
        for name in NAMES
        if re.search(f"((?<![A-Za-z])|(?=[A-Z]))(?i:{name}{'_library' if name in HOMONYMS else ''})", text)
    }


def compiles(layer, header):
    command = ["g++", "-std=c++20", "-E", "-xc++", f"-I{BUILD}/layers/{layer}", "-"]
    source = f'#include "{header}"\n'.encode()
    return subprocess.run(command, input=source, cwd=BUILD, capture_output=True).returncode == 0


def test_an_include_that_points_up_does_not_build():
    assert compiles("tensor", "core/dtype/dtype.h")
    assert not compiles("dtype", "core/tensor/axes.h")


def test_a_library_is_one_folder_and_one_line():
    listed = re.findall(r"(?m)^    (\w+)", (LIBRARIES / "CMakeLists.txt").read_text().partition(")")[0])
    assert sorted(listed) == sorted(NAMES)


def test_a_name_is_found_in_code_and_not_in_prose():
    text = 'kGgmlType; trust("/Eigen/", "save it with scipy.io");  // For torch.\nf(\'"\', arrow_library());'
    assert libraries_named(" ".join(code_and_literals(text, ".cpp"))) == {"ggml", "eigen", "arrow"}


def test_nothing_outside_its_folder_names_a_library():
    found = {}
    for path in sources():
        # Python's own protocols may have a library's name.
        text, own = re.sub(r"\b__\w+__\b", "", path.read_text()), owner(path)
        code, literals = code_and_literals(text, path.suffix)
        # A library's own types may have another's name in theirs, as torch::executor::Tensor does.
        named = libraries_named(code if own else code + literals)
        named |= set(re.findall(r'#include "core/libraries/(\w+)/', text))
        dependencies = {name.lower() for name in re.findall(r"#include <(\w+)/", text)}
        if named := named - dependencies - {own, own and own.removesuffix("runtime")}:
            found[str(path.relative_to(ROOT))] = named
    assert not found


def test_the_types_of_a_library_are_named_only_in_a_library():
    literals = {
        path: code_and_literals(path.read_text(), ".cpp")[1] for path in sources() if path.suffix != ".py"
    }
    inside = " ".join(text for path, text in literals.items() if owner(path))
    namespaces = set(re.findall(r'"(\w+)::', inside)) - {"std"}
    assert namespaces >= {"at", "c10", "cv", "arrow"}
    pattern = rf"\b({'|'.join(namespaces)})::"
    assert not [path for path, text in literals.items() if not owner(path) and re.search(pattern, text)]


def test_nothing_is_computed_in_long_double():
    """It is a plain double on Apple's CPUs. Wide and Int128 are the same everywhere."""
    pattern = r"long\s+double|\bLDBL_|(\.\d*|[\d.]([eEpP][-+]?\d+))[lL]\b|\b(strtold|stold|nanl)\b"
    for example in ("const long double x", "max(x, 0.0L)", "0x1p62L", "std::stold(text)"):
        assert re.search(pattern, example)
    assert not [
        path for path in sources() if re.search(pattern, code_and_literals(path.read_text(), path.suffix)[0])
    ]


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
        r"|host/(memory|type|symbols|console|stack_frame)\.h|target/value\.h|syntax/glob\.h"
        r"|operations/(operation|location|meaning|range_history)\.h|verify/(ledger|outcome|precision)\.h)"
    )
    reached = set()
    for path in (ROOT / "core" / "hunt" / "judge").iterdir():
        included_by(path, reached)
    assert "core/host/memory.h" in reached
    assert [name for name in sorted(reached) if not allowed.fullmatch(name)] == []
