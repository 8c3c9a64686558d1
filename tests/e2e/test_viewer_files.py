"""`tensorloupe view`, and the one file that `show --html` writes."""

import json
import os
import re
import select
import socket
import subprocess
import sys
import urllib.parse
import urllib.request
from pathlib import Path

import numpy as np
import pytest
import shell
from browser import IN_BOTH_BROWSERS, MAGENTA, TIMEOUT, Client, Page, brief, fetch, viewed
from debuggers import Gdb
from programs import DEBIAN_EIGEN, GCC, Program
from stage import DTYPES, random_array

RANDOM = np.random.default_rng(21)
HEADS = RANDOM.normal(size=(300, 3, 5, 7)).astype("float32")
HEADS[250, 1, 4, 2] = np.nan


def saved(folder, **arrays):
    for name, array in arrays.items():
        np.save(folder / name, array)
    return folder


@pytest.mark.conda
@IN_BOTH_BROWSERS
def test_axes_slides_and_tiles(browser, tmp_path):
    with viewed(saved(tmp_path, t=HEADS) / "t.npy") as url, Page(browser, url) as page:
        page.settle()
        assert page.count(MAGENTA) == 0
        page.press("n")
        page.reads(HEADS, (250, 1, 4, 2))
        page.shows(HEADS, having=(250, 1, 4, 2))
        page.press("]")
        page.shows(HEADS, having=(251, 1, 4, 2))
        page.press("ArrowLeft")
        page.reads(HEADS, (251, 1, 4, 1))

        with page.until():
            page.tab.click("#tile-0")
        assert page.count(MAGENTA) > 0
        page.tab.select_option("#rows-axis", "3")
        page.tab.click("#tile-1")
        page.tab.fill("#number-0", "17")
        page.tab.fill("#number-1", "2")
        assert len(page.shows(HEADS, having=(17, 2, 0, 0))) == 35
        boxes = [page.tab.locator(f"[data-index='17,2,0,{at}']").bounding_box() for at in (0, 1)]
        assert boxes[0]["x"] == boxes[1]["x"]

        page.tab.select_option("#scale", "fixed")
        for end, text in (("low", "-100"), ("high", "-50")):
            page.tab.fill(f"#scale-{end}", text)
            page.tab.press(f"#scale-{end}", "Enter")
        page.says("figcaption", "above")
        counts, _ = np.histogram(HEADS[np.isfinite(HEADS)].astype("float64"), 48)
        bars = page.tab.eval_on_selector_all(".bars div", "bars => bars.map(bar => bar.title)")
        assert [int(bar.split()[-1]) for bar in bars] == counts.tolist()


@pytest.mark.conda
def test_a_billion_elements_zoom_down_to_their_numbers(browser, tmp_path):
    with (tmp_path / "t.bin").open("wb") as file:
        file.truncate(1 << 30)
        file.seek(20001 * 32768 + 30002)
        file.write(b"\x7f\x38")
    options = ("--dtype", "float8_e4m3fn", "--shape", "32768,32768")
    with viewed(tmp_path / "t.bin", *options) as url, Page(browser, url) as page:
        page.settle("picture")
        rows, columns = np.nonzero((page.pixels() == MAGENTA).all(-1))
        corner = page.tab.locator(".surface").bounding_box()
        page.tab.mouse.move(corner["x"] + columns.mean() + 0.5, corner["y"] + rows.mean() + 0.5)
        page.says("#readout", "[20001, 30002]nan 0x7f  0 1111 111")
        page.press("n")
        numbers = page.numbers(having=(20001, 30002))
        assert {at: text for at, text in numbers.items() if text != "0"} == {
            (20001, 30002): "nan",
            (20001, 30003): "1",
        }
        page.tab.mouse.down()
        page.tab.mouse.move(corner["x"] + 10, corner["y"] + rows.mean(), steps=3)
        page.tab.mouse.up()
        page.numbers(having=(20001, max(column for _, column in numbers) + 2))
        page.tab.mouse.wheel(0, 2000)
        page.says("figcaption", "a cell is the greatest in magnitude of")


@pytest.mark.conda
def test_images_and_lines(browser, tmp_path):
    photo = np.zeros((40, 60, 3), "uint8")
    photo[:, :30] = (200, 30, 10)
    wave = np.sin(np.arange(100_000) / 3000)
    wave[70_001] = np.nan
    np.savez(
        tmp_path / "a.npz", photo=photo, planar=photo.transpose(2, 0, 1), wave=wave, none=np.ones((0, 3))
    )
    with viewed(tmp_path / "a.npz") as url, Page(browser, url, color_scheme="dark") as page:
        page.says("#name", "#wave")
        page.settle()
        assert page.count(MAGENTA) > 100
        page.press("m")
        page.reads(wave, [np.nanargmin(wave)])
        for name in ("planar", "photo"):
            page.select(f"file:{tmp_path}/a.npz#{name}")
            red = page.count((200, 30, 10))
            assert red == pytest.approx(page.count((0, 0, 0)), rel=0.02)
        with page.until():
            page.tab.select_option("#channels", "2 BGR")
        assert page.count((10, 30, 200)) == red > 0
        page.press("ArrowRight")
        page.says("#readout", "[0, 0, :]200, 30, 10")
        page.tab.click(page.row(f"file:{tmp_path}/a.npz#none"))
        page.says("#stage-notice", "It has no elements")
        dark = page.pixels("header").mean()
        page.press("t")
        assert dark < 60 < 200 < page.pixels("header").mean()


@pytest.mark.conda
def test_a_checkpoint_is_a_tree_that_follows_its_file(browser, tmp_path):
    entries = {
        f"model.layers.{i}.{part}.weight": np.full((2, 2), i + 0.5) for i in range(900) for part in "qk"
    }
    entries["model.layers.857.k.weight"][1, 0] = np.inf
    np.savez(tmp_path / "m.npz", **entries)
    with viewed("m.npz", cwd=tmp_path) as url, Page(browser, url) as page:
        page.says("#name", "file:m.npz#model.layers.857.k.weight")
        page.shows(entries["model.layers.857.k.weight"])
        page.says(".folder >> nth=0", "model.layers1 of1800")
        assert page.tab.locator("#rows > *").count() < 50
        page.tab.click(".folder >> nth=3")
        with page.until():
            page.tab.press("#list", "ArrowDown")
        assert page.numbers()[0, 0] == "2.5"
        np.savez(tmp_path / "m.npz", **{name: -values for name, values in entries.items()})
        page.says(".numbers span >> nth=0", "-2.5")


@pytest.mark.conda
def test_a_trace_is_a_timeline_against_its_reference(browser, tmp_path):
    values = RANDOM.normal(size=(4, 5))
    for run in ("good", "bad"):
        with Gdb(Program("hot", GCC, DEBIAN_EIGEN)) as gdb:
            gdb.start("round")
            gdb.run(f"tensor-trace kernel --tensor file:{tmp_path}/now.npy --to {tmp_path}/{run} --values")
            gdb.run("break kernel")
            for step in range(6):
                np.save(tmp_path / "now", values * step + (run == "bad" and step >= 3) * 0.25)
                gdb.run("continue")
    with viewed("bad", "--against", "good", cwd=tmp_path) as url, Page(browser, url) as page:
        page.says("#first-bad", "First difference: hit 4")
        page.says("#name", "#hit 4")
        snr = 20 * np.log10(np.linalg.norm(values * 3) / np.linalg.norm(np.full(20, 0.25)))
        page.says("#run-text", f"SNR {snr:.1f} dB")
        page.says("#verdict", "20 of 20")
        page.press("e")
        page.shows(values * 3 + 0.25)
        page.shows(values * 3, "reference")
        page.tab.click("#timeline", position={"x": 54 + 28 * 1.5, "y": 40})
        page.says("#run-text", f"hit 2 · {brief(values.min())} to {brief(values.max())} · same")
        page.expect("#verdict.good").to_be_visible()


@pytest.mark.conda
def test_one_file_needs_no_server(browser, tmp_path):
    name = "<!--<script>.npy"
    np.save(tmp_path / name, HEADS)
    saved(tmp_path, ref=np.nan_to_num(HEADS) + np.float32(1))
    said = shell.run("show", name, "--against", "ref.npy", "--html", "a.html", cwd=tmp_path).stdout
    assert "written to a.html" in said
    assert "exists" in shell.run("show", name, "--html", "a.html", cwd=tmp_path, status=2).stderr
    with Page(browser, (tmp_path / "a.html").as_uri(), offline=True) as page:
        page.says("#name", name)
        page.says("#measure-NaN", "1 of 31500")
        page.press("n")
        page.reads(HEADS, (250, 1, 4, 2))
        page.shows(HEADS, having=(250, 1, 4, 2))
        page.shows(HEADS.astype("float64") - np.load(tmp_path / "ref.npy"), "error")


def pooled(matrix, steps, reduce):
    for axis, step in enumerate(steps):
        matrix = reduce.reduceat(matrix, np.arange(0, matrix.shape[axis], step), axis)
    return matrix


def test_cells_and_searches_against_numpy(tmp_path):
    random = np.random.default_rng(22)
    shapes = [(1, 3_000_000), (700_000, 3), (140, 17_000), (3, 50, 2, 40), (9, 8, 7)]
    arrays = {f"t{i}": random_array(random, DTYPES[i % len(DTYPES)], shapes[3 + i % 2]) for i in range(28)}
    arrays |= {f"big{i}": random.normal(size=shape).astype("float32") for i, shape in enumerate(shapes[:3])}
    arrays["big2"][139, 16_999] = -np.float32("nan")
    np.savez(tmp_path / "a.npz", **arrays)
    with viewed("a.npz", cwd=tmp_path) as url:
        client = Client(url)
        for name, array in [*arrays.items()] * 3:
            key = f"file:a.npz#{name}"
            axes = random.permutation(array.ndim)[:2].tolist()
            start = [int(random.integers(length // 4 + 1)) for length in array.shape]
            matrix = array[tuple(slice(at, None) if i in axes else at for i, at in enumerate(start))]
            matrix = matrix.T if axes[0] > axes[1] else matrix
            steps = [length // int(random.integers(1, 60)) + 1 for length in matrix.shape]
            boxes = [{"start": start, "size": matrix.shape}]
            cells = client.ask("picture", key=key, axes=axes, steps=steps, boxes=boxes, mode="line")[
                "numbers"
            ]
            if array.dtype.kind == "c":
                matrix = np.where(np.isnan(matrix), np.nan, np.abs(matrix.astype("complex128")))
            ends = [pooled(matrix.astype("float64"), steps, end) for end in (np.minimum, np.maximum)]
            np.testing.assert_allclose(cells, np.stack(ends, -1).ravel(), 1e-15 * (array.dtype.kind == "c"))

            nans = np.argwhere(np.isnan(array)).tolist()
            wanted = next((index for index in nans if index > start), nans[0] if nans else None)
            assert client.ask("search", key=key, what="nan", after=start)["index"] == wanted


def test_a_zoom_made_from_the_overview_is_exact(tmp_path):
    array = RANDOM.normal(size=(2, 1001, 1203))
    array[1, 1000, 700], array[1, 130, 1202] = np.nan, -np.inf
    with viewed("t.npy", cwd=saved(tmp_path, t=array)) as url:
        client = Client(url)
        for step, corner, end in ((64, 0, None), (32, 128, None), (16, 16, 992), (16, 8, 992), (48, 96, 990)):
            for tile in (0, 1):
                matrix = array[tile, corner:end, corner:end]
                request = {"axes": [1, 2], "boxes": [{"start": [tile, corner, corner], "size": matrix.shape}]}
                cells = client.ask("picture", key="file:t.npy", steps=[step, step], mode="line", **request)
                ends = [pooled(matrix, (step, step), extreme) for extreme in (np.minimum, np.maximum)]
                np.testing.assert_equal(cells["numbers"], np.stack(ends, -1).ravel())


def test_only_the_page_itself_gets_an_answer(tmp_path):
    saved(tmp_path, t=HEADS, other=HEADS)
    (tmp_path / "inner" / "most").mkdir(parents=True)
    (tmp_path / "link").symlink_to("inner/most")
    saved(tmp_path / "inner", t=HEADS)
    with viewed("t.npy", cwd=tmp_path) as url:
        parts = urllib.parse.urlsplit(url)
        root = f"http://{parts.netloc}/"
        assert fetch(url, Host="localhost:9999")[0] == fetch(url + "main.js")[0] == 200
        assert fetch(url + "state", "{}", Host="localhost:9", Origin="http://localhost:9")[0] == 200
        for path in (root, root + "main.js", root + "0" * 32 + "/", url[:-2] + "/"):
            assert fetch(path)[0] == fetch(path + "state", "{}")[0] == 403
        for headers in (
            {"Host": "example.invalid"},
            {"Host": "127.0.0.1.example.invalid"},
            {"Origin": "http://example.invalid"},
            {"Origin": "http://127.0.0.1:1"},
            {"Origin": "null"},
        ):
            assert fetch(url, **headers)[0] == fetch(url + "state", "{}", **headers)[0] == 403
        assert fetch(url + "../t.npy")[0] == 404
        listening = re.findall(rf" (\w+):{parts.port:04X} 0+:0000 0A", Path("/proc/net/tcp").read_text())
        assert listening == ["0100007F"]

        client = Client(url)
        for path in ("other.npy", "link/../t.npy"):
            assert "may not open" in client.failure("describe", key=f"file:{path}")
        assert client.ask("describe", key="file:./t.npy[0] * 2")["shape"] == [3, 5, 7]
        for body in ("", "[", "[]", '{"moment": 1}', "[" * 100_000):
            assert "failure" in json.loads(fetch(url + "picture", body, **{"Content-Type": "text/plain"})[1])
        good = {"key": "file:t.npy", "axes": [2, 3], "steps": [1, 1], "mode": "heat"}
        box = {"start": [0, 0, 0, 0], "size": [5, 7]}
        for change in (
            *({"axes": axes} for axes in ([2, 2], [2, 4], [-2, 3], "xy")),
            *({"steps": steps} for steps in ([0, 1], [1, -(2**63)])),
            *({"boxes": [box | {"start": start}]} for start in ([0], [300, 0, 0, 0], [0, 0, 1, 0], [-1] * 4)),
            {"boxes": [box | {"size": [2**62, 7]}]},
        ):
            assert "reload the page" in client.failure("picture", **good | {"boxes": [box]} | change)


def test_the_program_opens_a_browser_or_says_why_not(tmp_path):
    saved(tmp_path, t=HEADS)
    opener = tmp_path / "opener"
    opener.write_text(f'#!/bin/sh\necho "$@" >> {tmp_path}/opened\n')
    opener.chmod(0o755)
    os.mkfifo(tmp_path / "opened")
    with viewed(tmp_path / "t.npy", "--no-open", BROWSER=str(opener)) as url:
        port = urllib.parse.urlsplit(url).port
        assert "Address already in use" in shell.refusal("view", tmp_path / "t.npy", "--port", port)
        socket.create_connection(("127.0.0.1", port)).close()
    with (
        (tmp_path / "opened").open("r+b", buffering=0) as opened,
        viewed(tmp_path / "t.npy", BROWSER=str(opener)) as url,
    ):
        assert select.select([opened], [], [], TIMEOUT)[0]
        # Every user can read the browser's arguments. They lead to the page once, and only for us.
        one_time_url = opened.readline().decode().strip()
        assert urllib.parse.urlsplit(url).path.strip("/") not in one_time_url
        if os.geteuid() == 0:
            script = (
                f"import urllib.request as r; r.build_opener(r.ProxyHandler({{}})).open({one_time_url!r})"
            )
            stranger = subprocess.run(
                [sys.executable, "-c", script], user="nobody", capture_output=True, cwd="/"
            )
            assert b"403" in stranger.stderr
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(one_time_url) as response:
            assert response.url == url
        assert fetch(one_time_url)[0] == 403
    assert "No such file" in shell.refusal("view", tmp_path / "none.npy")
