"""A hit of tensor-break beside a hit of a plain conditional breakpoint. Neither ever stops."""

from debuggers import DEBUGGERS, Gdb
from programs import DEBIAN_EIGEN, GCC, Program
from report import heading, in_turn, row, seconds, verdict

PROGRAM = Program("hot", GCC, DEBIAN_EIGEN)
HITS = 1000


def microseconds_a_hit(debugger, command):
    debugger.run(command)
    debugger.continue_to("round")
    debugger.run(debugger.break_command(PROGRAM, "round"))
    time = seconds(debugger, "continue")
    debugger.run("delete" if debugger.name == "gdb" else "breakpoint delete --force")
    return time / HITS * 1e6


def measure(kind, case, ours, target):
    plain = "break kernel if step < 0" if kind is Gdb else "breakpoint set --name kernel --condition step<0"
    with kind(PROGRAM) as debugger:
        debugger.start("round")
        with_us, without = in_turn(
            *(lambda line=line: microseconds_a_hit(debugger, line) for line in (ours, plain))
        )
        debugger.run("kill")
    ratio = with_us / without
    row(
        kind.name,
        case,
        f"{with_us:.0f} us",
        f"{without:.0f} us",
        f"{ratio:.2f}x",
        verdict(f"{target}x", ratio <= target) if target else "",
    )


def table():
    heading("debugger", "a hit, on 64 KiB of float32", "tensorloupe", "plain condition", "ratio", "target")
    for kind in DEBUGGERS:
        measure(kind, "`tensor-break`, Eigen matrix", "tensor-break kernel --tensor matrix", 1.5)
        measure(
            kind,
            "`tensor-break`, pointer and `--shape`",
            "tensor-break kernel --tensor data --shape rows,128",
            1.5,
        )
        measure(kind, "`tensor-break --on-return`", "tensor-break kernel --tensor matrix --on-return", 2.2)
