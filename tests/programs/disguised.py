"""Bad values from operators whose names do not suggest it, and from calls that take another way.

Usage: disguised.py CASE...
"""

import math
import sys

import torch
from torch import nn

HALF = {"dtype": torch.half}
ROWS = torch.zeros(4, dtype=torch.long)


class Wrapper(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, inner):
        wrapper = torch.Tensor._make_wrapper_subclass(cls, inner.shape)
        wrapper.inner = inner
        return wrapper

    @classmethod
    def __torch_dispatch__(cls, operator, _types, arguments, _keywords=None):
        return cls(operator(*(getattr(argument, "inner", argument) for argument in arguments)))


def gathered_gradient():
    table = torch.zeros(3, requires_grad=True, **HALF)
    table[ROWS].backward(torch.full((4,), 3e4, **HALF))


def scattered_product():
    torch.ones(2, **HALF).scatter(0, ROWS, 20.0, reduce="multiply")


def negative_determinant():
    torch.diag(torch.tensor([1.0, -1])).logdet()


def steep_window():
    torch.kaiser_window(5, False, 120.0)


def coarse_quantisation():
    torch.fake_quantize_per_tensor_affine(torch.full((2,), 6e4, **HALF), 35e3, 0, 0, 9)


def large_constant():
    torch.where(torch.tensor([True, False]), torch.ones(2, **HALF), 1e6)


def stored_number():
    torch.zeros(3, **HALF)[1:].fill_(torch.tensor(1e6))


def running_variance():
    nn.BatchNorm1d(1)(torch.tensor([[3e19], [-3e19]]))


def sparse_product():
    large = torch.full((2, 2), 1e30).to_sparse()
    torch.sparse.mm(large, large)


def limited_input():
    torch.tensor([1, math.nan]).relu()


@torch.no_grad()
def recurrent_weight():
    layer = nn.LSTM(3, 2)
    layer.weight_ih_l0[1, 1] = math.nan
    layer(torch.ones(2, 1, 3))


def loaded(values, is_frozen):
    layer = nn.Linear(2, 2).requires_grad_(not is_frozen)
    layer.load_state_dict({"weight": torch.tensor(values), "bias": torch.zeros(2)})
    return layer


def loaded_parameter():
    loaded([[-1, -math.inf], [0, -2]], is_frozen=False)(torch.ones(3, 2))


@torch.inference_mode()
def frozen_parameter(layer=loaded([[-1, -math.inf], [0, -2]], is_frozen=True)):  # noqa: B008
    layer(torch.ones(3, 2))


def loaded_factor():
    torch.ones(1, 2) @ torch.tensor([[-1, -math.inf], [0, -2]])


def summed_marker():
    (torch.ones(3).index_fill(0, ROWS, math.nan) * 2).mean()


def inside_a_subclass():
    (Wrapper(torch.ones(2)) - 2).sqrt()


def inside_a_nested_tensor():
    torch.nested.nested_tensor([torch.ones(1), torch.ones(2)]) / 0


def through_ops():
    torch.ops.aten.sqrt.default(torch.tensor([1.0, -1]))


def list_through_ops():
    torch.ops.aten._foreach_log_([torch.ones(2), torch.tensor([1.0, -1])])


def traced():
    torch.jit.trace(lambda x: (x - 1).log().sum(), torch.full((2,), 3.0), check_trace=False)(torch.ones(2))


def custom():
    library = torch.library.Library("own", "DEF")
    library.define("spoil(Tensor x, int n) -> Tensor")
    library.impl("spoil", lambda x, n: torch.from_numpy(x.numpy() * math.nan), "CPU")
    torch.ops.own.spoil(torch.ones(2), 1)


def custom_of_operations():
    library = torch.library.Library("more", "DEF")
    library.define("spoil(Tensor x) -> Tensor")
    library.impl("spoil", lambda x: (x - 2).log() + 1, "CPU")
    torch.ops.more.spoil(torch.ones(2))


def opaque():
    large = torch.tensor([[1, 2], [3e38, 4]]).to_mkldnn().relu()
    large * large


def masked(scores, hidden):
    return (scores * 2 + torch.zeros_like(scores).masked_fill(hidden, -math.inf) + 1).softmax(-1)


def healthy():
    hidden = torch.tensor([False, True])
    masked(torch.ones(2), hidden)
    (torch.ones(2) + torch.tensor([0, -math.inf])).softmax(0)
    torch.ones(2).scatter(0, ROWS[:1], -math.inf).clamp(max=0)
    torch.full((2,), math.inf).index_put((ROWS,), torch.ones(4), accumulate=True)
    torch.ones(2) + nn.Parameter(torch.zeros(2).masked_fill(hidden, -math.inf), False)
    (torch.full((3,), math.nan).index_fill(0, ROWS, 1)[torch.tensor([0, 1])] * 2).nansum()
    nn.Linear(2, 2, device="meta")(torch.ones(2, device="meta"))
    model = nn.Sequential(nn.Embedding(3, 2, sparse=True), nn.BatchNorm1d(2), nn.LSTM(2, 2))
    optimiser = torch.optim.SGD(model.parameters(), 0.1)
    model(torch.arange(3))[0].sum().backward()
    optimiser.step()


def healthy_in_new_releases():
    hidden = torch.tensor([False, True])
    torch.jit.trace(masked, (torch.ones(2), hidden), check_trace=False)(torch.ones(2), hidden)
    torch.where(hidden, -1e9, torch.ones(2, **HALF))
    torch.ops.aten.full([2], -math.inf)


for case in sys.argv[1:]:
    globals()[case]()
