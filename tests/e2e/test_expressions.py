"""Whose operator it is, and expressions in each command. test_arithmetic.py has the arithmetic."""

import numpy as np
import pytest
import shell
from both import stopped
from debuggers import DEBUGGERS, Gdb, Lldb
from oracle import as_json, read_expectations
from programs import CLANG, DEBIAN_EIGEN, GCC, Program
from stubs import remote

PROGRAM = Program("expressions", GCC, DEBIAN_EIGEN)
X, Y = np.float64([1, 2, 3, 4]), np.float64([4, 2, 0, 8])


@pytest.fixture(scope="module", params=[GCC, CLANG], ids=["g++", "clang"])
def both(request):
    with stopped(Program("expressions", request.param, DEBIAN_EIGEN)) as both:
        yield both


def arrays(debugger):
    return (stored.astype(float) for stored, _ in read_expectations(debugger.oracle_path).values())


def test_operators_on_tensors_are_ours(both):
    a, b, pool = arrays(both)
    for text, expected in {
        "a @ b": a @ b,
        "a@b": a @ b,
        "-a.T + b * 2": -a.T + b * 2,
        "2 * a / n - rate": 2 * a / 3 - 0.5,
        "multiply(a, b.T)": a * b.T,
        "cells * cells": a * a,
        "*owner + 1": a + 1,
        "owner @ b": a @ b,
        "owner[...] + 1": a + 1,
        "(a @ b)[1, ::-1]": (a @ b)[1, ::-1],
        "a[0] - b[:, n - 2]": a[0] - b[:, 1],
        "x[:] - y[:]": X - Y,
        "x[:] * y[1]": X * 2,
        "sum(x)": 10.0,
        "pool[:4] >= x[:]": pool[:4] >= X,
        "p[:4] * (n - 1) / sqrt(4.0)": pool[:4],
        "sum(view(p, shape=[n, 2], strides=[n + 1, 1]), axis=-1)": pool[0:12:4] + pool[1:12:4],
        "view(p + 2, shape=[2], dtype=f32) @ a": pool[2:4] @ a,
        "a + 1 --shape 3,2": (a + 1).reshape(3, 2),
    }.items():
        assert both.values(text) == as_json(expected), text


def test_other_operators_and_the_programs_names_keep_their_meaning(both):
    *_, pool = arrays(both)
    assert both.values("p + 8 --shape 2") == both.values("(p + n * 2 + 2)[:2]") == as_json(pool[8:10])
    assert both.values("x + 2 --shape 2") == [3, 4]
    assert both.values("pose.T") == [7, 8]
    assert both.values("mean(x[:])") == 2.5
    assert both.each[0].json("tensor-print *p@3")["values"] == as_json(pool[:3])
    assert "for arithmetic on its values, write owner[...]" in both.run("tensor-print owner + 0")


@pytest.mark.parametrize("side", range(2), ids=["gdb", "lldb"])
def test_the_programs_function_wins(both, side):
    both.each[side].skip_without_calls("mean(p)")
    *_, pool = arrays(both)
    assert both.each[side].json("tensor-print mean(p) --shape 2")["values"] == as_json(pool[1:3])


def test_errors_name_the_cause_and_the_way_out(both):
    for text, cause in {
        "a + b": r"in a \+ b: the shapes \[2, 3\] and \[3, 2\] do not broadcast",
        "a @ a": r"\[2, 3\] and \[2, 3\] have no matrix product; 3 must equal 2, so transpose",
        "a * b.T": r"write a @ b.T, or multiply\(a, b.T\)",
        "x - y": r"x\[:\] - y\[:\]",
        "a + nothing": "nothing",
        "a + p": r"view\(p, shape=",
        "sum(a, 2)": "axis 2 is out of range for shape .2, 3.",
        "sum(a, 0, 1)": r"write sum\(t, axis\)",
        "softmax(a)": r"write softmax\(t, axis\)",
        "reshape(a, 4, -1)": "cannot be reshaped",
        "max(a[:0], 0)": "no element to pick",
        "erfinv(a)": "tensors have .* softmax",
        "a % 2": "tensors have .* softmax",
        "a ** 2": r"no operator \*\*",
        "0 < a < 1": "chains comparisons",
        "a + 1 --dtype f16": "convert with astype",
        "a + (n = 1)": "would change",
        " + ".join(["a"] * 200): "more than 256",
    }.items():
        both.refuses(f"tensor-print {text}", cause)
    both.refuses("tensor-load a + 1 --from a", "computed")
    both.refuses("tensor-watch a[0, 0] + 1", "no address of its own")


def test_every_command_takes_them(both, tmp_path):
    a, b, _ = arrays(both)
    assert both.json("tensor-diff c --against a @ b")["close"]
    assert not both.json("tensor-diff --against a @ b + 1 --rtol 0 c * 1")["close"]
    both.run("tensor-save a * 2 --to @before --force")
    assert both.json("tensor-stats a - @before")["sum"] == -a.sum()
    both.run("tensor-view twice a * 2")
    assert both.values("@twice.T[0]") == as_json(2 * a.T[0])
    both.each[0].run(f"tensor-save a @ b --to {tmp_path}/c.npy")
    assert both.values(f"file:{tmp_path}/c.npy - c") == [[0, 0], [0, 0]]
    assert (
        both.run("tensor-show a @ b").splitlines()[1:]
        == both.run(f"tensor-show file:{tmp_path}/c.npy").splitlines()[1:]
    )
    assert both.json("tensor-list a @ b")["tensors"][0]["max"] == (a @ b).max()
    assert both.json("tensor-print a - 1 --where x<0")["matches"] == (a < 1).sum()
    both.run("tensor-load g --from x[:] - y[:] --cast")
    both.run("tensor-load g --from g[::-1] * 2 --cast")
    assert both.values("g") == as_json((X - Y)[::-1] * 2)
    assert both.each[0].show('$tensor_max("x[:] - y[:]")') == "3"


@pytest.mark.parametrize("kind", DEBUGGERS)
@pytest.mark.parametrize(("option", "number"), [("", 7), ("--on-return", 6)])
def test_a_breakpoint_takes_them(kind, option, number):
    with kind(PROGRAM) as debugger:
        debugger.start("main").run(f"tensor-break step {option} --tensor norm(g) --when x>100")
        assert "120" in debugger.resume()
        if not option:
            debugger.run("up")
        assert debugger.show("number") == str(number)


@pytest.mark.parametrize("kind", DEBUGGERS)
def test_a_trace_takes_them(kind, tmp_path):
    with kind(PROGRAM) as debugger:
        debugger.start("main").run(
            f"tensor-trace step --on-return --tensor g * 2 + number --values --to {tmp_path}/t"
        )
        debugger.resume()
    assert [tensor["max"] for tensor in shell.answer("list", tmp_path / "t")["tensors"]] == [
        21 * n for n in range(9)
    ]


@pytest.mark.parametrize("kind", DEBUGGERS)
def test_a_core_and_a_remote_target(kind, tmp_path):
    with Gdb(PROGRAM) as gdb:
        gdb.start("main").save_core(tmp_path / "core")
        a, b, _ = arrays(gdb)
    with kind(PROGRAM) as on_core, remote(kind, PROGRAM) as on_stub:
        on_core.load_core(tmp_path / "core")
        for debugger in (on_core, on_stub):
            assert debugger.json("tensor-print sum(a @ b, -1) * n")["values"] == as_json((a @ b).sum(-1) * 3)


def test_nothing_runs_in_the_program(tmp_path):
    texts = ("a @ b - c", "sum(a, -1) * n", "mean(a)", "norm(logits) / rate", "x[:] - y[:]", "owner.T")
    with Gdb(PROGRAM) as gdb:
        gdb.start("main").run("set may-call-functions off")
        for text in texts:
            gdb.run(f"tensor-print {text}")
    with Lldb(PROGRAM) as lldb:
        lldb.start("main").run(f"log enable lldb step --file {tmp_path}/steps")
        for text in texts:
            lldb.run(f"tensor-print {text}")
        assert "Resum" not in (tmp_path / "steps").read_text()
        lldb.run("tensor-print mean(p) --shape 1")
        assert "Resum" in (tmp_path / "steps").read_text()


def test_the_program_takes_them(tmp_path):
    a = np.arange(6.0).reshape(2, 3)
    np.savez(tmp_path / "run-1", a=a, b=a.T + 1, c=a @ (a.T + 1))
    np.save(tmp_path / "a - b", a)

    def printed(*words):
        return shell.answer("print", *words, cwd=tmp_path)["values"]

    assert printed("sum(run-1.npz#a[:, 1:], -1) * 0.5") == as_json(a[:, 1:].sum(-1) / 2)
    assert printed("run-1.npz#b.T - file:run-1.npz#a") == as_json(np.ones((2, 3)))
    assert printed("a - b.npy") == as_json(a)
    assert printed("run-1.npz#a", "--top", "2") == [5, 4]
    assert shell.answer("diff", "run-1.npz#c", "run-1.npz#a @ run-1.npz#b", cwd=tmp_path)["close"]
    assert "none.npy: No such file" in shell.refusal("stats", "run-1.npz#a + none.npy", cwd=tmp_path)
    assert "'a / b'" in shell.refusal("stats", "run-1.npz#a / b", cwd=tmp_path)
