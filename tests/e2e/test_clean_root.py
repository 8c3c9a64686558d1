"""The .deb on a bare Debian: apt installs it, it hunts and serves its page, and apt removes it."""

import os
import re
import shutil
import subprocess

import pytest
from browser import Client, fetch
from debuggers import TIMEOUT
from hunting import LLAMA_CPP, llama, llama_model
from programs import BUILD, conda_prefix, debian_mirror

pytestmark = [pytest.mark.older, pytest.mark.conda]


def inside(root, *command):
    """The root sees /proc, /dev and the llama.cpp that is hunted. Those mounts end with the command."""
    steps = """llama=$1 && shift && mkdir -p "$0$llama" && mount --bind "$llama" "$0$llama" &&
        mount -t proc none "$0/proc" && mount --rbind /dev "$0/dev" && exec chroot "$0" "$@" """
    variables = ("PATH=/usr/sbin:/usr/bin", "HOME=/root", "DEBIAN_FRONTEND=noninteractive")
    words = (
        "unshare",
        "--mount",
        "sh",
        "-c",
        steps,
        root,
        conda_prefix(LLAMA_CPP),
        "env",
        "-i",
        *variables,
        *command,
    )
    return [str(word) for word in words]


def test_the_package_in_a_clean_root(tmp_path):
    if os.geteuid() != 0:
        pytest.skip("test_the_package_in_a_clean_root needs root")
    root = tmp_path / "root"

    def run(*command, status=0):
        result = subprocess.run(inside(root, *command), capture_output=True, text=True, timeout=3 * TIMEOUT)
        assert result.returncode == status, result.stdout + result.stderr
        return result.stdout + result.stderr

    subprocess.run(["mmdebstrap", "--quiet", "--variant=apt", "bookworm", root, debian_mirror()], check=True)
    subprocess.run(
        ["cpack", "--config", BUILD / "CPackConfig.cmake", "-G", "DEB", "-B", tmp_path], check=True
    )
    shutil.copy(next(tmp_path.glob("*.deb")), root / "tmp" / "package.deb")
    run("apt-get", "update")
    run("apt-get", "install", "--yes", "--no-install-recommends", "/tmp/package.deb", "gdb")
    assert not re.search(r"^(g\+\+|cmake|\S+-dev)\b", run("dpkg-query", "--show"), re.MULTILINE)
    run("tensorloupe", "setup")
    assert "PROBLEM" not in run("tensorloupe", "doctor")

    llama_model(root / "tmp", "bad", "F32", "blk.0.ffn_up:9=nan")
    program = llama("/tmp/bad.gguf")
    said = run("tensorloupe", "hunt", "--", program.path, *program.arguments, status=1)
    assert "blk.0.ffn_up.weight" in said, said

    with subprocess.Popen(
        inside(root, "tensorloupe", "view", "/tmp/bad.gguf"), stdout=subprocess.PIPE, text=True
    ) as viewer:
        try:
            url = viewer.stdout.readline().strip()
            assert b"<canvas" in fetch(url)[1]
            assert Client(url).ask("describe", key="file:/tmp/bad.gguf#blk.0.ffn_up.weight")["shape"] == [
                128,
                64,
            ]
        finally:
            viewer.terminate()

    run("tensorloupe", "setup", "--remove")
    run("apt-get", "remove", "--yes", "tensorloupe")
    assert [
        path for folder in ("usr", "etc", "root") for path in (root / folder).rglob("*tensorloupe*")
    ] == []
    shutil.rmtree(root)
