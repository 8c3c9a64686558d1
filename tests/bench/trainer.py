"""Trains a small Llama with Hugging Face's Trainer, on padded batches. It prints a step's seconds."""

import itertools
import statistics
import tempfile
import time

import torch
import transformers


class Clock(transformers.TrainerCallback):
    def __init__(self):
        self.times = []

    def on_step_end(self, *_, **__):
        self.times.append(time.perf_counter())


torch.manual_seed(0)
sizes = {"hidden_size": 256, "intermediate_size": 704, "num_hidden_layers": 4, "num_attention_heads": 4}
model = transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=2000, **sizes))
rows = [
    {"input_ids": tokens, "labels": tokens, "attention_mask": (torch.arange(128) < 128 - row % 8).long()}
    for row, tokens in enumerate(torch.randint(2000, (48, 128)))
]
clock = Clock()
with tempfile.TemporaryDirectory() as folder:
    options = {
        "per_device_train_batch_size": 4,
        "num_train_epochs": 1,
        "save_strategy": "no",
        "report_to": [],
    }
    arguments = transformers.TrainingArguments(folder, use_cpu=True, disable_tqdm=True, **options)
    transformers.Trainer(model, arguments, train_dataset=rows, callbacks=[clock]).train()
print("seconds", statistics.median(later - earlier for earlier, later in itertools.pairwise(clock.times)))
