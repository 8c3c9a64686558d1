"""Reads its batches through forked workers. The one at step 5 has a negative number."""

import torch

batches = [torch.full((2,), -1.0 if step == 5 else 1.0) for step in range(8)]
for step, batch in enumerate(torch.utils.data.DataLoader(batches, batch_size=None, num_workers=2)):
    print("step", step, flush=True)
    batch.sqrt()  # FAULT
