"""Scenes in which a bad value is made. Those of HARMLESS discard it. Usage: suspects.py harmless|SCENE..."""

import os
import signal
import sys

import torch
from torch import nn
from torch.nn import functional


def numbers(**options):
    return torch.tensor([-1.0, 0.0, 1.0, 4.0], **options)


def by_where():
    x = numbers()
    return torch.where(x > 0, x.log() * 2, x)


def by_mask():
    x = numbers()
    return x.sqrt().masked_fill_(x < 0, 0)


def by_nansum():
    return numbers().sqrt().nansum()


def by_clamp():
    return (1 / numbers()).clamp(max=10)


def by_index():
    x = numbers()
    return x.log()[x > 0]


def by_assignment():
    y = numbers().log()
    y[:2] = 0
    return y


def by_a_slice():
    return numbers().log()[2:] + 1


def in_an_initialiser():
    weight = nn.Parameter(numbers().clamp(max=0.5))
    with torch.no_grad():
        return weight.erfinv_().mul_(2).clamp_(-2, 2)


def by_reciprocal():
    return 1 / (1 + (numbers() * 100).exp())


def as_integers():
    x = numbers().abs()
    return torch.where(x > 0, x.log().long() + 1, x.long())


def by_argmax():
    return numbers().abs().log().argmax()


def by_a_test_of_its_size():
    y = 1 / numbers()
    is_small = y.abs() < 100
    (numbers() * 2).sum()
    return torch.where(is_small & y.isfinite(), y, 0)


def missing_data():
    return (torch.tensor([1.0, float("nan"), -2.0]) * 2).nan_to_num()


HARMLESS = [
    by_where,
    by_mask,
    by_nansum,
    by_clamp,
    by_index,
    by_assignment,
    by_a_slice,
    in_an_initialiser,
    by_reciprocal,
]
HARMLESS += [as_integers, by_argmax, by_a_test_of_its_size, missing_data]


def read_as_number():
    (numbers().sqrt() + 1).sum().item()


def printed_after_a_nansum():
    y = numbers().sqrt()
    y.nansum()
    print(y)


def given_to_numpy():
    y = numbers().sqrt()
    y.nansum()
    y.numpy()


def black_picture():
    (numbers().sqrt() * 255).to(torch.uint8)


def wrapped_integer():
    numbers().sqrt().long() * 2


def greedy_token():
    y = numbers().sqrt()
    y.nansum()
    y.argmax()


def only_compared():
    return numbers().sqrt().abs() > 0.5


def compared_after_a_norm():
    return functional.batch_norm(numbers().sqrt().view(2, 2), torch.zeros(2), torch.ones(2)) > 0


def compared_long_after_a_nansum():
    y = numbers().sqrt()
    y.nansum()
    for _ in range(8):
        y = y + 1
    return y > 0


def half_discarded():
    y = numbers().log()
    y[1:].clamp(min=0)
    y.sum().item()


def overflowing_norm():
    x = (numbers() * 100).half()
    x * (x * x).float().mean().rsqrt().half()


def in_the_loss():
    (numbers(requires_grad=True) + numbers().sqrt()).sum().backward()


def descend(loss_of, optimiser=torch.optim.SGD, steps=1):
    weight = nn.Parameter(numbers())
    optimiser = optimiser([weight], 1e-3)
    for _ in range(steps):
        optimiser.zero_grad()
        loss_of(weight).backward()
        optimiser.step()


def root_behind_where():
    descend(lambda x: torch.where(x > 0, (x - 0.5).sqrt(), x).sum())


def log_behind_where():
    descend(lambda x: torch.where(x > 0, x.abs().log(), x).sum())


def in_the_optimisers_state():
    descend(lambda x: x.sum() * 1e30, torch.optim.Adam, 2)


def in_attention():
    query = torch.full((1, 1, 4, 8), -1.0).sqrt()
    functional.scaled_dot_product_attention(
        query, torch.rand(1, 1, 4, 8), torch.rand(1, 1, 4, 8)
    ).sum().item()


def under_a_scaler():
    weight = nn.Parameter(numbers().abs())
    scaler, optimiser = torch.amp.GradScaler("cpu"), torch.optim.SGD([weight], 1e-3)
    for _ in range(3):
        optimiser.zero_grad()
        scaler.scale(weight.sqrt().sum()).backward()
        scaler.step(optimiser)
        scaler.update()


def killed():
    return numbers().sqrt(), os.kill(os.getpid(), signal.SIGKILL)


def killed_after_a_harmless_one():
    for is_last in (False, True):
        y = numbers().sqrt()
        os.kill(os.getpid(), signal.SIGKILL if is_last else 0)
        y.nansum()


def never_used():
    return numbers().sqrt()


if sys.argv[1] == "harmless":
    for _ in range(2):
        print([scene().tolist() for scene in HARMLESS])
else:
    results = [globals()[name]() for name in sys.argv[1:]]
