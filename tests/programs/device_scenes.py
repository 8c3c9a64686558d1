"""What only a device can get wrong. Usage: on_device.py DEVICE device_scenes.py SCENE...

A marked line makes the bad value of its scene.
"""

import json
import os
import sys

import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode

device = torch.get_default_device().type
backend = getattr(sys.modules.get("hidden_device"), "library", None)


def numbers():
    return torch.tensor([-1.0, 0.0, 1.0, 4.0])


def training():
    """With operations in place, running statistics, random numbers and lists."""
    torch.manual_seed(0)
    torch.backends.cudnn.deterministic = True
    first = nn.Conv2d(1, 4, 3), nn.BatchNorm2d(4), nn.ReLU(inplace=True), nn.Flatten(2)
    model = nn.Sequential(*first, nn.TransformerEncoderLayer(16, 2, 32, batch_first=True))
    optimiser = torch.optim.AdamW(model.parameters(), foreach=True)
    batches = torch.randn(10, 2, 1, 6, 6)
    before = backend and (backend.hidden_waits(), backend.hidden_bytes_to_host())
    for batch in batches:
        loss = (model(batch) - 1).square().mean()
        optimiser.zero_grad(set_to_none=False)
        loss.backward()
        optimiser.step()
    waits, fetched = (backend.hidden_waits(), backend.hidden_bytes_to_host()) if backend else (0, 0)
    said = {"result": [loss.item(), torch.rand(1).item()]}
    print(json.dumps(said | ({"waits": waits - before[0], "bytes": fetched - before[1]} if backend else {})))


def attend(hidden):
    """With masks that are filled in, converted, repeated and added."""
    scores = torch.rand(4, 64, 64)
    causal = torch.full((64, 64), -torch.inf).triu(1).bfloat16().float()
    padding = torch.where(hidden, -torch.inf, 0.0).repeat(4, 1, 1)
    first = scores.masked_fill(hidden, -torch.inf).softmax(-1)
    return first + scores.clone().add_(causal + padding).softmax(-1)


def masks():
    hidden = torch.arange(64) > 60
    before = backend and backend.hidden_bytes_to_host()
    total = attend(hidden).sum().item()
    print(json.dumps({"total": total, "bytes": backend and backend.hidden_bytes_to_host() - before}))


def masked_row():
    scores = torch.rand(4, 8).masked_fill(torch.arange(4)[:, None] > 2, -torch.inf)
    scores.softmax(-1).sum().item()  # masked_row


def overflow_beside_a_mask():
    mask = torch.full((2,), -9e3).half().masked_fill(torch.arange(2) > 0, -torch.inf)
    (torch.full((2, 2), -6e4).half() + mask).sum().item()  # overflow_beside_a_mask


def narrowed_beside_a_mask():
    scores = torch.full((4,), -1e6).masked_fill(numbers() > 2, -torch.inf)
    scores.half().sum().item()  # narrowed_beside_a_mask


def overwritten():
    x = numbers()
    y = x.log()  # overwritten
    x.zero_()
    z = y * 2
    y.uniform_()
    z.add_(1).sum().item()


def large_in_place():
    x = torch.full((40 << 20,), -1.0)
    y = x.log()  # large_in_place
    y.mul_(2)[0].item()


def in_a_list():
    weights = [torch.ones(100_000) for _ in range(9)]
    weights[5][70_000] = -1
    torch._foreach_sqrt_(weights)  # in_a_list
    weights[5].sum().item()


def narrow():
    (numbers() * 1e5).to(torch.float8_e5m2).float().sum().item()  # narrow


def complex_pole():
    (1 / numbers().to(torch.complex64)).abs().sum().item()  # complex_pole


def boxed():
    x = torch.ops.aten.full.default([3], -1.0, device=torch.get_default_device())
    torch.ops.aten.sqrt.default(x).sum().item()  # boxed


def custom_operator():
    @torch.library.custom_op("scenes::root", mutates_args=("x",))
    def root(x: torch.Tensor) -> None:
        x.sqrt_()  # custom_operator

    x = numbers()
    root(x)
    x.sum().item()


def transformed():
    def root(x):
        return x.sqrt().sum()  # transformed

    torch.vmap(torch.func.grad_and_value(root))(numbers()[:1].expand(3, 2))[1].sum().item()


def to_the_host():
    y = numbers().sqrt()  # to_the_host
    (y.to("cpu", non_blocking=not backend) + 1).sum().item()


def from_the_host():
    y = numbers().cpu().sqrt()  # from_the_host
    (y.to(device) + 1).sum().item()


def on_a_stream():
    x, busy = -torch.ones(1 << 20), torch.rand(8192, 8192)
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(4):
            busy @ busy
        y = x.sqrt()  # on_a_stream
    (x + 1).sum().item()
    return y


def under_a_mode():
    class Listing(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, arguments=(), options=None):
            print(function)
            return function(*arguments, **(options or {}))

    x = numbers().requires_grad_()
    with Listing():
        print(x.exp().mul(2).sum().item())


def forked():
    numbers().exp()
    if child := os.fork():
        os.waitpid(child, 0)
    else:
        sys.exit(torch.ones(2, device="cpu").exp().sum().item() < 0)


def temporaries():
    x, most = torch.ones(8 << 20), 0
    for _ in range(40):
        x = x * 1
        most = max(most, backend.hidden_bytes_in_use() if backend else torch.cuda.memory_allocated())
    print(json.dumps({"most": most}))


def captured():
    x = numbers().exp()
    if backend:
        backend.cudaStreamBeginCapture()
        y = x.sqrt() + 1
        print(backend.cudaStreamEndCapture(), "kernels")
        backend.cudaGraphLaunch()
    else:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            y = x.sqrt() + 1
        graph.replay()
    print((y * 2).tolist())


def compiled():
    run = torch.compile(lambda x: (x @ x).sin() + 1, mode="reduce-overhead")
    print([run(torch.ones(64, 64)).sum().item() for _ in range(4)])


def mended_unseen():
    y = numbers().sqrt()
    backend.hidden_write(y.data_ptr(), 0)
    y.sum().item()


def spoilt_unseen():
    y = numbers().exp()
    backend.hidden_write(y.data_ptr(), float("nan"))
    (y * 2).sum().item()  # spoilt_unseen


def from_another_rank():
    y = numbers().exp()
    backend.hidden_all_reduce(y._cdata, 1)
    backend.hidden_all_reduce(y._cdata, float("nan"))
    (y * 2).sum().item()  # from_another_rank


def bad_sample():
    batch = torch.ones(8, 3, 4, device="cpu")
    batch.numpy()[5, 1, 2] = float("nan")
    batch = batch.to(device)
    nn.Linear(4, 2)(batch).sum().item()


def lost():
    numbers().sqrt()
    backend.hidden_break()


def ended():
    numbers().sqrt()
    os._exit(0)


results = [globals()[name]() for name in sys.argv[1:]]
