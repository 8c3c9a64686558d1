"""Faults in PyTorch, one after another. With --oracle, a dispatch mode prints where each first shows.

Usage: planted.py [--oracle] [FAULT]...
"""

import json
import math
import sys
import threading
import traceback

import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_flatten

FAULTS = {}


def fault(function):
    FAULTS[function.__name__] = function
    return function


def sample(value, dtype=torch.float32, shape=(4, 6), place=(2, 3)):
    """Between 0.25 and 0.75, but for one element."""
    values = (torch.rand(shape) / 2 + 0.25).to(dtype)
    values[place] = value
    return values


@fault
def log_of_negative():
    x = sample(-2)
    return torch.log(x)


@fault
def log_of_zero():
    return sample(0).log()


@fault
def sqrt_in_place():
    return sample(-1).sqrt_()


@fault
def rsqrt_into_out():
    return torch.rsqrt(sample(-3), out=torch.empty(4, 6))


@fault
def transposed_acos():
    return sample(1.5).t().acos()


@fault
def zero_by_zero():
    return sample(0) / sample(0)


@fault
def broadcast_division():
    return sample(1) / sample(0, shape=(6,), place=4)


@fault
def exp_overflow():
    return sample(100).exp()


@fault
def half_conversion():
    return sample(7e4).half()


@fault
def half_product():
    return sample(300, torch.float16) * sample(300, torch.float16)


@fault
def bfloat16_log1p():
    return sample(-4, torch.bfloat16).log1p()


@fault
def fractional_power():
    return sample(-1, torch.float64) ** 0.3


@fault
def matrix_product():
    return sample(1e30) @ sample(1e30, shape=(6, 5), place=(3, 1))


@fault
def linear_layer():
    layer = nn.Linear(6, 3)
    layer.weight.data[1, 3] = 1e20
    return layer(sample(1e20))


@fault
def masked_row():
    mask = torch.zeros(4, 6, dtype=torch.bool)
    mask[1] = True
    return sample(1).masked_fill(mask, -math.inf).softmax(-1)


@fault
def mask_times_zero():
    mask = torch.full((4, 6), -math.inf).triu(5)
    return mask * sample(0, place=(0, 5))


@fault
def variance_of_one():
    return sample(1, shape=(3, 1), place=0).std(dim=1)


@fault
def layer_norm_tuple():
    return nn.functional.layer_norm(sample(1) * sample(1e3), (6,), eps=-1.0)


@fault
def all_targets_ignored():
    return nn.functional.cross_entropy(sample(1), torch.full((4,), -100))


@fault
def foreach_list():
    return torch._foreach_sqrt([sample(1), sample(-1), sample(2)])[1]


@fault
def backward_of_sqrt():
    x = sample(0).requires_grad_()
    x.sqrt().sum().backward()
    return x.grad


@fault
def optimiser_step():
    weight = nn.Parameter(sample(1))
    weight.grad = sample(0)
    torch.optim.Adam([weight], eps=0).step()
    return weight.detach()


@fault
def foreach_optimiser_step():
    weights = [nn.Parameter(sample(1)), nn.Parameter(sample(1))]
    weights[0].grad, weights[1].grad = sample(1), sample(0)
    torch.optim.Adam(weights, eps=0, foreach=True).step()
    return weights[1].detach()


@fault
def in_worker_threads():
    return sample(-1, shape=(512, 512), place=(500, 7)).log2()


@fault
def product_in_worker_threads():
    return sample(1e30, shape=(512, 512), place=(500, 7)) @ sample(1e30, shape=(512, 512), place=(7, 500))


@fault
def in_python_thread():
    results = []

    def work():
        with Watch():
            results.append(sample(2).asin())

    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
    return results[0]


@fault
def after_an_exception():
    try:
        sample(1) @ sample(1)
    except RuntimeError:
        return sample(-5).log10()


class Oracle(TorchDispatchMode):
    found = None

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        def floats(values):
            return [
                x for x in tree_flatten(values)[0] if isinstance(x, torch.Tensor) and x.is_floating_point()
            ]

        name = function._schema.name
        inputs = [x.clone() for x in floats(arguments)]
        result = function(*arguments, **(options or {}))
        is_constant = any(word in name for word in ("full", "fill", "empty", "scalar_tensor"))
        for test in () if is_constant or Oracle.found else (torch.isnan, torch.isinf):
            if any(test(x).any() for x in inputs):
                continue
            for number, output in enumerate(floats(arguments[0] if result is None else result)):
                if not Oracle.found and test(output).any():
                    line = [f.lineno for f in traceback.extract_stack() if f.filename == __file__][-2]
                    place = test(output).nonzero()[0].tolist()
                    Oracle.found = {"op": name, "output": number, "element": place, "line": line}
        return result


class Unwatched:
    def __enter__(self):
        pass

    def __exit__(self, *_):
        pass


Watch = Oracle if "--oracle" in sys.argv else Unwatched

for name in [word for word in sys.argv[1:] if word in FAULTS] or FAULTS:
    torch.manual_seed(0)
    Oracle.found = None
    with Watch():
        result = FAULTS[name]()
    # These only inherit it.
    (result * 2 + 1).sum()
    if Watch is Oracle:
        print(json.dumps({"fault": name, **Oracle.found}))
