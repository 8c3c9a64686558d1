"""tensor-load: what the program's bytes are afterwards."""

import numpy as np
import oracle
import pytest
from both import stopped
from debuggers import DEBUGGERS, Gdb
from files import run_script
from programs import CLANG, DEBIAN_EIGEN, GCC, PYTHON_WITH_ML_DTYPES, Program
from stage import random_array

LOADED = Program("loaded", GCC, DEBIAN_EIGEN)
MATRIX = np.arange(12, dtype="float32").reshape(3, 4) - 4.5


def load(stage, before, line, **layout):
    """Returns the array's bytes after the command, and its output. The debuggers get an array each."""
    results = set()
    for debugger in stage.both.each:
        place = stage.put(before, **layout)
        text = debugger.run(f"tensor-load {line}")
        results.add((stage.memory[place], text))
    (result,) = results
    return result


def refused(stage, before, line, cause):
    place = stage.put(before)
    stage.both.refuses(f"tensor-load {line}", cause)
    assert stage.memory[place] == before.tobytes()


@pytest.mark.parametrize("compiler", [GCC, CLANG])
def test_the_program_and_the_debugger_see_the_new_values(tmp_path, compiler):
    np.save(tmp_path / "m.npy", MATRIX)
    MATRIX[0].tofile(tmp_path / "row.bin")
    with stopped(Program("loaded", compiler, DEBIAN_EIGEN)) as both:
        both.run("tensor-save numbers --to @before")
        assert (both.show("columns")[:19], both.show("p[1]")) == ("float32[3, 4] [[0, ", "0.25")
        both.run(f"tensor-load columns --from file:{tmp_path}/m.npy")
        both.run(f"tensor-load halves --from {tmp_path}/m.npy[1:, :2] --cast")
        both.run(f"tensor-load p --shape 4 --from file:{tmp_path}/row.bin")
        assert (both.show("columns")[:22], both.show("p[1]")) == ("float32[3, 4] [[-4.5, ", "-3.5")
        both.run("tensor-load numbers[4:] --from @before[:2]")
        # The shape is the file's: it does not make the matrix row-major.
        MATRIX.tofile(tmp_path / "m.bin")
        assert both.json(f"tensor-diff columns --against file:{tmp_path}/m.bin --shape 3,4")["close"]

        both.refuses("tensor-load locked[:6] --from numbers", "^tensor-load: cannot write memory")
        both.refuses("tensor-load numbers[:3] --from guarded[:3072:1024]", "cannot read memory")
        both.refuses("tensor-load @before --from numbers", "not in the program")
        for debugger in both.each:
            debugger.continue_to("after")
            found = oracle.read_expectations(debugger.oracle_path)
            assert found["columns"][0].tolist() == MATRIX.tolist()
            assert found["halves"][0].tolist() == MATRIX[1:, :2].tolist()
            assert found["numbers"][0].tolist() == [*MATRIX[0], -9, 0.25]
            debugger.run("kill")
        assert both.values("@before[:2]") == [-9, 0.25]


@pytest.mark.parametrize("kind", DEBUGGERS)
def test_a_core_file_is_refused(kind, tmp_path):
    with Gdb(LOADED) as live, kind(LOADED) as debugger:
        live.start("main").save_core(tmp_path / "core")
        debugger.load_core(tmp_path / "core")
        assert "core file cannot be written" in debugger.error("tensor-load numbers --from numbers[::-1]")


def test_only_the_elements_of_a_slice_are_written(stage, tmp_path):
    random = np.random.default_rng(8)
    for dtype in ("int8", "float16", "float32", "int64", "complex128"):
        for index in (":", "1", "::-1, 1::2", "..., 2", "2, 3, 4", ":, ::-2, None, 1:4", ":0"):
            before = random_array(random, dtype, (4, 5, 6))
            expected = before.copy()
            part = eval(f"np.s_[{index}]")
            expected[part] = source = random_array(random, dtype, expected[part].shape)
            np.save(tmp_path / "a.npy", source)
            assert load(stage, before, f"@t[{index}] --from file:{tmp_path}/a.npy")[0] == expected.tobytes()


def test_a_source_may_overlap_the_tensor(stage):
    values = np.arange(1_200_000, dtype="int32")
    assert load(stage, values, "@t[1:] --from @t[:-1]")[0] == np.append(values[:1], values[:-1]).tobytes()


def test_a_nibble_keeps_its_neighbour(stage):
    stage.put(np.int8([-1, 2, -3]), name="new")
    after, _ = load(stage, np.uint8([0x77] * 3), "@t[1:4] --from @new --cast", dtype="int4", shape=[6])
    assert after == bytes([0xF7, 0xD2, 0x77])


def test_mismatches_name_both_sides_and_write_nothing(stage):
    stage.put(np.float64([[1, 2, 300, np.nan]] * 3), name="new")
    refused(stage, MATRIX, "@t --from @new", r"@new float64\[3, 4\] does not fit @t float32\[3, 4\].*--cast")
    refused(
        stage, MATRIX, "@t[0] --from @new --cast", r"float64\[3, 4\] does not fit .* float32\[4\]: the shapes"
    )
    refused(stage, MATRIX, "@t --strides 0,1 --from @new --cast", "overlap")
    refused(stage, MATRIX, "@t --strides 2,1 --from @new --cast", "overlap")
    refused(stage, MATRIX.astype("int8"), "@t --from @new --cast", r"300 at \[0, 2\], which int8 cannot hold")
    refused(stage, MATRIX.astype("int16"), "@t --from @new --cast", r"nan at \[0, 3\]")
    # These strides interleave without overlapping.
    after, _ = load(stage, np.zeros(8), "@t --shape 3,2 --strides 2,3 --from @new[:, :2]")
    assert np.frombuffer(after).tolist() == [1, 0, 1, 2, 1, 2, 0, 2]


def near_every_step():
    """Each float16, the points between neighbours, and the float32 on either side of those."""
    steps = np.sort(np.arange(0x7C00, dtype="uint16").view("float16")).astype("float32")
    points = np.concatenate([steps, (steps[1:] + steps[:-1]) / 2, np.float32([65520, 1e30, 3e-39])])
    points = np.concatenate(
        [points, np.nextafter(points, np.float32(0)), np.nextafter(points, np.float32("inf"))]
    )
    return np.concatenate([points, -points])


def test_casts_round_as_numpy_does(stage):
    values = np.append(near_every_step(), np.float32([np.inf, np.nan]))
    stage.put(values, name="new")
    with np.errstate(over="ignore"):
        expected = values.astype("float16")
    after, text = load(stage, np.zeros_like(expected), "@t --from @new --cast")
    assert after == expected.tobytes()
    rounded = (np.isfinite(expected) & (expected != values)).sum()
    assert f"{rounded} rounded and {np.isinf(expected).sum() - 1} overflowed" in text
    for source in (np.float64([0, -0.9, 1.9, 127.5]), np.int64([0, 1, 99, 127]), np.bool_([0, 1, 1, 0])):
        stage.put(source, name="new")
        for dtype in ("bool", "int8", "uint64", "float32", "complex64"):
            assert (
                load(stage, np.ones(4, dtype), "@t --from @new --cast")[0] == source.astype(dtype).tobytes()
            )


@pytest.mark.conda
@pytest.mark.parametrize("dtype", ["bfloat16", *oracle.NARROW[:6]])
def test_casts_round_as_ml_dtypes_does(stage, tmp_path, dtype):
    values = near_every_step()
    (line,) = run_script("casts.py", tmp_path, dtype, package=PYTHON_WITH_ML_DTYPES, data=values.tobytes())
    expected = oracle.parse_expectations([line])[dtype][0]
    fits = ~np.isnan(oracle.decoded(expected, dtype))
    stage.put(values[fits], name="new")
    assert (
        load(stage, np.zeros_like(expected[fits]), "@t --from @new --cast", dtype=dtype)[0]
        == expected[fits].tobytes()
    )
    if not fits.all():
        stage.put(values[~fits][:1], name="new")
        stage.both.refuses("tensor-load @t[:1] --from @new --cast", f"which {dtype} cannot hold")
