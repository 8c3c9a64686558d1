"""`import tensorloupe` in each debugger's Python."""

import ast
import re
import subprocess
import sys

import numpy as np
import oracle
import pytest
from debuggers import DEBUGGERS, TIMEOUT, Gdb, environment
from files import run_script
from programs import DEBIAN_EIGEN, EXTENSION, GCC, ROOT, Program

PROGRAM = Program("portable", GCC, DEBIAN_EIGEN)


@pytest.fixture(scope="module", params=DEBUGGERS)
def debugger(request):
    with request.param(PROGRAM) as debugger:
        debugger.start("main").python("import tensorloupe")
        yield debugger


def value(debugger, expression):
    return ast.literal_eval(debugger.python(f"print(repr({expression}))"))


def test_arrays_are_the_programs(debugger):
    for name, (stored, dtype) in oracle.read_expectations(debugger.oracle_path).items():
        found = value(debugger, f"[(a.dtype.name, a.tolist()) for a in [tensorloupe.array({name!r})]][0]")
        assert found == (dtype, stored.tolist())
    brains = oracle.decoded(np.int16([0x1234, -0x1234]).view("uint16"), "bfloat16")
    assert value(debugger, "tensorloupe.array('shorts[1] --dtype bf16').tolist()") == brains.tolist()


def test_statistics_are_python_numbers_under_the_declared_keys(debugger):
    assert value(debugger, "sorted(tensorloupe.stats('matrix'))") == value(
        debugger, "sorted(tensorloupe.Stats.__annotations__)"
    )
    found = value(debugger, "tensorloupe.stats('complexes --axis 0')")
    assert (found["max"], found["slices"][0]["sum"], found["first"]) == (
        0.5 + 300j,
        1 - 2j,
        [1 - 2j, 0.5 + 300j],
    )


def test_a_failure_is_an_exception_and_text_is_never_a_command(debugger):
    script = "try: tensorloupe.stats('nothing\\nquit')\nexcept tensorloupe.Error as error: print(error)"
    assert re.fullmatch(r"tensor-stats: .*nothing.*; .*\n", debugger.python(script))


@pytest.mark.parametrize("kind", DEBUGGERS)
def test_the_manuals_callbacks(kind):
    scripts = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "scripting.md").read_text(), re.DOTALL)
    with kind(PROGRAM, MODE="steps") as debugger:
        debugger.start("main").python(scripts[0 if kind is Gdb else 1])
        debugger.resume()
        assert debugger.json("tensor-print values[0]")["values"] == -7
        caller = (
            "gdb.selected_frame().older()"
            if kind is Gdb
            else "lldb.debugger.GetSelectedTarget().process.selected_thread.frames[1]"
        )
        assert value(debugger, f"tensorloupe.stats('shorts', {caller})['sum']") == -1
        assert "cannot evaluate" in debugger.error("tensor-print shorts")


def test_an_open_tensor_acts_as_numpy_does(debugger):
    debugger.python("import numpy; t = tensorloupe.open('matrix'); a = numpy.asarray(t).astype(float)")
    stored, dtype = oracle.read_expectations(debugger.oracle_path)["matrix"]
    assert value(debugger, "(t.shape, t.dtype, a.tolist())") == (stored.shape, dtype, stored.tolist())
    for text in (
        "t[1, ::-1]",
        "t[..., None][-1]",
        "-t.T",
        "2 - t / 4",
        "t @ t.T",
        "abs(t) * -1.5",
        "t > t[0]",
        "t * numpy.inf",
        "list(t)",
    ):
        same = re.sub(r"\bt\b", "a", text)
        assert value(debugger, f"numpy.array_equal(numpy.asarray({text}), {same}, equal_nan=True)"), text
    assert value(debugger, "t.call('sum', 0)[1].item()") == stored.sum(0)[1]
    assert value(debugger, "(bool(t[0, 0] == t[0, 0]), t.top(1)['values'])") == (True, [stored.max()])
    assert value(debugger, "tensorloupe.stats(t[0] * 2)['max']") == stored[0].max() * 2


def test_results_have_the_declared_keys(debugger):
    for call, kind in (
        ("diff('matrix', tensorloupe.open('matrix') + 1, atol=0.5)", "Diff"),
        ("list(name='matrix')", "Inventory"),
        ("open('matrix').bottom(2)", "Ranking"),
        ("open('matrix').info", "Info"),
    ):
        assert value(debugger, f"sorted(tensorloupe.{call})") == value(
            debugger, f"sorted(tensorloupe.{kind}.__annotations__)"
        )
    assert value(debugger, "tensorloupe.diff('matrix', 'matrix + 1', atol=1)['close']")
    assert value(debugger, "tensorloupe.diff('matrix', 'matrix')['snr_db'] == float('inf')")
    assert value(debugger, "[t['name'] for t in tensorloupe.list(name='matrix')['tensors']]") == ["matrix"]


@pytest.mark.parametrize("kind", DEBUGGERS)
def test_an_open_tensor_stays_with_its_frame(kind):
    with kind(PROGRAM, MODE="steps") as debugger:
        debugger.start("main").python("import tensorloupe; outer = tensorloupe.open('shorts')")
        debugger.run("b step")
        debugger.resume()
        debugger.python("inner = tensorloupe.open('values[:4]')")
        assert value(debugger, "tensorloupe.stats(outer)['sum']") == -1
        failure = "try: {}\nexcept tensorloupe.Error as error: print(error)"
        assert "different frames" in debugger.python(failure.format("inner[0] + outer"))
        debugger.run("finish")
        assert "that frame has returned" in debugger.python(failure.format("inner.shape"))


@pytest.mark.parametrize("kind", DEBUGGERS)
def test_the_finding_of_a_hunt(kind):
    with kind(Program("trapped", GCC, DEBIAN_EIGEN)) as debugger:
        debugger.run("tensor-hunt --fast")
        debugger.resume("run divide")
        debugger.python("import tensorloupe; found = tensorloupe.finding()")
        assert value(debugger, "(found['found'], found['op'])") == (
            True,
            debugger.json("tensor-hunt --last")["op"],
        )


def test_files_need_no_debugger(tmp_path):
    np.savez(tmp_path / "my run", a=np.float16([[1, 2], [3, np.nan]]))
    script = """if True:
        import signal, numpy, tensorloupe
        a = tensorloupe.open('file:"my run.npz"#a')
        row = numpy.asarray(a[0] * 2)
        print(row.tolist(), tensorloupe.stats(a)["nan"], tensorloupe.diff(a, a.T)["close"])
        print([tensor["shape"] for tensor in tensorloupe.list('file:"my run.npz"')["tensors"]])
        big = numpy.arange(3e6, dtype="f4").reshape(1000, -1) % 251
        numpy.save("big", big)
        for operand in ("file:big.npy", "transpose(file:big.npy)", "astype(file:big.npy, bf16)"):
            copy = tensorloupe.array(operand)
            assert copy.flags.owndata and numpy.array_equal(copy, big.T if "trans" in operand else big)
        assert tensorloupe.array("file:big.npy[:0]").shape == (0, 3000)
        assert tensorloupe.array("file:big.npy[0, 7]")[()] == 7
        try: tensorloupe.array(f"file:big.npy --shape {2**22},{2**23} --strides 0,0")
        except tensorloupe.Error as error: assert "NumPy cannot hold it" in str(error)
        else: raise AssertionError
        try: tensorloupe.open("x")
        except tensorloupe.Error: print("no process")
        numpy.save("zeros", numpy.zeros(30000))
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        try: tensorloupe.stats("file:zeros.npy --shape 10000,10000,10000 --strides 1,1,1")
        except KeyboardInterrupt: print("interrupted")
    """
    output = subprocess.check_output(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        env=environment(PYTHONPATH=str(EXTENSION)),
        text=True,
        timeout=TIMEOUT,
    )
    assert output == "[2.0, 4.0] 1 False\n[[2, 2]]\nno process\ninterrupted\n"


def test_a_scripts_own_arrays(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(EXTENSION))
    reported = run_script("own_arrays.py", tmp_path)
    assert reported[-1][0] == "no copy"
    assert {name: found for name, found, _ in reported} == {name: expected for name, _, expected in reported}


@pytest.mark.parametrize("kind", DEBUGGERS)
def test_the_programs_tensor_against_an_array_of_the_script(kind):
    with kind(PROGRAM) as debugger:
        debugger.start("main").python("import numpy, tensorloupe")
        for last, is_close in ((0x12345678, True), (5, False)):
            assert (
                value(debugger, f"tensorloupe.diff('longs', numpy.array([-7, {last}]))['close']") == is_close
            )
