"""tensor-show, as characters and as a PNG. test_terminal.py has its colours."""

import numpy as np
from PIL import Image

NOISE = np.random.default_rng(1).uniform(-1, 1, (900, 1300)).astype("float32")
MAGENTA, RED, CYAN = (255, 0, 255), (255, 0, 0), (0, 255, 255)


def show(stage, values, options=""):
    stage.put(values)
    return stage.both.run(f"tensor-show @t {options}").splitlines()


def png(stage, folder, values, options=""):
    show(stage, values, f"--png {folder}/a.png --force {options}")
    return np.asarray(Image.open(folder / "a.png").convert("RGB"))


def places(pixels, color):
    return np.argwhere((pixels == color).all(-1)).tolist()


def test_a_small_matrix_and_tiles(stage):
    values = np.float32([[0, 1, 2, 3, 4], [5, 6, 7, 8, 9], [np.nan, np.inf, -np.inf, 0, 9]])
    assert show(stage, values) == [
        "@t float32[3, 5]",
        ".,:-=",
        "+*#%@",
        "NIi.@",
        "0 .,:-=+*#%@ 9    N NaN (1)    I +Inf (1)    i -Inf (1)",
    ]
    assert show(stage, values, "--range 1,8")[1:3] == ["<.,:=", "+#%@>"]
    tiles = np.arange(4).repeat(6).reshape(2, 2, 2, 3)
    assert show(stage, tiles)[1:] == [
        "... ---",
        "... ---",
        "",
        "*** @@@",
        "*** @@@",
        "0 .,:-=+*#%@ 3",
        "4 tiles of 2 x 3 in C order, 2 across",
    ]


def test_shrinking_hides_no_nan_or_infinity(stage, tmp_path):
    values = NOISE.copy()
    values[899, 1299], values[0, 700], values[450, 0] = np.nan, np.inf, -np.inf
    rows = show(stage, values, "--width 100 --height 30")[1:31]
    assert [(y, x, c) for y, row in enumerate(rows) for x, c in enumerate(row) if c.isalpha()] == [
        (0, 53, "I"),
        (15, 0, "i"),
        (29, 99, "N"),
    ]
    pixels = png(stage, tmp_path, values)
    assert [places(pixels, color) for color in (MAGENTA, RED, CYAN)] == [[[899, 649]], [[0, 350]], [[450, 0]]]
    for shape in ((-1,), (9000, 10, 13), (30, 30, 1300)):
        picture = "".join(show(stage, values.reshape(shape))[1:-2])
        assert sorted(c for c in picture if c.isalpha()) == ["I", "N", "i"]
    values[899, 1298] = np.inf
    assert "X several of those" in show(stage, values)[-2]


def test_a_mask_does_not_flatten_the_map(stage):
    for mask in (np.s_[3, 4], np.triu_indices(20, 1)):
        values = NOISE[:20, :20].astype("float16")
        plain = show(stage, values)
        values[mask] = -65504
        masked = show(stage, values)
        assert masked[20] == plain[20]
        assert "".join(masked[1:21]).count("<") == (values == -65504).sum()
        assert masked[-1].endswith("< clipped, down to -65504")


def test_palettes_and_the_error(stage, tmp_path):
    luma = np.array([0.299, 0.587, 0.114])
    assert (np.diff(png(stage, tmp_path, np.arange(32.0))[0, ::32] @ luma) > 0).all()
    signed = png(stage, tmp_path, np.float32([-2, 0, 1, 2]))[0, ::32].astype(int)
    assert np.sign(signed[:, 0] - signed[:, 2]).tolist() == [-1, 0, 1, 1]

    reference = NOISE[:3, :4].astype("float64")
    reference[0, 0] = np.nan
    values = reference.astype("float32")
    values[1, 1] += 1
    values[2, 3] -= 1
    stage.put(reference, name="ref")
    assert show(stage, values, "--against @ref --range -1.1,1.1")[:4] == [
        "@t float32[3, 4] minus @ref float64[3, 4]",
        "++++",
        "+@++",
        "+++.",
    ]


def test_images(stage, tmp_path):
    image = np.random.default_rng(2).integers(0, 256, (5, 7, 3), "uint8")
    assert (png(stage, tmp_path, image, "--image") == image).all()
    assert (png(stage, tmp_path, image, "--image --bgr") == image[..., ::-1]).all()
    assert (png(stage, tmp_path, image.transpose(2, 0, 1)[None] / 255, "--image") == image).all()
    assert (
        png(stage, tmp_path, image[:3].transpose(2, 1, 0), "--image --chw") == image[:3].transpose(1, 0, 2)
    ).all()
    assert (png(stage, tmp_path, image[..., 0], "--image") == image[..., :1]).all()
    stage.put(NOISE[:2, :50].reshape(2, 5, 10))
    for options, cause in {
        "--image": "no image",
        "--range 1,1": "LOW,HIGH",
        "--bgr": "add --image",
        f"--png {tmp_path}/a.png": "--force",
        "--against @t[0]": "shapes differ",
    }.items():
        stage.both.refuses(f"tensor-show @t {options}", cause)


def test_a_line(stage, tmp_path):
    values = np.float32([0, 1, 2, 3, np.nan, 3, -1, 0])
    assert show(stage, values, "--line --width 16 --height 5") == [
        "@t float32[8]",
        " 3 |      **NN**",
        "   |    **  NN  *",
        "   |  **    NN  *",
        "   |**......NN..*.**",
        "-1 |        NN  **",
        "    0              7",
        "N NaN",
    ]
    noise = NOISE.ravel().copy()
    noise[[0, 600_000, -1]] = -np.inf, 9, np.nan
    assert "greatest of 1143 elements" in show(stage, noise, f"--line --png {tmp_path}/b.png --force")[-1]
    pixels = png(stage, tmp_path, noise, "--line")
    assert {x for _, x in places(pixels, CYAN)} == {0}
    assert {x for _, x in places(pixels, MAGENTA)} == {1023}
    assert np.flatnonzero((pixels[0] != 255).any(-1)).tolist() == [0, 600_000 // 1143, 1023]
    assert show(stage, values, "--line --range 0,2")[-1] == "N NaN    ! beyond the range"
    assert show(stage, values, "--line --against @t")[1].startswith("0 |")
    stage.put(NOISE)
    stage.both.refuses("tensor-show @t --line", "a line needs one axis")
