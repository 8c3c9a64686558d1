"""The dtypes of 8 and 4 bits, against ml_dtypes, and complex32."""

import numpy as np
import oracle
import pytest


def packed(nibbles):
    flat = np.append(nibbles.ravel(), np.zeros(nibbles.size % 2, np.uint8))
    return flat[0::2] | flat[1::2] << 4


@pytest.mark.conda
@pytest.mark.parametrize("dtype", oracle.NARROW)
def test_every_bit_pattern(stage, dtype):
    is_packed = dtype in oracle.NIBBLES
    patterns = np.arange(16 if is_packed else 256, dtype=np.uint8)
    stage.put(packed(patterns) if is_packed else patterns, dtype, patterns.shape)
    oracle.check_tensor(stage.both, "@t", patterns, dtype)

    # A scan decodes in another way than a printout, and equality alone would miss the sign of a zero.
    expected = oracle.decoded(patterns, dtype)
    scanned = [row["min"] for row in stage.both.json("tensor-stats @t --axis 0")["slices"]]
    assert scanned == [value if np.isfinite(value) else None for value in expected.tolist()]
    shown = np.array(stage.both.values("@t"), float)
    assert np.array_equal(np.signbit(shown[expected == 0]), np.signbit(expected[expected == 0]))


@pytest.mark.conda
@pytest.mark.parametrize("dtype", oracle.NIBBLES)
def test_slices_of_packed_elements(stage, dtype):
    nibbles = np.random.default_rng(1).integers(0, 16, (5, 3, 7), np.uint8)
    stage.put(packed(nibbles), dtype, nibbles.shape)
    for subscript in ("[...]", "[1]", "[:, 1, 1:]", "[::-1, :, ::-3]", "[4, 2, 6]", "[:0]"):
        oracle.check_tensor(stage.both, f"@t{subscript}", np.asarray(eval(f"nibbles{subscript}")), dtype)


def test_a_large_packed_tensor(stage):
    nibbles = np.random.default_rng(2).integers(0, 16, (2001, 1501), np.uint8)
    stage.put(packed(nibbles), "uint4", nibbles.shape)
    oracle.assert_has(stage.both.json("tensor-stats @t[1:, 1:]"), oracle.tally(nibbles[1:, 1:]), "uint4")


def test_dtype_packs_and_unpacks_bytes(stage):
    stage.put(np.uint8([[0x21, 0xF3], [0x87, 0x00]]))
    assert stage.both.values("@t --dtype int4") == [[1, 2, 3, -1], [7, -8, 0, 0]]
    assert stage.both.values("@t[1] --dtype u4 --shape 2,-1") == [[7, 8], [0, 0]]
    assert stage.both.values("@t[0, 0] --dtype float4_e2m1") == [0.5, 1]
    stage.both.refuses("tensor-print @t[:, 0] --dtype u4", "the last axis is not contiguous")
    assert stage.both.values("@t[:, 0][..., None] --dtype u4") == [[1, 2], [7, 8]]
    stage.both.refuses("tensor-print @t --dtype u4 --shape 9", "needs 9 elements, but the tensor has 8")

    stage.both.run("tensor-view n @t --dtype int4")
    found = stage.both.json("tensor-print @n")
    assert (found["shape"], found["strides"], found["address"]) == ([2, 4], None, None)
    assert stage.both.run("tensor-stats @n").splitlines()[0].endswith(", packed")
    assert stage.both.values("@n[:, 2:] --dtype u8") == [[0xF3], [0]]
    assert stage.both.values("@n[0] --dtype u4") == [1, 2, 3, 15]
    stage.both.refuses("tensor-print @n[:, 1:3] --dtype u8", "do not fill whole bytes")


def test_complex32_has_every_float16_in_both_parts(stage):
    parts = np.arange(65536, dtype=np.uint16).view(np.float16)
    pairs = np.stack([parts, parts[::-1]], axis=1)
    stage.put(pairs, "complex32", (65536,))
    assert stage.both.values("@t") == oracle.as_json(pairs)
    with np.errstate(invalid="ignore"):
        expected = oracle.tally(pairs.astype(np.float32).view(np.complex64).ravel()[31000:34500])
    oracle.assert_has(stage.both.json("tensor-stats @t[31000:34500]"), expected, "complex32")
