"""Runs a GGUF file's llama in transformers, on the tokens that llama.cpp makes of "hello"."""

import sys
from pathlib import Path

import torch
import transformers

path = Path(sys.argv[1])
model = transformers.AutoModelForCausalLM.from_pretrained(
    path.parent, gguf_file=path.name, dtype=torch.float32
)
tokens = [1, *(3 + byte for byte in "\N{LOWER ONE EIGHTH BLOCK}hello".encode())]
with torch.no_grad():
    print(model(torch.tensor([tokens])).logits[0, -1, :4])
