"""Trains a small T5, which makes and discards two infinities in each step. It prints a step's seconds."""

import statistics
import time

import torch
import transformers

torch.manual_seed(0)
sizes = {"d_model": 128, "d_kv": 32, "d_ff": 256, "num_layers": 2, "num_heads": 4}
config = transformers.T5Config(vocab_size=500, decoder_start_token_id=0, **sizes)
model = transformers.T5ForConditionalGeneration(config)
optimiser = torch.optim.AdamW(model.parameters())
taken = []
for tokens in torch.randint(500, (80, 2, 16)):
    start = time.perf_counter()
    optimiser.zero_grad()
    model(tokens, labels=tokens).loss.backward()
    optimiser.step()
    taken.append(time.perf_counter() - start)
print("seconds", statistics.median(taken))
