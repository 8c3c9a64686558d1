"""Other builds: from conda-forge, through pip, on a newer Debian, with libc++, and for macOS."""

import functools
import os
import shutil
import subprocess

import pytest
from debuggers import environment
from programs import BUILD, ROOT
from roots import CURRENT_DEBIAN, debian_root, inside, passes, toolchain

pytestmark = [pytest.mark.older, pytest.mark.conda, pytest.mark.timeout(3600)]


def cloned(folder):
    subprocess.run(["git", "clone", "--quiet", "--depth=1", ROOT.as_uri(), folder / "clone"], check=True)
    return folder / "clone"


@functools.cache
def built_by_zig(target):
    file = toolchain(target)
    tree, prefix = file.with_name("tree"), file.with_name("installed")
    options = ["--toolchain", file, "-DTENSORLOUPE_PORTABLE=ON", "--install-prefix", prefix]
    subprocess.run(["cmake", "-S", ROOT, "-B", tree, "-G", "Ninja", *options], check=True)
    subprocess.run(
        ["cmake", "--build", tree, f"--parallel={os.cpu_count()}", "--target", "install"], check=True
    )
    return prefix


def test_it_compiles_and_links_for_macos():
    """The plugin leaves LLDB's functions open, and must leave none of ours."""
    prefix = built_by_zig("macos")
    for path in (prefix / "bin" / "tensorloupe", prefix / "lib/tensorloupe/libtensorloupe-lldb.so"):
        assert "Mach-O 64-bit arm64" in subprocess.check_output(["file", path], text=True)
        missing = subprocess.check_output(["llvm-nm-19", "--undefined-only", "--demangle", path], text=True)
        assert ("tensorloupe" in missing, "lldb::" in missing) == (False, path.suffix == ".so")


def test_the_same_with_libcxx_in_lldb():
    """Without libdw it refuses a pointer to an array, which the releases' answers have."""
    files = ("release", "release_shell", "containers", "shell_files", "viewer")
    passes(
        built_by_zig("libc++"),
        "-k",
        "not gdb and not hunt and not same_answers",
        *(f"test_{name}.py" for name in files),
    )


def test_from_conda_and_then_through_pip(tmp_path):
    clone = cloned(tmp_path)
    subprocess.run([clone / "scripts" / "build", "--conda", "gdb", "lldb"], check=True)
    tools = clone / "build" / "conda" / "build"
    install = [tools / "bin" / "cmake", "--install", clone / "build", "--prefix", tmp_path / "installed"]
    subprocess.run(install, check=True)
    passes(tmp_path / "installed", "test_release.py", "test_release_shell.py", "test_hunt_fast.py")

    activated = ["micromamba", "run", "--prefix", tools]
    pip = ["pip", "install", "--no-build-isolation", "--no-index", f"git+{clone.as_uri()}"]
    subprocess.run([*activated, *pip], check=True)
    (tmp_path / "a.csv").write_text("1,2\n3,4\n")
    script = "import tensorloupe; print(tensorloupe.stats('file:a.csv')['sum'])"
    assert float(subprocess.check_output([*activated, "python", "-c", script], cwd=tmp_path)) == 10
    for step in ("setup", "doctor"):
        subprocess.run([tools / "bin" / "tensorloupe", step], env=environment(HOME=str(tmp_path)), check=True)
    shutil.rmtree(clone)


def test_on_the_current_debian(tmp_path):
    if os.geteuid() != 0:
        pytest.skip("test_on_the_current_debian needs root, to make one")
    root, clone = debian_root("building", CURRENT_DEBIAN, "gdb lldb", "--variant=apt"), cloned(tmp_path)
    tool = clone / BUILD.name / "bin" / "tensorloupe"
    for command in ([clone / "scripts" / "build"], [tool, "setup"], [tool, "doctor"]):
        subprocess.run(
            inside(root, command, shared=[clone], PATH="/usr/sbin:/usr/bin", HOME=clone), check=True
        )
