"""shortfin's arrays and IREE's buffers, on structs with the same names and members."""

import oracle
import pytest
from both import stopped
from programs import CLANG_LIBCXX, Program

BUILDS = {
    "g++": Program("shortfin"),
    "clang++": Program("shortfin", CLANG_LIBCXX),
    "undescribed": Program("shortfin", flags=("-DUNDESCRIBED",)),
}


@pytest.fixture(scope="module", params=BUILDS)
def both(request):
    with stopped(BUILDS[request.param]) as debuggers:
        yield debuggers


def test_every_array(both):
    oracle.check_program(both)


def test_the_style(both):
    lines = both.run("tensor-stats logits --style shortfin").splitlines()
    assert lines.pop(1).endswith("shortfin::array::device_array")
    assert lines == [
        "logits stats:",
        "  dtype:bfloat16",
        "  NaN count: 1 / 6",
        "  Shape: (2, 3), dtype: bfloat16",
        "  Min (excluding NaN): -0.5",
        "  Max (excluding NaN): inf",
        "  Mean (excluding NaN): inf",
        "  Mode (excluding NaN): inf",
        "  First 10 elements: [ 1.   2.   inf  inf -0.5]  Last  10 elements: [ 1.   2.   inf  inf -0.5]",
    ]
    assert "dtype:sint8\n  NaN count: 0 / 1\n  Shape: (1,), dtype: int8\n" in both.run(
        "tensor-stats tokens --style shortfin"
    )


def test_host_memory_of_a_gpu_array(both):
    found = both.json("tensor-print for_transfer")
    assert (found["device"], found["values"]) == ("gpu:1", [-9, 0.25, 9.5])
    assert "awaited the device" in found["note"]


def test_summaries(both):
    assert both.show("logits") == "bfloat16[2, 3] NaN=1 +Inf=2 [[1, nan, 2], [inf, inf, -0.5]]"
    assert both.show("base") == both.show("array")
    assert both.show("view") == both.show("part")


def test_what_cannot_be_read_says_why(both):
    both.cannot_read(
        [
            (
                "for_device",
                r"\(float32\[4, 6\] gpu:1\): .*give --copy",
                "float32[4, 6] gpu:1 <it is in device",
            ),
            ("queued", "only queued", "float32[3] cpu <undefined>"),
            ("moved", "moved from", "<undefined>"),
            ("opaque", "cannot decode element type 0x20.*--dtype", "?[3] cpu <cannot decode"),
            ("too_large", "too small for it, with 96 bytes", "float32[5, 6] cpu <storage freed>"),
            ("overrun", "reaches out of its allocation", "<uninitialized>"),
        ]
    )
    both.refuses("tensor-stats for_device --style shortfin", "give --copy")
    both.refuses(
        "tensor-print metal", "iree_hal_metal_buffer_vtable is a kind of IREE buffer that we do not know"
    )
    both.refuses("tensor-print wraps_a_part", "wraps a part of another buffer")
    both.refuses("tensor-print stripped", "no symbol at .* not stripped")
