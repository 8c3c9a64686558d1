"""Unmodified architectures of transformers and torchvision, with tiny configurations.

Usage: stock_models.py healthy|faulty NAME...   or   stock_models.py generate|distributions

`healthy` trains each for two steps in float32, in bfloat16 and with GradScaler. `faulty` plants a fault in a
random module at a random step of each, and prints a line of JSON that says where.
"""

import contextlib
import json
import random
import sys

import numpy as np
import torch
import torchvision
import transformers
from torch import distributions, nn

listed = str.split
WORDS, WIDTH = 96, 32
TINY = {
    **dict.fromkeys(("vocab_size", "decoder_vocab_size"), WORDS),
    **dict.fromkeys(("hidden_size", "d_model", "embedding_size", "dim", "word_embed_proj_dim"), WIDTH),
    **dict.fromkeys(("pooler_hidden_size", "attention_hidden_size", "emb_dim"), WIDTH),
    **dict.fromkeys(("intermediate_size", "d_ff", "ffn_dim", "hidden_dim", "d_inner"), 2 * WIDTH),
    **dict.fromkeys(("encoder_ffn_dim", "decoder_ffn_dim", "moe_intermediate_size"), 2 * WIDTH),
    **dict.fromkeys(("num_hidden_layers", "num_layers", "num_decoder_layers"), 2),
    **dict.fromkeys(("encoder_layers", "decoder_layers", "num_experts_per_tok"), 2),
    **dict.fromkeys(("num_attention_heads", "num_key_value_heads", "num_heads"), 4),
    **dict.fromkeys(("encoder_attention_heads", "decoder_attention_heads"), 4),
    **dict.fromkeys(("num_local_experts", "num_experts"), 4),
    **dict.fromkeys(("head_dim", "d_kv", "d_head", "rotary_dim", "patch_size"), 8),
    **dict.fromkeys(("layerdrop", "encoder_layerdrop", "decoder_layerdrop"), 0.0),
    **dict.fromkeys(("pad_token_id", "decoder_start_token_id"), 0),
    "bos_token_id": 1,
    "eos_token_id": 2,
    "image_size": 32,
}
CAUSAL = listed("""llama mistral mixtral qwen2 qwen3 qwen3_moe gemma gemma2 phi phi3 gpt2 gptj gpt_neox
opt bloom falcon mpt stablelm starcoder2 olmo2 granite cohere mamba xglm""")
MASKED = listed("bert roberta albert distilbert electra deberta-v2 mpnet modernbert fnet")
TRANSLATING = listed("t5 mt5 bart pegasus m2m_100")
SEEING = listed("vit beit dinov2")
CLASSIFYING = listed("""resnet18 mobilenet_v3_small shufflenet_v2_x0_5 squeezenet1_1 efficientnet_b0
regnet_x_400mf mnasnet0_5""")
DETECTING = listed("fasterrcnn_mobilenet_v3_large_320_fpn ssdlite320_mobilenet_v3_large")
SEGMENTING = ["lraspp_mobilenet_v3_large"]
HEADS = [
    (CAUSAL, transformers.AutoModelForCausalLM),
    (MASKED, transformers.AutoModelForMaskedLM),
    (TRANSLATING, transformers.AutoModelForSeq2SeqLM),
    (SEEING, transformers.AutoModelForImageClassification),
]
ALL = [*CAUSAL, *MASKED, *TRANSLATING, *SEEING, *CLASSIFYING, *DETECTING, *SEGMENTING]


def tiny_config(name):
    usual = transformers.AutoConfig.for_model(name)
    stored = {key: usual.attribute_map.get(key, key) for key in TINY}
    changes = {stored[key]: value for key, value in TINY.items() if stored[key] in vars(usual)}
    return transformers.AutoConfig.for_model(name, **changes | {"decoder_start_token_id": 0})


def padded_batch():
    mask = torch.ones(2, 8, dtype=torch.long)
    mask[0, :2] = 0
    return {"input_ids": torch.randint(3, WORDS, (2, 8)) * mask, "attention_mask": mask}


def build(name):
    """The model, and a function that gives the loss of a new batch."""
    if head := next((head for names, head in HEADS if name in names), None):
        model = head.from_config(tiny_config(name))
        if name in SEEING:
            return model, lambda: model(torch.rand(2, 3, 32, 32), labels=torch.tensor([0, 1])).loss
        return model, lambda: model(**padded_batch(), labels=torch.randint(3, WORDS, (2, 8))).loss
    if name in CLASSIFYING:
        model = torchvision.models.get_model(name, num_classes=3)
        return model, lambda: nn.functional.cross_entropy(
            model(torch.rand(4, 3, 48, 48)), torch.arange(4) % 3
        )
    options = {"weights_backbone": None, "num_classes": 3}
    if name in SEGMENTING:
        model = torchvision.models.get_model(name, **options)
        classes = torch.randint(3, (2, 48, 48))
        return model, lambda: nn.functional.cross_entropy(model(torch.rand(2, 3, 48, 48))["out"], classes)
    if name.startswith("faster"):
        options |= {
            "min_size": 96,
            "max_size": 96,
            "rpn_post_nms_top_n_train": 20,
            "box_batch_size_per_image": 16,
        }
    model = torchvision.models.get_model(name, **options)
    if name.startswith("ssd"):
        model.transform.fixed_size = (96, 96)
    targets = [
        {"boxes": torch.tensor([[5.0, 5, 60, 60]]), "labels": torch.tensor([1])},
        {"boxes": torch.zeros(0, 4), "labels": torch.zeros(0, dtype=torch.long)},
    ]
    return model, lambda: sum(model([torch.rand(3, 96, 96) for _ in targets], targets).values())


def train_healthily(name):
    for dtype in (torch.float32, torch.bfloat16, torch.float16):
        torch.manual_seed(0)
        model, next_loss = build(name)
        optimiser = torch.optim.AdamW(model.train().parameters(), 1e-5)
        scaler = torch.amp.GradScaler("cpu", enabled=dtype == torch.float16)
        for _ in range(2):
            with torch.autocast("cpu", dtype, enabled=dtype != torch.float32):
                loss = next_loss()
            optimiser.zero_grad()
            scaler.scale(loss).backward()
            scaler.unscale_(optimiser)
            norm = nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            scaler.step(optimiser)
            scaler.update()
            print(name, dtype, loss.item(), norm.item(), flush=True)


def plant(module, fault):
    if fault == "weight":
        module.weight.detach().copy_(torch.from_numpy(np.full(module.weight.shape, np.nan, np.float32)))
        return
    spoil = (
        (lambda x: x + (-1 - x.abs()).log())
        if fault == "forward"
        else (lambda x: x + (x - x.detach()).sqrt())
    )
    forward = module.forward
    module.forward = lambda *arguments, **named: spoil(forward(*arguments, **named))


def train_with_fault(name, steps_before):
    """Returns how many steps it has taken."""
    choices = random.Random(name)
    torch.manual_seed(0)
    model, next_loss = build(name)
    optimiser = torch.optim.SGD(model.train().parameters(), 1e-5)
    called = set()
    for module in model.modules():
        module.register_forward_hook(lambda one, _, out: called.add(one) if torch.is_tensor(out) else None)
    next_loss().backward()
    # A weight that is shared is first used by the first of its modules.
    weights = dict(model.named_parameters())
    paths = [
        path
        for path, module in model.named_modules()
        if module in called and f"{path}.weight" in weights and module.weight.grad is not None
        if module.weight.grad.any() and "shared" not in path
    ]
    path, fault, step = (
        choices.choice(paths),
        choices.choice(["forward", "backward", "weight"]),
        choices.randrange(3),
    )
    print(json.dumps({"name": name, "module": path, "fault": fault, "step": steps_before + step}), flush=True)
    for number in range(step + 1):
        if number == step:
            plant(model.get_submodule(path), fault)
        optimiser.zero_grad()
        next_loss().backward()
        optimiser.step()
    return step + 1


def generate():
    samplers = [
        {"top_k": 20, "top_p": 0.9, "temperature": 0.7, "repetition_penalty": 1.2, "min_new_tokens": 2},
        {"typical_p": 0.9, "min_p": 0.05, "top_k": 20},
        {"epsilon_cutoff": 3e-3, "eta_cutoff": 3e-3, "top_k": 20, "renormalize_logits": True},
        {"num_beams": 2, "top_k": 20, "bad_words_ids": [[5], [6, 7]], "suppress_tokens": [8]},
        {"do_sample": False, "num_beams": 3, "no_repeat_ngram_size": 2, "forced_eos_token_id": 2},
        {"do_sample": False, "min_new_tokens": 3, "remove_invalid_values": True},
    ]
    for name in ("llama", "t5"):
        torch.manual_seed(0)
        model = build(name)[0].eval()
        for sampler in samplers:
            options = {"do_sample": True, "output_scores": True, "return_dict_in_generate": True} | sampler
            out = model.generate(**padded_batch(), max_new_tokens=4, **options)
            beams = getattr(out, "beam_indices", None)
            print(model.compute_transition_scores(out.sequences, out.scores, beams, normalize_logits=True))


def sample_distributions():
    def learnt(*values):
        return torch.tensor(values, requires_grad=True)

    torch.manual_seed(0)
    scales, shares = learnt(0.5, 1.0, 2.0), learnt(0.0, 0.25, 0.75)
    masked = learnt(0.0, 1.0, 2.0).masked_fill(torch.tensor([True, False, False]), -torch.inf)
    two_numbers = (
        "Normal LogNormal Laplace Cauchy Gumbel Gamma Beta Weibull Kumaraswamy InverseGamma VonMises"
    )
    every = [getattr(distributions, name)(scales, scales) for name in listed(two_numbers)]
    every += [
        getattr(distributions, name)(scales) for name in listed("Exponential Poisson Dirichlet HalfNormal")
    ]
    every += [
        getattr(distributions, name)(shares) for name in listed("Bernoulli Categorical OneHotCategorical")
    ]
    every += [
        distributions.Categorical(logits=masked),
        distributions.ContinuousBernoulli(learnt(0.1, 0.5, 0.9)),
        distributions.Uniform(-scales, scales),
        distributions.StudentT(scales + 2),
        distributions.Binomial(4, shares),
        distributions.Multinomial(4, shares),
        distributions.Geometric(shares / 2 + 0.25),
        distributions.NegativeBinomial(scales, shares),
        distributions.RelaxedOneHotCategorical(torch.tensor(0.5), shares + 0.1),
        distributions.MultivariateNormal(shares, torch.diag(scales)),
        distributions.MixtureSameFamily(
            distributions.Categorical(shares), distributions.Normal(shares, scales)
        ),
        distributions.TransformedDistribution(
            distributions.Normal(shares, scales), distributions.TanhTransform()
        ),
    ]
    for one in every:
        loss = -one.log_prob(one.sample((4,))).mean()
        for more in (one.entropy, lambda one=one: distributions.kl_divergence(one, one)):
            with contextlib.suppress(NotImplementedError):
                print(type(one).__name__, more().sum().item())
        loss.backward(retain_graph=True)
    print(scales.grad, shares.grad)


if __name__ == "__main__":
    transformers.logging.set_verbosity_error()
    scene, *names = sys.argv[1:]
    steps = 0
    for name in ALL if names == ["all"] else names:
        steps += (train_healthily(name) or 0) if scene == "healthy" else train_with_fault(name, steps)
    if not names:
        {"generate": generate, "distributions": sample_distributions}[scene]()
