"""The VS Code extension in code-server, and what it tells the adapters that are not packaged."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess

import numpy as np
import pytest
from browser import TIMEOUT
from debuggers import Gdb, Lldb, environment
from programs import BUILD, EXTENSION, INSTALLED, ROOT, Program, conda_prefix

pytestmark = pytest.mark.conda

PROGRAM = Program("edited")
CODE_SERVER = "code-server=4.114"
SETTINGS = {
    "files.simpleDialog.enable": True,
    "workbench.startupEditor": "none",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "git.enabled": False,
    "chat.disableAIFeatures": True,
    "telemetry.telemetryLevel": "off",
    "extensions.autoCheckUpdates": False,
}


def packed(folder):
    tree = folder / "linux-x64"
    if INSTALLED:
        shutil.copytree(INSTALLED, tree)
    else:
        subprocess.run(
            ["cmake", "--install", BUILD, "--strip", "--prefix", tree], check=True, capture_output=True
        )
    subprocess.run([ROOT / "packaging" / "vscode" / "pack", folder / "ours.vsix", tree], check=True)
    return folder / "ours.vsix"


@contextlib.contextmanager
def code_server(home, work):
    """Its URL. Like any remote connection, it keeps the browser apart from the extension and the debugger."""
    tools = conda_prefix(CODE_SERVER) / "bin"
    variables = environment(HOME=str(home), EXTENSIONS_GALLERY="{}", PATH=f"{tools}:/usr/bin")
    variables |= {"SOURCE": str(PROGRAM.source), "LINE": str(PROGRAM.line_of("inner"))}
    command = [tools / "code-server", "--user-data-dir", home, "--extensions-dir", home / "extensions"]
    shutil.copytree(ROOT / "tests" / "editor", home / "extensions" / "tests.stand-in-1.0.0")
    for scope in ("User", "Machine"):
        (home / scope).mkdir()
        (home / scope / "settings.json").write_text(json.dumps(SETTINGS))
    subprocess.run([*command, "--install-extension", packed(home)], env=variables, check=True)
    quiet = [f"--disable-{part}" for part in ("telemetry", "update-check", "workspace-trust", "proxy")]
    command += [*quiet, "--auth", "none", "--bind-addr", "127.0.0.1:0"]
    with subprocess.Popen(
        command, env=variables, stdout=subprocess.PIPE, text=True, process_group=0
    ) as server:
        try:
            said = next(line for line in server.stdout if "HTTP server listening" in line)
            yield f"{said.split()[-1]}?folder={work}"
        finally:
            os.killpg(server.pid, signal.SIGTERM)  # Its launcher would leave it running.


def test_in_code_server(browser, tmp_path):
    from playwright.sync_api import expect

    home, work = tmp_path / "home", tmp_path / "work"
    (work / ".vscode").mkdir(parents=True)
    launch = {"type": "lldb-dap", "request": "launch", "name": "test", "program": str(PROGRAM.path)}
    (work / ".vscode" / "launch.json").write_text(
        json.dumps({"configurations": [launch | {"disableASLR": False}]})
    )

    with (
        code_server(home, work) as url,
        browser.new_context(viewport={"width": 1800, "height": 1000}) as window,
    ):
        window.route(re.compile(r"^https?://(?!127\.0\.0\.1[:/]).*"), lambda route: route.abort())
        tab = window.new_page()
        tab.set_default_timeout(TIMEOUT * 1000)
        tab.goto(url)
        variable = tab.locator(".debug-variables .monaco-list-row", has_text="values")

        def choose(item):
            variable.click(button="right")
            # The menu takes no click in its first moments.
            tab.get_by_role("menuitem", name=item, exact=True).click(delay=300)

        def select_frame(name):
            tab.locator(".debug-call-stack .stack-frame", has_text=name).first.click()

        expect(variable).to_contain_text("float32[3] NaN=1 [1, nan, 3]")
        choose("View tensor")
        page = tab.frame_locator("iframe.webview").frame_locator("#active-frame")
        page.get_by_role("button", name="Heat map").click()
        expect(page.locator("figure .numbers span")).to_have_text(["1", "nan", "3"])

        select_frame("main")
        expect(page.locator("#rows")).to_contain_text("outer_only")
        expect(page.locator("#rows")).to_contain_text("float64[4] 10 to 40")

        expect(variable).to_contain_text("float64[4]")
        choose("Statistics")
        expect(tab.locator(".output-view .view-lines")).to_contain_text(re.compile(r"sum\s100\s"))

        choose("Save")
        dialog = tab.locator(".quick-input-box input")
        expect(dialog).to_have_value(f"{work}/values.npy")
        dialog.press("Enter")
        expect(tab.locator(".output-view .view-lines")).to_contain_text("values.npy")
        assert np.load(work / "values.npy").tolist() == [10, 20, 30, 40]


def from_adapters(expression):
    script = f"const {{ adapters }} = require('{ROOT}/packaging/vscode/adapters.js');"
    script += f"Promise.resolve({expression}).then((found) => console.log(JSON.stringify(found)))"
    return json.loads(subprocess.check_output([conda_prefix(CODE_SERVER) / "bin" / "node", "-e", script]))


@pytest.fixture
def odd_folder(tmp_path):
    (tmp_path / "it's my folder").symlink_to(EXTENSION)
    return json.dumps(f"{tmp_path}/it's my folder")


def test_what_codelldb_is_told(odd_folder):
    first, own = from_adapters(f"adapters.lldb.loading({{ initCommands: ['own'] }}, {odd_folder})")[
        "initCommands"
    ]
    steps = [first, Lldb.break_command(PROGRAM, "inner"), "run", "tensor-print values"]
    said = subprocess.check_output(Lldb.batch_command(PROGRAM, steps), env=environment(), text=True)
    assert (own, "float32[3] cpu" in said) == ("own", True)


def test_what_cpptools_is_told(odd_folder):
    commands = from_adapters(f"adapters.cppdbg.loading({{}}, {odd_folder})")["setupCommands"]
    selecting = from_adapters("adapters.cppdbg.selecting(null, async () => '1')")
    steps = [command["text"] for command in commands]
    steps += [Gdb.break_command(PROGRAM, "inner"), "run"]
    steps += [
        "-data-evaluate-expression --thread 1 --frame 1 $_tensor_frame()",
        *selecting,
        "tensor-print values",
    ]
    lines = [step if step[0] == "-" else f"-interpreter-exec console {json.dumps(step)}" for step in steps]
    command = [*Gdb.executable, "--interpreter=mi", PROGRAM.path]
    said = subprocess.check_output(command, env=environment(), input="\n".join(lines) + "\n", text=True)
    assert ('^done,value="1"' in said, "float64[4] cpu" in said, "^error" in said) == (True, True, False), (
        said
    )
