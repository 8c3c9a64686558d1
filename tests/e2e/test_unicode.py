"""Names are shown as they are where the locale has UTF-8. What could drive a terminal never is."""

import numpy as np
import pytest
import shell
from debuggers import DEBUGGERS
from programs import Program

NAMES = {"日本語": "日本語", "données": "données", "a\u009b\u202eb": r"a\xc2\x9b\xe2\x80\xaeb"}


@pytest.fixture
def archive(tmp_path):
    np.savez(tmp_path / "a.npz", **{name: np.ones(2) for name in NAMES})
    return tmp_path / "a.npz"


def test_in_the_shell(archive):
    rows = shell.run("list", "--flat", archive).stdout.splitlines()[1:4]
    assert [row.split()[0].lstrip("#") for row in rows] == list(NAMES.values())
    assert len({row.replace("日本語", "wide..").index("float64") for row in rows}) == 1
    assert r"donn\xc3\xa9es" in shell.run("list", archive, LC_ALL="C").stdout


@pytest.mark.parametrize("kind", DEBUGGERS)
@pytest.mark.parametrize(("locale", "shown"), [("C.UTF-8", "#données"), ("C", r"#donn\xc3\xa9es")])
def test_in_a_debugger(kind, locale, shown, archive):
    with kind(Program("released"), LC_ALL=locale) as debugger:
        assert shown in debugger.run(f"tensor-list file:{archive}")
