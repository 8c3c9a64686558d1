"""What the page shows is whole and true at any size, and it keeps the user's place."""

import json
import re
import urllib.parse

import numpy as np
import pytest
import shell
from browser import IN_BOTH_BROWSERS, Client, Page, brief, viewed

pytestmark = pytest.mark.conda
RANDOM = np.random.default_rng(23)

# Each number of which a part is in sight, but not all, or not on one line. What scrolls is not cut.
CUT_NUMBERS = r"""() => {
    const cut = [];
    const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
        const text = texts.currentNode;
        if (text.parentElement.closest(".name, .role, #name, option")) continue;
        for (const found of text.data.matchAll(/-?\d[\w.+-]*/g)) {
            const range = new Range();
            range.setStart(text, found.index);
            range.setEnd(text, found.index + found[0].length);
            const boxes = [...range.getClientRects()].filter((box) => box.width > 0);
            let isCut = new Set(boxes.map((box) => box.top)).size > 1;
            for (let owner = text.parentElement; owner && boxes.length; owner = owner.parentElement) {
                const style = getComputedStyle(owner), edge = owner.getBoundingClientRect(), [box] = boxes;
                if (style.overflowY === "hidden" && box.top >= edge.bottom - 2) { isCut = false; break; }
                const clips = style.overflowX === "hidden" || owner === document.body;
                isCut ||= clips && (box.right > edge.right + 1 || box.left < edge.left - 1);
                isCut ||= style.overflowY === "hidden" && box.bottom > edge.bottom + 3;
            }
            if (isCut) cut.push(text.data);
        }
    }
    return cut;
}"""


def write_safetensors(path, **arrays):
    header, start = {}, 0
    for name, array in arrays.items():
        header[name] = {"dtype": "F32", "shape": array.shape, "data_offsets": [start, start + 4 * array.size]}
        start += 4 * array.size
    text = json.dumps(header).encode()
    values = b"".join(array.astype("<f4").tobytes() for array in arrays.values())
    path.write_bytes(len(text).to_bytes(8, "little") + text + values)


@IN_BOTH_BROWSERS
def test_no_number_is_cut_and_no_picture_is_a_sliver(browser, tmp_path):
    reference = RANDOM.normal(size=(12, 10, 30, 100)).astype("float32") * np.float32(1e-3)
    tensor = reference.copy()
    tensor[11, 9, 29, 99] -= np.float32(9.012e-5)
    np.savez(tmp_path / "a.npz", w=tensor)
    np.savez(tmp_path / "b.npz", w=reference)
    with viewed("a.npz", "--against", "b.npz", "--snr", 20, cwd=tmp_path) as url, Page(browser, url) as page:
        assert page.says("#verdict", "SNR").startswith("close")
        page.says("figure[data-part=tensor] figcaption", "tensor file:a.npz#w")
        page.says("figure[data-part=reference] figcaption", "reference file:b.npz#w")
        page.press("e")
        page.reads(tensor, (11, 9, 29, 99))
        for width, height in ((1280, 720), (900, 700), (700, 450), (380, 560)):
            with page.until():
                page.tab.set_viewport_size({"width": width, "height": height})
            error = float(page.says("#readout .error .value", "e-05"))
            assert error == float(tensor[11, 9, 29, 99]) - float(reference[11, 9, 29, 99])
            assert page.tab.evaluate(CUT_NUMBERS) == []
            for picture in page.tab.locator("figure:visible .numbers").all():
                assert min(picture.bounding_box()[side] for side in ("width", "height")) > 60
            page.shows(tensor)
            page.says("#result", "close")
        page.tab.click("#part-reference")
        page.shows(reference, "reference")
        page.expect("aside").to_be_hidden()
        page.tab.click("#show-statistics")
        page.expect("#verdict").to_be_visible()


@IN_BOTH_BROWSERS
def test_the_users_place_is_kept(browser, tmp_path):
    arrays = {name: RANDOM.normal(size=(200, 60, 70)).astype("float16") for name in "abc"}
    np.savez(tmp_path / "m.npz", **arrays)
    a, b, c = (f"file:m.npz#{name}" for name in "abc")
    with viewed("m.npz", cwd=tmp_path) as url, Page(browser, url) as page:
        page.settle()
        page.select(b)
        page.tab.focus("#against")
        for wanted in (a, c):
            page.tab.keyboard.press("ArrowDown")
            page.says("figure[data-part=reference] figcaption", wanted)
            page.expect("#against").to_be_focused()
        page.says("#verdict", "DIFFER")
        page.press("M")
        greatest = np.unravel_index(arrays["b"].argmax(), arrays["b"].shape)
        page.reads(arrays["b"], greatest)
        page.add(f"{a}[0] * 2")
        page.says("#signature", "[60, 70]")
        page.select(b)
        page.press("t")
        page.tab.fill("#filter", "a")
        before = page.shows(arrays["c"], "reference", having=greatest)

        page.tab.reload()
        page.says("#name", b)
        page.reads(arrays["b"], greatest)
        assert page.numbers("reference") == before
        page.expect("html").to_have_attribute("data-theme", "dark")
        assert page.keys() == [f"{a}[0] * 2", a]
        page.tab.press("#filter", "Escape")
        page.expect(".row").to_have_count(4)
        page.expect("#filter").to_have_value("")

        page.select(f"{a}[0] * 2")
        page.tab.click(".row button")
        page.expect("#name").to_have_text(a)

    # A URL that was edited, or is of a tensor of another shape.
    view = {"key": b, "camera": {"scale": "x"}, "cursor": [999], "index": 3, "range": [2, 1]}
    view["arrangement"] = {"mode": "image", "axes": [7, 7], "tiled": [True] * 3}
    place = urllib.parse.urlencode(
        [("select", b), ("view", json.dumps(view)), ("view", "{"), ("view", "null")]
    )
    with viewed("m.npz", cwd=tmp_path) as url, Page(browser, f"{url}#{place}") as page:
        page.says("#measure-max", brief(arrays["b"].max()))


def test_shards_that_are_rewritten(browser, tmp_path):
    index = {"weight_map": {"a": "one.safetensors", "b": "one.safetensors", "c": "two.safetensors"}}
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps(index))
    write_safetensors(tmp_path / "one.safetensors", a=np.full((2, 3), 1), b=np.full((2, 3), 2))
    write_safetensors(tmp_path / "two.safetensors", c=np.full((2, 2), 3))
    a, b = (f"file:{tmp_path}#{name}" for name in "ab")
    with viewed(tmp_path) as url:
        client = Client(url)
        write_safetensors(tmp_path / "one.safetensors", b=np.full((3, 3), 4), a=np.full((3, 2), 5))
        assert client.ask("statistics", key=a)["is_stale"]
        with Page(browser, url) as page:
            page.says(page.row(a), "float32[3, 2] 5 to 5")
            page.says(page.row(b), "float32[3, 3] 4 to 4")
            (tmp_path / "two.safetensors").write_bytes(b"cut")
            page.says(".unchecked", "two.safetensors")
            page.press("r")
            page.expect(".row").to_have_count(0)
            write_safetensors(tmp_path / "two.safetensors", c=np.full((5, 2), 6))
            page.says(page.row(f"file:{tmp_path}#c"), "float32[5, 2] 6 to 6")


def test_an_old_header_never_reads_new_bytes(tmp_path):
    np.save(tmp_path / "t", np.ones((2, 3), "float32"))
    with viewed("t.npy", cwd=tmp_path) as url:
        client = Client(url)
        assert client.ask("describe", key="file:t.npy * 2")["shape"] == [2, 3]
        np.save(tmp_path / "t", np.ones((4, 4), "int8"))
        assert client.ask("statistics", key="file:t.npy * 2")["is_stale"]
        client.moment = client.ask("state", outdated=client.moment)["moment"]
        assert client.ask("describe", key="file:t.npy * 2")["shape"] == [4, 4]


def test_the_least_and_the_greatest_numbers(browser, tmp_path):
    least, most = 5e-324, np.finfo("float64").max
    arrays = {
        "a": np.array([[0, least], [0, 0]]),
        "b": np.array([[-least, least], [0, 0]]),
        "c": np.array([[-most, most], [0, 1]]),
        "d": np.array([0, least, 0]),
        "e": np.array([most, most]),
        "f": np.array([-most, most]),
    }
    np.savez(tmp_path / "x.npz", **arrays, alone=np.ones(2))
    np.savez(tmp_path / "y.npz", **{name: -array for name, array in arrays.items()})
    with viewed("x.npz", "--against", "y.npz", cwd=tmp_path) as url, Page(browser, url) as page:
        page.says(".unchecked", "1 not checked (alone)")
        page.select("file:x.npz#alone")
        for name, array in arrays.items():
            page.select(f"file:x.npz#{name}")
            page.press("M")
            page.reads(array, np.unravel_index(array.argmax(), array.shape))
            assert not re.search("NaN|Infinity", "".join(page.tab.locator("figcaption").all_inner_texts()))


@IN_BOTH_BROWSERS
def test_a_saved_page_goes_block_by_block(browser, tmp_path):
    def saved_page(name, array):
        np.save(tmp_path / name, array)
        shell.run("show", f"{name}.npy", "--html", f"{name}.html", cwd=tmp_path)
        return Page(browser, (tmp_path / f"{name}.html").as_uri())

    with saved_page("small", np.arange(1, 7, dtype="float32").reshape(2, 3) / np.float32(10)) as page:
        page.settle()
        assert not re.search("below|above", page.says("figcaption", "0.1"))

    large = RANDOM.normal(size=(1001, 1003)).astype("float32")
    large[[5, 600, 1000], [7, 601, 1002]] = np.nan
    large[5, 6] = np.inf
    with saved_page("large", large) as page:
        page.settle()
        for index in np.argwhere(np.isnan(large)):
            page.press("n")
            page.reads(large, index)
        page.press("i")
        page.reads(large, (5, 6))
        numbers = page.numbers(having=(4, 6))
        for (row, column), text in numbers.items():
            block = large[row : row + 2, column : column + 2].ravel()
            assert text == brief(block[np.abs(block).argmax()])
        assert len(numbers) > 100
        page.press("ArrowDown")
        page.says("#readout .index", "[6:8, 6:8]")
        ends = page.tab.inner_text("#readout .value").split(" to ")
        assert list(map(np.float32, ends)) == [large[6:8, 6:8].min(), large[6:8, 6:8].max()]

    # Squares of 8 pixels stay sharp.
    rows, columns = np.indices((720, 1280)) // 8
    photo = np.where((rows + columns)[..., None] % 2, (200, 30, 10), (0, 90, 250)).astype("uint8")
    with saved_page("photo", photo) as page:
        page.settle()
        page.says("figcaption", "a pixel stands for 4 \N{MULTIPLICATION SIGN} 4")
        assert page.count((200, 30, 10)) == pytest.approx(page.count((0, 90, 250)), rel=0.05)
        assert page.count((200, 30, 10)) > 100_000


def test_a_saved_page_finds_the_blocks_of_elements_that_it_lacks(browser, tmp_path):
    array = np.zeros((600, 700, 3), "float32")
    array[0, :256, 0] = array[301, 403, 2] = array[599, 1, 1] = np.nan
    np.save(tmp_path / "t", array)
    said = shell.run("show", "t.npy", "--html", "t.html", cwd=tmp_path).stdout
    block = np.array(re.search(r"each (\d+) x (\d+) x (\d+)", said).groups(), int)
    view = urllib.parse.urlencode({"view": json.dumps({"key": "file:t.npy", "cursor": [0, 254, 0]})})
    with Page(browser, f"{(tmp_path / 't.html').as_uri()}#{view}") as page:
        page.settle()
        page.press("n")
        page.reads(array, (0, 255, 0))
        for index in np.argwhere(np.isnan(array))[256:]:
            row, column, channel = index // block * block
            page.press("n")
            page.says("#readout .index", f"[{row}:{row + block[0]}, {column}:{column + block[1]}, {channel}]")
        page.press("n")
        page.reads(array, (0, 0, 0))


def test_a_shared_scale_has_the_digits_that_tell_its_ends_apart(browser, tmp_path):
    np.save(tmp_path / "a", np.full((2, 2), 1.00001))
    np.save(tmp_path / "b", np.full((2, 2), 1.00002))
    shell.run("show", "a.npy", "--against", "b.npy", "--html", "a.html", cwd=tmp_path)
    with viewed("a.npy", "--against", "b.npy", cwd=tmp_path) as served:
        for url in (served, (tmp_path / "a.html").as_uri()):
            with Page(browser, url) as page:
                page.expect("figure[data-part=tensor] .end").to_have_text(["1.00001", "1.00002"])
