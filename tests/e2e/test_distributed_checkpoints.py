"""The folders and the shards of torch.distributed.checkpoint."""

import re
import shutil

import numpy as np
import pytest
from files import run_script
from oracle import as_json
from programs import PYTHON_WITH_TORCH
from shell import answer, refusal, run

pytestmark = pytest.mark.conda


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("distributed")
    run_script("distributed_checkpoint.py", folder, package=PYTHON_WITH_TORCH)
    return folder


@pytest.fixture
def saved(written, tmp_path):
    return shutil.copytree(written / "saved", tmp_path / "saved")


def unchecked_in(path, *options):
    return [name for group in answer("list", path, *options)["unchecked"] for name in group["names"]]


def test_a_folder_gives_whole_tensors_by_name(written, saved, tmp_path):
    listed = answer("list", saved, "--bad", status=1)
    assert ([entry["entry"] for entry in listed["tensors"]], listed["unchecked"]) == (
        ["model.fewer_than_ranks"],
        [],
    )
    assert answer("diff", saved, written / "expected.npz", "--rtol", 0, "--atol", 0)["close"]
    run("save", saved, tmp_path / "whole.npz")
    ours, expected = np.load(tmp_path / "whole.npz"), np.load(written / "expected.npz")
    assert sorted(ours) == sorted(expected)
    for name in expected:
        np.testing.assert_array_equal(ours[name], expected[name], strict=True)
    part = answer("print", f"{saved}#model.grid[::-1, 1:4, 2:6]")["values"]
    assert part == as_json(expected["model.grid"][::-1, 1:4, 2:6])


def test_the_shards_alone_have_every_element(written, saved):
    pieces = [piece for shard in saved.glob("*.distcp") for piece in answer("list", shard)["tensors"]]
    expected = np.load(written / "expected.npz")
    assert sum(piece["count"] for piece in pieces) == sum(
        expected[name].size for name in expected if name != "common.rng"
    )
    assert sum(piece["nan"] for piece in pieces) == 1
    assert "entries" in refusal("stats", saved / "__0_0.distcp")


def test_a_shard_that_is_cut_short_or_missing(saved):
    shard = saved / "__3_0.distcp"
    data = shard.read_bytes()
    for length in (700, len(data) - 5):
        shard.write_bytes(data[:length])
        run("list", shard, "--bad", status=2)
        assert unchecked_in(saved)
    shard.unlink()
    assert "model.grid" in unchecked_in(saved)
    run("list", saved, "--bad", "--name", "model.grid", status=2)


def test_shards_that_the_metadata_does_not_lead_to_are_named(saved):
    shutil.copy(saved / "__0_0.distcp", saved / "__4_0.distcp")
    assert unchecked_in(saved) == ["__4_0.distcp"]
    (saved / ".metadata").unlink()
    assert unchecked_in(saved) == [f"__{rank}_0.distcp" for rank in range(5)]
    run("list", saved, "--bad", status=2)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("gap", r"none has \[\d+:\d+, "), ("overlap", r"overlap: .* in __\d_0.distcp and .*distcp")],
)
def test_pieces_that_do_not_fit(written, saved, name, cause):
    shutil.copy(written / f"{name}.metadata", saved / ".metadata")
    assert re.search(cause, refusal("stats", f"{saved}#model.grid"))
