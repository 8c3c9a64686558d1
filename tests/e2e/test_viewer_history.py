"""What the viewer compares from stop to stop: only an object with itself."""

import re

import pytest
from browser import Client, Page, Prompt
from debuggers import DEBUGGERS, Gdb
from programs import GCC, Program

PROGRAM = Program("viewed_calls", GCC, ("-pthread",))


def marks(client):
    """As the page asks: each readable row's "new", "changed" or "same", or None if it is not compared."""
    client.refresh()
    rows = client.ask("list")["groups"][0]["rows"]
    found = {}
    for key in (row["key"] for row in rows if "error" not in row):
        (health,) = client.ask("health", keys=[key])["healths"]
        change = {True: "changed", False: "same", None: None}[health.get("has_changed")]
        found[key] = "new" if health.get("is_new") else change
    return found


def against_previous(client, key):
    reply = client.ask("compare", key=key, is_against_previous=True)
    return reply["failure"]["cause"] if "failure" in reply else " ".join(reply["rows"][0])


@pytest.mark.parametrize("kind", DEBUGGERS)
def test_only_the_same_object_is_compared(kind):
    with Prompt(kind, PROGRAM) as prompt:
        client = Client(prompt.stop_at("unwinding", "run").viewer())
        assert marks(client) == {"own": None}
        prompt.stop_at("unwinding")
        assert marks(client) == {"own": None}
        prompt.run("up")
        assert marks(client) == {"own": None}
        assert "has not seen this object" in against_previous(client, "own")
        prompt.stop_at("unwinding")
        assert marks(client) == {"own": "same"}

        # Two calls from one place have one argument in common.
        prompt.stop_at("layer")
        assert marks(client) == {"input": None, "sums": None, "copy": None}
        prompt.stop_at("layer")
        assert marks(client) == {"input": "new", "sums": "changed", "copy": "new"}
        assert "has not seen this object" in against_previous(client, "copy")

        prompt.stop_at("both")
        assert marks(client) == {"own": None}
        prompt.run("thread select 2" if kind.name == "lldb" else "thread 2")
        assert client.refresh()["place"].count("work at") == 1
        assert marks(client) == {"own": None}

        prompt.stop_at("first")
        assert marks(client)["growing"] is None
        prompt.run("p growing._M_impl._M_start[5] = 9")
        assert marks(client)["growing"] == "changed"
        assert "DIFFER 1 of 4000" in against_previous(client, "growing")
        prompt.stop_at("loop")
        assert marks(client).items() >= {("growing", "same"), ("later", "new")}

        # A call in an expression is no stop.
        prompt.stop_at("loop")
        for command in ("p step", "p growing.size()"):
            prompt.run(command)
            assert marks(client).items() >= {("growing", "changed"), ("later", "same")}
            assert "in shape" in against_previous(client, "growing")

        for key in ("summ(growing, -1)", "2 * summ(growing)"):
            assert re.search("no function 'summ'.* sum ", client.failure("describe", key=key))


@pytest.mark.conda
def test_the_picture_outlasts_a_new_length_a_long_run_and_the_server(browser):
    with (
        Prompt(Gdb, PROGRAM) as prompt,
        Page(browser, prompt.stop_at("loop", "run").viewer("growing")) as page,
    ):
        page.settle()
        page.tab.click("#mode-heat")
        page.press("M")
        before = page.numbers(having=(3999,))
        with page.until("measured"):
            prompt.stop_at("loop")
        page.says("#signature", "float32[8000]")
        grown = page.numbers(having=(3999,))
        assert (grown[3999,], grown[4000,]) == (before[3999,], "-1")
        page.says(page.row("growing"), "changed")
        page.says(page.row("later"), "7 to 7")

        def picture_stays():
            page.expect("body.outdated").to_be_visible()
            page.tab.click(page.row("later"))
            page.tab.set_viewport_size({"width": 1440, "height": page.tab.viewport_size["height"] - 60})
            page.says("#readout", "later")
            assert page.tab.inner_text("#name") == "growing"
            assert page.numbers() == grown
            page.has_numbers_on_their_cells()
            page.tab.click(page.row("growing"))

        prompt.child.sendline("continue")
        page.says("#state", "Running")
        picture_stays()
        prompt.child.sendintr()
        page.says("#state", "Stopped")
        with page.until("measured"):
            prompt.run("frame function main")
        page.says("#signature", "float32[16000]")
        prompt.run("tensor-viewer --stop")
        page.says("#state", "Disconnected")
        picture_stays()
