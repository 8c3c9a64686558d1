"""Descriptions with arithmetic, named tensors and scales."""

import pytest
from both import stopped
from ides import LldbDap, Mi
from oracle import as_json, check_program, check_tensor, read_expectations
from programs import CLANG, GCC, ROOT, Program

PROGRAM = Program("bare_pointers")
TYPES = """\
[[type]]
name = "Weights"
let = { c = "$outer.config", head = "c.width / c.heads" }

[type.tensors]
embedding = ["c.words", "c.width"]
qkv = ["c.layers", "3 * c.width", "c.width"]
keys = { data = "qkv", offset = "c.width * c.width", shape = ["c.heads", "head", "c.width"] }
norm = { shape = ["c.width"], dtype = "$outer.precision", dtypes = { Full = "f32", Half = "f16" } }
absent = ["c.width"]

[[type]]
name = "Compressed"
let = { c = "$outer.config" }

[type.tensors.layers]
count = "c.layers"
data = "layers[$i].values"
shape = ["c.width", "c.width"]
scale = "layers[$i].scales"
group = "$frame.group_size"

[type.tensors.head]
data = "head.values"
shape = ["c.words", "c.width"]
scale = "head.scales"
zero_point = "zero_points"
scale_axis = 0

[type.tensors.whole]
data = "head.values"
shape = ["c.words", "c.width"]
scale = "scale"
zero_point = -2
"""


def describe(debugger, folder, text=TYPES):
    (folder / "a.toml").write_text(text)
    debugger.run(f"tensor-config types {folder}/a.toml")


@pytest.fixture(scope="module", params=[GCC, CLANG], ids=["g++", "clang"])
def debuggers(request):
    with stopped(Program("bare_pointers", request.param)) as both:
        yield both


@pytest.fixture
def both(debuggers, tmp_path):
    describe(debuggers, tmp_path)
    return debuggers


def test_the_tensors_are_the_programs(both):
    check_program(both)
    assert "with one factor for each 4 along axis 1" in both.run("tensor-print model.compressed.layers[0]")


def test_a_list_shows_them_all(both):
    listed = {tensor["name"]: tensor for tensor in both.json("tensor-list model")["tensors"]}
    for name, (stored, _) in read_expectations(both.oracle_path).items():
        assert listed[name]["shape"] == list(stored.shape)
    assert "null" in listed["model.weights.absent"]["error"]


def test_they_are_operands_and_their_pointers_stay_pointers(both):
    expected = {name: stored for name, (stored, _) in read_expectations(both.oracle_path).items()}
    qkv, embedding = expected["model.weights.qkv"], expected["model.weights.embedding"]
    assert both.values("model.weights.embedding @ model.weights.qkv[1].T") == as_json(embedding @ qkv[1].T)
    assert both.values("model.weights.qkv + 8 --shape 3") == as_json(qkv[0, 1, :3])
    assert both.values("model.weights.embedding[...] + 8") == as_json(embedding + 8)


def test_an_owner_is_found_from_a_pointer_and_from_a_copy(tmp_path):
    with stopped(PROGRAM, "attend") as both:
        describe(both, tmp_path)
        expected = read_expectations(both.oracle_path)["model.weights.qkv"]
        check_tensor(both, "w->qkv", *expected)
        check_tensor(both, "copy.qkv", *expected)


def test_without_its_owner_an_object_gives_no_numbers(both):
    both.refuses("tensor-print stray.qkv", r"needs \$outer.config, and no object around this Weights")


@pytest.mark.parametrize(
    ("old", "new", "operand", "cause"),
    [
        (
            '"$frame.group_size"',
            '"$frame.gs"',
            "compressed.layers[0]",
            "the variable gs, which is not in scope",
        ),
        ('"$frame.group_size"', "3", "compressed.layers[0]", "groups of 3 do not fill axis 1"),
        ("scale_axis = 0", "scale_axis = 1", "compressed.head", "zero_points has 5 bytes, and 8 of uint8"),
        ("scale_axis = 0", "scale_axis = 2", "compressed.head", "has no axis 2"),
        ("c.width / c.heads", "c.width / (c.heads - 2)", "weights.keys", "by zero"),
        ("c.width / c.heads", "head + 1", "weights.keys", "has no member head"),
        ("3 * c.width", "c.width - 9", "weights.qkv", "-1"),
        ("3 * c.width", "c.width * 4000000000 * 4000000000", "weights.qkv", "overflow"),
        ("3 * c.width", "$i", "weights.qkv", r"\$i needs a count"),
    ],
)
def test_a_description_that_does_not_fit(debuggers, tmp_path, old, new, operand, cause):
    describe(debuggers, tmp_path, TYPES.replace(old, new))
    debuggers.refuses(f"tensor-print model.{operand}", cause)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("3 * c.width", "3 * exit(1)", ":7: .* is no path"),
        ("3 * c.width", "c.width = 3", ":7: "),
        ("3 * c.width", "3 *", ":7: .* is no path"),
        ('scale = "layers[$i].scales"', "", ":21: group needs a scale"),
        ("scale_axis = 0", 'scale_axis = "0"', ":28: scale_axis is no whole number"),
        ('name = "Weights"', 'name = "Weights"\ndata = "qkv"', ":3: a type with tensors has no data"),
    ],
)
def test_a_wrong_file(debuggers, tmp_path, old, new, cause):
    (tmp_path / "a.toml").write_text(TYPES.replace(old, new))
    debuggers.refuses(f"tensor-config types {tmp_path}/a.toml", f"a.toml{cause}")


@pytest.mark.parametrize("kind", [Mi, LldbDap])
def test_a_pane_shows_them_all(kind, tmp_path):
    (tmp_path / "a.toml").write_text(TYPES)
    with kind(PROGRAM, "main") as ide:
        ide.console(f"tensor-config types {tmp_path}/a.toml")
        weights = ide.at(ide.watch("model"), "weights")
        texts = ide.texts(weights)
        assert texts["qkv"].startswith("float32[2, 24, 8] min=-9 max=16 ")
        assert texts["norm"].startswith("float16[8] ")
        assert ide.texts(ide.at(weights, "embedding"))["[0]"].startswith("float32[8] [-9, 0.25, 9.5, ")


def test_the_examples_load(debuggers):
    examples = sorted((ROOT / "docs" / "examples").glob("*.toml"))
    assert len(examples) == 3
    for path in examples:
        debuggers.run(f"tensor-config types {path}")
        assert debuggers.run("tensor-config types").count(f"{path}:") == 2
