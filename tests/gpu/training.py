"""Trains a model on the GPU, and prints a step's seconds. Usage: training.py llama|resnet BATCH"""

import sys
import time

import torch

name, size = sys.argv[1], int(sys.argv[2])
torch.manual_seed(0)
with torch.device("cuda"):
    if name == "llama":
        from transformers import LlamaConfig, LlamaForCausalLM

        sizes = {"hidden_size": 1024, "intermediate_size": 4096, "num_hidden_layers": 4, "vocab_size": 8192}
        model = LlamaForCausalLM(LlamaConfig(num_attention_heads=8, **sizes))
        batch = torch.randint(8192, (size, 1024))
    else:
        from torchvision.models import resnet50

        model = resnet50()
        batch = torch.randn(size, 3, 224, 224)
optimiser = torch.optim.AdamW(model.parameters(), 1e-5)
taken = []
for _ in range(25):
    start = time.perf_counter()
    with torch.autocast("cuda", torch.bfloat16):
        loss = model(batch, labels=batch).loss if name == "llama" else model(batch).float().square().mean()
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    torch.cuda.synchronize()
    taken.append(time.perf_counter() - start)
print("seconds", sorted(taken)[len(taken) // 2])
