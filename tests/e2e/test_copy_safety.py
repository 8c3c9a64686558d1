"""What --copy does to a program, and what it refuses. The GPU is a stand-in, whose failures can be chosen."""

import numpy as np
import pexpect
import pytest
from both import stopped
from debuggers import DEBUGGERS, Gdb, environment, polled
from device_programs import copied_program, status_at_end
from ides import LldbDap, Mi
from oracle import read_expectations
from programs import Program
from stubs import remote

VALUES = np.float32([(i * 37 % 101) / 4 - 9 for i in range(101)])
SMALL = "small --shape 2,3,4"
LARGE_COUNT = 20 << 20
CRASH, ABORT, THROW, HANG, CODE, SIGNAL_ELSEWHERE = range(1, 7)

each_debugger = pytest.mark.parametrize("kind", DEBUGGERS)


def pick(debugger, for_gdb, for_lldb):
    return for_gdb if isinstance(debugger, Gdb) else for_lldb


def number(debugger, name):
    """Without running anything."""
    return debugger.json(f"tensor-print (&{name})[:1]")["values"][0]


def stop_of(debugger):
    commands = pick(
        debugger,
        (
            "info program",
            "backtrace",
            "frame",
            "thread",
            "info breakpoints",
            "frame apply 1 info all-registers",
        ),
        ("thread info", "bt", "frame info", "breakpoint list", "watchpoint list"),
    )
    shown = [debugger.attempt(command)["text"] for command in commands]
    if not isinstance(debugger, Gdb):
        shown.append(
            debugger.python(
                "print(lldb.debugger.GetSelectedTarget().process.selected_thread.frames[0].registers)"
            )
        )
    return shown


def pass_signals(debugger):
    debugger.run(pick(debugger, "handle SIGUSR1 nostop noprint", "process handle -s false -n false SIGUSR1"))


@pytest.mark.parametrize("runtime", ["cuda", "hip"])
def test_every_command_takes_a_copy(runtime, tmp_path):
    expected = VALUES[:24].reshape(2, 3, 4)
    with stopped(copied_program(), **({"STAND_IN": "hip"} if runtime == "hip" else {})) as both:
        for debugger in both.each:
            debugger.run("up")
        both.refuses(f"tensor-print {SMALL}", "give --copy")
        assert both.run(f"tensor-print {SMALL} --copy").startswith(f"float32[2, 3, 4] {runtime}\n")
        assert both.values(f"{SMALL} --copy") == expected.tolist()
        both.refuses(f"tensor-print {SMALL}", "give --copy")
        assert both.json("tensor-stats small[:24] * 2 + on_host --copy")["sum"] == 2 * expected.sum()
        assert both.values("view(small, shape=[24], copy=true)[-1]") == expected[-1, -1, -1]
        assert not both.json("tensor-diff on_host --against small[:24] --copy")["close"]
        both.run("tensor-show small --shape 4,6 --copy")
        both.run(f"tensor-view kept {SMALL} --copy")
        both.run("tensor-save @kept --to @before")
        assert both.values("@before") == expected.tolist()
        with both.configured("device-copy", "on"):
            assert both.values(SMALL) == expected.tolist()
            both.refuses("tensor-viewer small[:4]", "may not read it")
            both.refuses("tensor-load small[:24] --from on_host", "device memory cannot be written")
        both.refuses(
            "tensor-viewer small[:4] --copy", "never calls the program; keep a copy with tensor-save"
        )
        both.refuses("tensor-watch small[:4][0] --copy", "device memory cannot be watched")
        for command in ("tensor-break inner", f"tensor-trace inner --to {tmp_path}/trace"):
            both.refuses(
                f"{command} --tensor small[:4] --copy", "whether to stop; use an ordinary breakpoint"
            )
        both.refuses("tensor-print small[:25] --copy", "its allocation on the device ends after 96")
        both.refuses("tensor-print guarded[:4] --copy", "the GPU's runtime has no allocation there")
        both.run("tensor-load on_host --from small[:24] --copy")
        assert both.values("on_host") == expected.ravel().tolist()
        for debugger in both.each:
            script = "import tensorloupe as t; x = t.open('small[:24] --copy'); print(t.array(x[1:] * 2)[0])"
            assert float(debugger.python(script)) == 2 * VALUES[1]
            pass_signals(debugger)
            for label in ("capture", "capture on a stream"):
                debugger.continue_to(label)
                assert "a graph is being captured" in debugger.error(f"tensor-print {SMALL} --copy")
            assert status_at_end(debugger) == 0


@each_debugger
def test_only_what_is_shown_is_copied_and_once_at_a_stop(kind):
    with kind(copied_program()) as debugger:
        debugger.start("main")

        def copied_by(command):
            before = number(debugger, "copied_bytes")
            return debugger.json(f"{command} --copy"), number(debugger, "copied_bytes") - before

        large = np.resize(VALUES, LARGE_COUNT).reshape(5120, 4096)
        assert 0 < copied_by("tensor-print large --shape 5120,4096")[1] <= 12 << 10
        assert copied_by("tensor-print large --shape 5120,4096")[1] == 0
        found, size = copied_by("tensor-stats large[:, 300] --shape 5120,4096")
        assert (found["sum"], size <= 6 << 20) == (large[:, 300].sum(dtype="f8"), True)
        found, size = copied_by("tensor-stats large --shape 5120,4096")
        assert (found["sum"], size < 1.01 * large.nbytes) == (large.sum(dtype="f8"), True)
        found, _ = copied_by("tensor-stats large[::-1] --shape 5120,4096 --axis 1")
        assert [row["max"] for row in found["slices"][:3]] == [16] * 3
        assert copied_by("tensor-stats large[:1000000]")[1] == 4000000
        assert copied_by("tensor-stats large[:1000000]")[1] == 0

        assert copied_by(f"tensor-print {SMALL}")[0]["values"][0][0][0] == VALUES[0]
        debugger.continue_to("loop")
        later, _ = copied_by(f"tensor-print {SMALL}")
        debugger.continue_to("capture")
        assert later["values"] == read_expectations(debugger.oracle_path)[SMALL][0].tolist()


@each_debugger
def test_the_stop_and_the_breakpoints_stay_as_they_were(kind, tmp_path):
    program = copied_program()
    with kind(program) as debugger:
        debugger.run(f"b copied.cpp:{program.line_of('main')}")
        debugger.run("run")
        for function in ("cuMemcpyDtoH_v2", "mmap", "malloc", "later_sample", "sample"):
            debugger.run(f"b {function}")
        debugger.run("tensor-break cuCtxSynchronize --tensor (&copy_count)[:1] --when x>=0")
        debugger.run(pick(debugger, "watch copied_bytes", "watchpoint set variable copied_bytes"))
        debugger.run("up")
        before = stop_of(debugger)
        assert debugger.json("tensor-print small[:2] --copy")["values"] == VALUES[:2].tolist()
        assert stop_of(debugger) == before
        assert "after" not in debugger.run("tensor-break")

        debugger.run(pick(debugger, "delete", "breakpoint delete --force"))
        debugger.attempt("watchpoint delete --force")
        debugger.run(f"b copied.cpp:{program.line_of('loop')}")
        save = f"tensor-save small[:2] --copy --to {tmp_path}/at_hit.npy --force"
        if kind is Gdb:
            debugger.python(f"gdb.breakpoints()[-1].commands = {save!r}")
        else:
            debugger.run(f"breakpoint command add -o '{save}'")
        debugger.run("continue")
        assert np.load(tmp_path / "at_hit.npy").tolist() == VALUES[1:3].tolist()

        debugger.run(pick(debugger, "delete", "breakpoint delete --force"))
        for function, place in (
            ("malloc", "the allocator or the loader"),
            ("stand_in_read", "a device's runtime"),
        ):
            debugger.run(f"tbreak {function}")
            debugger.run("continue")
            assert f"could deadlock, as the thread is inside {place}" in debugger.error(
                "tensor-print small[:2] --copy"
            )

        assert "SIGUSR1" in debugger.run("continue") + debugger.run(
            pick(debugger, "info program", "thread info")
        )
        before = stop_of(debugger)
        assert debugger.json("tensor-print small[:2] --copy")["values"] == VALUES[1:3].tolist()
        assert (stop_of(debugger), number(debugger, "signal_count")) == (before, 0)
        debugger.run(pick(debugger, "thread 1", "thread select 1"))
        if kind is Gdb:
            assert "select that thread" in debugger.error("tensor-print large[:2] --copy")
        else:
            assert debugger.json("tensor-print large[:2] --copy")["values"] == VALUES[:2].tolist()
        assert number(debugger, "signal_count") == 0
        assert status_at_end(debugger) == 0


def check_failures(debugger):
    pass_signals(debugger)
    debugger.continue_to("failures")
    debugger.run("tensor-config copy-time 1500")
    for failure, message in (
        (CODE, "CUDA failed the copy with error 700"),
        (THROW, "threw an exception: the device fell off the bus; "),
        (CRASH, r"given up (SIGSEGV)"),
        (ABORT, r"given up (SIGABRT)"),
        (HANG, "given up after 1500 ms"),
        (SIGNAL_ELSEWHERE, "interrupted"),
    ):
        debugger.run(f"print failure = {failure}")
        before = stop_of(debugger)[1:]
        assert message in debugger.attempt("tensor-print small[:2] --copy")["text"]
        assert stop_of(debugger)[1:] == before, message
    debugger.run("print failure = 0")
    assert debugger.json("tensor-print small[:2] --copy")["values"] == VALUES[:2].tolist()
    assert status_at_end(debugger) == 0


@each_debugger
def test_after_a_failed_call_the_stop_is_the_same(kind):
    with kind(copied_program()) as debugger:
        check_failures(debugger.start("main"))


@each_debugger
def test_a_remote_target(kind):
    with remote(kind, copied_program()) as debugger:
        check_failures(debugger)


@each_debugger
def test_a_system_call_goes_on(kind):
    with kind(copied_program(), BLOCK="1") as debugger:
        pass_signals(debugger.start("main"))
        debugger.run("continue")
        assert debugger.json("tensor-print small[:2] --copy")["values"] == VALUES[1:3].tolist()
        debugger.run("print may_write = 1")
        assert status_at_end(debugger) == 0


@pytest.mark.parametrize("client", [Mi, LldbDap])
def test_an_ide_stays_at_its_stop(client):
    with client(copied_program(), "main") as ide:
        assert "[-9.  ,  0.25]" in ide.console("tensor-print small[:2] --copy")
        assert list(ide.locals()) == ["kept"]
        ide.continue_to("loop")
        assert "[0.25, 9.5 ]" in ide.console("tensor-print small[:2] --copy")


def test_a_core_has_no_device(tmp_path):
    program = Program("marian")
    with Gdb(program) as live:
        live.start("main").save_core(tmp_path / "core")
    for kind in DEBUGGERS:
        with kind(program) as debugger:
            debugger.load_core(tmp_path / "core")
            assert "a core file has no device memory" in debugger.error("tensor-print on_gpu --copy")


@each_debugger
def test_ctrl_c_ends_a_call(kind, tmp_path):
    program, flag = copied_program(), tmp_path / "not hanging yet"
    flag.touch()
    executable, *options = kind.executable
    variables = environment(HANGING=str(flag))
    with pexpect.spawn(executable, [*options, str(program.path)], env=variables, encoding="utf-8") as child:
        for command in (kind.load_command, kind.break_command(program, "main"), "run"):
            child.sendline(command)
        child.expect("stop_here.*main")
        for command in (
            "tensor-config copy-time 3600000",
            f"print failure = {HANG}",
            "tensor-print small[:2] --copy",
        ):
            child.sendline(command)
        polled(lambda: not flag.exists())
        child.sendintr()
        child.expect("tensor-print: interrupted")
        child.sendline("print failure = 0")
        child.sendline("tensor-print small[:2] --copy")
        child.expect_exact("[-9.  ,  0.25]")
        child.sendline("bt")
        child.expect(r"#0.*inner.*\n.*#1.*\bmain")


def test_a_function_copies_at_the_prompt_but_not_in_a_condition():
    program = copied_program()
    with Gdb(program) as debugger:
        debugger.start("main")
        assert debugger.run('print $tensor_max("small[:24] --copy")').endswith(f"= {VALUES[:24].max():g}\n")
        debugger.run(f'break copied.cpp:{program.line_of("loop")} if $tensor_max("small[:24] --copy") > 99')
        assert "while the debugger decides whether to stop" in debugger.resume()
