"""tensor-viewer: the page, in a browser, beside a real debugger."""

import concurrent.futures
import os
import re
import socket
import subprocess
import threading
import urllib.parse

import numpy as np
import pexpect
import pytest
from browser import MAGENTA, URL, Client, Page, Prompt, brief, fetch
from debuggers import DEBUGGERS, Gdb, Lldb, environment
from hunting import script
from ides import LldbDap, Mi
from programs import DEBIAN_EIGEN, GCC, Program

PROGRAM = Program("viewed", GCC, ("-g3", *DEBIAN_EIGEN))
RANDOM = np.random.default_rng(20)
LOGITS = RANDOM.normal(size=5000).astype("float32")
SCORES = RANDOM.normal(size=(4, 6, 8)).astype("float16")
WEIGHTS = RANDOM.normal(size=(1100, 1000)).astype("float32")
WEIGHTS[777, 333] = WEIGHTS[1099, 2] = np.nan


@pytest.fixture
def data(tmp_path):
    for name, array in {"logits": LOGITS, "scores": SCORES, "weights": WEIGHTS.T}.items():
        array.tofile(tmp_path / name)
    return tmp_path


@pytest.fixture(params=DEBUGGERS)
def prompt(request, data):
    with Prompt(request.param, PROGRAM, DATA=str(data)) as prompt:
        yield prompt


@pytest.mark.conda
@pytest.mark.parametrize(
    ("prompt", "browser"), [(Gdb, "firefox"), (Gdb, "chromium"), (Lldb, "chromium")], indirect=True
)
def test_the_page_follows_the_program(browser, prompt, data):
    with Page(browser, prompt.viewer()) as page:
        page.says("#state", "No program")
        page.says("#list-notice", "No tensors here")
        prompt.stop_at("loop", "run")
        page.says("#place", f"main at viewed.cpp:{PROGRAM.line_of('loop')}")

        # The unhealthy one is first, and selected. Its two NaNs survive the shrinking.
        page.says("#name", "weights")
        page.says("#measure-NaN", "2 of 1100000")
        assert page.keys()[0] == "weights"
        page.says(page.row("weights"), "2 NaN")
        page.says("#measure-mean", brief(np.nanmean(WEIGHTS, dtype="float64")))
        assert page.count(MAGENTA) > 0
        for index in np.argwhere(np.isnan(WEIGHTS)):
            page.press("n")
            page.reads(WEIGHTS, index)
        page.press("M")
        greatest = np.unravel_index(np.nanargmax(WEIGHTS), WEIGHTS.shape)
        page.reads(WEIGHTS, greatest)
        before = page.shows(WEIGHTS, having=greatest)
        page.settle()
        page.says(page.row("scores"), f"{brief(SCORES.min())} to {brief(SCORES.max())}")

        # A step keeps the selection and the zoom, and marks what has changed.
        with page.until("measured"):
            prompt.stop_at("loop")
        page.says(page.row("scores"), "changed")
        page.says(page.row("weights"), "changed")
        assert "changed" not in page.says(page.row("logits"), brief(LOGITS.max()))
        assert page.numbers() == before

        with page.until("measured"):
            page.press("p")
        page.says("#verdict", "1 of 1100000")
        page.press("e")
        now = WEIGHTS.copy()
        now[5, 7] += 2
        page.reads(now, (5, 7))
        seen = page.shows(now, having=(5, 7))
        assert page.shows(WEIGHTS, "reference").keys() == seen.keys()
        page.shows(now.astype("float64") - WEIGHTS, "error")

        prompt.stop_at("layer")
        page.says("#stage-notice", "cannot evaluate 'weights'")
        page.says(page.row("input"), "float32[5000]")
        prompt.run("up")
        page.says("#signature", "float32[1100, 1000]")

        prompt.child.sendline("continue")
        page.says("#banner", "The program is running")
        (data / "go").touch()
        page.says("#banner", "The program has ended")
        prompt.quit()
        page.says("#state", "Disconnected")


@pytest.mark.conda
def test_operands_views_snapshots_and_files(browser, prompt, data):
    np.save(data / "ref.npy", SCORES.astype("float32") * 2)
    prompt.stop_at("loop", "run")
    prompt.run("tensor-view rows (float*)pointer + 8 --shape 3,4")
    prompt.run("tensor-save scores[1] --to @before")
    with Page(browser, prompt.viewer(f"scores[1] --against file:{data}/ref.npy[1]")) as page:
        page.says("#verdict", "48 of 48")
        page.press("m")
        page.shows(SCORES[1])
        page.shows(SCORES[1] * 2, "reference")
        with page.until("measured"):
            page.tab.select_option("#against", "=@before")
        page.expect("#verdict.good").to_be_visible()

        page.select("@rows")
        assert len(page.shows(LOGITS[8:20].reshape(3, 4))) == 12
        page.tab.hover(".numbers span[data-index='2,1']", force=True)
        page.reads(LOGITS[8:20].reshape(3, 4), (2, 1))

        with page.until():
            page.add("scores[0] @ scores[3].T")
        assert len(page.shows(SCORES[0].astype("float64") @ SCORES[3].astype("float64").T)) == 36
        page.add("scores[9]")
        page.says("#stage-notice", "out of range")

        page.tab.fill("#filter", "IMG")
        page.expect(".row").to_have_count(1)
        page.says(".row", r"<img src=x onerror=alert(1)>\x1b[2J")
        page.tab.press("#filter", "Enter")
        page.says("#signature", "float32[2]")
        page.tab.fill("#filter", "zzz")
        page.says("#list-notice", "No name matches")
        page.says(".unchecked", "pointer")


@pytest.mark.conda
@pytest.mark.parametrize("kind", DEBUGGERS)
def test_a_hunt_has_a_timeline(browser, kind):
    program = script("train.py", package=None)
    with Prompt(kind, program) as prompt, Page(browser, prompt.viewer()) as page:
        prompt.run("tensor-hunt")
        found = prompt.go(program.run_command, r"made a NaN, as operation (\d+)")
        page.says("#first-bad", f"First finding: {found.group(1)} aten::log")
        page.says("#name", "@out")
        page.says("#finding dl", "log of a negative number")
        page.says("#finding dl", "variance.log()")
        page.says("#run-text", re.search(r"in (step \d+)", prompt.run("tensor-hunt --last")).group(1))
        nans = re.search(r"@out +float32\[16\] +(\d+)", prompt.run("tensor-hunt --last")).group(1)
        page.says("#measure-NaN", f"{nans} of 16")
        page.tab.click("#timeline", position={"x": 200, "y": 60})
        page.says("#stage-notice", "hunt with --to DIR --values")

        # A new finding takes the place of the last run's operation.
        prompt.run("kill" if kind.name == "gdb" else "process kill")
        prompt.go(program.run_command, "made a NaN")
        page.says("#name", "@out")
        page.says("#measure-NaN", " of 16")


@pytest.mark.conda
def test_a_hunt_that_could_not_check_everything(browser):
    program = Program("signalled", ("gcc",), ("-pthread", "-lm"), suffix=".c")
    with Prompt(Gdb, program) as prompt, Page(browser, prompt.viewer()) as page:
        prompt.run("tensor-hunt --fast")
        prompt.go("run x87", "exited")
        page.says(".unchecked", "x87 arithmetic")
        page.expect("#run-unchecked").to_be_visible()


def test_the_page_can_only_read(prompt, data):
    np.save(data / "secret.npy", LOGITS)
    prompt.stop_at("loop", "run")
    assert "only reads" in prompt.run("tensor-viewer touch(pointer) --shape 4")
    prompt.run("tensor-view called touch(pointer) --shape 4")
    client = Client(prompt.viewer())
    for operand in (
        *("touch(pointer)", "(touch)(pointer)", "(&touch)(pointer)", "handle[1]", "handle.operator[](1)"),
        *("pointer + calls++", "pointer + (calls = 9)", "pointer + (calls or_eq 8)", "pointer + (NEXT)"),
        *("pointer + ({ calls; })", f'$_shell("touch {data}/ran")', "pointer\nshell true"),
    ):
        client.failure("describe", key=f"{operand} --shape 4 --dtype f32")
    client.failure("describe", key="pointer --shape touch(pointer)[0]")
    assert "only reads" in client.failure("describe", key="@called")
    for operand in (f"file:{data}/secret.npy", f"logits - file:{data}/secret.npy", "file:/no/such.npy"):
        assert "may not open" in client.failure("statistics", key=operand)
    assert "may not open" in client.failure("compare", key="logits", against=f"file:{data}/secret.npy")
    assert client.ask("describe", key="(float*)pointer + 1 --shape 4")["shape"] == [4]

    # Only the user's own tensor-view has called it, and the debugger still can.
    assert re.search(r"[ )]1\r", prompt.run("p calls"))
    assert re.search(r"[ )]5\r", prompt.run("p calls = 5"))
    prompt.run(f"tensor-stats file:{data}/secret.npy")
    client.refresh()
    assert client.ask("describe", key=f"file:{data}/secret.npy")["shape"] == [5000]


def test_an_answer_is_never_of_another_stop(prompt):
    prompt.stop_at("loop", "run")
    client = Client(prompt.viewer())
    element = {"key": "weights", "axes": [0, 1], "box": {"start": [5, 7], "size": [1, 1]}}
    assert np.float32(client.ask("element", **element)["value"]) == WEIGHTS[5, 7]
    prompt.stop_at("loop")
    assert client.ask("element", **element)["is_stale"]
    client.refresh()
    assert np.float32(client.ask("element", **element)["value"]) == WEIGHTS[5, 7] + np.float32(2)

    # A write counts as a move too, and reading through a cast does not.
    client.ask("describe", key="(float*)pointer + 1 --shape 4")
    assert "is_stale" not in client.ask("element", **element)
    prompt.run("p weights.m_storage.m_data[7 * 1100 + 5] = 9")
    assert client.ask("element", **element)["is_stale"]
    client.refresh()
    assert client.ask("element", **element)["value"] == "9"


@pytest.mark.parametrize("direct", ["on", "off"])
def test_a_scan_that_takes_hours_holds_up_nothing(prompt, direct):
    prompt.stop_at("loop", "run")
    prompt.run(f"tensor-config direct-read {direct}")
    client = Client(url := prompt.viewer())
    assert client.ask("statistics", key="weights")["places"]["NaN"] == [777, 333]
    endless = "weights --shape 10000,10000,10000 --strides 1,2,3"
    assert client.ask("describe", key=endless)["shape"] == [10000] * 3
    body = f'{{"moment": {client.moment}, "key": "{endless}"}}'
    parts = urllib.parse.urlsplit(url)
    with socket.create_connection((parts.hostname, parts.port)) as waiting:
        head = f"POST {parts.path}statistics HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}"
        waiting.sendall(f"{head}\r\n\r\n{body}".encode())
        assert b"200 OK" in waiting.recv(1000)
        assert "float32[1100, 1000]" in prompt.run("p weights")
        prompt.stop_at("layer")
        prompt.quit()


def test_the_debugger_exits_while_the_page_waits_for_it(prompt, data):
    client = Client(prompt.viewer())
    # Only GDB lets the page wait for a command to end.
    if prompt.kind.name == "gdb":
        os.mkfifo(data / "pipe")
        prompt.child.sendline(f"shell cat {data}/pipe\nquit 3")
        with (data / "pipe").open("w"):
            assert client.ask("state")["state"] == "busy"
    else:
        prompt.child.sendline("quit 3")
    prompt.child.expect(pexpect.EOF)
    prompt.child.close()
    assert prompt.child.exitstatus == 3, prompt.child.before


def test_ports_and_stopping(prompt):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        first = prompt.viewer()
        assert f"cannot listen on port {port}: Address already in use" in prompt.run(
            f"tensor-viewer --port {port}"
        )
        assert prompt.viewer() == first
    second = prompt.viewer(f"--port {port}")
    assert f":{port}/" in second
    assert Client(second).refresh()["state"] == "absent"
    assert "the viewer has stopped" in prompt.run("tensor-viewer --stop")
    assert "the viewer is not running" in prompt.run("tensor-viewer --stop")
    for url in (first, second):
        with pytest.raises(ConnectionRefusedError):
            fetch(url)


@pytest.mark.parametrize("kind", [LldbDap, Mi])
def test_in_an_ide(kind):
    with kind(PROGRAM, "loop") as ide:
        client = Client(re.search(URL, ide.console("tensor-viewer")).group())
        for _ in range(3):
            assert client.ask("statistics", key="logits")["measures"][3] == ["zeros", "5000 of 5000 (100%)"]
            place = client.refresh()["place"]
            ide.step()
            assert client.refresh()["place"] != place


def test_a_remote_target(prompt, data):
    command = [*prompt.kind.server_command, PROGRAM.path]
    with subprocess.Popen(
        command, env=environment(DATA=str(data)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as server:
        try:
            port = prompt.kind.port_of(server.stdout)
            connect = "set sysroot /\ntarget remote" if prompt.kind.name == "gdb" else "gdb-remote"
            prompt.run(f"{connect} 127.0.0.1:{port}")
            prompt.stop_at("loop")
            client = Client(prompt.viewer())
            assert "scores" in [row["key"] for row in client.ask("list")["groups"][0]["rows"]]
            boxes = [{"start": [2, 0, 0], "size": [6, 8]}]
            cells = client.ask("picture", key="scores", axes=[1, 2], steps=[1, 1], boxes=boxes, mode="heat")
            np.testing.assert_equal(cells["numbers"], SCORES[2].ravel())
            prompt.quit()
        finally:
            server.kill()


def test_steps_go_through_while_the_page_asks(prompt):
    # With a terminal for the program, LLDB 19 may never show its prompt again after a very short step.
    launch, stopped = (
        ("process launch --no-stdio", "instruction step into")
        if prompt.kind.name == "lldb"
        else ("run", r"\d+\t")
    )
    client = Client(prompt.stop_at("loop", launch).viewer())
    done = threading.Event()

    def ask():
        while not done.is_set():
            client.ask("state")

    with concurrent.futures.ThreadPoolExecutor() as pool:
        asking = [pool.submit(ask) for _ in range(5)]
        try:
            for _ in range(150):
                client.refresh()  # The viewer leaves a fresh stop alone, and answers once it no longer does.
                said = prompt.go("stepi", f"{stopped}|request failed").group()
                assert "request failed" not in said
        finally:
            done.set()
        for each in asking:
            each.result()
