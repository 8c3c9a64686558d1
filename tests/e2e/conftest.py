import shutil
import signal
import threading

import pytest
from programs import PYTHON_WITH_FORMATS

pytest.register_assert_rewrite("both", "browser", "debuggers", "oracle", "release")

# A shell starts a background job with these ignored, and the programs under test would inherit that.
# A worker may load this file on another thread, and has the settings of its parent.
if threading.current_thread() is threading.main_thread():
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    from stage import opened

    with opened(tmp_path_factory.mktemp("stage")) as stage:
        yield stage


@pytest.fixture(scope="module")
def browsers():
    import browser

    with browser.browsers() as named:
        yield named


@pytest.fixture
def browser(request, browsers):
    return browsers(getattr(request, "param", "chromium"))


def pytest_addoption(parser):
    parser.addoption(
        "--all", action="store_true", help="also run the tests that a default run has no time for"
    )


def pytest_runtest_setup(item):
    if item.get_closest_marker("older") and not item.config.getoption("--all"):
        pytest.skip(f"{item.nodeid} is for an older release or a large library: run scripts/test --all")
    if item.get_closest_marker("conda") and not shutil.which("micromamba"):
        pytest.skip(f"{item.nodeid} needs micromamba, to fetch the library from conda-forge")


@pytest.fixture(scope="session")
def checkpoints(tmp_path_factory):
    from files import run_script

    folder = tmp_path_factory.mktemp("checkpoints")
    run_script("checkpoints.py", folder, package=PYTHON_WITH_FORMATS)
    return folder
