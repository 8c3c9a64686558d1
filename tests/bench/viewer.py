"""The viewer's page on 1 GiB, in headless Chromium, which shares the cores with the scan."""

import statistics
import time

from browser import Page, Prompt, browsers
from debuggers import DEBUGGERS
from programs import DEBIAN_EIGEN, GCC, Program
from report import ROUNDS, heading, in_turn, row, verdict
from scans import FLOATS, PROGRAM

STEPPED = Program("hot", GCC, DEBIAN_EIGEN)
SMALL = "data --dtype float32 --shape 1024,1024"

# From a key to the frame that has the new picture.
TIME_KEY = """async ([selector, key]) => {
    performance.clearMarks();
    const start = performance.now();
    document.querySelector(selector).dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
    while (!performance.getEntriesByName("picture").length) await new Promise(go => setTimeout(go, 4));
    return performance.getEntriesByName("picture")[0].startTime - start;
}"""


def milliseconds(prompt, command):
    """Timed inside the debugger."""
    call = "gdb.execute({!r}, to_string=True)"
    if prompt.kind.name == "lldb":
        call = "lldb.debugger.GetCommandInterpreter().HandleCommand({!r}, lldb.SBCommandReturnObject())"
    timed = f"import time; t = time.time(); _ = {call.format(command)}; print('took' + ':', time.time() - t)"
    return 1e3 * float(prompt.run(f"{prompt.kind.python_command} {timed}").split("took: ")[1].split()[0])


def first_picture(page, operand):
    page.tab.fill("#add", operand)
    taken = page.tab.evaluate(TIME_KEY, ["#add", "Enter"])
    page.settle()
    time.sleep(1)  # For the list's own scans.
    return taken


def heap_mib(page):
    """With the memory of its arrays."""
    session = page.tab.context.new_cdp_session(page.tab)
    session.send("HeapProfiler.collectGarbage")
    usage = session.send("Runtime.getHeapUsage")
    return (usage["usedSize"] + usage["backingStorageSize"]) / 2**20


def pictures(browser, kind):
    with Prompt(kind, PROGRAM) as prompt, Page(browser, prompt.stop_at("filled", "run").viewer()) as page:
        page.says("#state", "Stopped")
        time.sleep(0.5)
        first_picture(page, SMALL)
        small = heap_mib(page)
        prompt.run("tensor-viewer --stop")
    with Prompt(kind, PROGRAM) as prompt:
        prompt.stop_at("filled", "run")
        url = prompt.viewer()

        def opened():
            with Page(browser, url) as fresh:
                fresh.says("#state", "Stopped")
                time.sleep(0.5)
                return first_picture(fresh, FLOATS)

        ours, scan = in_turn(opened, lambda: milliseconds(prompt, f"tensor-stats {FLOATS}"))
        figure = f"{ours:.0f} / {scan:.0f} ms, {ours / scan:.2f}x"
        row(kind.name, "first picture / `tensor-stats`", figure, verdict("2x", ours <= 2 * scan))
        with Page(browser, url) as page:
            page.says("#state", "Stopped")
            first_picture(page, FLOATS)
            large = heap_mib(page)
            row(
                kind.name,
                "the page's memory, 4 MiB / 1 GiB",
                f"{small:.1f} / {large:.1f} MiB",
                verdict("no growth", large < small + 1),
            )
            zooms = []
            for _ in range(ROUNDS):
                zooms.append([page.tab.evaluate(TIME_KEY, ["#stage", key]) for key in "+" * 11 + "0"][:-1])
            times = [statistics.median(level) for level in zip(*zooms, strict=True)]
            figure = ", ".join(f"{taken:.0f}" for taken in times) + " ms"
            row(kind.name, "zoomed 2x, 4x and on to the numbers", figure, verdict("50 ms", max(times) <= 50))


def steps(kind):
    with Prompt(kind, STEPPED) as prompt:
        prompt.stop_at("round", "run")
        if kind.name == "lldb":
            prompt.run("script lldb.debugger.SetAsync(False)")

        def stepping(command):
            prompt.run(command)
            return statistics.median(milliseconds(prompt, "nexti") for _ in range(200))

        without, with_us = in_turn(
            lambda: stepping("tensor-viewer --stop"), lambda: stepping("tensor-viewer")
        )
        figure = f"{without:.2f} / {with_us:.2f} ms"
        row(
            kind.name,
            "a step without / with a server, no page open",
            figure,
            verdict("the same", with_us < 1.1 * without),
        )


def table():
    heading("debugger", "case", "result", "target")
    with browsers() as browser:
        for kind in DEBUGGERS:
            pictures(browser("chromium"), kind)
            steps(kind)
