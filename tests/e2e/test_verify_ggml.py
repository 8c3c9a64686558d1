"""hunt --verify in ggml and llama.cpp. The oracles are faults that are planted, and NumPy."""

import functools
import json
import struct
import subprocess

import numpy as np
import pytest
from debuggers import TIMEOUT, environment
from device_programs import GGML_DEVICES, GGML_FAULTS
from device_programs import vulkan as software_vulkan
from hunting import LLAMA_GENERATING, CommandLine, by_agent, llama, llama_model
from shell import words

pytestmark = pytest.mark.conda

DEVICES = ["CPU", "Vulkan0"]
# BLAS would take a larger batch from the CPU.
ON = {"CPU": ("-dev", "none", "-ub", 16), "Vulkan0": ("-ngl", 99), "BLAS": ("-dev", "BLAS")}
FAULTS = {
    "dropped_tail": ("MUL_MAT", "float32"),
    "half_accumulator": ("MUL_MAT", "float16"),
    "block_scale": ("MUL_MAT", "q4_0"),
    "stale_tile": ("MUL_MAT", "q8_0"),
    "large_last_column": ("MUL_MAT", "bfloat16"),
    "wrong_expert": ("MUL_MAT_ID", "float16"),
    "view_stride": ("CONT", "float32"),
    "added_view_stride": ("ADD", "float32"),
    "norm_epsilon": ("RMS_NORM", "float32"),
    "softmax_mask": ("SOFT_MAX", "float32"),
    "attention_tail": ("FLASH_ATTN_EXT", "float16"),
    "rope_position": ("ROPE", "float32"),
    "cache_row_tail": ("SET_ROWS", "float16"),
    "sort_order": ("ARGSORT", "int32"),
}
SLOW_SHADERS = ("stale_tile", "large_last_column", "attention_tail")
QUANTIZATIONS = (
    "F32 F16 BF16 Q1_0 Q4_0 Q4_1 Q5_0 Q5_1 Q8_0 Q2_K Q3_K Q4_K Q5_K Q6_K IQ1_S IQ1_M IQ2_XXS IQ2_XS IQ2_S "
    "IQ3_XXS IQ3_S IQ4_NL IQ4_XS TQ1_0 TQ2_0 MXFP4 NVFP4"
)
BATCH = "the quick brown fox jumps over a lazy dog"


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.older)


@pytest.fixture(scope="module")
def vulkan(tmp_path_factory):
    """Compiling a shader takes most of the time, so the tests share them, unoptimized."""
    shaders = str(tmp_path_factory.mktemp("shaders"))
    return software_vulkan() | {"MESA_SHADER_CACHE_DIR": shaders, "GALLIVM_PERF": "nopt"}


def output_of(*command, status=0, **variables):
    said = subprocess.run(
        list(map(str, command)),
        env=environment(**variables),
        capture_output=True,
        text=True,
        errors="replace",
        timeout=TIMEOUT,
    )
    assert said.returncode == status, said.stderr
    return said


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Only one matrix gets a type with a codebook, as Mesa is very slow with those."""
    folder = tmp_path_factory.mktemp("models")
    tools = GGML_FAULTS.prefix / "bin"

    @functools.cache
    def importance(source):
        (folder / "text").write_text(BATCH * 8)
        path = source.with_suffix(".importance.gguf")
        output_of(tools / "llama-imatrix", "-m", source, "-f", folder / "text", "-o", path, "-c", 64, "-t", 2)
        return path

    @functools.cache
    def made(kind, experts=0):
        if kind in ("F32", "F16", "BF16", "Q4_0", "Q8_0"):
            return llama_model(folder, f"{kind}-{experts}", kind, "256", str(experts))
        source, path = made("F32", experts), folder / f"{kind}-{experts}.gguf"
        if kind.startswith(("IQ1", "IQ2", "IQ3")):
            options = ("--tensor-type", f"blk.0.attn_k={kind}", "--imatrix", importance(source))
        else:
            options = ("--tensor-type", f"(attn_[a-z]+|ffn_(up|down|gate)).weight={kind}")
            options += ("--token-embedding-type", kind)
        output_of(tools / "llama-quantize", *options, source, path, "Q8_0", 2)
        return path

    return made


def graphs(device, *cases):
    return CommandLine(GGML_FAULTS.path, (device, *cases))


def verified(program, *options, **variables):
    """Mesa takes minutes to compile some shaders."""
    findings, summary = by_agent(program, "--verify", *options, timeout=1100, **variables)
    return findings, summary, summary["verification"]


def kernels(record):
    return {(row["op"], row["backend"], row["dtype"]) for row in record["rows"]}


def saved(folder):
    """A case's description, and its tensors."""
    data = (folder / "operands.safetensors").read_bytes()
    (size,) = struct.unpack_from("<Q", data)
    dtypes = {"F64": "f8", "F32": "f4", "F16": "f2", "U8": "u1", "I32": "i4"}
    tensors = {
        name: np.frombuffer(data[8 + size :][slice(*entry["data_offsets"])], dtypes[entry["dtype"]]).reshape(
            entry["shape"]
        )
        for name, entry in json.loads(data[8 : 8 + size]).items()
        if name != "__metadata__"
    }
    return json.loads((folder / "case.json").read_text()), tensors


def assert_right(program, **variables):
    findings, summary, record = verified(program, **variables)
    assert ([found["text"] for found in findings], summary["unchecked"]) == ([], [])
    assert record["verified"] == summary["checked"]
    return record


def llama_kernels(path, device, *options, tokens=2, **variables):
    """Of a healthy run. A batch gives the first token."""
    line = llama(path, BATCH, tokens=tokens)
    return kernels(
        assert_right(CommandLine(line.path, (*line.arguments, *ON[device], *options)), **variables)
    )


@pytest.mark.parametrize(
    ("device", "left_out"), [("CPU", ()), ("Vulkan0", SLOW_SHADERS), slow("Vulkan0", ())]
)
def test_each_planted_fault_is_named(vulkan, device, left_out):
    faults = {name: kernel for name, kernel in FAULTS.items() if name not in left_out}
    findings, summary, record = verified(graphs(device, *faults), **vulkan)
    assert [(found["name"], found["cause"], found["op"]) for found in findings] == [
        (name, "wrong", op) for name, (op, _) in faults.items()
    ]
    wrong = [row for row in record["rows"] if row["wrong"]]
    assert kernels({"rows": wrong}) == {(op, device, dtype) for op, dtype in faults.values()}
    assert (sum(row["wrong"] for row in wrong), summary["unchecked"]) == (len(faults), [])
    by_name = {found["name"]: found for found in findings}
    assert by_name["block_scale"]["bad_element"][1] == 5
    assert by_name["rope_position"]["bad_element"][0] == 2
    assert by_name["cache_row_tail"]["bad_element"][1] >= 60


def test_a_finding_in_a_sample_is_of_the_whole():
    (found,), _, _ = verified(graphs("CPU", "large_last_column"))
    assert "220 of 66220 elements" in found["text"]
    assert "only in column 300" in found["text"]


@pytest.mark.parametrize(
    ("device", "case"),
    [("CPU", "swapped_kernel"), ("CPU", "quantized_half_accumulator"), ("BLAS", "half_accumulator")],
)
def test_a_small_fault_on_the_host(device, case):
    (found,), _, _ = verified(graphs(device, case))
    assert (found["op"], found["name"]) == ("MUL_MAT", case)


@pytest.mark.parametrize("device", ["CPU", slow("Vulkan0")])
@pytest.mark.parametrize(("case", "count"), [("delicate", 10), ("extremes", 37)])
def test_ties_cancellation_and_extremes_are_no_faults(vulkan, device, case, count):
    assert assert_right(graphs(device, case), **vulkan)["verified"] == count


def test_a_product_of_each_type_is_right():
    assert len(kernels(assert_right(graphs("CPU", "every_type")))) == 19


@pytest.mark.parametrize("device", ["CPU", "BLAS"])
def test_a_large_product_is_sampled(device):
    record = assert_right(graphs(device, "large"))
    assert (record["sampled"], kernels(record)) == (1, {("MUL_MAT", device, "float32")})


@pytest.mark.parametrize("device", DEVICES)
def test_verify_every(vulkan, device):
    _, summary, record = verified(graphs(device, *["small"] * 7), "--verify-every", 3, **vulkan)
    assert (summary["checked"], record["verified"], record["left_out"], summary["unchecked"]) == (
        14,
        6,
        8,
        [],
    )


def test_a_custom_kernel_runs_once_and_is_no_all_clear():
    said = output_of(*words("hunt", "--verify", "--", *graphs("CPU", "custom").words), status=2)
    assert said.stdout.count("the custom kernel runs") == 1
    assert "MAP_CUSTOM1" in said.stderr
    assert "must not run twice" in said.stderr


def test_a_wrong_fused_kernel_is_no_all_clear(vulkan):
    findings, summary, _ = verified(graphs("Vulkan0", "fusion"), **vulkan)
    (group,) = summary["unchecked"]
    assert (findings, group["names"], "fused kernel" in group["reason"]) == ([], ["SCALE"], True)


def test_a_backend_that_throws_in_the_agents_call_does_not_end_the_program(vulkan):
    program = CommandLine(GGML_DEVICES.path, ("Vulkan0", "throwing"))
    said = output_of(*words("hunt", "--verify", "--", *program.words), status=2, **vulkan)
    assert said.stdout.startswith("status 0 ")
    assert "its backend has failed" in said.stderr


def test_the_table_starts_with_the_wrong_kernel():
    program = graphs("CPU", "delicate", "norm_epsilon")
    lines = output_of(
        *words("hunt", "--verify", "--no-stop", "--", *program.words), status=1
    ).stderr.splitlines()
    first, second = (
        line.split() for line in lines[["least SNR in" in line for line in lines].index(True) + 1 :][:2]
    )
    assert (first[:4], first[-1], second[-1]) == (["RMS_NORM", "float32", "CPU", "norm_epsilon"], "1", "0")


@pytest.mark.parametrize("device", DEVICES)
def test_a_case_has_the_blocks_and_the_reference(vulkan, device, tmp_path):
    verified(graphs(device, "block_scale"), "--save-case", tmp_path, **vulkan)
    case, tensors = saved(tmp_path)
    arguments = case["arguments"]
    assert (arguments["op"], arguments["op_params"], arguments["ne"]) == ("MUL_MAT", [0] * 16, [24, 4, 1, 1])
    assert [(source["type"], source["ne"], source["nb"]) for source in arguments["sources"]] == [
        (2, [512, 24, 1, 1], [18, 288, 6912, 6912]),
        (0, [512, 4, 1, 1], [4, 2048, 8192, 8192]),
    ]
    blocks = tensors["in0.blocks"].reshape(-1, 18)
    codes = np.hstack([blocks[:, 2:] & 15, blocks[:, 2:] >> 4]) - 8.0
    expected = tensors["in1"] @ (codes * blocks[:, :2].copy().view("f2")).reshape(24, 512).T
    np.testing.assert_allclose(tensors["reference"], expected, atol=1e-10)
    assert set(np.nonzero(abs(tensors["out"] - expected) > tensors["bound"])[1]) == {5}


@pytest.mark.parametrize("device", DEVICES)
def test_a_case_has_an_overwritten_input_as_it_was(vulkan, device, tmp_path):
    verified(graphs(device, "added_view_stride"), "--save-case", tmp_path, **vulkan)
    _, tensors = saved(tmp_path)
    assert np.array_equal(tensors["reference"], tensors["in0"] + tensors["in1"])


@pytest.mark.parametrize("engine", [(), ("--debugger", "gdb")])
def test_a_nan_is_saved_too(engine, tmp_path):
    output_of(*words("hunt", *engine, "--save-case", tmp_path, "--", *graphs("CPU", "nan").words), status=1)
    case, tensors = saved(tmp_path)
    assert (case["arguments"]["sources"][0]["dtype"], tensors["in0.blocks"][0, 1]) == ("q8_0", 0x7E)
    assert np.isnan(tensors["out"]).ravel().tolist() == [True, False]


@pytest.mark.parametrize("device", DEVICES)
def test_no_bit_of_the_logits_changes(vulkan, model, device):
    variables = vulkan if device == "Vulkan0" else {}
    plain = (LLAMA_GENERATING.path, model("Q4_0"), 4)
    lines = [
        output_of(*before, *plain, **variables).stdout.splitlines()[-1]
        for before in (
            (),
            words("hunt", "--verify", "--"),
            words("hunt", "--verify", "--verify-every", 2, "--"),
        )
    ]
    assert lines == lines[:1] * 3


@pytest.mark.parametrize(
    ("kind", "device"),
    [
        (kind, device) if (kind, device) == ("Q4_0", "CPU") else slow(kind, device)
        for kind in QUANTIZATIONS.split()
        for device in DEVICES
    ],
)
def test_llama_is_right_in_each_quantization(vulkan, model, kind, device):
    dtype = {"F32": "float32", "F16": "float16", "BF16": "bfloat16"}.get(
        kind, kind.lower().replace("_k", "_K")
    )
    # Vulkan leaves the ternary types to the CPU.
    backend = "CPU" if kind.startswith("TQ") else device
    # Mesa takes many minutes to compile their shaders for a single token.
    tokens = 1 if device == "Vulkan0" and kind in ("IQ1_S", "IQ1_M", "IQ2_S") else 2
    assert ("MUL_MAT", backend, dtype) in llama_kernels(model(kind), device, tokens=tokens, **vulkan)


@pytest.mark.parametrize("device", ["CPU", slow("Vulkan0")])
@pytest.mark.parametrize(
    ("experts", "options", "op", "dtype"),
    [
        (4, ("-fa", "off"), "MUL_MAT_ID", "q8_0"),
        (0, ("-fa", "on", "-ctk", "q8_0", "-ctv", "q8_0"), "FLASH_ATTN_EXT", "q8_0"),
        slow(4, ("-fa", "on"), "FLASH_ATTN_EXT", "float16"),
        slow(0, ("-fa", "on", "-ctk", "q4_0", "-ctv", "q4_0"), "SET_ROWS", "q4_0"),
        slow(0, ("-fa", "off", "-ctk", "q5_1"), "SET_ROWS", "q5_1"),
        slow(0, ("-fa", "off", "-ctk", "iq4_nl"), "SET_ROWS", "iq4_nl"),
    ],
)
def test_llama_is_right_with_experts_and_each_cache(vulkan, model, device, experts, options, op, dtype):
    assert (op, device, dtype) in llama_kernels(model("Q8_0", experts), device, *options, **vulkan)


def test_llama_is_right_on_blas(model):
    assert ("MUL_MAT", "BLAS", "q8_0") in llama_kernels(model("Q8_0"), "BLAS")
