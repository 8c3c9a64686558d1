import pytest
from both import stopped
from oracle import check_program, read_expectations
from programs import CLANG, DEBIAN_EIGEN, GCC, Program

BUILDS = [
    pytest.param(Program("eigen", GCC, DEBIAN_EIGEN), id="debian-gcc"),
    pytest.param(Program("eigen", CLANG, DEBIAN_EIGEN), id="debian-clang"),
    pytest.param(Program("eigen", conda_package="eigen=5.0.1"), id="5.0.1", marks=pytest.mark.conda),
    pytest.param(
        Program("eigen", conda_package="eigen=3.3.9"),
        id="3.3.9",
        marks=[pytest.mark.conda, pytest.mark.older],
    ),
]


@pytest.fixture(scope="module", params=BUILDS)
def both(request):
    with stopped(request.param) as debuggers:
        yield debuggers


def test_every_tensor_matches_its_accessors(both):
    check_program(both)


def test_every_library_type_has_a_summary(both):
    for name, (stored, dtype) in read_expectations(both.oracle_path).items():
        if name.isidentifier() and name not in ("derived", "base"):
            assert both.show(name).startswith(f"{dtype}{list(stored.shape)} "), name


def test_summary_text(both):
    assert both.show("fixed") == "float32[2, 3] [[-9, 9.5, 2.75], [0.25, -6.5, 12]]"
    assert both.show("empty") == "float32[0, 0] []"
    assert both.show("scalar") == "float32[] [-9]"
    assert both.show("half_vector") == "float16[3] [-9, 0.25, 9.5]"
    assert both.show("half_array") == "float16[2] [-9, 0.25]"
    assert both.show("lone_half") == "0.2798"
    values = read_expectations(both.oracle_path)["dynamic"][0].ravel().astype(float)
    edges = ", ".join([*(f"{x:.4g}" for x in values[:3]), "...", *(f"{x:.4g}" for x in values[-3:])])
    assert both.show("dynamic") == (
        f"float32[5, 7] min={values.min():.4g} max={values.max():.4g} "
        f"mean={values.mean():.4g} std={values.std():.4g} [{edges}]"
    )


def test_summaries_inside_other_values(both):
    for debugger in both.each:
        assert "float32[5, 7] min=" in debugger.show("matrices")
        assert "float32[5, 7] min=" in debugger.show("derived")
        assert "version = 3" in debugger.show("derived")


def test_a_large_tensor_is_not_sampled(both):
    with both.configured("summary-bytes", 100):
        assert both.show("dynamic").startswith("float32[5, 7] [-9, ")
        assert both.show("dynamic").endswith("] (not scanned)")


def test_a_type_that_we_cannot_read_keeps_the_debuggers_look(both):
    for debugger in both.each:
        assert "m_storage" in debugger.show("extended")
        assert "m_xpr" in debugger.show("block_of_sum")


def test_refusals(both):
    both.refuses("tensor-print extended", "no dtype is known for elements of type long double")
    both.refuses("tensor-print sum", "Eigen::CwiseBinaryOp holds no dense data")
    both.refuses("tensor-print block_of_sum", "holds no dense data")
    both.refuses("tensor-print stale_block", "outside its matrix")
