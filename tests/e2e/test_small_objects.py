"""Objects that hold their numbers in an unusual way give their values, or a true reason."""

import pytest
from both import stopped
from programs import CLANG, DEBIAN_EIGEN, GCC, Program

FLAGS = (*DEBIAN_EIGEN, "-isystem", "/usr/include/opencv4", "-lopencv_core")


@pytest.mark.parametrize("compiler", [GCC, CLANG], ids=["gcc", "clang"])
def test_values_or_a_true_reason(compiler):
    with stopped(Program("small_objects", compiler, FLAGS)) as both:
        duals = [[[i, 10 + i, 20 + i] for i in row] for row in ((0, 1), (2, 3))]
        assert both.values("duals") == both.values("duals --dtype f64") == duals
        assert both.values("padded --dtype f32") == [[1, 2, 3], [4, 5, 6]]
        # The padding differs from run to run.
        assert [one.json("tensor-print padded --dtype u8")["shape"] for one in both.each] == [[2, 16]] * 2

        points = [[1, 2, 3], [4, 5, 6], [7, 8, 9]]
        for operand in ("&points[0] --dtype f64", "&points[0]", "first_point", "(double*)&points[0]"):
            assert both.values(f"{operand} --shape 3,3") == points
        assert both.values("first_point[2] --shape 3,3") == points[2]
        assert both.values("&points[1] --shape 3,1") == [[4], [5], [6]]
        both.refuses("tensor-print points[0] --shape 3,3", "needs 72 bytes, but the tensor has 24")

        assert both.values("&mapped[2] --shape 2,2") == [[2, 3], [4, 5]]
        assert both.values("(float*)&(*optional)[1] --shape 2") == [2, 3]
        assert both.values("(float*)&by_key[5][1] --shape 2") == [5, 6]
        for name, first, second in (("first_point", 2, points[1]), ("first_grid", [2, 3], [[2, 3], [4, 5]])):
            both.refuses(f"tensor-print {name}[1]", "may point to several objects")
            assert (both.values(f"(*{name})[1]"), both.values(f"({name}[1])")) == (first, second)
        both.refuses("tensor-print grids[0].T", r"the transpose or the member; write transpose\(grids\[0\]\)")
        _, lldb = both.each
        for path in ("mapped[5]", "points[1][0]", "first_point[0][5]"):
            assert not lldb.attempt(f"frame variable {path}")["ok"]
            assert f"use tensor-print {path}" in lldb.log()
        assert lldb.show("points[1]") == lldb.show("first_point[1]") == "float64[3] [4, 5, 6]"

        assert both.values("open_ended") == [[0, 1, 2], [3, 4, 5]]
        both.refuses("tensor-print too_small", "too small for it, with 16 bytes; check its shape")

        for debugger in both.each:
            debugger.continue_to("arrays")
        assert both.values("image") == both.values("result") == [[1, 2], [3, 4]]
        assert both.values("fixed") == [[1, 2, 3], [4, 5, 6]]
        assert both.values("list") == [7, 8]
        assert both.values("points") == [[0, 0], [0, 0]]
        both.refuses("tensor-print nothing", r"cv::noArray\(\)")
