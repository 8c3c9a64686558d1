"""hunt --verify in llama.cpp, beside the plain run, a plain hunt and the references' own time."""

import re
import tempfile
import timeit
from pathlib import Path

import numpy as np
from device_programs import vulkan
from hunting import LLAMA_GENERATING, llama_model
from hunts import AGENT, output
from report import heading, in_turn, row, verdict
from shell import words

VERIFY = words("hunt", "--verify", "--")
SELDOM = words("hunt", "--verify", "--verify-every", 100, "--")


def mean_seconds(*command, **variables):
    """A median would leave out the tokens that are verified."""
    return float(re.search(r"mean (\S+)", output(*command, **variables)).group(1))


def reference_seconds(width):
    """What NumPy takes for a token's products in float64, from weights that are float32 already."""
    layer = [(width, width)] * 4 + [(2 * width, width)] * 2 + [(width, 2 * width)]
    weights = [np.ones(shape, np.float32) for shape in (*layer, *layer, (259, width))]
    vector = np.ones(2 * width)

    def token():
        for matrix in weights:
            for first in range(0, len(matrix), 32):
                matrix[first : first + 32].astype(np.float64) @ vector[: matrix.shape[1]]

    return min(timeit.repeat(token, number=1, repeat=5))


def timed(befores, model, tokens, **variables):
    program = (LLAMA_GENERATING.path, model, str(tokens))
    return in_turn(
        *(lambda before=before: mean_seconds(*before, *program, **variables) for before in befores), rounds=3
    )


def model_row(case, model, width, tokens, **variables):
    plain, verified = timed([(), VERIFY], model, tokens, **variables)
    hunted, seldom = timed([AGENT, SELDOM], model, 201, **variables)
    reference = reference_seconds(width)
    ratio = verified / (plain + reference)
    row(
        case,
        *(f"{seconds * 1e3:.1f} ms" for seconds in (plain, reference, verified)),
        f"{ratio:.2f}x",
        f"{seldom / hunted:.2f}x",
        verdict("1.5x", max(ratio, seldom / hunted) <= 1.5),
    )


def table():
    heading(
        "a token in llama.cpp",
        "plain",
        "its products in NumPy",
        "`--verify`",
        "over their sum",
        "`--verify-every 100` over a hunt",
        "goal",
    )
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model_row("width 2,048, float16", llama_model(folder, "half", "F16", "2048"), 2048, 20)
        model_row("width 2,048, q4_0", llama_model(folder, "blocks", "Q4_0", "2048"), 2048, 20)
        small = llama_model(folder, "small", "F16", "256")
        model_row("width 256, on software Vulkan", small, 256, 20, **vulkan())
