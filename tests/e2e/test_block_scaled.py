"""MXFP8, MXFP4 and NVFP4, against the values that ml_dtypes gives their bits."""

import numpy as np
import pytest
from oracle import as_json, narrow_values

RANDOM = np.random.default_rng(4)


@pytest.mark.conda
@pytest.mark.parametrize(
    ("name", "element", "scale", "block"),
    [
        ("mxfp8", "float8_e4m3fn", "float8_e8m0fnu", 32),
        ("mxfp8", "float8_e5m2", "float8_e8m0fnu", 32),
        ("mxfp4", "float4_e2m1fn", "float8_e8m0fnu", 32),
        ("nvfp4", "float4_e2m1fn", "float8_e4m3fn", 16),
    ],
)
def test_elements_times_their_scales(stage, name, element, scale, block):
    is_packed = "float4" in element
    bits = RANDOM.integers(0, 16 if is_packed else 256, (2, 3, 4 * block), "uint8")
    scales = RANDOM.integers(0, 256, (2, 3, 4), "uint8")
    scales[0, 0, 0] = 255
    with np.errstate(invalid="ignore"):
        wanted = narrow_values(element)[bits].astype("float64") * narrow_values(scale)[scales].repeat(
            block, -1
        )
    stored = bits[..., ::2] | bits[..., 1::2] << 4 if is_packed else bits
    stage.put(scales, name="s")
    stage.put(stored, element, bits.shape)
    assert stage.both.values(f"{name}(@t, @s)") == as_json(wanted)

    # As checkpoints have them: in bytes, and with an axis for the blocks.
    stage.put(scales, scale, name="s")
    stage.put(stored.reshape(2, 3, 4, -1), None if is_packed else element)
    assert stage.both.values(f"{name}(@t, @s)[1, :, 5::7] * 3") == as_json(wanted[1, :, 5::7] * 3)
    stage.both.refuses(f"tensor-stats {name}(@t, @s[:, :2])", f"a scale for each {block} along the last axis")
    stage.both.refuses(f"tensor-stats {name}(@s, @t)", "of " + name)
