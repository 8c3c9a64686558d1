"""`tensorloupe diff` between GGUF and Hugging Face's models."""

import re

import pytest
from files import run_script
from programs import PYTHON_WITH_MODELS, ROOT
from shell import answer, refusal, run
from transcripts import matches

pytestmark = pytest.mark.conda

# With what is said of a conversion that has left out its changes.
MODELS = {
    "llama": "Q is not permuted",
    "mixtral": "K is not permuted",
    "mistral3": "Q is not permuted",
    "granitemoe": "Q is not permuted",
    "granitehybrid": "A is not computed from its logarithm",
    "qwen3next": "a norm's weight is not raised by 1",
    "gemma3": "a norm's weight is not raised by 1",
    "gemma-embedding": "a norm's weight is not raised by 1",
    "mamba": "A is not computed from its logarithm",
    **dict.fromkeys(("deepseek_v3", "qwen2moe", "glm4", "gpt-oss", "bert", "roberta")),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("converted")
    run_script("converted_models.py", made, *MODELS, package=PYTHON_WITH_MODELS)
    return made


@pytest.fixture
def diff(folder):
    return lambda *arguments, status=0: answer("diff", *arguments, cwd=folder, status=status)


def notes_of(result):
    return " ".join(note for entry in result["entries"] for note in entry["notes"])


@pytest.mark.parametrize("model", MODELS)
def test_a_right_conversion_is_close_and_a_broken_one_is_explained(diff, model):
    for sides in ([f"{model}.gguf", model], [model, f"{model}.gguf"], [f"{model}.gguf", f"{model}-fused"]):
        result = diff(*sides)
        assert (result["only_in_tensor"], result["only_in_reference"]) == ([], [])
        assert len({entry["name"] for entry in result["entries"]}) == len(result["entries"])
    assert diff(f"{model}.gguf", model, "--common")["share_compared"]["tensor"] == 1
    if MODELS[model]:
        assert MODELS[model] in notes_of(diff(f"{model}-broken.gguf", model, status=1))


def test_what_is_stacked_or_split_must_be_whole(diff, folder):
    assert diff("extra-expert.gguf", "mixtral", status=1)["only_in_tensor"] == [
        "a part of blk.1.ffn_up_exps.weight"
    ]
    result = diff("no-up.gguf", "mixtral-fused", status=1)
    assert result["only_in_reference"] == ["a part of model.layers.1.mlp.experts.gate_up_proj"]
    whole = answer("list", folder / "mixtral")["totals"]["elements"]
    shares = diff("no-up.gguf", "mixtral", "--common")["share_compared"]
    assert shares == {"tensor": 1, "reference": pytest.approx(1 - 4 * 96 * 64 / whole)}
    for source in ("mixtral", "mixtral-fused"):
        assert diff("gate-up.gguf", source)["close"]


def test_other_faults_of_a_converter(diff):
    assert "Q is permuted twice" in notes_of(diff("twice.gguf", "mixtral", status=1))
    assert diff("short.gguf", "gemma3", status=1)["first_difference"] == "token_embd.weight"
    # llama.cpp would take the embedding for the output.
    assert (
        diff("no-output.gguf", "mixtral", status=1)["first_difference"]
        == "token_embd.weight as lm_head.weight"
    )


PAGE = (ROOT / "docs" / "checkpoints.md").read_text()
NOVEL = re.search(r"(?s)```toml(.*?)```", PAGE)[1]


def test_an_unknown_architecture_is_never_close_until_a_map_describes_it(diff, tmp_path):
    result = diff("novel-plain.gguf", "mixtral", status=2)
    assert not result["close"]
    assert "novel" in str(result["unchecked"])
    assert "Q is permuted, which we do not know" in notes_of(diff("novel.gguf", "mixtral", status=1))
    (tmp_path / "map.toml").write_text(NOVEL)
    assert diff("novel.gguf", "mixtral", "--map", tmp_path / "map.toml")["close"]
    diff("novel-plain.gguf", "mixtral", "--map", tmp_path / "map.toml", status=1)


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ("architectures", "architecture", "map.toml:3: unknown key 'architecture'"),
        ('"novel"', "3", "map.toml:3: a text is due"),
        ("source", "when", "names no tensor"),
    ],
)
def test_a_table_with_a_mistake(folder, tmp_path, right, wrong, cause):
    (tmp_path / "map.toml").write_text(NOVEL.replace(right, wrong))
    assert cause in refusal("diff", "novel.gguf", "mixtral", "--map", tmp_path / "map.toml", cwd=folder)


@pytest.mark.parametrize(
    "formula", ["swap(x, 0, 7, 2, 1)", "x[:absent]", "sort(x)", "part(x, 0, 0, 0)", "x[1 / 0]"]
)
def test_a_change_that_does_not_apply_is_no_all_clear(folder, tmp_path, formula):
    (tmp_path / "map.toml").write_text(NOVEL.replace("swap(x, 0, x.shape[0] / 16, 2, 1)", formula))
    result = run("diff", "novel.gguf", "mixtral", "--map", tmp_path / "map.toml", cwd=folder, status=2)
    assert f"the converter's change {formula} does not apply" in result.stdout


def test_the_manuals_example(folder):
    command, shown = re.search(r"(?s)\$ tensorloupe (diff .*?)\n(.*?)\n```", PAGE).groups()
    assert matches(shown, run(*command.split(), cwd=folder, status=1).stdout)
