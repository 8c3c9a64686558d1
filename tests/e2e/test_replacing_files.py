"""What `save` and `setup` keep of a file, and what they leave when they are killed."""

import json
import os
import signal
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
from debuggers import TIMEOUT, environment
from shell import run, words

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
OTHER = (1234, 5678)


def owner_of(path):
    return path.stat().st_uid, path.stat().st_gid


@pytest.fixture
def source(tmp_path):
    np.save(tmp_path / "source.npy", [1, 2])
    return tmp_path / "source.npy"


def is_writing(process, folder, source):
    try:
        paths = [link.readlink() for link in Path(f"/proc/{process.pid}/fd").iterdir()]
    except FileNotFoundError:
        return False
    return any(path.parent == folder and path != source for path in paths)


@pytest.mark.parametrize("number", [signal.SIGQUIT, signal.SIGKILL])
def test_a_save_that_is_killed_leaves_only_the_old_file(number, tmp_path):
    huge, target = tmp_path / "huge.bin", tmp_path / "a.npz"
    with huge.open("wb") as file:
        file.truncate(1 << 40)
    target.write_text("old")
    command = words("save", huge, target, "--dtype", "f32", "--compress", "--force")
    with subprocess.Popen(["prlimit", "--core=0", *command], env=environment()) as process:
        while process.poll() is None and not is_writing(process, tmp_path, huge):
            os.sched_yield()
        process.send_signal(number)
        try:
            process.wait(TIMEOUT)
        finally:
            process.kill()
    assert (process.returncode, sorted(tmp_path.iterdir()), target.read_text()) == (
        -number,
        [target, huge],
        "old",
    )


@needs_root
def test_a_replaced_file_keeps_its_owner_mode_and_attributes(source, tmp_path):
    (target := tmp_path / "a.npy").write_text("old")
    os.chown(target, *OTHER)
    target.chmod(0o640)
    os.setxattr(target, "user.origin", b"here")
    run("save", source, target, "--force")
    assert (owner_of(target), target.stat().st_mode & 0o7777) == (OTHER, 0o640)
    assert (os.getxattr(target, "user.origin"), np.load(target).tolist()) == (b"here", [1, 2])


@pytest.mark.parametrize("old", [b"short", bytes(1000)])
def test_links_stay(old, source, tmp_path):
    (target := tmp_path / "a.npy").write_bytes(old)
    os.link(target, tmp_path / "hard.npy")
    (tmp_path / "soft.npy").symlink_to("absent.npy")
    for name in ("a.npy", "soft.npy"):
        run("save", source, tmp_path / name, "--force")
    assert target.samefile(tmp_path / "hard.npy")
    assert target.read_bytes() == (tmp_path / "absent.npy").read_bytes()
    assert np.load(target).tolist() == [1, 2]


@needs_root
def test_setup_in_the_home_of_another_user(tmp_path):
    (tmp_path / ".gdbinit").write_text("set pagination off\n")
    for path in (tmp_path, tmp_path / ".gdbinit"):
        os.chown(path, *OTHER)
    run("setup", HOME=str(tmp_path), XDG_CONFIG_HOME="")
    assert "tensorloupe" in (tmp_path / ".gdbinit").read_text()
    assert [owner_of(tmp_path / name) for name in (".gdbinit", ".lldbinit")] == [OTHER, OTHER]


def test_the_metadata_of_safetensors_is_kept_or_named(tmp_path):
    metadata = {"format": "pt", "données": 'a "b"\n'}
    header = json.dumps({"__metadata__": metadata, "w": {"dtype": "U8", "shape": [], "data_offsets": [0, 1]}})
    (tmp_path / "a.safetensors").write_bytes(struct.pack("<Q", len(header)) + header.encode() + b"\7")
    run("save", "a.safetensors", "b.safetensors", cwd=tmp_path)
    saved = (tmp_path / "b.safetensors").read_bytes()
    assert (json.loads(saved[8:-1])["__metadata__"], saved[-1]) == (metadata, 7)
    assert "not saved: the metadata" in run("save", "a.safetensors", "b.npz", cwd=tmp_path).stdout
