"""`tensorloupe diff`."""

import numpy as np
import pytest
from hunting import llama, llama_model, script
from shell import answer, refusal, run

needs_conda = pytest.mark.conda
random = np.random.default_rng(0)


def snr(actual, expected):
    expected = expected.astype(np.float64)
    return 10 * np.log10((expected**2).sum() / ((actual - expected) ** 2).sum())


def differing(result):
    return [entry["name"] for entry in result["entries"] if not entry["close"]]


def folder_of(path, arrays):
    path.mkdir()
    for name, values in arrays.items():
        np.save(path / f"{name}.npy", values)
    return path


def test_two_tensors(tmp_path):
    np.save(tmp_path / "a", np.float32([1, 2, 3]))
    np.savez(tmp_path / "b", x=np.float32([[0, 0, 0], [1, 2, 3.1]]))
    assert answer("diff", "a.npy", "b.npz#x[1]", cwd=tmp_path, status=1)["first_mismatch"] == [2]
    assert answer("diff", "a.npy", "--against", "b.npz#x[1]", "--atol", "0.2", cwd=tmp_path)["close"]
    assert answer("diff", "a.npy", "b.npz#x[1]", "--snr", "31", cwd=tmp_path)["close"]
    assert (
        "SNR is below 32 dB"
        in run("diff", "a.npy", "b.npz#x[1]", "--snr", "32", cwd=tmp_path, status=1).stdout
    )
    assert "the shapes differ" in refusal("diff", "a.npy", "b.npz", cwd=tmp_path)


@needs_conda
@pytest.mark.parametrize(
    ("converted", "source"),
    [
        ("f32", "hf"),
        ("split-00001-of-00004", "hf"),
        ("qwen", "hf"),
        ("gemma", "gemma-hf"),
        ("gpt2", "gpt2-hf"),
        ("experts", "experts-hf"),
    ],
)
def test_a_right_conversion_is_close(checkpoints, converted, source):
    for sides in ([f"{converted}.gguf", source], [source, f"{converted}.gguf"]):
        result = answer("diff", *sides, cwd=checkpoints)
        assert (
            result["close"],
            result["first_difference"],
            result["only_in_tensor"],
            result["only_in_reference"],
        ) == (True, None, [], [])
        assert len(result["entries"]) == len(np.load(checkpoints / f"{source}.npz"))


@needs_conda
def test_a_converter_that_forgot_to_permute_is_told_so(checkpoints):
    result = answer("diff", "unpermuted.gguf", "hf", cwd=checkpoints, status=1)
    assert {name.split(".")[2] for name in differing(result)} == {"attn_q", "attn_k"}
    assert result["first_difference"] == "blk.0.attn_q.weight"
    assert "Q is not permuted" in run("diff", "unpermuted.gguf", "hf", cwd=checkpoints, status=1).stdout


@needs_conda
def test_a_quantisation_is_judged_by_its_snr(checkpoints):
    stored, exact = np.load(checkpoints / "q8.npz"), np.load(checkpoints / "f32.npz")
    for entry in answer("diff", "q8.gguf", "hf", "--snr", "40", cwd=checkpoints)["entries"]:
        if entry["dtype"] == "q8_0":
            ours, theirs = stored[entry["name"]], exact[entry["name"]]
            assert (entry["snr_db"], entry["max_abs"]) == pytest.approx(
                (snr(ours, theirs), abs(ours - theirs).max())
            )
    assert (
        "quantized tensors differ by design" in run("diff", "q8.gguf", "hf", cwd=checkpoints, status=1).stdout
    )
    result = answer("diff", "broken.gguf", "hf", "--snr", "40", cwd=checkpoints, status=1)
    assert differing(result) == ["blk.2.ffn_down.weight", "blk.10.ffn_up.weight"]
    rows = (
        run("diff", "broken.gguf", "hf", "--snr", "40", cwd=checkpoints, status=1)
        .stdout.split("\n\n")[0]
        .splitlines()
    )
    assert [row.split()[0] for row in rows[1:]] == [
        "token_embd.weight",
        *(f"blk.{i}" for i in range(12)),
        "output_norm.weight",
        "output.weight",
    ]
    assert [row.split()[-1] for row in rows if "DIFFER" in row] == ["ffn_down.weight", "ffn_up.weight"]


def test_the_first_difference_follows_the_model_and_not_the_alphabet(tmp_path):
    parts = (".input_layernorm", ".self_attn", ".mlp", "")
    names = [
        "model.embed_tokens",
        *(f"model.layers.{i}{part}" for i in range(12) for part in parts),
        "model.norm",
        "lm_head",
    ]
    good = {name: random.normal(size=4) for name in names}
    start = names.index("model.layers.2.self_attn")
    bad = folder_of(tmp_path / "port", {name: good[name] + (i >= start) for i, name in enumerate(names)})
    run("save", folder_of(tmp_path / "hooked", good), tmp_path / "hooked.safetensors")
    result = answer("diff", bad, tmp_path / "hooked.safetensors", status=1)
    assert ([entry["name"] for entry in result["entries"]], result["order"]) == (names, "names")
    assert result["first_difference"] == names[start]


def test_a_recorded_order_counts(tmp_path):
    np.savez(tmp_path / "a", pool=[1], conv=[2], act=[3])
    counted = folder_of(tmp_path / "counted", {"9_pool": [1], "10_extra": [0], "11_conv": [5], "12_act": [6]})
    result = answer("diff", counted, tmp_path / "a.npz", status=1)
    assert (result["first_difference"], result["only_in_tensor"], result["order"]) == (
        "11_conv",
        ["10_extra"],
        "recorded",
    )
    numbered = folder_of(tmp_path / "numbered", {"9": [1], "10": [2], "11": [4]})
    assert answer("diff", tmp_path / "a.npz", numbered, status=1)["first_difference"] == "act"


def test_what_is_on_one_side_or_cannot_be_read(tmp_path):
    np.savez(tmp_path / "a", x=[1], ours=[1], text=["a"], shape=[1, 2])
    np.savez(tmp_path / "b", x=[1], theirs=[1], text=["a"], shape=[1, 2, 3])
    result = answer("diff", "a.npz", "b.npz", cwd=tmp_path, status=1)
    assert (result["only_in_tensor"], result["only_in_reference"], result["first_difference"]) == (
        ["ours"],
        ["theirs"],
        "shape",
    )
    assert not answer("diff", "a.npz", "b.npz", "--name", "[xo]*", cwd=tmp_path, status=1)["close"]
    assert answer("diff", "a.npz", "b.npz", "--name", "[xo]*", "--common", cwd=tmp_path)["close"]
    assert (
        "text is not compared"
        in run("diff", "a.npz", "b.npz", "--name", "*x*", cwd=tmp_path, status=2).stdout
    )
    assert (
        "--map FILE"
        in run("diff", "a.npz", "b.npz", "--name", "*rs", "--common", cwd=tmp_path, status=1).stdout
    )
    assert "nothing is left" in refusal("diff", "a.npz", "b.npz", "--name", "y", cwd=tmp_path)


MAP = """# Our port's names
[[entry]]
name = "blocks.1.*"
atol = 0.5

[[entry]]
name = "blocks.*.w*"
reference = "layers.*.*_proj"
transpose = true
atol = 0

[[entry]]
name = "cube"
transpose = [2, 0, 1]

[[entry]]
name = "*cache"
ignore = true
"""


@pytest.fixture
def port(tmp_path):
    matrix, cube = random.normal(size=(3, 3)), random.normal(size=(2, 3, 4))
    np.savez(
        tmp_path / "a",
        **{
            "blocks.0.wq": matrix.T,
            "blocks.1.wk": matrix.T + 0.25,
            "cube": cube.transpose(2, 0, 1),
            "cache": [1],
        },
    )
    np.savez(
        tmp_path / "b",
        **{"layers.0.q_proj": matrix, "layers.1.k_proj": matrix, "cube": cube, "kv_cache": [1]},
    )
    return lambda text: (
        (tmp_path / "map.toml").write_bytes(text)
        and ("diff", tmp_path / "a.npz", tmp_path / "b.npz", "--map", tmp_path / "map.toml")
    )


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_a_map(port, encoding, newline):
    result = answer(*port(MAP.replace("\n", newline).encode(encoding)))
    assert [entry["reference_name"] for entry in result["entries"]] == [
        "layers.0.q_proj",
        "layers.1.k_proj",
        "cube",
    ]


def test_a_map_that_is_wrong(port):
    assert differing(answer(*port(MAP.replace("0.5", "0.2").encode()), status=1)) == ["blocks.1.wk"]
    assert (
        "map.toml:2: 'block.1.*' matches no name"
        in run(*port(MAP.replace("blocks.1", "block.1").encode()), status=1).stdout
    )
    for old, new, cause in [
        ("atol = 0.5", "atoll = 0.5", "map.toml:4: unknown key 'atoll'"),
        ("0.5", "'0.5'", "atol is no number"),
        ("[2, 0, 1]", "[2, 2, 1]", "nor an order of axes"),
        ("*.*_proj", "*.*_*", "more * than name"),
        ('name = "cube"', "", "has no name"),
        ("[[entry]]", "[[rule]]", "stands outside an entry"),
        (" = ", ": ", "correct the TOML"),
    ]:
        assert cause in refusal(*port(MAP.replace(old, new).encode()))


STEPS = """import sys, torch
torch.manual_seed(0)
x = torch.rand(8, 8)
for i in range(6):
    if i == 1 and "extra" in sys.argv:
        x.cos() + 5
    x = x + 1
    x = (x @ x * (2 if i == 4 and "wrong" in sys.argv else 1)).sin()
"""


@pytest.mark.parametrize("values", [[], ["--values"]])
def test_two_hunts_traces_pair_around_an_extra_operation(values, tmp_path):
    (tmp_path / "steps.py").write_text(STEPS)
    for name in ("good", "extra wrong"):
        run(
            "hunt",
            "--to",
            name,
            *values,
            "--",
            *script(tmp_path / "steps.py", *name.split(), package=None).words,
            cwd=tmp_path,
        )
    assert answer("diff", "good", "good/trace.jsonl", cwd=tmp_path)["close"]
    result = answer("diff", "extra wrong", "good", cwd=tmp_path, status=1)
    assert (result["only_in_tensor"], result["only_in_reference"]) == (
        ["5 aten::cos at steps.py:6", "6 aten::add at steps.py:6"],
        [],
    )
    assert result["first_difference"] == "21 aten::mul at steps.py:8"
    assert (
        answer("diff", "good", "extra wrong", cwd=tmp_path, status=1)["first_difference"]
        == "19 aten::mul at steps.py:8"
    )


@needs_conda
def test_numpy_is_the_reference_for_llama_cpp(tmp_path):
    for name, changes in (("good", []), ("bad", ["blk.1.ffn_gate:all=0.1"])):
        run(
            "hunt",
            "--to",
            name,
            "--values",
            "--",
            *llama(llama_model(tmp_path, name, "F32", *changes), tokens=1).words,
            cwd=tmp_path,
        )
    assert answer("diff", "bad", "good", cwd=tmp_path, status=1)["first_difference"] == "ffn_gate-1"

    run("save", "good.gguf", "weights.npz", cwd=tmp_path)
    prompt = [1, *(3 + byte for byte in "\u2581hello".encode())]
    x = np.load(tmp_path / "weights.npz")["token_embd.weight"][prompt]
    np.savez(
        tmp_path / "hooked",
        **{"layers.0.input_layernorm": x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-5)},
    )
    (tmp_path / "map.toml").write_text(
        '[[entry]]\nname = "attn_norm-*"\nreference = "layers.*.input_layernorm"'
    )
    (entry,) = answer("diff", "good", "hooked.npz", "--map", "map.toml", "--common", cwd=tmp_path)["entries"]
    assert (entry["name"], entry["count"]) == ("attn_norm-0", x.size)
