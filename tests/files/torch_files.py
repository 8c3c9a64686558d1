"""Writes files with torch.save into the current folder, and reports what torch.load finds in them."""

import collections
import dataclasses
import os

import torch
from report import report


class Payload:
    """Unpickling this would make a folder."""

    def __reduce__(self):
        return os.mkdir, (os.path.abspath("ran"),)


Pair = collections.namedtuple("Pair", "a b")


@dataclasses.dataclass
class Output:
    logits: torch.Tensor


def tell(expression, tensor):
    data = tensor.detach().contiguous().clone().reshape(-1).view(torch.uint8)
    report(expression, str(tensor.dtype).removeprefix("torch."), tensor.shape, bytes(data.tolist()))


def tell_all(path, value, name=""):
    if isinstance(value, torch.Tensor):
        tell(f"file:{path}" + (f"#{name}" if name else ""), value)
    elif isinstance(value, (Output, torch.nn.Module)):
        tell_all(path, vars(value) if isinstance(value, Output) else value.state_dict(), name)
    elif isinstance(value, (dict, list, tuple, collections.deque)):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            tell_all(path, item, f"{name}.{key}" if name else str(key))


def save(path, value, **options):
    torch.save(value, path, **options)
    tell_all(path, value)


torch.manual_seed(1)
base = torch.randn(4, 6) * 20
NAMES = "float16 bfloat16 float64 int8 uint8 int16 int32 int64 bool complex64 complex128"
NEWER = "uint16 uint32 uint64 float8_e4m3fn float8_e5m2 float8_e4m3fnuz float8_e8m0fnu"
typed = {name: base.abs().to(getattr(torch, name)) for name in NAMES.split()}
newer = {name: base.abs().to(getattr(torch, name)) for name in NEWER.split() if hasattr(torch, name)}
noted = base.clone()
noted.remark = "an attribute"
checkpoint = {
    "model": torch.nn.Sequential(torch.nn.Linear(3, 2), torch.nn.BatchNorm1d(2)).state_dict(),
    "views": [base.t(), base[1:, ::2], base[2].expand(3, 6), base[3, 3], base[:0]],
    "kinds": collections.OrderedDict(parameter=torch.nn.Parameter(base), noted=noted),
    7: (base, 0.5, "text", None, 2**70, b"bytes", {1, 2}),
}

save("one.pt", base)
save("pytorch_model.bin", typed)
save("checkpoint.pt", {**checkpoint, **newer})
save("protocol5.pt", checkpoint, pickle_protocol=5)
save("legacy.pth", {**checkpoint, **typed}, _use_new_zipfile_serialization=False)
objects = {
    "pair": Pair(base, base[0]),
    "top": torch.topk(base, 2),
    "output": Output(base[1]),
    "queue": collections.deque([base[2], base[3]]),
    "module": torch.nn.Sequential(torch.nn.Linear(3, 2)),
}
save("objects.pt", objects)
save("protocol1.pt", {**checkpoint, **objects}, pickle_protocol=1)
save("legacy1.pt", objects, pickle_protocol=1, _use_new_zipfile_serialization=False)
torch.save({f"t{i}": base[0, :1] / (i % 19999) for i in range(1, 20001)}, "many.pt")
save("payload.pt", {"x": base, "payload": Payload()})
odd = {"meta": base.to("meta")}
if not torch.__version__.startswith("1."):
    odd["conjugate"] = typed["complex64"].conj()
torch.save(odd, "odd.pt")
torch.save({"epoch": 3}, "none.pt")
