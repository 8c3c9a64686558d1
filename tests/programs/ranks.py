"""Usage: ranks.py allreduce|allgather. The rank in BAD_RANK takes the log of a negative number at step 2."""

import os
import sys

import torch
import torch.distributed as distributed

distributed.init_process_group(os.environ.get("BACKEND", "gloo"))
rank = distributed.get_rank()
torch.manual_seed(rank)
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 1))
optimiser = torch.optim.SGD(model.parameters(), lr=0.1)
for step in range(4):
    batch = torch.rand(3, 4) - (2 if step == 2 and str(rank) == os.environ["BAD_RANK"] else -1)
    features = batch.log()  # FAULT
    if sys.argv[1] == "allgather":
        gathered = [torch.empty_like(features) for _ in range(distributed.get_world_size())]
        distributed.all_gather(gathered, features)
        features = torch.cat(gathered)
    optimiser.zero_grad()
    model(features).sum().backward()
    optimiser.step()
distributed.destroy_process_group()
