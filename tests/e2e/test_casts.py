"""An operand that is valid C++ means what the compiler means, or is refused. The program is the oracle."""

import json
import random
from dataclasses import dataclass

import numpy as np
import pytest
from both import stopped
from debuggers import DEBUGGERS, Lldb
from oracle import as_json
from programs import CLANG, CLANG_LIBCXX, GCC, SOURCES, Program, compiled

FLOAT, BYTE, CHAR, INT = (("number", name) for name in ("float", "unsigned char", "char", "int"))
SIZES = {FLOAT: 4, BYTE: 1, CHAR: 1, INT: 4}
DTYPES = {"float": "f4", "unsigned char": "u1", "int": "i4"}

# Every pointer in casts.cpp has this many objects after it, and so has every array and container.
ROOM = 4


def pointer(to):
    return ("pointer", to)


def array(of):
    return ("array", of)


def vector(of):
    return ("vector", of)


def fixed(of):
    return ("std::array", of)


VARIABLES = {
    "line": array(FLOAT),
    "grid": array(array(FLOAT)),
    "arena": array(array(BYTE)),
    "starts": array(pointer(FLOAT)),
    "tables": array(pointer(pointer(FLOAT))),
    "rows": pointer(array(FLOAT)),
    "plain": pointer(FLOAT),
    "values": vector(FLOAT),
    "bytes": vector(BYTE),
    "nested": vector(vector(FLOAT)),
    "held": vector(pointer(FLOAT)),
    "quads": vector(fixed(FLOAT)),
    "square": fixed(fixed(FLOAT)),
    "lists": array(vector(INT)),
    "first_list": pointer(vector(INT)),
    "text": ("string", CHAR),
    "texts": vector(("string", CHAR)),
    "holder.values": vector(FLOAT),
    "owner->values": vector(FLOAT),
    "alias": vector(FLOAT),
    "window": vector(FLOAT),
    "block": ("owner", FLOAT),
    "blocks": ("owner", vector(FLOAT)),
    "word": ("string", CHAR),
}


@dataclass(frozen=True)
class Term:
    text: str
    type: tuple
    tightness: int = 2  # Of a sum 0, and of a prefix or a cast 1.
    is_object: bool = True
    room: int = ROOM  # The objects from this one on; of a pointer, from its target on.

    def within(self, tightness):
        return self.text if self.tightness >= tightness else f"({self.text})"


def size_of(type_):
    """0 where the bytes are addresses, which no test may read."""
    return SIZES.get(type_) or (ROOM * size_of(type_[1]) if type_[0] in ("array", "std::array") else 0)


def grown(term, chance):
    """One more operator. None if it would be invalid, or leave the object."""
    kind, inner = term.type
    is_address = kind in ("pointer", "array")
    room = term.room if kind == "pointer" and not term.is_object else ROOM
    step = chance.randrange(room)
    stored = f"steps[{step}]" if step < ROOM else str(step)
    index = chance.choice([str(step), stored, f"two + {step} - 2"])
    match chance.choice(["[]", "[]", "[]", "*", "&", "&", "cast", "cast", "rows", "+", "-", "()"]):
        case "[]" if kind != "number":
            is_swapped = is_address and chance.random() < 0.1
            text = f"{step}[{term.text}]" if is_swapped else f"{term.within(2)}[{index}]"
            return Term(text, inner, room=room - step)
        case "-" if is_address:
            past = f"({term.within(0)} + {room})"
            if chance.random() < 0.5:
                return Term(f"{past}[{step - room}]", inner, room=room - step)
            return Term(f"{past} - {room - step}", pointer(inner), 0, False, room - step)
        case "rows" if is_address and (count := room * size_of(inner) // 16):
            return Term(f"(float(*)[4]){term.within(1)}", pointer(array(FLOAT)), 1, False, count)
        case "*" if is_address:
            return Term(f"*{term.within(1)}", inner, 1, room=room)
        case "&" if term.is_object:
            return Term(f"&{term.within(1)}", pointer(term.type), 1, False, term.room)
        case "cast" if is_address:
            name = chance.choice(list(DTYPES))
            count = room * size_of(inner) // SIZES["number", name]
            casts = (f"({name}*)", f"(const {name} *) ", f"({name}*)(const void*)")
            forms = [(cast + term.within(1), 1) for cast in casts]
            form = chance.choice([*forms, (f"reinterpret_cast<const {name}*>({term.text})", 2)])
            return Term(form[0], pointer(("number", name)), form[1], False, count) if count else None
        case "+" if is_address:
            offset = chance.choice([str(step), stored])
            text = chance.choice([f"{term.within(0)} + {offset}", f"{offset} + {term.within(1)}"])
            return Term(text, pointer(inner), 0, False, room - step)
        case "()":
            return Term(f"({term.text})", term.type, 2, term.is_object, term.room)
    return None


def shown(term):
    """The options that show it, the C++ of its first number, and how many there are. Or None."""
    kind, inner = term.type
    if inner[0] == "number" and inner[1] in DTYPES and kind == "pointer":
        count = min(ROOM if term.is_object else term.room, 3)
        return f" --shape {count}", f"({term.text})", count, inner[1]
    if kind not in ("number", "pointer", "owner") and inner[0] == "number" and inner[1] in DTYPES:
        return "", f"&({term.text})[0]", 16 if term.type == vector(BYTE) else ROOM, inner[1]
    if kind == "number" and inner in DTYPES:
        return "", f"&({term.text})", 1, inner
    return None


def generated(seed, count):
    chance = random.Random(seed)
    cases = {}
    while len(cases) < count:
        term = Term(*chance.choice(list(VARIABLES.items())), room=1)
        for _ in range(chance.randint(2, 9)):
            term = grown(term, chance) or term
        if term.text not in VARIABLES and (case := shown(term)):
            cases[term.text + case[0]] = case[1:]
    return cases


# These must not be refused.
USUAL = {
    f"{text} --shape 2": (f"({text})", 2, "float")
    for text in (
        "(float*)&bytes[0]",
        "(float*)&arena[1][0]",
        "(float*)&text[0]",
        "(float*)&texts[1][0]",
        "(float*)&quads[1]",
        "(float*)starts[1]",
        "(float*)(starts)[1]",
        "(float*)&values[1] + 1",
        "reinterpret_cast<float*>(&nested[1][2])",
        "1 + starts[1]",
        "plain + steps[1]",
        "&*held[2]",
        "*tables[1]",
        "&owner->values[1]",
        "(float*)&window[1]",
        "(float*)&block[1]",
        "&blocks[2][1]",
    )
}


@dataclass(frozen=True)
class Casts(Program):
    seed: int = 0
    count: int = 0

    @property
    def cases(self):
        return {**USUAL, **generated(self.seed, self.count)}

    def build(self, name, *more):
        lines = (
            f'expect_bytes("{operand}", "{DTYPES[type_]}", {{{count}}}, {first}, {count} * sizeof({type_}));'
            for operand, (first, count, type_) in self.cases.items()
        )
        command = [*self.compiler, "-std=c++20", "-g", "-w", *self.flags, f"-DCASES={' '.join(lines)}"]
        return compiled(name, [*command, str(self.source)], [SOURCES / "casts.cpp"])


def refusals(debugger):
    """Checks all else."""
    refused = []
    for line in debugger.oracle_path.read_text().splitlines():
        entry = json.loads(line)
        operand = entry["expression"]
        reply = debugger.attempt(f"tensor-print {operand} --json")
        if not reply["ok"]:
            assert "internal error" not in reply["text"]
            refused.append(operand)
            continue
        expected = np.frombuffer(bytes.fromhex(entry["hex"]), entry["dtype"])
        found = json.loads(reply["text"])
        assert found["dtype"] == expected.dtype.name, operand
        values = np.array(found["values"], ndmin=1, dtype=object).tolist()
        assert as_json(np.array(values, expected.dtype)) == as_json(expected), operand
    return refused


@pytest.mark.parametrize("kind", DEBUGGERS)
@pytest.mark.parametrize(
    "program",
    [
        pytest.param(Casts("casts", GCC, seed=1, count=120), id="gcc"),
        pytest.param(Casts("casts", CLANG, ("-O1",), seed=2, count=120), id="clang-inlined"),
        pytest.param(Casts("casts", CLANG_LIBCXX, seed=3, count=600), id="libcxx", marks=pytest.mark.older),
        pytest.param(Casts("casts", GCC, seed=4, count=600), id="gcc-long", marks=pytest.mark.older),
    ],
)
def test_generated_operands_mean_what_the_compiler_means(kind, program):
    with kind(program) as debugger:
        refused = refusals(debugger.start("main"))
    assert not set(refused) & set(USUAL)
    assert len(refused) < program.count / 3, refused


def test_brackets_that_are_not_cpp_apply_to_the_whole():
    with stopped(Casts("casts", GCC, seed=1, count=120)) as both:
        grid = both.values("grid")
        assert both.values("(float*)opaque[5]") == grid[1][1]
        assert both.values("(float*)opaque[1] --shape 4,4") == grid[1]
        assert both.values("(float*)&grid[1][1][:2]") == grid[1][1:3]
        assert both.values("static_cast<float*>(opaque)[1] --shape 4,4") == grid[1]
        assert both.values("(int*)plain[1]") == both.values("line --dtype i32")[1]
        assert both.values("(float*)(&nested[-1][-2]) --shape 2") == both.values("nested[3][2:]")
        assert both.values("*rows[1:3]") == grid[0][1:3]
        assert both.values("&text[0] --dtype f32 --shape 1") == both.values("(float*)&text[0][:1]")
        both.refuses("tensor-print (float*)&values[:2]", r"address of the object.*&values\[0\]")
        both.refuses("tensor-print first_list[1]", r"write \(\*first_list\)\[1\] for the part")
        assert both.values("(*first_list)[1]") == both.values("lists[0][1]")
        assert both.values("(first_list[1])") == both.values("lists[1]")


def test_lldb_survives_a_type_that_its_own_formatter_crashes_on():
    """As `expr &block` and then `expr &blocks` do in LLDB 19."""
    with Lldb(Casts("casts", GCC, seed=1, count=120)) as lldb:
        assert lldb.start("main").json("tensor-print (&block)[0][0]")["dtype"] == "float32"
        lldb.attempt("tensor-print ((&blocks)[0])[1]")
        assert "[3] = " in lldb.run("frame variable values")
