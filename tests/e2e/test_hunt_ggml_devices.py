"""The hunt in ggml and llama.cpp on Mesa's software Vulkan. The oracle is the same run on the CPU."""

import functools
import json
import subprocess

import pytest
from debuggers import TIMEOUT, Gdb, Lldb, environment
from device_programs import vulkan as software_vulkan
from hunting import (
    LLAMA_CPP,
    LLAMA_GENERATING,
    CommandLine,
    by_agent,
    essence,
    hunting,
    llama,
    llama_model,
)
from programs import GCC, Program
from shell import answer, words

pytestmark = pytest.mark.conda

GRAPHS = Program("ggml_devices", GCC, ("-lggml", "-lggml-base"), LLAMA_CPP)
ON_CPU = ("-dev", "none")
ON_VULKAN = ("-ngl", 99)
SPLIT = ("-ngl", 2)  # The output, and the second of two layers.
BAD_WEIGHT = f"blk.0.ffn_up:{5 * 64 + 9}=nan"


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.older)


@pytest.fixture(scope="module")
def vulkan(tmp_path_factory):
    """Compiling a shader takes most of the time, so the tests share them."""
    return software_vulkan() | {"MESA_SHADER_CACHE_DIR": str(tmp_path_factory.mktemp("shaders"))}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return functools.cache(lambda *changes: llama_model(tmp_path_factory.mktemp("model"), "model", *changes))


def completion(model, *options, tokens=2):
    """With a longer prompt, Vulkan multiplies matrices in float16, which overflows sooner."""
    line = llama(model, "h", tokens=tokens)
    return CommandLine(line.path, (*line.arguments, *options))


def graphs(case, device="Vulkan0"):
    return CommandLine(GRAPHS.path, (device, case))


def printed(program, *options, **variables):
    """Without options, in a plain run."""
    command = [*(words("hunt", "--no-stop", *options) if options else ()), *program.words]
    said = subprocess.run(command, env=environment(**variables), capture_output=True, timeout=TIMEOUT)
    assert said.stdout, said.stderr
    return [line for line in said.stdout.splitlines() if not line.startswith(b"seconds")]


def facts(found):
    """Vulkan runs the nodes in another order."""
    return {key: value for key, value in essence(found).items() if key not in ("index", "native")}


@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        ("F32", ON_VULKAN),
        ("F32", SPLIT),
        ("F32", ("-ngl", 1)),
        slow("F32", (*ON_VULKAN, "-fa", "off")),
        slow("F16", (*ON_VULKAN, "-p", "x" * 40)),
        slow("Q8_0", ON_VULKAN),
    ],
)
def test_a_healthy_llama_is_all_checked(vulkan, model, dtype, options):
    findings, summary = by_agent(completion(model(dtype), *options, tokens=4), **vulkan)
    _, on_cpu = by_agent(completion(model(dtype), *options, *ON_CPU, tokens=4))
    assert (findings, summary["unchecked"], summary["discarded"]) == ([], [], [])
    assert summary["checked"] == on_cpu["checked"] > 150


@pytest.mark.older
def test_a_weight_that_is_copied_for_a_large_batch_keeps_its_name(vulkan, model):
    options = (model("F32", "blk.0.ffn_norm:5=nan"), "-ngl", 0, "-p", "x" * 40)
    (found, *_), summary = by_agent(completion(*options), **vulkan)
    (expected, *_), _ = by_agent(completion(*options, *ON_CPU))
    assert (found["outputs"][0]["device"], summary["unchecked"]) == ("Vulkan0", [])
    assert all(found[key] == expected[key] for key in ("cause", "name", "module", "bad_element", "bad_input"))
    assert found["inputs"][1]["name"] == "blk.0.ffn_norm.weight"


@pytest.mark.parametrize("options", [("--",), ("--ranges", "--")])
def test_no_bit_of_the_logits_changes(vulkan, model, options):
    program = CommandLine(LLAMA_GENERATING.path, (model("F32"), 12))
    assert printed(program, *options, **vulkan) == printed(program, **vulkan)


@pytest.mark.parametrize(
    ("changes", "options", "op", "name"),
    [
        (("F32", BAD_WEIGHT), ON_VULKAN, "MUL_MAT", "ffn_up-0"),
        (("F32", "blk.1.attn_norm:all=3e38"), ON_VULKAN, "MUL", "attn_norm-1"),
        (("F32", "blk.0.attn_v:all=1e6"), ON_VULKAN, "SET_ROWS", "cache_v_l0"),
        (("F32", "blk.1.ffn_norm:all=1e25"), ON_VULKAN, "SWIGLU", "ffn_swiglu-1"),
        (("F32", BAD_WEIGHT), SPLIT, "MUL_MAT", "ffn_up-0"),
        (("F32", "blk.1.attn_norm:all=3e38"), SPLIT, "MUL", "attn_norm-1"),
        (("F32", BAD_WEIGHT), (*ON_VULKAN, "-ot", "blk.0.ffn_down=CPU"), "MUL_MAT", "ffn_up-0"),
        slow(("F32", "blk.0.attn_v:all=1e6"), (*ON_VULKAN, "-fa", "off"), "SET_ROWS", "cache_v_l0"),
        slow(("Q8_0", "blk.1.ffn_up:9=inf"), ON_VULKAN, "MUL_MAT", "ffn_up-1"),
        slow(("F32", "128", "blk.0.attn_k:all=1e8"), (*ON_VULKAN, "-ctk", "q8_0"), "SET_ROWS", "cache_k_l0"),
    ],
)
def test_a_fault_is_found_as_on_the_cpu(vulkan, model, changes, options, op, name):
    findings, summary = by_agent(completion(model(*changes), *options, tokens=1), **vulkan)
    expected, _ = by_agent(completion(model(*changes), *options, *ON_CPU, tokens=1))
    assert (findings[0]["op"], findings[0]["name"][: len(name)], summary["unchecked"]) == (op, name, [])
    assert facts(findings[0]) == facts(expected[0])
    # Vulkan's attention turns a NaN into the lowest float, which then overflows anew.
    assert all(
        found["name"].startswith("attn_out-") and found["cause"] == "computed" for found in findings[1:]
    )


@pytest.mark.parametrize(
    ("case", "count"),
    [("recurrent", 2), ("caches", 2), slow("masks", 0), ("large", 0), slow("experts", 0), ("hidden", 66)],
)
def test_graphs_give_the_cpus_findings_and_their_own_results(vulkan, case, count):
    findings, summary = by_agent(graphs(case), "--immediate", **vulkan)
    expected, on_cpu = by_agent(graphs(case, "CPU"), "--immediate")
    assert (len(findings), summary["unchecked"], summary["checked"]) == (count, [], on_cpu["checked"])
    assert list(map(essence, findings)) == list(map(essence, expected))
    assert printed(graphs(case), "--", **vulkan) == printed(graphs(case), **vulkan)


def test_suspects_end_as_on_the_cpu(vulkan):
    findings, summary = by_agent(graphs("hidden"), **vulkan)
    expected, on_cpu = by_agent(graphs("hidden", "CPU"))
    assert list(map(essence, findings)) == list(map(essence, expected))
    assert summary["discarded"] == on_cpu["discarded"] != []


def test_a_stripped_ggml(vulkan, tmp_path):
    for name in ("libggml-base.so.0", "libggml-vulkan.so.0"):
        subprocess.run(["strip", GRAPHS.prefix / "lib" / name, "-o", tmp_path / name], check=True)
    preloaded = {
        "LD_PRELOAD": f"{tmp_path}/libggml-base.so.0 {tmp_path}/libggml-vulkan.so.0",
        "LD_LIBRARY_PATH": str(GRAPHS.prefix / "lib"),
    }
    findings, summary = by_agent(graphs("caches"), **vulkan, **preloaded)
    assert ([found["op"] for found in findings], summary["unchecked"]) == (["SET_ROWS"] * 2, [])
    assert str(tmp_path) in findings[0]["native"][0]["module"]


def test_two_threads_with_a_backend_each(vulkan):
    findings, summary = by_agent(graphs("threads"), "--immediate", **vulkan)
    assert ([found["name"] for found in findings], summary["checked"]) == (["large"] * 6, 60)


def test_a_nan_that_only_a_fused_kernel_makes_is_no_all_clear(vulkan):
    _, summary = by_agent(graphs("bad_fusion"), **vulkan)
    (group,) = summary["unchecked"]
    assert (group["names"], "fused kernel" in group["reason"]) == (["SCALE 'second'"], True)
    (found,), _ = by_agent(graphs("bad_fusion"), "--ranges", **vulkan)
    assert (found["name"], found["bad_element"]) == ("second", [0, 3])
    assert "a run of the whole graph" in found["text"]


@pytest.mark.parametrize("options", [("--",), ("--ranges", "--")])
def test_the_program_gets_the_results_of_its_fused_kernels(vulkan, options):
    lines = printed(graphs("odd_fusion"), *options, **vulkan)
    assert lines == printed(graphs("odd_fusion"), **vulkan)
    assert all(b" 1111752704 " in line for line in lines)  # The bits of 49.


@pytest.mark.parametrize("case", ["failing", "throwing"])
def test_a_backends_failure_reaches_the_program(vulkan, case):
    _, summary = by_agent(graphs(case), **vulkan)
    assert [group["names"] for group in summary["unchecked"]] == [["SQR", "SCALE"]]
    assert printed(graphs(case), "--", **vulkan) == printed(graphs(case), **vulkan)


@pytest.mark.parametrize(("layers", "options"), [(ON_VULKAN, ()), (SPLIT, ()), (ON_VULKAN, ("--modules",))])
def test_vulkan_against_a_trace_of_the_cpu(vulkan, model, layers, options, tmp_path):
    good, changed = model("F32"), model("F32", "blk.1.ffn_gate:all=0.1")
    by_agent(completion(good, *ON_CPU), "--to", tmp_path / "cpu", "--values", *options)
    against = ("--against", tmp_path / "cpu", "--snr", 40, *options)
    findings, summary = by_agent(completion(good, *layers), *against, "--to", tmp_path / "vulkan", **vulkan)
    assert (findings, summary["unchecked"]) == ([], [])
    on_cpu, on_vulkan = (
        sorted(
            (record["op"], record["own_name"]) for record in map(json.loads, path.read_text().splitlines())
        )
        for path in (tmp_path / "cpu" / "trace.jsonl", tmp_path / "vulkan" / "trace.jsonl")
    )
    assert on_cpu == on_vulkan != []
    findings, _ = by_agent(completion(changed, *layers), *against, **vulkan)
    assert (findings[0]["cause"], findings[0]["name"]) == ("differs", "ffn_gate-1")


@pytest.mark.parametrize(
    ("change", "options", "name"),
    [
        ("blk.1.ffn_norm:all=1e3", ("--when", "abs>1e5"), "ffn_swiglu-1"),
        (BAD_WEIGHT, ("--name", "ffn_out-*"), "ffn_out-0"),
    ],
)
def test_when_and_name(vulkan, model, change, options, name):
    (found, *_), _ = by_agent(completion(model("F32", change), *ON_VULKAN, tokens=1), *options, **vulkan)
    (expected, *_), _ = by_agent(completion(model("F32", change), *ON_CPU, tokens=1), *options)
    assert (found["name"], facts(found)) == (name, facts(expected))


@pytest.mark.parametrize("kind", [Gdb, slow(Lldb)])
def test_a_stop_has_copies_of_the_devices_tensors(kind, vulkan):
    with hunting(kind, graphs("recurrent"), "--fast", **vulkan) as hunt:
        stops = [[hunt.debugger.json(f"tensor-stats {name}") for name in ("@out", "@in0")] for _ in hunt]
    assert [(output["posinf"], given["min"], given["max"]) for output, given in stops] == [
        (256, 3, 3),
        (256, 4, 4),
    ]


@pytest.mark.parametrize("debugger", ["gdb", "lldb"])
def test_breakpoints_name_the_way_out(debugger, vulkan):
    result = answer("hunt", "--debugger", debugger, "--", *graphs("large").words, status=2, **vulkan)
    (group,) = result["unchecked"]
    assert (group["names"], "only the agent checks it" in group["reason"]) == (["SCALE"], True)
