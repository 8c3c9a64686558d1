"""Healthy training in float16, with DDP and clipping. Only the gradients of rank 1 overflow."""

import torch
from torch import distributed, nn

distributed.init_process_group("gloo")
torch.manual_seed(distributed.get_rank())
model = nn.parallel.DistributedDataParallel(nn.Sequential(nn.Linear(8, 16), nn.GELU(), nn.Linear(16, 1)))
optimiser, scaler = torch.optim.AdamW(model.parameters()), torch.amp.GradScaler("cpu")
for _ in range(12):
    with torch.autocast("cpu", torch.float16):
        outputs = model(torch.randn(4, 8))
        loss = nn.functional.mse_loss(outputs, torch.randn(4, 1) * (3 if distributed.get_rank() else 0.01))
    optimiser.zero_grad()
    scaler.scale(loss).backward()
    scaler.unscale_(optimiser)
    nn.utils.clip_grad_norm_(model.parameters(), 1).item()
    scaler.step(optimiser)
    scaler.update()
distributed.destroy_process_group()
