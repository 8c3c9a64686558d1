"""CUDA's types in the real cuda-gdb, GDB and LLDB. No GPU is used: the calls that reach it are replaced."""

import shutil
import subprocess

import numpy as np
import pytest
from both import stopped
from debuggers import TIMEOUT, Gdb, environment, gdb_from_conda
from device_programs import copied_program, stand_in_driver
from library_programs import CUDA
from oracle import check_program
from programs import DEBIAN_TORCH, GCC, ROOT, TORCH_LIBRARIES, Program

pytestmark = pytest.mark.conda

DEVICE_VALUES = np.float32([(i * 37 % 101) / 4 - 9 for i in range(2048)])
DEVICE = """
import struct
def read_global_memory(address, size):
    image = open({path!r}, "rb").read()
    offset = address - struct.unpack_from("Q", image)[0]
    if offset < 0 or 8 + offset + size > len(image):
        raise RuntimeError("CUDBG_ERROR_INVALID_MEMORY_ACCESS")
    return image[8 + offset : 8 + offset + size]
gdb.cuda.read_global_memory = read_global_memory
import tensorloupe_gdb.cuda
tensorloupe_gdb.cuda.has_device = lambda _stop: True
"""


def cuda_gdb():
    return gdb_from_conda("cuda-gdb=13.1.115", "cuda-gdb")


def give_device(debugger, path):
    debugger.python(DEVICE.format(path=str(path)))


def check_host_values(debugger):
    check_program(debugger)
    assert debugger.json("tensor-print eighths")["values"] == [1.5, -448]
    assert debugger.json("tensor-print fifths")["values"] == [1.5, -57344]
    assert debugger.show("halves") == "float16[5] [-9, 0.25, 9.5, -6.5, 2.75]"


def test_other_debuggers_describe_device_memory_and_name_cuda_gdb():
    with stopped(CUDA, LD_PRELOAD=stand_in_driver()) as both:
        check_host_values(both)
        both.cannot_read(
            [
                (
                    "exported",
                    r"\(float32\[32, 64\] cuda:0\): .*use cuda-gdb",
                    "float32[32, 64] cuda:0 <it is in",
                ),
                ("*vector", r"\(float32\[2048\] cuda\): .*use cuda-gdb", "float32[2048] cuda <it is in"),
            ]
        )
        both.refuses("tensor-print device[:4]", r"\(float32\[4\]\): .*use cuda-gdb")
        both.refuses("tensor-print *(DLTensor*)device", "use cuda-gdb")
        for name in ("device[:2048]", "exported", "*vector"):
            assert np.ravel(both.values(f"{name} --copy")).tolist() == DEVICE_VALUES.tolist()


def test_cuda_gdb(tmp_path):
    with cuda_gdb()(CUDA, DEVICE=str(tmp_path / "device")) as debugger:
        check_host_values(debugger.start("main"))
        # With no GPU, the real call gives garbage, and a plain read gives zeros.
        for name in ("device[:4]", "exported", "*vector"):
            assert "cannot read memory at" in debugger.error(f"tensor-print {name}")

        give_device(debugger, tmp_path / "device")
        for name, device in [("device[:2048]", "cuda"), ("exported", "cuda:0"), ("*vector", "cuda")]:
            found = debugger.json(f"tensor-print {name} --full")
            assert (found["device"], np.ravel(found["values"]).tolist()) == (device, DEVICE_VALUES.tolist())
            assert debugger.json(f"tensor-stats {name}")["sum"] == DEVICE_VALUES.sum()
        assert debugger.show("exported").startswith("float32[32, 64] min=-9 max=16 ")
        assert "may not read it" in debugger.error("tensor-print guarded[:4]")
        assert "cannot be written" in debugger.error("tensor-load device[:7] --from on_cpu_backend")
        assert "cannot be watched" in debugger.error("tensor-watch exported[0, 0]")


@pytest.mark.parametrize(
    "program",
    [Program("torch", GCC, DEBIAN_TORCH), Program("torch", GCC, TORCH_LIBRARIES, "libtorch=2.14.1=cpu_mkl*")],
    ids=["debian", "newest"],
)
def test_a_cuda_tensor_of_libtorch(program, tmp_path):
    with cuda_gdb()(program) as debugger:
        address = debugger.start("main").json("tensor-print blob")["address"]
        (tmp_path / "device").write_bytes(address.to_bytes(8, "little") + DEVICE_VALUES.tobytes())
        give_device(debugger, tmp_path / "device")
        found = debugger.json("tensor-print on_gpu")
        assert (found["device"], found["values"]) == ("cuda:1", DEVICE_VALUES[:6].reshape(2, 3).tolist())
        assert (
            debugger.json("tensor-print negated_on_gpu")["values"]
            == (-DEVICE_VALUES[:6].reshape(2, 3)).tolist()
        )


def test_cuda_gdb_copies_by_a_call_too():
    with cuda_gdb()(copied_program()) as debugger:
        assert (
            debugger.start("main").json("tensor-print small[:24] --copy")["values"]
            == DEVICE_VALUES[:24].tolist()
        )
        assert debugger.json("tensor-print (&copy_count)[:1]")["values"] == [1]


def test_address_spaces_as_a_kernel_spells_them():
    private = ["@shared float [32]", "@generic float * @parameter"]
    spellings = [*private, "@generic float", "@shared float * @generic", "float [32]"]
    script = f"from tensorloupe_gdb import cuda; print(list(filter(cuda.is_private_to_kernel, {spellings})))"
    with Gdb(CUDA) as debugger:
        assert debugger.python(script) == f"{private}\n"


def run_the_gpu_check(*command):
    checker = ("-batch", "-ex", Gdb.load_command, "-x", ROOT / "tests" / "gpu" / "check.py", "--args")
    words = [*cuda_gdb().executable, *checker, *command]
    result = subprocess.run(words, env=environment(), capture_output=True, text=True, timeout=TIMEOUT)
    return result.returncode, result.stdout + result.stderr


def test_the_check_for_a_real_gpu_passes_and_fails(tmp_path):
    """Here its tensors are on the CPU."""
    script = ROOT / "tests" / "gpu" / "tensors.py"
    status, said = run_the_gpu_check("/usr/bin/python3", script, "cpu")
    assert (status, "8 of 8 checks passed" in said) == (0, True), said
    changed = tmp_path / "changed.py"
    changed.write_text(script.read_text().replace("large.cpu()", "halves += 1"))
    status, said = run_the_gpu_check("/usr/bin/python3", changed, "cpu")
    assert (status, "WRONG: py:halves" in said) == (1, True), said


@pytest.mark.older
def test_the_program_for_a_real_gpu(tmp_path):
    if not shutil.which("nvcc"):
        pytest.skip("test_the_program_for_a_real_gpu needs nvcc")
    source = ROOT / "tests" / "gpu" / "tensors.cu"
    subprocess.run(["nvcc", "-std=c++17", "-g", "-G", source, "-o", tmp_path / "tensors"], check=True)
    status, said = run_the_gpu_check(tmp_path / "tensors")
    expected = (0, "22 of 22 checks passed") if shutil.which("nvidia-smi") else (1, "CUDA: ")
    assert (status, expected[1] in said) == (expected[0], True), said
