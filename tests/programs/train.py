"""Fits a mean and a variance. Nothing keeps the variance positive, so after some steps the loss is NaN."""

import torch
from torch import nn

torch.manual_seed(0)
model = nn.Linear(4, 2)
model.bias.data[1] = 2
optimiser = torch.optim.SGD(model.parameters(), lr=0.3)
batch, target = torch.rand(16, 4), torch.zeros(16)


def gaussian_loss(mean, variance):
    return (variance.log() + (target - mean) ** 2 / variance).mean()


for _ in range(10):
    loss = gaussian_loss(*model(batch).T)
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
