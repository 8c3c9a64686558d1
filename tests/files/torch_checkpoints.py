"""Writes what PyTorch's users keep. NAME.npz has the tensors that NAME.pt holds."""

import json
from pathlib import Path

import numpy as np
import torch
from torch import nn


def expect(name, tensors):
    np.savez(name, **{key: value.detach().numpy() for key, value in tensors.items()})


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("ran").absolute(),)


torch.manual_seed(0)
model = nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8), nn.Linear(8, 2))
optimiser = torch.optim.Adam(model.parameters())
model(torch.rand(5, 4)).sum().backward()
optimiser.step()
model.eval()

torch.save(model, "module.pt")
expect("module", model.state_dict())

torch.save(
    {"model": model.state_dict(), "optimizer": optimiser.state_dict(), "epoch": 3, "trap": Trap()},
    "training.pt",
)
state = {
    f"optimizer.state.{i}.{key}": value
    for i, each in optimiser.state_dict()["state"].items()
    for key, value in each.items()
}
expect("training", state | {f"model.{key}": value for key, value in model.state_dict().items()})

torch.jit.script(model).save("script.pt")
expect("script", model.state_dict())

linear = nn.Linear(3, 2, bias=False).eval()
torch.jit.freeze(torch.jit.script(linear)).save("frozen.pt")
expect("frozen", {"constants.0": linear.weight})

Path("sharded").mkdir()
files = {key: f"pytorch_model-0000{1 + (key > '1')}-of-00002.bin" for key in model.state_dict()}
for file in set(files.values()):
    torch.save(
        {key: value for key, value in model.state_dict().items() if files[key] == file}, f"sharded/{file}"
    )
Path("sharded/pytorch_model.bin.index.json").write_text(json.dumps({"weight_map": files}))
torch.save(optimiser.state_dict(), "sharded/optimizer.pt")
expect("sharded", model.state_dict())
