"""What scripts/package makes, as a user without root installs it, with an old glibc and a new one."""

import functools
import os
import re
import shutil
import subprocess
import zipfile

import pytest
from browser import Client, fetch
from debuggers import TIMEOUT, Gdb, Lldb
from hunting import LLAMA_CPP, CommandLine, llama, llama_model
from programs import DEBIAN_EIGEN, Program, conda_prefix
from roots import (
    CURRENT_DEBIAN,
    debian_root,
    inside,
    old_compiler,
    package,
    passes,
    root_with_old_glibc,
    unpacked_archive,
)

pytestmark = [pytest.mark.older, pytest.mark.conda, pytest.mark.timeout(3600)]

NOBODY = 65534
# An embedded Python looks for itself on PATH, so that of LLDB comes first.
OLD_TOOLS = ("lldb=21", "python=3.9 gdb pip numpy bash coreutils")
GLIBC = re.compile(r"(lib(c|m|dl|rt|pthread)|ld-linux-[\w-]+)\.so\.\d")


@pytest.fixture(autouse=True)
def _as_root(request):
    if os.geteuid() != 0 and "root" in request.node.name:
        pytest.skip(f"{request.node.name} needs root, to make one")


@pytest.mark.parametrize("cpu", ["x86_64", "aarch64"])
def test_the_archive_needs_only_glibc_and_exports_only_its_entry_points(cpu, tmp_path):
    tree = unpacked_archive(cpu, tmp_path)
    binaries = [tree / "bin" / "tensorloupe", *(tree / "lib" / "tensorloupe").glob("*.so")]
    for path in binaries:
        said = subprocess.check_output(["readelf", "--wide", "--dynamic", "--dyn-syms", path], text=True)
        needed = re.findall(r"Shared library: \[(.*)\]", said)
        assert [name for name in needed if not GLIBC.fullmatch(name)] in ([], ["libtensorloupe.so"]), path
        assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", said)), default=0) <= 28, path
        assert all(found.startswith("$ORIGIN") for found in re.findall(r"path: \[(.*)\]", said)), path
        exported = re.findall(r"(?:GLOBAL|WEAK|UNIQUE) +\w+ +\d+ (\S+)", said)
        own = ("tensorloupe_", "_ZN4lldb16PluginInitialize", "__gmon_start__")
        assert [name for name in exported if not name.startswith(own)] == [], path
    assert [path.name for path in binaries if path.stat().st_size > 1 << 20] == ["libtensorloupe.so"]
    licences = " ".join(path.name for path in (tree / "share/doc/tensorloupe/licences").iterdir())
    assert all(name in licences for name in ("elfutils", "gcc", "highway", "libpng", "zlib", "zydis"))


def test_the_archive_passes_the_tests_of_the_build(tmp_path):
    files = ("release", "release_shell", "scripting", "agent", "hunt_fast", "probe_safety")
    passes(unpacked_archive("x86_64", tmp_path), *(f"test_{name}.py" for name in files))


def install(kind, home, run, python):
    """The path of the program."""
    if kind == "archive":
        return unpacked_archive("x86_64", home) / "bin" / "tensorloupe"
    if kind == "deb":
        subprocess.run(["dpkg-deb", "--extract", package("amd64.deb"), home / "deb"], check=True)
        return home / "deb" / "usr" / "bin" / "tensorloupe"
    if kind == "vsix":
        subprocess.run(["unzip", "-q", package(".vsix"), "-d", home / "vsix"], check=True)
        return home / "vsix" / "extension" / "linux-x64" / "bin" / "tensorloupe"
    wheel = shutil.copy(package("x86_64.whl"), home)
    run(python, "-m", "pip", "install", "--user", "--no-index", wheel, PIP_BREAK_SYSTEM_PACKAGES=1)
    script = "import numpy, tensorloupe; print(tensorloupe.stats(numpy.arange(5.0))['sum'])"
    assert float(run(python, "-c", script)) == 10
    return home / ".local" / "bin" / "tensorloupe"


@pytest.mark.parametrize("kind", ["archive", "wheel", "deb", "vsix"])
@pytest.mark.parametrize("glibc", ["old", "new"])
def test_a_package_in_a_clean_root(glibc, kind, tmp_path):
    home = tmp_path / "my home"
    home.mkdir()
    os.chown(home, NOBODY, NOBODY)
    shared, variables = [home, conda_prefix(LLAMA_CPP)], {"HOME": home, "PATH": "/usr/bin"}
    if glibc == "old":
        tools = [conda_prefix(names) for names in OLD_TOOLS]
        root, python = root_with_old_glibc(tools[1] / "bin"), "python3.9"
        shared += tools
        variables["PATH"] = ":".join(f"{path}/bin" for path in tools)
    else:
        python = "python3"
        root = debian_root("new", CURRENT_DEBIAN, "gdb lldb python3-pip python3-numpy", "--variant=essential")
    words = functools.partial(inside, root, shared=shared, user=NOBODY, **variables)

    def run(*command, status=0, **more):
        result = subprocess.run(words(command, **more), capture_output=True, text=True, timeout=TIMEOUT)
        assert result.returncode == status, result.stdout + result.stderr
        return result.stdout + result.stderr

    version = run(python, "-c", "import os; print(os.confstr('CS_GNU_LIBC_VERSION'), os.getuid())").split()
    assert (version[1] == "2.28", int(version[2])) == (glibc == "old", NOBODY)
    tool = install(kind, home, run, python)
    run(tool, "setup")
    assert "PROBLEM" not in run(tool, "doctor")

    program, trapped = (
        Program(name, old_compiler("x86_64"), DEBIAN_EIGEN) for name in ("portable", "trapped")
    )
    copy = CommandLine(shutil.copy(program.path, home))
    for debugger in (Gdb, Lldb):
        script = (
            f"{debugger.python_command} import tensorloupe; print('sum', tensorloupe.stats('shorts')['sum'])"
        )
        steps = [debugger.break_command(program, "main"), "run", "tensor-print longs", script]
        _, *options = debugger.batch_command(copy, [*steps, f"{debugger.show_command} matrix"])
        said = run(debugger.name, *(word for word in options if word not in ("-nx", "--no-lldbinit")))
        assert all(text in said for text in ("-7, 305419896]", "sum -1\n", "float64[30, 100] min=-9 ")), said

    model = llama_model(home, "bad", "F32", "blk.0.ffn_up:9=nan")
    for engine in ((), ("--debugger", "gdb"), ("--debugger", "lldb")):
        assert "blk.0.ffn_up.weight" in run(tool, "hunt", *engine, "--", *llama(model).words, status=1)
    divide = (shutil.copy(trapped.path, home), "divide")
    assert "0 divided by 0" in run(tool, "hunt", "--fast", "--", *divide, status=1)

    with subprocess.Popen(words([tool, "view", model]), stdout=subprocess.PIPE, text=True) as viewer:
        try:
            url = viewer.stdout.readline().strip()
            assert b"<canvas" in fetch(url)[1]
            assert Client(url).ask("describe", key=f'file:"{model}"#blk.0.ffn_up.weight')["shape"] == [
                128,
                64,
            ]
        finally:
            viewer.terminate()


def test_the_wheel_is_for_any_python():
    wheel = package("x86_64.whl")
    assert wheel.name.endswith("-py3-none-manylinux_2_28_x86_64.whl")
    large = [entry.filename for entry in zipfile.ZipFile(wheel).infolist() if entry.file_size > 1 << 20]
    assert [name.rpartition("/")[2] for name in large] == ["libtensorloupe.so"]


def test_root_installs_and_removes_the_deb(tmp_path):
    root = shutil.copytree(
        debian_root("bare", "bookworm", "gdb", "--variant=apt"),
        tmp_path / "root",
        True,
        ignore=shutil.ignore_patterns("dev"),
    )

    def run(*command):
        words = inside(root, command, PATH="/usr/sbin:/usr/bin", HOME="/root")
        return subprocess.check_output(words, text=True, timeout=TIMEOUT)

    shutil.copy(package("amd64.deb"), root / "package.deb")
    run("dpkg", "--install", "/package.deb")
    run("tensorloupe", "setup")
    assert "PROBLEM" not in run("tensorloupe", "doctor")
    run("tensorloupe", "setup", "--remove")
    run("dpkg", "--remove", "tensorloupe")
    assert [path for top in ("usr", "etc", "root") for path in (root / top).rglob("*tensorloupe*")] == []
    shutil.rmtree(root)
