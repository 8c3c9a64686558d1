"""--copy on real devices that need no GPU. Each program makes its own copies after the stop."""

import contextlib
import shlex
import subprocess

import numpy as np
import pytest
from both import Both, stopped
from debuggers import DEBUGGERS, Gdb, environment
from device_programs import (
    GGML_VULKAN,
    OPENCV_DEVICES,
    OnDevices,
    host_memory_as_device,
    opencl,
    status_at_end,
    vulkan,
)
from hidden_device import hidden_device
from hunting import llama, llama_model
from library_programs import INTERCHANGE, ONNX_RUNTIME, TensorFlowProgram, builds_of
from oracle import as_json, assert_has, decoded, read_expectations, statistics
from programs import DEBIAN_TORCH, GCC, PYTHON_WITH_TORCH, Program
from shell import answer


def copies(both, devices):
    """`devices` has the device of each expression."""
    found = {}
    for name, device in devices.items():
        printed = both.json(f"tensor-print {name} --copy --full")
        assert printed["device"] == device, name
        found[name] = printed["values"], both.json(f"tensor-stats {name} --copy")
        both.run(f"tensor-print {name} --copy")
    return found


def check_against_the_program(both, found):
    for debugger in both.each:
        expected = read_expectations(debugger.oracle_path)
        assert set(expected) == set(found)
        for name, (values, measures) in found.items():
            assert values == as_json(decoded(*expected[name])), name
            assert_has(measures, statistics(*expected[name]), name)


def run_to_the_end(both):
    for debugger in both.each:
        assert status_at_end(debugger) == 0, debugger.log()


@pytest.mark.conda
def test_ggml_on_vulkan():
    with stopped(GGML_VULKAN, **vulkan()) as both:
        both.cannot_read(
            [("plain", r"\[2, 3, 4\] vk\): .*give --copy", "float32[2, 3, 4] vk <it is in device")]
        )
        names = ("result", "plain", "turned", "halves", "blocks", "large[::100, 7]")
        found = copies(both, dict.fromkeys(names, "vk"))
        rows = {row["name"]: row for row in both.json("tensor-list --copy")["tensors"]}
        assert rows["plain"]["max"] == found["plain"][1]["max"]
        both.refuses("tensor-watch plain[0, 0, 0]", "device memory cannot be watched")
        both.refuses("tensor-load plain --from plain --copy", "device memory cannot be written")
        with both.configured("device-copy", "on"):
            assert "give --copy" in both.show("plain")
            for debugger in both.each:
                debugger.run(f"tensor-break ggml_vulkan.cpp:{GGML_VULKAN.line_of('main') + 1} --tensor plain")
                assert "cannot check plain: device memory cannot be copied while" in debugger.resume()
        run_to_the_end(both)
        check_against_the_program(both, found)


@pytest.mark.conda
def test_a_stripped_backend(tmp_path):
    library = tmp_path / "libggml-vulkan.so.0"
    subprocess.run(["strip", "-o", library, GGML_VULKAN.prefix / "lib" / library.name], check=True)
    for kind in DEBUGGERS:
        with kind(GGML_VULKAN, **vulkan()) as debugger:
            variable = f"LD_LIBRARY_PATH={tmp_path}:{GGML_VULKAN.prefix}/lib"
            debugger.run(f"set environment {variable}" if kind is Gdb else f"env {variable}")
            found = debugger.start("main").json("tensor-print result --copy")
            assert str(library) in debugger.run("info sharedlibrary" if kind is Gdb else "image list")
            assert status_at_end(debugger) == 0
            assert found["values"] == read_expectations(debugger.oracle_path)["result"][0].tolist()


def test_opencv_on_opencl():
    with stopped(OPENCV_DEVICES, **opencl(), **host_memory_as_device()) as both:
        both.cannot_read(
            [
                ("doubled", "give --copy", "float32[10, 12] opencl <it is in device"),
                ("on_gpu", "give --copy", "float32[5, 2, 2] cuda <it is in device"),
                ("empty", "the matrix is empty", "<undefined>"),
            ]
        )
        assert both.show("on_host").startswith("float32[10, 12] min=-9")
        names = ("doubled", "proxy", "region", "pixels", "blob", "shared")
        found = copies(both, {**dict.fromkeys(names, "opencl"), "on_host": "cpu", "on_gpu": "cuda"})
        run_to_the_end(both)
        check_against_the_program(both, found)


def first_build(program):
    """The one that other tests have made."""
    return builds_of(program)[0].values[0]


@pytest.mark.parametrize(
    ("program", "name", "shape"),
    [
        (Program("marian"), "on_gpu", [2, 3]),
        (Program("executorch"), "on_gpu", [2, 3]),
        (Program("shortfin"), "for_device", [4, 6]),
        (Program("torch", GCC, DEBIAN_TORCH), "on_gpu", [2, 3]),
        pytest.param(first_build(INTERCHANGE), "on_gpu", [2, 3], marks=pytest.mark.conda),
        pytest.param(first_build(ONNX_RUNTIME), "on_gpu", [2, 1, 3], marks=pytest.mark.conda),
        pytest.param(TensorFlowProgram(), "on_gpu", [2, 3], marks=[pytest.mark.conda, pytest.mark.older]),
    ],
    ids=lambda value: getattr(value, "stem", ""),
)
def test_a_library_s_pointer_goes_to_the_runtime(program, name, shape):
    """The stand-in takes host memory for the device's, so the pointer alone gives the expected values."""
    with stopped(program, **host_memory_as_device()) as both:
        both.refuses(f"tensor-print {name}", "give --copy")
        for debugger in both.each:
            found = debugger.json(f"tensor-print {name} --copy")
            plain = f"{found['address']:#x} --dtype float32 --shape {','.join(map(str, shape))}"
            assert str(found["values"]) == str(debugger.json(f"tensor-print {plain}")["values"])
            counter = debugger.json("tensor-print ((long*)&copy_count)[:1]")
            assert counter["values"] == [1]


@contextlib.contextmanager
def in_python(program, **variables):
    with contextlib.ExitStack() as stack:
        both = Both([stack.enter_context(kind(program, **variables)) for kind in DEBUGGERS])
        for debugger in both.each:
            debugger.run(shlex.join(["run", *program.arguments]))
        yield both


@pytest.mark.conda
def test_pytorch_on_the_lazy_device_and_on_one_of_its_own():
    with in_python(OnDevices(PYTHON_WITH_TORCH), **hidden_device()) as both:
        both.refuses("tensor-print py:plain", r"\[2, 3, 4\] privateuseone:0\): .*give --copy")
        both.refuses("tensor-print py:pending", r"\[2, 3, 4\] lazy:0\): .*give --copy")
        hidden = ("plain", "turned", "halves", "weight", "gradient", "column")
        found = copies(
            both,
            {
                "py:pending": "lazy:0",
                "py:row": "lazy:0",
                **{f"py:{name}": "privateuseone:0" for name in hidden},
            },
        )
        assert both.values("py:model.weight --grad --copy") == found["py:gradient"][0]
        assert both.json("tensor-stats py:large --copy")["sum"] == np.arange(2**20).sum()
        for debugger in both.each:
            debugger.run("continue")
        check_against_the_program(both, found)
        both.refuses("tensor-print py:plain --copy", "threw an exception: the device is lost")
        run_to_the_end(both)


@pytest.mark.older
def test_the_lazy_device_of_an_old_pytorch():
    with in_python(OnDevices()) as both:
        found = copies(both, {"py:pending": "lazy:0", "py:row": "lazy:0"})
        run_to_the_end(both)
        check_against_the_program(both, found)


@pytest.mark.conda
@pytest.mark.parametrize("kind", DEBUGGERS)
def test_llama_cpp_says_the_same_after_a_copy(kind, tmp_path):
    model = llama_model(tmp_path, "model", "Q8_0")
    program = llama(model, tokens=4)
    options = ("-ngl", "99", "-fit", "off")
    plain = subprocess.run(
        [*program.words, *options],
        env=environment(**vulkan()),
        capture_output=True,
        check=True,
        stdin=subprocess.DEVNULL,
    )
    name = "blk.1.ffn_up.weight"
    with kind(program, **vulkan()) as debugger:
        debugger.run("b llama_decode")
        said = tmp_path / "said"
        if kind is Gdb:
            debugger.run(f"{program.run_command} {' '.join(options)} > {said}")
        else:
            debugger.run(f"process launch -o {said} -- {shlex.join([*program.words[1:], *options])}")
        debugger.run("continue")
        rows = debugger.json("tensor-list $rdi --as llama_context --copy")["tensors"]
        caches = [row for row in rows if "cache_" in row["name"]]
        assert len(caches) == 4
        assert all(row["max"] > 0 and row["device"] == "vk" for row in caches)
        found = debugger.json(f'tensor-print $rdi["{name}"] --as llama_context --copy --full')
        assert found["values"] == answer("print", f"{model}#{name}", "--full")["values"]
        assert status_at_end(debugger) == 0
    # On a busy machine, llama.cpp may exit before its logging thread has written the last token.
    shorter, longer = sorted((said.read_bytes(), plain.stdout), key=len)
    assert longer.startswith(shorter)
    assert len(shorter) >= max(len(longer.rstrip()) - 4, 1)
