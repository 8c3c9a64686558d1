"""Inputs that nobody chose. For structs and indices the compiled program is the oracle, and else NumPy."""

import hashlib
import random
from dataclasses import dataclass

import numpy as np
import oracle
import pytest
from both import stopped
from programs import BUILD, CLANG, GCC, SOURCES, Program
from stage import DTYPES, random_array

each_compiler = pytest.mark.parametrize("compiler", [GCC, CLANG], ids=["g++", "clang"])

ELEMENTS = {
    "float": "float32",
    "double": "float64",
    "short": "int16",
    "unsigned char": "uint8",
    "long": "int64",
}
NUMBERS = {"i": "int i = 7", "j": "short j = -3", "u": "unsigned u = 4000000000", "n": "size_t n = 12"}


@dataclass(frozen=True)
class Generated(Program):
    text: str = ""

    @property
    def source(self):
        path = BUILD / "programs" / f"generated-{hashlib.sha256(self.text.encode()).hexdigest()[:12]}.cpp"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(self.text)
        return path


def program_of(compiler, declarations, statements):
    lines = ["#include <array>", '#include "oracle.h"', *declarations, "int main() {", *statements]
    text = "\n".join([*lines, 'stop_here("main");', "}"])
    return Generated("generated", compiler, (f"-I{SOURCES}", "-fwrapv"), text=text)


def expression(chance, depth):
    """How it is typed to us, and how in C++."""
    if depth == 0:
        back = chance.randint(1, 3)
        atoms = [
            *NUMBERS,
            "010",
            "0x1F",
            "5u",
            "3L",
            "9",
            "dims[1]",
            "box.k",
            "(int)u",
            "(size_t)j",
            "sizeof(box)",
        ]
        return chance.choice([*((atom, atom) for atom in atoms), (f"dims[-{back}]", f"dims[{3 - back}]")])
    forms = [
        *(f"{{}} {operator} {{}}" for operator in ("+", "- ", "&", "|", "^", "<", ">=", "==", "&&", "||")),
        *("({}) / (({}) % 5 * 2 + 1)", "({}) % (({}) % 5 * 2 + 1)", "({}) % 99 * (({}) % 99)"),
        *("(({}) >> (({}) & 3))", "(~({}) + !({}))", "(({}) ? (long)i : !({}) * 3L)"),
    ]
    form = chance.choice(forms)
    parts = [expression(chance, chance.randrange(depth)) for _ in range(2)]
    return tuple(form.format(*texts) for texts in zip(*parts, strict=True))


@each_compiler
def test_an_index_means_what_it_does_in_the_program(compiler):
    chance = random.Random(1)
    statements = [f"{declaration};" for declaration in NUMBERS.values()]
    statements += ["std::vector<int> dims{2, 4, 8}; struct { char k = 5; } box;", "auto t = samples(101);"]
    for _ in range(150):
        ours, theirs = (f"(({text}) % 50 + 50)" for text in expression(chance, 4))
        statements.append(f'expect_items("t[{ours}]", "float32", {{}}, &t[{theirs}]);')
    with stopped(program_of(compiler, [], statements)) as both:
        for operand, (stored, _) in oracle.read_expectations(both.oracle_path).items():
            assert both.values(operand) == stored, operand


def random_members(chance, names, depth):
    """Their declarations, and each array's path, element type and shape."""
    text, arrays = "", []
    for _ in range(chance.randint(1, 4)):
        name, kind = f"m{next(names)}", chance.randrange(7 if depth else 4)
        element = chance.choice(list(ELEMENTS))
        shape = [chance.randint(1, 5) for _ in range(chance.randint(1, 2))]
        if kind == 0:
            text += chance.choice([f"char {name};", f"unsigned {name} : 3;", f"alignas(16) short {name};"])
        elif kind < 3:
            text += f"{element} {name}{''.join(f'[{length}]' for length in shape)};"
            arrays.append((name, element, shape))
        elif kind == 3:
            text += f"std::array<{element}, {shape[0]}> {name};"
            arrays.append((name, element, shape[:1]))
        else:
            inner, found = random_members(chance, names, depth - 1)
            declared, path = chance.choice([("", ""), (name, f"{name}."), (f"{name}[2]", f"{name}[1].")])
            text += f"{chance.choice(['struct', 'union'])} {{ {inner} }} {declared};"
            arrays += [(path + member, *rest) for member, *rest in found]
    return text, arrays


@each_compiler
def test_a_member_is_where_the_compiler_put_it(compiler):
    chance, names = random.Random(2), iter(range(10000))
    declarations, statements = [], []
    for number in range(25):
        (base, inherited), (own, arrays) = (random_members(chance, names, 2) for _ in range(2))
        declarations.append(f"struct B{number} {{ {base} }}; struct S{number} : B{number} {{ {own} }};")
        name = f"s{number}"
        statements.append(f"S{number} {name}; for (size_t i = 0; i < sizeof {name}; ++i)")
        statements.append(f"((unsigned char*)&{name})[i] = i * 37 % 101;")
        for path, element, shape in inherited + arrays:
            lengths = ", ".join(map(str, shape))
            member = f"{name}.{path}"
            statements.append(
                f'expect_items("{member}", "{ELEMENTS[element]}", {{{lengths}}}, ({element}*)&{member});'
            )
    with stopped(program_of(compiler, declarations, statements)) as both:
        for operand, (stored, _) in oracle.read_expectations(both.oracle_path).items():
            assert both.values(operand) == oracle.as_json(stored), operand


def random_slice(chance, values):
    slices = [
        slice(chance.choice([None, chance.randrange(-length, length)]), None, chance.choice([1, 1, 2, -1]))
        for length in values.shape[: chance.randint(1, values.ndim)]
    ]
    text = ", ".join(f"{'' if s.start is None else s.start}::{s.step}" for s in slices)
    return f"[{text}]", values[tuple(slices)]


@pytest.mark.parametrize("seed", range(4))
def test_a_chain_of_slices_views_snapshots_and_files(stage, tmp_path, seed):
    chance, both = random.Random(seed), stage.both
    for number, dtype in enumerate(DTYPES[seed::4]):
        values = random_array(np.random.default_rng(seed), dtype, (6, 5, 7)[chance.randrange(3) :])
        stage.put(values)
        operand = "@t"
        for step in range(6):
            text, values = random_slice(chance, values)
            name, kind = f"c{seed}_{number}_{step}", chance.choice(["view", "snapshot", "npy", "npz", "load"])
            source = operand + text
            if kind == "view":
                both.run(f"tensor-view {name} {source}")
            elif kind == "snapshot":
                both.run(f"tensor-save {source} --to @{name}")
            elif kind == "load":
                stage.put(np.zeros_like(values), name=name)
                both.each[0].run(f"tensor-save {source} --to {tmp_path}/{name}.npy")
                both.run(f"tensor-load @{name} --from {tmp_path}/{name}.npy")
            else:
                both.each[0].run(f"tensor-save {source} --to {tmp_path}/{name}.{kind}")
            operand = f"file:{tmp_path}/{name}.{kind}" if kind.startswith("np") else f"@{name}"
            assert both.values(operand) == oracle.as_json(values), (source, kind)


@pytest.mark.parametrize("dtype", ["u4", "i4", "float4_e2m1fn", "q8_0", "q4_0", "bf16", "f32"])
def test_a_tensor_its_view_its_snapshot_and_its_file_agree(stage, tmp_path, dtype):
    both = stage.both
    stage.put(np.random.default_rng(5).integers(0, 60, 1024, "uint8"), dtype, (3, 64))
    both.run("tensor-view same @t")
    both.run("tensor-save @t --to @copy --force")
    operands = ["@same", "@copy"]
    if not dtype.startswith("q"):  # A file gets the decoded values.
        both.each[0].run(f"tensor-save @t --to {tmp_path}/t.onnx")
        operands.append(f"file:{tmp_path}/t.onnx")

    def answer(command, operand):
        found = both.json(command.format(operand))
        return {
            key: value
            for key, value in found.items()
            if key not in ("tensor", "expression", "type", "address")
        }

    for command in (
        "tensor-print {} --full",
        "tensor-print {}[1:] --dtype u8 --full",
        "tensor-stats {}[:, 3::5]",
    ):
        for operand in operands:
            assert answer(command, operand) == answer(command, "@t"), (command, operand)
    stored = stage.memory[stage.used - 4096 : stage.used]
    assert np.uint8(both.values("@copy --dtype u8")).tobytes() in stored


def test_the_format_of_a_source_is_not_that_of_the_new_file(stage, tmp_path):
    np.float32([1, 2]).tofile(tmp_path / "a.bin")
    source = f"tensor-save file:{tmp_path}/a.bin --format raw --dtype f32"
    debugger = stage.both.each[0]
    debugger.run(f"{source} --to {tmp_path}/s.npy")
    debugger.run(f"{source} --to {tmp_path}/s.dat --to-format npy")
    debugger.run(f"{source} --to @raw")
    assert np.load(tmp_path / "s.npy").tolist() == np.load(tmp_path / "s.dat").tolist() == [1, 2]
    assert debugger.json("tensor-print @raw")["values"] == [1, 2]
