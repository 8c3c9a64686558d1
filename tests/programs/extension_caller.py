"""Calls extension.cpp with tensors of each kind in scope. NumPy says what each holds."""

# ruff: noqa: F841, RUF059 - the variables are there for a debugger to read.
import array
import collections
import ctypes
import importlib.util
import json
import os
import re
import sys
import threading

import numpy as np

sys.path.insert(0, sys.argv[1])
import extension


def expect(expression, values, dtype=None):
    values = np.asarray(values)
    values = values.astype(values.dtype.newbyteorder("=")) if not values.dtype.isnative else values
    entry = {"expression": expression, "dtype": dtype or values.dtype.name, "shape": values.shape}
    with open(os.environ["ORACLE"], "a") as file:
        print(json.dumps({**entry, "hex": values.tobytes().hex()}), file=file)


class Subclass(np.ndarray):
    pass


class Model:
    def __init__(self, weights):
        self.name = "model"
        self.weights = weights

    @property
    def computed(self):
        return self.weights


class Slotted:
    __slots__ = ("weights",)


def torch_tensors():
    import torch

    base = torch.arange(24.0).reshape(2, 3, 4)
    found = [
        base.permute(2, 0, 1)[1:],
        torch.nn.Parameter(base),
        base.to(torch.int16),
        (base.requires_grad_() * 2),
    ]
    torch.manual_seed(0)
    layer = torch.nn.Linear(2, 3)
    found.append(layer)
    expect(f"py:tensors[{len(found) - 1}]._parameters['weight']", layer.weight.detach().numpy())
    for i, tensor in enumerate(found[:-1]):
        expect(f"py:tensors[{i}]", tensor.detach().numpy())
    layer(torch.ones(2)).sum().backward()
    for spelling in ("weight.grad", "weight --grad"):
        expect(f"py:tensors[4].{spelling}", layer.weight.grad.numpy())

    class Wrapper(torch.Tensor):
        @classmethod
        def __torch_dispatch__(cls, *_, **__):
            raise NotImplementedError

    found.append(torch.Tensor._make_wrapper_subclass(Wrapper, (2,)))
    found[5].inner = base[0, 0, :2].detach()
    expect("py:tensors[5].inner", found[5].inner.numpy())
    if hasattr(torch, "func"):
        found.append(torch._C._functorch._add_batch_dim(base.detach(), 1, 1))
        expect("py:tensors[6]", base.detach().numpy())
    return found


def torch_model():
    """A model and its optimiser after one step."""
    import torch
    from torch import nn

    def block():
        named = nn.Sequential(collections.OrderedDict([("1", nn.Linear(2, 2)), ("mlp", nn.Linear(2, 2))]))
        named.register_buffer("mask", torch.rand(2))
        return named

    model = nn.Module()
    model.layers = nn.ModuleList([block(), block()])
    model.heads = nn.ModuleDict({"a b": nn.Linear(2, 1, bias=False)})
    model.extra = nn.ParameterList([nn.Parameter(torch.rand(1))])
    model.tied = model.layers[0].mlp
    optimiser = torch.optim.Adam(model.layers[1].mlp.parameters())
    model.layers[1].mlp(torch.ones(2)).sum().backward()
    optimiser.step()

    for name, tensor in (*model.named_parameters(), *model.named_buffers()):
        name = re.sub(r"(layers|extra)\.(\d)", r"\1[\2]", name)
        name = "net." + re.sub(r"\.(1|a b)", r'["\1"]', name)
        expect(f"py:{name}", tensor.detach().numpy())
        if tensor.grad is not None:
            expect(f"py:{name}.grad", tensor.grad.numpy())
        for key, state in optimiser.state.get(tensor, {}).items():
            expect(f'py:optimiser.state[{name}]["{key}"]', state.numpy())
    for i, parameter in enumerate(optimiser.param_groups[0]["params"]):
        expect(f'py:optimiser.param_groups[0]["params"][{i}]', parameter.detach().numpy())
    expect("py:(#0).net.layers[-1][1].bias", model.layers[-1][1].bias.detach().numpy())
    return model, optimiser


def odd_holders():
    """Each tensor is reported under the name that a list must give."""
    slotted, ring = Slotted(), []
    slotted.weights = np.float32([1, 2])
    pair = collections.namedtuple("Pair", "logits loss")(np.float32([3]), np.float32(4.5))
    keyed = {'a "b"': np.int8([5]), "é": np.int8([6]), -7: bytearray(b"xy"), "text": b"no tensor"}
    ring += [ring, Model(np.int8([8]))]
    expect("py:odd[0].weights", slotted.weights)
    expect("py:odd[1].logits", pair.logits)
    expect("py:odd[1].loss", pair.loss)
    expect(r'py:odd[2]["a \"b\""]', keyed['a "b"'])
    expect('py:odd[2]["é"]', keyed["é"])
    expect("py:odd[2][-7]", np.uint8([120, 121]))
    expect("py:odd[3][1].weights", ring[1].weights)
    return slotted, pair, keyed, ring, collections.deque([np.ones(1)])


def narrow_arrays():
    import ml_dtypes

    found = [
        np.array([1, -2, 3], getattr(ml_dtypes, name))
        for name in ("bfloat16", "float8_e4m3fn", "int4", "float4_e2m1fn")
    ]
    for i, values in enumerate(found):
        expect(f"py:narrow[{i}]", values)
    expect("py:narrow[4]", found[0][1])
    return [*found, found[0][1]]


shadowed = np.zeros(1)
unused = np.zeros(2)
a_global = np.arange(5, dtype=np.uint16)
expect("py:a_global", a_global)


def outer():
    enclosing = np.float32([4, 5])
    expect("py:enclosing", enclosing)

    unused = np.float32([8, 9])
    expect("py:unused", unused)

    shadowed = np.float32([10])
    expect("py:(#1).shadowed", shadowed)

    def inner(argument):
        shadowed = np.int8([1, 2, 3])
        captured = enclosing * 2
        closure = lambda: captured  # noqa: E731
        for name in ("py:argument", "first", "args[0]", "py:(first)"):
            expect(name, argument)
        expect("py:shadowed", shadowed)
        expect("py:captured", captured)
        expect("py:argument[1, ::-2]", argument[1, ::-2])

        cube = np.arange(24).reshape(2, 3, 4) * 7 % 11
        arrays = [cube.astype(code) for code in "?bBhHiIlLqQefdFD"] + [
            cube.T,
            cube[::-1, 1:, ::2],
            np.broadcast_to(cube[0, 0], (5, 4)),
            cube.astype(">f4"),
            cube.astype(">c8"),
            np.array(2.5),
            np.empty((0, 3)),
            cube.view(Subclass),
        ]
        buffers = [array.array(code, [3, 1, 2]) for code in "bBhHiIlLqQfd"] + [
            array.array("f"),
            memoryview(b"abc"),
            memoryview(array.array("d", [1, 2, 3, 4]))[::-2],
            memoryview(cube.T),
            memoryview(cube.astype("e")),
            memoryview(cube.astype("F")),
            memoryview(cube.astype(">i2")),
            memoryview(bytes(range(8))).cast("h", (2, 2)),
            memoryview((ctypes.c_long * 2)(5, -6)),
        ]
        scalars = [values[0, 0, 1] for values in arrays[:16]]
        for name, objects in (("arrays", arrays), ("buffers", buffers), ("scalars", scalars)):
            for i, values in enumerate(objects):
                expect(f"py:{name}[{i}]", values)

        model, opened = Model(cube), Model(cube[0])
        vars(opened)["extra"] = cube[1]
        batch = {
            "input ids": cube[1],
            7: cube[0],
            "é": cube[0, 0],
            "字": cube[0, 1],
            "nested": ({"model": model},),
        }
        module = sys.modules[__name__]
        expect("py:model.weights", cube)
        expect("py:opened.weights[1]", cube[0, 1])
        expect("py:opened.extra", cube[1])
        expect("py:batch['input ids'][0]", cube[1, 0])
        expect("py:batch['nested'][0]['model'].weights", cube)
        expect("py:batch[7]", cube[0])
        expect("py:batch['é']", cube[0, 0])
        expect("py:batch['字']", cube[0, 1])
        batches = [None, batch]
        expect("py:batches[1]['input ids']", cube[1])
        vars(opened)["computed"] = cube[1]
        slotted = Slotted()
        slotted.weights = cube
        expect("py:slotted.weights", cube)
        # The C frame has a `count` too.
        count, back = 1, -5
        expect("py:cube[count, back % 3, back // 2]", cube[count, back % 3, back // 2])
        expect("py:module.a_global", a_global)

        tensors = torch_tensors() if importlib.util.find_spec("torch") else None
        net, optimiser = torch_model() if tensors else (None, None)
        odd = odd_holders()
        nameless = [{np.int8([1])[0]}, {(1, 2): np.int8([2])}, Model(None)]
        vars(nameless[2]).update({"no name": np.int8([3]), "computed": np.int8([4])})
        raw, shifted = b"\x00\xffz", bytearray(b"abcd")
        del shifted[0]
        expect("py:raw", np.uint8(list(raw)))
        expect("py:shifted", np.uint8(list(shifted)))
        narrow = narrow_arrays() if importlib.util.find_spec("ml_dtypes") else None
        if hasattr(extension, "shortfin"):
            copied, referenced = extension.shortfin.copied(), extension.shortfin.referenced()
            unconstructed = type(copied).__new__(type(copied))
            for name in ("py:copied", "py:referenced"):
                expect(name, np.float32([[1, 2, 3], [4, 5, 6]]))

        dates = np.array([1, 2], "datetime64[s]")
        expect("py:dates --dtype i64", dates.view(np.int64))
        records = np.array([(1, 2), (3, 4)], "f4, f4")
        expect("py:records --dtype f32", np.float32([[1, 2], [3, 4]]))
        masked = np.ma.masked_less(cube, 3)
        released = memoryview(b"abc")
        released.release()
        freed = array.array("Q", [0])
        freed[0] = id(np.ones(3))
        extension.inspect(argument)
        later = cube

    inner(np.float32([[1, np.nan, 3], [4, 5, 6]]))


def wait(started, finish):
    argument = np.zeros(9)
    started.set()
    finish.wait()


# Another thread has a variable of the same name.
started, finish = threading.Event(), threading.Event()
other = threading.Thread(target=wait, args=(started, finish))
other.start()
started.wait()
outer()
finish.set()
other.join()
extension.in_worker()
