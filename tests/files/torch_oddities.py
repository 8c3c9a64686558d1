"""Writes what real checkpoints hold besides tensors. NAME.npz has the numbers that NAME.pt holds."""

import array
import io
import json
import random
import zipfile
from pathlib import Path

import numpy as np
import torch

np.random.seed(1)
values = np.random.randn(3, 4, 5)
arrays = {
    "fortran": np.asfortranarray(values[0]),
    "permuted": values.transpose(1, 2, 0),
    "big": values[1].astype(">f4"),
    "long": np.random.randint(0, 256, 300_000).astype("uint8"),
    "flags": values[2] > 0,
    "scalar": np.array(2.5, "float16"),
    "empty": np.zeros((0, 3), "int32"),
}
noted = torch.ones(2)
noted.scale = torch.tensor([0.5])
is_old = torch.__version__.startswith("1.")  # It drops a tensor's attributes, and always writes checksums.
boxed = np.empty(2, object)
boxed[:] = ["text", np.arange(3)]
state = {
    "rng": {"python": random.getstate(), "numpy": np.random.get_state(), "cpu": torch.get_rng_state()},
    "arrays": arrays,
    "noted": noted,
    "storage": torch.FloatStorage([1, 2, 3]),
    "boxed": boxed,
    "labels": np.array(["cat", "dog"]),
    "best": np.float64("inf"),
    "vocabulary": b"words" * 100,
}
np.savez(
    "training",
    **{f"arrays.{name}": each for name, each in arrays.items()},
    **{"rng.numpy.1": np.random.get_state()[1], "rng.cpu": torch.get_rng_state().numpy()},
    **{"noted": [1.0, 1], "storage": [1.0, 2, 3], "boxed.1": np.arange(3)},
    **({} if is_old else {"noted.scale": [0.5]}),
)
for protocol in (2, 4, 5):
    torch.save(state, f"training{protocol}.pt", pickle_protocol=protocol)
torch.save(state, "training_legacy.pt", _use_new_zipfile_serialization=False)
if not is_old:
    torch.serialization.set_crc32_options(False)
    torch.save(state, "training4.pt", pickle_protocol=4)
    torch.serialization.set_crc32_options(True)


def saved(value, **options):
    torch.save(value, buffer := io.BytesIO(), **options)
    return buffer.getvalue()


good, bad = torch.ones(4), torch.tensor([1, np.nan])
hidden = {"nested": saved(bad), "array": array.array("f", [np.nan]), "floats": np.array([np.nan], object)}
torch.save({"w": good, **hidden}, "hidden.pt")
Path("flipped.pt").write_bytes(saved({"w": good}).replace(b"K\4\x85", b"K\3\x85"))
Path("twice.pt").write_bytes(b"".join(saved(t, _use_new_zipfile_serialization=False) for t in (good, bad)))


def altered(name, change, extra=None):
    with (
        zipfile.ZipFile(io.BytesIO(saved({"w": torch.ones(8)[:2]}))) as old,
        zipfile.ZipFile(name, "w") as new,
    ):
        for member in old.namelist():
            if (data := change(member.partition("/")[2], old.read(member))) is not None:
                new.writestr(member, data)
        if extra:
            new.writestr(extra, "")
    try:
        opens = bool(torch.load(name))
    except (RuntimeError, ValueError):
        opens = False
    print(json.dumps({"name": name, "opens": opens}))


altered("repacked.pt", lambda member, data: data)
altered("stranger.pt", lambda member, data: data, extra="__MACOSX/a")
altered("short.pt", lambda member, data: data[:16] if member == "data/0" else data)
altered("long.pt", lambda member, data: data * 2 if member == "data/0" else data)
altered("no_version.pt", lambda member, data: None if member.endswith("version") else data)
altered("newer.pt", lambda member, data: b"99" if member.endswith("version") else data)
altered("order.pt", lambda member, data: b"middle" if member == "byteorder" else data)
