"""Gives a device kernels that compute wrong numbers, or right ones in ways of their own.

Usage: wrong_kernels.py DEVICE SCENE...

`all` is every fault. Each prints a line of JSON with its operator and NumPy's result.
`replay FOLDER FAULT...` runs the scripts of saved cases, with their faults and without.
"""

import contextlib
import json
import math
import runpy
import sys
import warnings
from pathlib import Path

import numpy as np
import torch
from torch.utils._pytree import tree_leaves, tree_map

device, *scenes = sys.argv[1:]
if device == "hidden":
    import hidden_device  # noqa: F401
KEY = {"cpu": "CPU", "cuda": "CUDA", "hidden": "PrivateUse1"}[device]
warnings.simplefilter("ignore")
numbers = np.random.default_rng(0)
own = torch.library.Library("own", "DEF")
own.define("dequantize(Tensor codes, Tensor scales, int[] block, str mode) -> Tensor")
FAULTS = {}


def random(*shape, dtype=torch.float32):
    return torch.from_numpy(numbers.standard_normal(shape)).to(dtype).to(device)


def in_numpy(value):
    if not torch.is_tensor(value):
        return value
    value = value.detach().cpu()
    return (value.double() if value.is_floating_point() else value).numpy().copy()


@contextlib.contextmanager
def kernel(name, wrong, right=None, key=KEY):
    """In float64 it is `right`, if given. Both take NumPy's arrays, and in place give the new `self`."""

    def run(*arguments, **options):
        first = next(
            one for one in tree_leaves(arguments) if torch.is_tensor(one) and one.dtype != torch.int8
        )
        function = right if right and first.dtype == torch.float64 else wrong
        results = function(
            *(arguments if function.__name__ == "strided" else tree_map(in_numpy, arguments)), **options
        )

        def placed(array):
            tensor = torch.from_numpy(np.array(array))
            return (tensor.to(first.dtype) if tensor.is_floating_point() else tensor).to(first.device)

        if not name.partition(".")[0].endswith("_"):
            return tree_map(placed, results)
        tree_map(lambda old, new: old.copy_(placed(new)), arguments[0], results)
        return arguments[0] if torch.is_tensor(arguments[0]) else None

    library = torch.library.Library(name.partition("::")[0], "IMPL")
    library.impl(name.partition("::")[2], run, key)
    try:
        yield
    finally:
        library._destroy()


def fault(name, right, arguments, call=None):
    """Decorates the wrong kernel, which gets the right result first."""

    def add(spoil):
        def wrong(*given, **options):
            return spoil(right(*tree_map(in_numpy, given), **options), *given)

        wrong.__name__ = spoil.__name__
        FAULTS[spoil.__name__] = name, wrong, right, arguments, call

    return add


def in_float16(terms):
    return np.cumsum(terms.astype(np.float16), -1, np.float16)[..., -1].astype(float)


def softmax(x, *_):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def layer_norm(x, *_, correction=0):
    mean, scale = x.mean(-1, keepdims=True), (x.var(-1, keepdims=True, ddof=correction) + 1e-5) ** -0.5
    return (x - mean) * scale, mean, scale


@fault("aten::mm", np.matmul, lambda: (random(40, 96), random(96, 67)), torch.mm)
def dropped_columns(out, *_):
    out[:, 64:] = 0
    return out


@fault(
    "aten::bmm",
    np.matmul,
    lambda: [random(2, *shape, dtype=torch.bfloat16) for shape in ((24, 258), (258, 24))],
)
def dropped_terms(_, a, b):
    return a[..., :256] @ b[:, :256]


@fault(
    "aten::addmm",
    lambda c, a, b: c + a @ b,
    lambda: (random(24), random(16, 32), random(24, 32).T),
    torch.addmm,
)
def strided(_, c, a, b):
    """It takes a transposed view to be contiguous."""
    return in_numpy(c) + in_numpy(a) @ in_numpy(b.as_strided(b.shape, (b.shape[1], 1)))


@fault("aten::mv", np.matmul, lambda: (random(256, 256, dtype=torch.half), random(256, dtype=torch.half)))
def float16_accumulator(_, a, b):
    return in_float16(a * b)


@fault("aten::dot", np.dot, lambda: (random(200), random(200)))
def float16_accumulator_of_float32(_, a, b):
    return in_float16(a * b)


@fault("aten::baddbmm", lambda c, a, b: c + a @ b, lambda: (random(1), random(1, 48, 20), random(1, 20, 48)))
def stale_tile(out, *_):
    out[0, 16:32, 32:] = out[0, 16:32, 16:32]
    return out


@fault(
    "own::dequantize",
    lambda codes, scales, block, _: codes * scales.repeat(block[0], -1),
    lambda: ((random(8, 128) * 30).to(torch.int8), random(8, 4), [32], "rows"),
)
def wrong_block_scale(out, codes, scales, *_):
    out[:, 96:] = codes[:, 96:] * scales[:, 2:3]
    return out


@fault("aten::_softmax", softmax, lambda: (random(6, 513), -1, False), torch._softmax)
def short_denominator(out, *_):
    return out / (1 - out[:, -1:])


@fault(
    "aten::native_layer_norm",
    layer_norm,
    lambda: (random(6, 768), [768], None, None, 1e-5),
    torch.native_layer_norm,
)
def unbiased_variance(_, x, *__):
    return layer_norm(x, correction=1)


@fault("aten::gelu", lambda x: x * (1 + np.vectorize(math.erf)(x / 2**0.5)) / 2, lambda: [random(300)])
def other_gelu(_, x):
    return x * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3))) / 2


@fault("aten::exp", np.exp, lambda: [random(300)], torch.exp)
def coarse_exp(out, _):
    return out.astype(np.float16).astype(float)


def stretched(x, size, *_):
    return np.apply_along_axis(lambda row: np.interp(np.linspace(0, 8, *size), np.arange(9), row), 2, x)


@fault(
    "aten::upsample_linear1d",
    stretched,
    lambda: (random(2, 3, 9), [20], True),
    torch.ops.aten.upsample_linear1d,
)
def coarse_interpolation(out, *_):
    return out.astype(np.float16).astype(float)


@fault("aten::add_.Tensor", np.add, lambda: (random(3000, 1000), random(1000)), torch.Tensor.add_)
def added_twice(out, _, b):
    out[-1] += b
    return out


@fault(
    "aten::_foreach_mul_.Scalar",
    lambda xs, by: [x * by for x in xs],
    lambda: ([random(5), random(7)], 0.5),
    torch._foreach_mul_,
)
def last_of_a_list(out, xs, _):
    return [*out[:-1], xs[-1]]


@fault("aten::flip", lambda x, axes: np.flip(x, axes), lambda: (random(5, 20), [1]), torch.flip)
def shifted(out, *_):
    return np.roll(out, 1, 1)


@fault(
    "aten::index.Tensor",
    lambda x, lists: x[:, lists[1]],
    lambda: (random(4, 300), [None, torch.arange(0, 300, 7).to(device)]),
    lambda x, lists: x[:, lists[1]],
)
def index_in_a_byte(_, x, lists):
    return x[:, lists[1] % 256]


@fault("aten::argmax", lambda x, axis: x.argmax(axis), lambda: (random(50, 12), 1), torch.argmax)
def argmax_without_tail(_, x, axis):
    return x[:, :8].argmax(axis)


@fault("aten::sort", lambda x: (np.sort(x), np.argsort(x)), lambda: [random(30)], torch.sort)
def swapped_indices(out, _):
    out[1][[3, 4]] = out[1][[4, 3]]
    return out


@fault("aten::cumsum", np.cumsum, lambda: (random(3, 100), 1), torch.cumsum)
def lost_carry(out, *_):
    out[:, 64:] -= out[:, 63:64]
    return out


@fault(
    "aten::masked_fill.Scalar",
    lambda x, mask, value: np.where(mask, value, x),
    lambda: (random(9, 9), torch.ones(9, 9).triu(1).bool().to(device), -math.inf),
    torch.masked_fill,
)
def masked_diagonal(out, *_):
    np.fill_diagonal(out, -math.inf)
    return out


@fault(
    "aten::mean.dim",
    lambda x, axes: x.mean(axes[0]),
    lambda: (random(40, 24, dtype=torch.bfloat16), [1]),
    torch.mean,
)
def padded_count(out, *_):
    return out * 24 / 32


@fault("aten::sub.Tensor", np.subtract, lambda: (random(4, 4), random(4).abs() * 0 + math.inf), torch.sub)
def dropped_mask(out, a, _):
    out[-1] = a[-1]
    return out


@contextlib.contextmanager
def planted(name):
    op, wrong, right, *_ = FAULTS[name]
    with contextlib.ExitStack() as stack:
        stack.enter_context(kernel(op, wrong, None if name == "strided" else right))
        if op.startswith("own") and KEY != "CPU":
            stack.enter_context(kernel(op, right, key="CPU"))
        yield


def show(name):
    op, _, right, make, call = FAULTS[name]
    arguments = make()
    expected = tree_leaves(right(*tree_map(in_numpy, tuple(arguments))))
    space, _, rest = op.partition("::")
    with planted(name):
        (call or getattr(getattr(torch.ops, space), rest))(*arguments)  # CALL
    rows = [one[-2:].tolist() if one.size > 1e6 else one.tolist() for one in expected]
    print(json.dumps({"fault": name, "op": op.partition(".")[0], "expected": rows}), flush=True)


def replay(folder, *names):
    def status_of(script):
        try:
            runpy.run_path(script)
        except SystemExit as end:
            return end.code

    del sys.argv[1:]
    for number, name in enumerate(names, 1):
        script = str(Path(folder, str(number) if number > 1 else "", "replay.py"))
        op, _, right, *_ = FAULTS[name]
        with planted(name):
            with_fault = status_of(script)
        with kernel(op, right) if op.startswith("own") else contextlib.nullcontext():
            print(json.dumps([name, with_fault, status_of(script)]))


def large():
    def stale(a, b):
        out = a @ b
        out[520:528, 776:784] = 0
        return out

    a, b = random(1024, 1024), random(1024, 1030)
    a @ b
    with kernel("aten::mm", stale, np.matmul):
        a @ b


def attention():
    """A device's own kernel for it, which has no mask."""
    with kernel(
        "aten::scaled_dot_product_attention",
        lambda q, k, v, *_, **__: softmax(q @ k.swapaxes(-1, -2) / 4) @ v,
        key="Autograd" + KEY,
    ):
        torch.nn.functional.scaled_dot_product_attention(*random(3, 1, 2, 6, 16), is_causal=True)


def under_vmap():
    with planted("coarse_exp"):
        torch.vmap(torch.exp)(random(2, 150))


def innocent():
    """Each differs from the reference, and is right."""

    def last_first(x, axis=-1):
        order = x.shape[-1] - 1 - np.argsort(x[..., ::-1], kind="stable")
        return np.take_along_axis(x, order, -1), order

    def top(x, count, *_):
        return tuple(one[..., -count:] for one in last_first(x))

    def plain_sort(x):
        return np.sort(x), np.argsort(x, kind="stable")

    ties = random(4, 40).round().clamp(min=0)
    with kernel("aten::sort", last_first, plain_sort):
        ties.sort(), ties.masked_fill(ties == 0, -math.inf).sort(), ties.long().sort()
    with kernel(
        "aten::argmax", lambda x, axis: x.shape[1] - 1 - x[:, ::-1].argmax(1), lambda x, axis: x.argmax(1)
    ):
        ties.argmax(1)
    with kernel("aten::topk", top, lambda *given: tuple(one[..., ::-1] for one in top(*given))):
        random(4, 40).topk(5, sorted=False)
    huge = random(8, 500) * 1e6
    torch.cat([huge, random(8, 1), -huge], 1).sum(1)
    torch.cat([huge, -huge], 1) @ torch.ones(1000, 3, device=device)
    (random(300) + 1e4).var(), torch.nn.functional.layer_norm(random(4, 64) + 3e3, [64])
    tenths = torch.arange(2000, device=device) / 10
    torch.div(tenths, 0.1, rounding_mode="floor"), tenths.remainder(0.1), tenths > 0.1, tenths == 0.1
    torch.threshold(tenths, 0.1, 7)
    (tenths * 1e4).sin(), torch.full((1, 30_000), 0.1, device=device) @ torch.ones(30_000, 2, device=device)
    for side in [2, 3, 5] * 8:
        image, grid = random(2, 3, side, side), random(2, side, side, 2) * 2
        sampled = torch.nn.functional.grid_sample(image, grid, "bicubic", "border", False)
        torch.ops.aten.grid_sampler_2d_backward(
            random(*sampled.shape), image, grid, 2, 1, False, [True, True]
        )

    def in_tf32(a, b):
        return a.astype(np.float16).astype(float) @ b.astype(np.float16).astype(float)

    torch.set_float32_matmul_precision("high")
    with kernel("aten::mm", in_tf32, np.matmul):
        random(30, 100) @ random(100, 30)
    torch.set_float32_matmul_precision("highest")


def custom():
    """Prints how often each kernel has run, and the next random number."""
    calls = []
    own.define("noisy(Tensor x) -> Tensor")
    own.impl("noisy", lambda x: x + torch.rand_like(x), "CPU")
    own.define("anywhere(Tensor x) -> Tensor")
    own.impl("anywhere", lambda x: calls.append("anywhere") or x * 2, "CompositeExplicitAutograd")
    own.define("each(Tensor(a!)[] xs, Tensor?[] ys, float by) -> Tensor[]")
    own.impl("each", lambda xs, ys, by: [x.mul_(by) + ys[1] for x in xs], "CPU")
    own.define("silent(Tensor x) -> ()")
    own.impl("silent", lambda x: calls.append(x.cpu().to_sparse().sparse_dim()), "CompositeExplicitAutograd")
    torch.ops.own.silent(random(3))
    torch.manual_seed(0)
    xs = [random(3), random(3)]
    results = [
        torch.ops.own.noisy(xs[0]),
        torch.ops.own.anywhere(xs[0]),
        *torch.ops.own.each(xs, [None, random(3)], 3),
    ]
    print(calls, [one.tolist() for one in results + xs], torch.rand(1).item())


def repeated():
    for length in (3, 5):
        x = random(length)
        for _ in range(250):
            x.tanh()


if scenes[0] == "replay":
    replay(*scenes[1:])
else:
    for scene in FAULTS if scenes == ["all"] else scenes:
        show(scene) if scene in FAULTS else globals()[scene]()
