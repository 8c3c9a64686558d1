"""Runs the Catch2 tests in tests/core, so that one report covers everything."""

import subprocess

import pytest
from programs import BUILD, build_tree


@pytest.mark.parametrize("binary", ["core_tests", "asan/core_tests", "aarch64/core_tests"])
def test_core(binary):
    if "/" in binary:
        build_tree(binary.partition("/")[0])
    emulator = ["qemu-aarch64"] if binary.startswith("aarch64") else []
    result = subprocess.run(
        [*emulator, BUILD / binary], capture_output=True, text=True, errors="replace", timeout=900
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert "All tests passed" in result.stdout
