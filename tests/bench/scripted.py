"""Commands on files, beside the statements in NumPy or SciPy that they replace, without its start-up."""

import shlex
import subprocess
import tempfile
from pathlib import Path

from debuggers import environment
from programs import EXTENSION, conda_prefix
from report import heading, in_turn, row, verdict
from shell import words

# The command, the statement, and how many times faster we want to be.
CASES = (
    ("stats small.npy", "stats(load('small'))", None),
    ("stats t.npy", "stats(load('t'))", 2),
    ("stats t.npy --axis 1", "t = load('t'); t.min(0), t.max(0), t.mean(0), t.std(0)", 2),
    ("stats thin.npy --axis 1", "t = load('thin'); t.min(0), t.max(0), t.mean(0), t.std(0)", 2),
    ("stats 'softmax(t.npy, -1)'", "stats(scipy.special.softmax(load('t'), -1))", 2),
    ("stats 'softmax(t.npy, 0)'", "stats(scipy.special.softmax(load('t'), 0))", 2),
    ("stats 'exp(t.npy)'", "stats(np.exp(load('t')))", 2),
    ("stats 'log(positive.npy)'", "stats(np.log(load('positive')))", 2),
    ("stats 'sum(t.npy, -1)'", "stats(load('t').sum(-1))", 2),
    ("stats 'max(t.npy, 0)'", "stats(load('t').max(0))", 2),
    ("stats 'argmax(t.npy, 1)'", "stats(load('t').argmax(1))", 2),
    ("stats 't.npy > 0'", "stats(load('t') > 0)", 2),
    ("stats 'abs(complex.npy)'", "stats(abs(load('complex')))", 2),
    ("save 'astype(t.npy, f16)' --to out.npy --force", "np.save('out', load('t').astype('f2'))", 2),
    ("show fortran.npy --png out.png --force", "picture(load('fortran'))", 2),
    ("print t.npy --top 10 --axis -1", "np.argpartition(load('t'), -10)[:, -10:]", 2),
    ("diff u.npy t.npy --atol 1e-3", "np.allclose(load('u'), load('t'))", 5),
    ("diff fortran.npy t.npy", "np.allclose(load('fortran'), load('t'))", 5),
    ("stats 'm.npy @ m.npy'", "m = load('m'); stats(m @ m)", 1 / 1.2),
    ("stats 'm.npy @ (m.npy @ m.npy)'", "m = load('m'); stats(m @ (m @ m))", 1 / 1.2),
    ("stats 'thin.npy.T @ thin.npy'", "m = load('thin'); stats(m.T @ m)", 1),
    ("stats 'reshape(t.npy, -1) @ reshape(u.npy, -1)'", "load('t').ravel() @ load('u').ravel()", 1),
    ("stats 'sum(sparse.npz, 1)'", "stats(load('sparse').sum(1))", 1),
    ("stats 'sum(sparse.npz, 0)'", "stats(load('sparse').sum(0))", 1),
    ("stats 'sparse.npz @ thin.npy'", "stats(load('sparse') @ load('thin'))", 1),
    ("stats 'sparse.npz @ sparse.npz'", "s = load('sparse'); stats(s @ s)", 1),
    ("stats 'sum(two.npz @ two.npz, 1)'", "s = load('two'); stats((s @ s).sum(1))", 1),
    ("stats long.csv", "stats(np.loadtxt('long.csv', delimiter=','))", 2),
    ("stats short.txt", "stats(np.loadtxt('short.txt'))", 2),
    ("stats integers.csv", "stats(np.loadtxt('integers.csv', int, delimiter=','))", 2),
    ("stats sparse.mtx", "stats(scipy.io.mmread('sparse.mtx'))", 1),
    ("save m.npy --to out.csv --force", "np.savetxt('out.csv', load('m'), delimiter=',')", 2),
)

# What is loaded first, a call of the Python module, and the statement that does as much.
CALLS = (
    ("pass", "array('file:t.npy')", "load('t')"),
    ("a = load('t')", "stats(a)", "stats(a)"),
    ("a = load('t')[:1000, :1000].copy()", "stats(a)", "everything(a)"),
    ("a = load('small')", "stats(a)", "everything(a)"),
    ("a, b = load('t'), load('u')", "diff(a, b)", "np.allclose(a, b)"),
    ("a = b = load('small')", "diff(a, b)", "np.allclose(a, b)"),
)


def run(command, folder):
    """Its seconds, and its peak memory in MiB."""
    line = [
        "bash",
        "-c",
        'TIMEFORMAT=%R; time command time --format %M "$@"',
        "",
        *words(*shlex.split(command)),
    ]
    result = subprocess.run(line, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    kib, seconds = map(float, result.stderr.split()[-2:])
    return seconds, kib / 1024


def case_row(command, folder, scripted, speed_up):
    memory = run(command, folder)[1]
    ours, theirs = in_turn(lambda: run(command, folder)[0], scripted, rounds=3)
    figure = f"{ours * 1e3:.0f} / {theirs * 1e3:.0f} ms, {theirs / ours:.1f}x"
    target = verdict(f"{speed_up:.2g}x", theirs / ours >= speed_up) if speed_up else ""
    row(f"`{command.removesuffix(' --force')}`", figure, f"{memory:.0f} MiB", target)


def call_row(setup, call, statement, seconds_of):
    seconds_of(setup)
    ours, theirs = in_turn(lambda: seconds_of(f"tensorloupe.{call}"), lambda: seconds_of(statement), rounds=9)
    figure = f"{ours * 1e3:.3g} / {theirs * 1e3:.3g} ms, {theirs / ours:.1f}x"
    row(f"`{call}`", f"`{setup}`", figure, verdict("2x", theirs / ours >= 2))


def table():
    heading("`tensorloupe`", "speed-up over the script", "peak memory", "target")
    line = [
        conda_prefix("python=3.12 scipy=1.16") / "bin" / "python",
        Path(__file__).with_name("with_numpy.py"),
    ]
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            line, cwd=folder, env=environment(PYTHONPATH=str(EXTENSION)), text=True, **pipes
        ) as python,
    ):

        def seconds_of(statement):
            print(statement, file=python.stdin, flush=True)
            return float(python.stdout.readline())

        seconds_of("make()")
        for command, statement, speed_up in CASES:
            case_row(command, folder, lambda statement=statement: seconds_of(statement), speed_up)
        heading("in Python", "after", "speed-up over the script", "target")
        for case in CALLS:
            call_row(*case, seconds_of)
