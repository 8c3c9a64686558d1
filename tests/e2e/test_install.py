"""The installed tree, the packages, `tensorloupe setup` and `doctor`, and the scripts' use of the system."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from debuggers import DEBUGGERS, Gdb, environment
from programs import BUILD, DEBIAN_EIGEN, GCC, ROOT, Program, debian_tree

PROGRAM = Program("portable", GCC, DEBIAN_EIGEN)
MARK = "added-by-tensorloupe-setup"
UNSHARE = ("unshare", "--mount", *(() if os.geteuid() == 0 else ("--map-root-user",)))
SPY = '#!/bin/sh\necho "$(basename "$0") $*" >> "$HOME/calls"\n'


def run(*command, home, **variables):
    variables = environment(HOME=str(home), **variables)
    return subprocess.run(
        command, env=variables, cwd=home, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )


def without_checkout(*command):
    hide = f'mount -t tmpfs none {shlex.quote(str(ROOT))} && exec "$@"'
    return (*UNSHARE, "sh", "-c", hide, "sh", *command)


@pytest.fixture(scope="module")
def trees(tmp_path_factory):
    """Each is moved after it is made, to a name with a space."""
    folder = tmp_path_factory.mktemp("trees")
    subprocess.run(["cmake", "--install", BUILD, "--prefix", folder / "installed"], check=True)
    subprocess.run(["cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder], check=True)
    (package,) = folder.glob("*.deb")
    assert "libhwy" in subprocess.check_output(["dpkg-deb", "--field", package, "Depends"], text=True)
    subprocess.run(["dpkg-deb", "--extract", package, folder / "deb"], check=True)
    shutil.unpack_archive(next(folder.glob("*.tar.gz")), folder / "tar")
    made = {
        "installed": folder / "installed",
        "deb": folder / "deb" / "usr",
        "tar": next((folder / "tar").iterdir()),
    }
    return {name: tree.rename(folder / f"my {name}") for name, tree in made.items()}


@pytest.fixture
def tool(trees):
    return trees["installed"] / "bin" / "tensorloupe"


@pytest.mark.parametrize("name", ["installed", "deb", "tar"])
def test_it_works_with_the_checkout_gone(trees, name, tmp_path):
    program = shutil.copy(PROGRAM.path, tmp_path)
    assert run(*without_checkout(trees[name] / "bin" / "tensorloupe", "setup"), home=tmp_path).returncode == 0
    for kind in DEBUGGERS:
        script = f"{kind.python_command} import tensorloupe; print('sum', tensorloupe.stats('shorts')['sum'])"
        steps = [kind.break_command(PROGRAM, "main"), "run", f"{kind.show_command} matrix", script]
        command = [
            word for word in kind.batch_command(PROGRAM, steps)[:-1] if word not in ("-nx", "--no-lldbinit")
        ]
        result = run(*without_checkout(*command, program), home=tmp_path)
        assert "float64[30, 100] min=-9 " in result.stdout, result.stderr
        assert "sum -1\n" in result.stdout, result.stderr
    check_hunts(trees[name], tmp_path)
    assert (trees[name] / "share" / "man" / "man1" / "tensorloupe.1").read_text().startswith(".TH")


def check_hunts(tree, home):
    program = shutil.copy(Program("trapped", GCC, DEBIAN_EIGEN).path, home)
    for options in ((), ("--debugger", "gdb"), ("--debugger", "lldb")):
        hunt = (tree / "bin" / "tensorloupe", "hunt", "--fast", *options, "--", program, "divide")
        result = run(*without_checkout(*hunt), home=home)
        assert (result.returncode, "0 divided by 0" in result.stderr) == (1, True), result.stderr


def test_from_a_git_url(tmp_path):
    """The clone is built where the checkout is, so that ccache has its objects."""
    subprocess.run(["git", "clone", "--quiet", "--depth=1", ROOT.as_uri(), tmp_path / "clone"], check=True)
    cached = re.search(r"WERROR:BOOL=(\w+)", (BUILD / "CMakeCache.txt").read_text()).group(1)
    steps = f"""mount --bind "$1/clone" "$0" && cd "$0" &&
        scripts/build gdb lldb -DTENSORLOUPE_WERROR={cached} &&
        cmake --install build --prefix "$1/installed" """
    subprocess.run([*UNSHARE, "sh", "-c", steps, ROOT, tmp_path], check=True)
    shutil.rmtree(tmp_path / "clone")
    check_hunts(tmp_path / "installed", tmp_path)


@pytest.mark.parametrize(
    "before", [None, b"set a 1\n", b"set a 1", b"# \\n caf\xe9\n\r\n\n\n", b"source /x/tensorloupe-gdb.py\n"]
)
def test_setup_adds_one_line_and_takes_it_out(tool, trees, tmp_path, before):
    files = [tmp_path / ".gdbinit", tmp_path / ".lldbinit"]
    for path in files if before else []:
        path.write_bytes(before)
        path.chmod(0o640)
    for program in (trees["tar"] / "bin" / "tensorloupe", tool, tool):
        assert run(program, "setup", home=tmp_path).returncode == 0
    for path in files:
        assert path.read_bytes().startswith(before or b"")
        added = path.read_bytes().removeprefix(before or b"").decode().strip().splitlines()
        assert [MARK in line and "my installed" in line for line in added] == [True]
    assert run(tool, "setup", "--remove", home=tmp_path).returncode == 0
    found = [(path.read_bytes(), path.stat().st_mode & 0o777) for path in sorted(tmp_path.iterdir())]
    assert found == ([(before, 0o640)] * 2 if before else [])


def test_setup_keeps_links_and_later_lines_and_finds_the_file_that_gdb_reads(tool, tmp_path):
    (tmp_path / "dotfile").write_text("")
    init = tmp_path / ".config" / "gdb" / "gdbinit"
    init.parent.mkdir(parents=True)
    init.symlink_to(tmp_path / "dotfile")
    run(tool, "setup", home=tmp_path)
    init.write_text(init.read_text() + "tensor-config edge 7\n")
    run(tool, "setup", home=tmp_path)
    assert init.is_symlink()
    assert run(Gdb.executable[0], "-batch", "-ex", "tensor-config edge", home=tmp_path).stdout == "edge 7\n"


def only(tmp_path, programs):
    """A PATH with these, and with no other debugger. Each is a path, SPY, or None to leave it out."""
    folder = tmp_path / "bin"
    folder.mkdir()
    usual = {
        path.name: path
        for path in Path("/usr/bin").iterdir()
        if "gdb" not in path.name and "lldb" not in path.name
    }
    for name, target in {**usual, **programs}.items():
        if target == SPY:
            (folder / name).write_text(SPY)
            (folder / name).chmod(0o755)
        elif target:
            (folder / name).symlink_to(target)
    return str(folder)


def test_doctor(tool, tmp_path):
    path = only(tmp_path, {"gdb": shutil.which("gdb"), "lldb-19": shutil.which("lldb-19")})
    result = run(tool, "doctor", home=tmp_path, PATH=path)
    assert (
        result.returncode,
        result.stdout.count("PROBLEM  loading at each start: run tensorloupe setup"),
    ) == (1, 2)
    run(tool, "setup", home=tmp_path)
    result = run(tool, "doctor", home=tmp_path, PATH=path)
    assert (result.returncode, result.stdout.count("\n  ok  ")) == (0, 10), result.stdout


def test_doctor_on_a_gdb_without_python(tool, tmp_path):
    path = only(tmp_path, {"gdb": debian_tree("gdb-minimal") / "usr" / "bin" / "gdb"})
    result = run(tool, "doctor", home=tmp_path, PATH=path)
    assert result.returncode == 1
    assert "PROBLEM  Python: nothing works without it; install" in result.stdout


@pytest.mark.parametrize(
    ("debugger", "halves"),
    [("gdb", "GDB=ON -DTENSORLOUPE_LLDB=OFF"), ("lldb-19", "GDB=OFF -DTENSORLOUPE_LLDB=ON")],
)
def test_one_debugger_gets_one_half_and_nothing_is_installed_twice(debugger, halves, tmp_path):
    path = only(tmp_path, {debugger: shutil.which(debugger), "cmake": SPY, "sudo": SPY, "apt-get": SPY})
    assert run(ROOT / "scripts" / "build", home=tmp_path, PATH=path).returncode == 0
    calls = (tmp_path / "calls").read_text()
    assert halves in calls
    assert {line.split()[0] for line in calls.splitlines()} == {"cmake"}


def test_without_apt_it_turns_to_conda(tmp_path):
    """Through a copy of the scripts, as it would make its environment in the checkout."""
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    shutil.copy(ROOT / "environment.yml", tmp_path)
    (tmp_path / "conda").write_text(SPY + 'mkdir -p "$5"')
    (tmp_path / "conda").chmod(0o755)
    path = only(tmp_path, {"cmake": SPY, "conda": tmp_path / "conda", "apt-get": None, "sudo": SPY})
    for _ in range(2):
        assert run(tmp_path / "scripts" / "build", "gdb", home=tmp_path, PATH=path).returncode == 0
    calls = (tmp_path / "calls").read_text()
    assert [line.split()[0] for line in calls.splitlines()] == ["conda", *["cmake"] * 4]
    assert f"COMPILER={tmp_path}/build/conda/build/bin/g++" in calls


def test_another_distribution_gets_a_list(tmp_path):
    result = run(
        ROOT / "scripts" / "build", "gdb", home=tmp_path, PATH=only(tmp_path, {"cmake": SPY, "apt-get": None})
    )
    assert "equivalents of these Debian packages:\n  g++\n" in result.stderr
