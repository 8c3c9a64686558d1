"""Four ranks write the folder `saved`. expected.npz has its tensors, whole."""

import os
import pickle
from pathlib import Path

import numpy as np
import torch
import torch.distributed.checkpoint
from torch import distributed
from torch.distributed.tensor import Replicate, Shard, distribute_tensor

torch.manual_seed(0)
torch.set_num_threads(1)
PLACES = {
    "rows": (torch.rand(7, 3), [Shard(0), Shard(0)]),
    "columns": (torch.rand(300, 301).half(), [Replicate(), Shard(1)]),
    "grid": (torch.arange(2 * 5 * 7).reshape(2, 5, 7), [Shard(2), Shard(1)]),
    "fewer_than_ranks": (torch.tensor([1, np.nan]), [Shard(0), Shard(0)]),
    "by_columns": (torch.rand(6, 4), [Shard(0), Replicate()]),
}
PLAIN = {"scalar": torch.tensor(2.5), "empty": torch.zeros(0, 3), "transposed": torch.rand(3, 4).T}


def save(rank):
    distributed.init_process_group("gloo", f"file://{Path('store').absolute()}", rank=rank, world_size=4)
    mesh = distributed.init_device_mesh("cpu", (2, 2))
    model = {name: distribute_tensor(values, mesh, places) for name, (values, places) in PLACES.items()}
    model["by_columns"] = model["by_columns"].T.contiguous().T
    state = {"model": model, **PLAIN, "step": 3, "counts": np.arange(3)}
    torch.distributed.checkpoint.save(state, checkpoint_id="saved")
    distributed.destroy_process_group()


os.environ["GLOO_SOCKET_IFNAME"] = "lo"
torch.multiprocessing.start_processes(save, nprocs=4, start_method="fork")
torch.save({"rng": torch.ones(2)}, "saved/common.pt")
whole = {f"model.{name}": values for name, (values, _) in PLACES.items()}
np.savez("expected", **whole, **PLAIN, counts=np.arange(3), **{"common.rng": torch.ones(2)})

metadata = pickle.loads(Path("saved/.metadata").read_bytes())
grid = metadata.state_dict_metadata["model.grid"]
for name, chunks in {"gap": grid.chunks[1:], "overlap": grid.chunks * 2}.items():
    grid.chunks = chunks
    Path(f"{name}.metadata").write_bytes(pickle.dumps(metadata))
