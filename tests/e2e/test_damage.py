"""Random damage to each adapter's real objects, and random command lines, under ASan and UBSan."""

import re
import subprocess

import pytest
from debuggers import Gdb
from library_programs import (
    CUDA,
    GGML,
    INTERCHANGE,
    NUMERIC,
    ONNX_RUNTIME,
    OPENCV,
    Extension,
    ProtoProgram,
    TensorFlowProgram,
    builds_of,
)
from more_programs import ARROW, BOOST, GSL, HALIDE, KOKKOS, KOKKOS_5, MLX, ONEDNN, OPENVINO, TVM, jax_program
from programs import DEBIAN_EIGEN, DEBIAN_TORCH, GCC, ROOT, Program, build_tree
from test_languages import CANDLE, NALGEBRA, NDARRAY
from test_models import TORCH_BUILDS
from test_own_types import WITH_MDSPAN
from test_simd import OPTIMIZED
from test_sparse import SPARSE


def plain(program):
    """The build that other tests have made."""
    return builds_of(program)[0].values[0]


# For each program: its adapters, and objects that they read.
OBJECTS = {
    Program("containers"): {
        "std_container": "vector mask valarray",
        "std_wrapper": "unique shared optional",
    },
    Program("eigen", GCC, DEBIAN_EIGEN): {
        "eigen_dense": "dynamic strided_map block bounded",
        "eigen_tensor": "tensor tensor_map",
    },
    plain(SPARSE): {"eigen_sparse": "columns filling mapped vector synced"},
    Program("torch", GCC, DEBIAN_TORCH): {
        "torch": "permuted rank7 per_channel parameter",
        "torch_holder": "boxed list[1] accessor",
        "tch": "from_rust",
    },
    TORCH_BUILDS[0].values[0]: {"torch_module": "linear->weight model->layers[1].up.weight"},
    plain(GGML): {"ggml": "permuted view graph[-1]"},
    plain(INTERCHANGE): {"dlpack": "managed lanes", "onnx": "raw floats words"},
    plain(ONNX_RUNTIME): {"onnxruntime": "halves outputs[0]"},
    plain(OPENCV): {"opencv": "region blob image of_points of_mats[1]"},
    plain(NUMERIC): {"xtensor": "adapted array turned sliced", "armadillo": "matrix cube"},
    WITH_MDSPAN[0].values[0]: {"mdspan": "right apart"},
    Program("own_types"): {"guess": "grid strided"},
    CUDA: {"thrust": "halves on_cpu_backend"},
    Program("marian"): {"marian": "t node"},
    Program("executorch"): {"executorch_tensor": "gaps plain", "executorch_evalue": "doubles list[-1]"},
    Program("pypto"): {"pypto": "shared tile"},
    ProtoProgram(): {"tensor_proto": "content scalar"},
    TensorFlowProgram(): {"tensorflow": "slice wide deep"},
    Program("shortfin"): {"shortfin": "deep", "iree": "result view"},
    Extension(binder="pybind11"): {"python": "first py:argument py:tensors[0]"},
    plain(ONEDNN): {"onednn": "window part weights"},
    plain(HALIDE): {"halide": "cropped deep"},
    plain(GSL): {"gsl": "block column_complex"},
}
# A default run has no time for these.
ONLY_WITH_ALL = {
    plain(MLX): {"mlx": "sliced product"},
    plain(OPENVINO): {"openvino": "inner allocated"},
    plain(KOKKOS): {"kokkos": "padded strided ranked"},
    plain(KOKKOS_5): {"kokkos": "padded strided ranked"},
    plain(TVM): {"tvm": "strided view"},
    NDARRAY: {"ndarray": "backwards dynamic deep"},
    NALGEBRA: {"nalgebra": "dynamic stepped tall"},
    CANDLE: {"candle": "turned weight"},
    OPTIMIZED[0]: {
        "xsimd": "to.batch positive",
        "highway": "to.vector negative missing",
        "std_simd": "to.simd large",
    },
    plain(ARROW): {"arrow": "after lists each[0] tensor"},
    plain(BOOST): {"multi_array": "owned plane view", "ublas": "row slice in_c backwards"},
    jax_program(): {"jax": "py:arrays[0] py:arrays[5]"},
}
OBJECTS |= ONLY_WITH_ALL


def test_no_adapter_is_left_out():
    sources = "".join(path.read_text() for path in (ROOT / "core" / "libraries").glob("*/library.h"))
    adapters = set(re.findall(r"(\w+)_adapters\(\);", sources))
    assert adapters | {"guess", "jax"} == {name for objects in OBJECTS.values() for name in objects}


@pytest.mark.parametrize(
    "program",
    [
        pytest.param(
            program,
            id=program.source.stem + "-" + next(iter(objects)),
            marks=([pytest.mark.conda] if program.conda_package else [])
            + ([pytest.mark.older] if program in ONLY_WITH_ALL else []),
        )
        for program, objects in OBJECTS.items()
    ],
)
def test_damaged_headers(program, request):
    trials = 10000 if request.config.getoption("--all") else 2500
    with Gdb(program) as gdb:
        gdb.start("main").python((ROOT / "tests" / "damage" / "serve.py").read_text())
        for adapter, objects in OBJECTS[program].items():
            command = [str(build_tree("asan") / "damage"), str(trials), *objects.split()]
            report = gdb.python(f"serve_damage({command!r})")
            refused = re.fullmatch(r"(\d+) refused\n", report)
            assert refused, f"{adapter}: {report}"
            # Damage that is hardly ever noticed, or nearly always, is aimed at the wrong bytes.
            assert trials / 20 < int(refused.group(1)) < trials * 0.99, (adapter, report)


SEEDS = (
    "tensor-print t[0, ::-1][None, ...] --edge 1 --json",
    "tensor-print p[n - 1, 1:n*2] --shape 2,3 --strides 0,1 --dtype bf16 --style marian",
    "tensor-print --where abs>1e0 -- (t)[:] --order F --shape -1,2 --full",
    "tensor-stats @v --axis -1 --bins 3 --mode --hash",
    'tensor-diff t --against "@v[::-1]" --rtol 1e-3',
    "tensor-show &t[0][1] --shape 999999,999999 --strides 0,0 --range 0,1",
    "tensor-break main --tensor *p --when x<0 --on-return",
    "tensor-view w 0x1000 --shape 32 --dtype q4_0",
    "tensor-list t --name 'a*'",
    "tensor-stats sum(softmax(t @ t.T, -1) * @v[0, 0], 0) - norm(abs(t)) / n",
    "tensor-print reshape(astype(t > 1, int8), -1)[::2] + view(p, shape=[3]) --top 2 --axis 0",
    "tensor-config precision 8",
)


def test_a_short_run_of_the_line_fuzzer(tmp_path):
    for number, seed in enumerate(SEEDS):
        (tmp_path / str(number)).write_text(seed)
    limits = ("-seed=1", "-runs=20000", "-max_len=160", "-timeout=20", "-malloc_limit_mb=256")
    result = subprocess.run(
        [build_tree("asan") / "fuzz_lines", *limits, tmp_path], cwd=tmp_path, capture_output=True
    )
    assert result.returncode == 0, result.stderr.decode(errors="replace")[-6000:]
    assert b"Done 20000 runs" in result.stderr
