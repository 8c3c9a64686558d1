"""The viewer's page in headless Chromium or Firefox, and the things that serve it."""

import contextlib
import functools
import http.client
import io
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import urllib.parse

import numpy as np
import pexpect
import pytest
import shell
from debuggers import environment
from PIL import Image
from programs import conda_prefix

URL = r"http://127\.0\.0\.1:\d+/[0-9a-f]{32}/"
PYTHON = "{}.{}".format(*sys.version_info)
TIMEOUT = 60
MAGENTA = (255, 0, 255)
IN_BOTH_BROWSERS = pytest.mark.parametrize("browser", ["chromium", "firefox"], indirect=True)

# Firefox talks only to our server, whose URL has no name to look up.
QUIET_FIREFOX = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "browser.region.network.url": "",
    **dict.fromkeys(
        (
            *("app.normandy.enabled", "app.update.auto", "browser.region.update.enabled", "dom.push.enabled"),
            *("datareporting.healthreport.uploadEnabled", "datareporting.policy.dataSubmissionEnabled"),
            *("extensions.blocklist.enabled", "extensions.systemAddon.update.enabled"),
            *("network.captive-portal-service.enabled", "network.connectivity-service.enabled"),
            *("toolkit.telemetry.enabled", "toolkit.telemetry.unified"),
        ),
        False,
    ),
}

# The hash of "body {}", which Playwright adds for a screenshot. Firefox reports that our policy refuses it.
SCREENSHOT_STYLE = "YjaKGiklmzC6wjXA513HAMmzus8VE61XCOT+SmwNZWA="
QUIET_CHROMIUM = ["--disable-gpu", "--disable-quic"]


def playwright_prefix():
    return conda_prefix(f"python={PYTHON} playwright-python=1.58")


@contextlib.contextmanager
def browsers():
    """A function that gives each browser by its name, and starts it at the first need.

    Debian has no Playwright, so this Python borrows conda-forge's. Only greenlet must be Debian's.
    """
    prefix = playwright_prefix()
    sys.path.append(str(prefix / f"lib/python{PYTHON}/site-packages"))
    os.environ["CONDA_PREFIX"] = str(prefix)
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=TIMEOUT * 1000)
    with sync_playwright() as playwright, contextlib.ExitStack() as started:
        del os.environ["CONDA_PREFIX"]

        @functools.cache
        def browser(name):
            if name == "chromium":
                launched = playwright.chromium.launch(
                    executable_path=shutil.which("chromium"), args=QUIET_CHROMIUM
                )
            else:
                # This channel speaks WebDriver BiDi, which a Firefox without Playwright's patches has.
                launched = playwright.firefox.launch(
                    channel="moz-firefox",
                    executable_path=shutil.which("firefox-esr") or shutil.which("firefox"),
                    firefox_user_prefs=QUIET_FIREFOX,
                    env={**os.environ, "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"},
                )
            return started.enter_context(launched)

        yield browser


class Page:
    def __init__(self, browser, url, **options):
        self.tab = browser.new_page(**{"viewport": {"width": 1440, "height": 860}, **options})
        self.tab.set_default_timeout(TIMEOUT * 1000)
        self.errors = []
        self.tab.on("pageerror", lambda error: self.errors.append(f"{error.message} {error.stack}"))
        self.tab.on("dialog", lambda dialog: self.errors.append(dialog.message))
        own = (url.partition("#")[0], "data:")
        self.tab.on("request", lambda sent: sent.url.startswith(own) or self.errors.append(sent.url))
        self.tab.goto(url)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.tab.context.close()
        assert [error for error in self.errors if SCREENSHOT_STYLE not in error] == []

    def expect(self, selector):
        from playwright.sync_api import expect

        return expect(self.tab.locator(selector))

    def says(self, selector, text):
        self.expect(selector).to_contain_text(text)
        return self.tab.locator(selector).inner_text()

    def row(self, key):
        return f".row[data-key={json.dumps(key)}] >> nth=0"

    def keys(self):
        return self.tab.eval_on_selector_all(".row", "rows => rows.map(row => row.dataset.key)")

    @contextlib.contextmanager
    def until(self, mark="picture"):
        """The page marks each new picture, and when the statistics are in."""
        self.tab.evaluate("performance.clearMarks()")
        yield
        self.settle(mark)

    def settle(self, mark="measured"):
        self.tab.evaluate(
            """([mark, timeout]) => new Promise((resolve, reject) => {
                const check = () => performance.getEntriesByName(mark).length && resolve();
                new PerformanceObserver(check).observe({type: "mark"});
                setTimeout(() => reject(new Error(`no ${mark}: ${document.body.innerText}`)), timeout);
                check();
            })""",
            [mark, TIMEOUT * 1000],
        )

    def select(self, key):
        with self.until("measured"):
            self.tab.click(self.row(key))

    def add(self, operand):
        self.tab.fill("#add", operand)
        self.tab.press("#add", "Enter")

    def press(self, key):
        self.tab.press("#stage", key)

    def numbers(self, part="tensor", having=None):
        """The texts in the cells, by their indices."""
        cells = f"figure[data-part={part}] .numbers span"
        self.tab.wait_for_selector(cells + (f"[data-index='{','.join(map(str, having))}']" if having else ""))
        found = self.tab.eval_on_selector_all(cells, "all => all.map(e => [e.dataset.index, e.textContent])")
        return {tuple(int(at) for at in index.split(",") if at): text for index, text in found}

    def shows(self, array, part="tensor", having=None):
        numbers = self.numbers(part, having)
        assert numbers == {index: brief(array[index]) for index in numbers}
        return numbers

    def reads(self, array, index):
        """The line under the picture has that element, exactly."""
        index = tuple(map(int, index))
        self.expect("#readout .index").to_have_text(str(list(index)))
        value = self.tab.inner_text("#readout .tensor .value")
        np.testing.assert_equal(array.dtype.type(value), array[index])
        bits = array[index].view(f"u{array.itemsize}")
        assert f"0x{bits:0{2 * array.itemsize}x}" in self.tab.inner_text("#readout .tensor .bits")

    def has_numbers_on_their_cells(self):
        """The canvas is drawn at the size that it has, and not stretched under the numbers."""
        self.tab.evaluate("new Promise(go => requestAnimationFrame(() => requestAnimationFrame(go)))")
        sizes = "c => [[c.height, c.width], [c.clientHeight, c.clientWidth]]"
        drawn, shown = self.tab.eval_on_selector(".surface canvas", sizes)
        assert drawn == shown

    def pixels(self, selector="figure .surface >> nth=0"):
        return np.asarray(Image.open(io.BytesIO(self.tab.locator(selector).screenshot())).convert("RGB"))

    def count(self, color, *selector):
        return int((self.pixels(*selector) == color).all(-1).sum())


def brief(value):
    return str(value) if value.dtype.kind in "iub" else f"{float(value):.4g}"


class Prompt:
    """A debugger that waits at its prompt, as a user's does."""

    def __init__(self, kind, program, **variables):
        self.kind, self.program = kind, program
        executable, *options = kind.executable
        self.child = pexpect.spawn(
            executable,
            [*options, str(program.path)],
            env=environment(**variables),
            encoding="utf-8",
            codec_errors="replace",
        )
        self.child.timeout, self.child.delaybeforesend = TIMEOUT, None
        self.child.setwinsize(1000, 1000)
        self.run(kind.load_command)

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        with self.child:
            if failure is None and not self.child.closed:
                self.quit()

    def quit(self):
        self.child.sendline("settings set auto-confirm true\nquit" if self.kind.name == "lldb" else "quit")
        self.child.expect(pexpect.EOF)
        self.child.close()
        assert self.child.exitstatus == 0, self.child.before
        assert not re.search("Traceback|Exception", self.child.before), self.child.before

    def run(self, command):
        self.child.sendline(command)
        self.child.sendline(f"{self.kind.python_command} print('do' + 'ne.')")
        self.child.expect_exact("done.")
        assert not re.search("Traceback|Exception", self.child.before), self.child.before
        return self.child.before

    def go(self, command, said="stop_here"):
        self.child.sendline(command)
        self.child.expect(said)
        found = self.child.match
        # LLDB gives the program what is typed until it has its prompt back.
        self.child.expect(r"\((gdb|lldb)\) ")
        return found

    def stop_at(self, label, command="continue"):
        self.run(self.kind.break_command(self.program, label))
        self.go(command, rf'stop_here\("{label}')
        return self

    def viewer(self, arguments=""):
        said = self.run(f"tensor-viewer {arguments}")
        assert re.search(URL, said), said
        return re.search(URL, said).group()


@contextlib.contextmanager
def viewed(*arguments, cwd=None, **variables):
    """The URL of `tensorloupe view`."""
    command = shell.words("view", *arguments)
    with subprocess.Popen(
        command, cwd=cwd, env=environment(**variables), stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            url = process.stdout.readline().strip()
            assert re.fullmatch(URL, url)
            yield url
        finally:
            process.send_signal(signal.SIGTERM)
        assert process.wait(TIMEOUT) == 0


def fetch(url, body=None, **headers):
    parts = urllib.parse.urlsplit(url)
    with contextlib.closing(http.client.HTTPConnection(parts.netloc, timeout=TIMEOUT)) as connection:
        connection.request("GET" if body is None else "POST", parts.path, body, headers)
        response = connection.getresponse()
        return response.status, response.read()


class Client:
    """Asks what the page would, and what it would not."""

    def __init__(self, url):
        self.url, self.moment = url, 0
        self.refresh()

    def refresh(self):
        while (state := self.ask("state"))["state"] == "busy":
            continue
        self.moment = state["moment"]
        return state

    def ask(self, name, **request):
        _, reply = fetch(self.url + name, json.dumps({"moment": self.moment, **request}))
        line, _, numbers = reply.partition(b"\n")
        return {**json.loads(line), "numbers": np.frombuffer(numbers)}

    def failure(self, name, **request):
        reply = self.ask(name, **request)
        assert "failure" in reply, (request, reply)
        return "{cause}; {way_out}".format(**reply["failure"])
